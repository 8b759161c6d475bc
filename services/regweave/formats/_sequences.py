"""Genomes from FASTA, and motifs from TRANSFAC, JASPAR or MEME."""

import io
import re
from typing import Any

import pandas as pd

from regweave.contract.data import Table
from regweave.formats._source import Source

_PIECE = 500_000
"""The bases in one row, so that any row fits a message."""
_NOT_DNA = re.compile(r"[^ACGTURYSWKMBDHVNX.*-]", re.I)
_MATRIX_ID = re.compile(r"(MA|UN|PB|PH|POL|CN|PF|PL|SA|SD)\d+(\.\d+)?|M\d{4,}\S*")
_BACKGROUND = "Background letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25"
_MEME_NAME = re.compile(r"^MOTIF +(\S+)[ \t]*(\S*)", re.M)


def read_genome(source: Source) -> Table:
    """`seqid` and `sequence`. A long sequence goes on over several rows."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    rows: list[tuple[str, str]] = []
    seen = set()
    # StringIO would take four bytes a base.
    lines = io.TextIOWrapper(io.BytesIO(source.text().encode()), encoding="utf-8")
    for title, sequence in SimpleFastaParser(lines):
        seqid = next(iter(title.split()), "")
        sequence = sequence.replace("\t", "")
        if seqid in seen:
            raise source.error(f"two sequences are named {seqid}.", "DUPLICATE_NAMES", names=seqid)
        if found := _NOT_DNA.search(sequence):
            raise source.error(f"{seqid} is not DNA: base {found.end():,} is {found[0]!r}.")
        seen.add(seqid)
        rows += [(seqid, sequence[at : at + _PIECE]) for at in range(0, len(sequence), _PIECE)]
    if not rows:
        raise source.error("it has no sequence. In FASTA, each follows a >name.", "EMPTY_INPUT")
    return pd.DataFrame(rows, columns=["seqid", "sequence"], dtype=object)


def read_motifs(source: Source) -> Table:
    """`motif` (a number), `regulator`, and the counts `A`, `C`, `G` and `T` of each position."""
    from Bio import motifs

    text = "\n".join(line.strip() for line in source.text().splitlines()) + "\n"
    if "MEME version" in text:
        form = "minimal"
        text = re.sub(r"(letter-probability matrix:.*\n)\n+", r"\1", re.sub(r"[ \t]+", " ", text))
        if "Background letter frequencies" not in text:  # MEME does without it; Biopython does not.
            text = text.replace("\nMOTIF", f"\n{_BACKGROUND}\n\nMOTIF", 1)
    elif re.search(r"^P[0O]\s", text, re.M):
        form = "transfac"
    elif text.lstrip().startswith(">"):
        form, text = "jaspar", re.sub(r"\n+", "\n", text.lstrip())
    else:
        raise source.error("it is not TRANSFAC, JASPAR or MEME text.")
    try:
        found = motifs.parse(io.StringIO(text), form, strict=False)
        second = dict(_MEME_NAME.findall(text))
        rows = [
            (number, _regulator(motif, second), *map(float, counts))
            for number, motif in enumerate(found, 1)
            for counts in zip(*(motif.counts[base] for base in "ACGT"), strict=True)
        ]
    except Exception as error:  # Each of the parsers has errors of its own.
        raise source.error(f"a matrix is damaged or cut short ({error}).") from None
    if not rows:
        raise source.error("it has no matrix.", "EMPTY_INPUT")
    return pd.DataFrame(rows, columns=["motif", "regulator", *"ACGT"])


def _regulator(motif: Any, second_names: dict[str, str]) -> str:
    """Of a matrix's names, the first that is no accession."""
    if isinstance(motif, dict):
        names = [motif.get(key, "") for key in ("NA", "ID", "AC")]
    else:
        names = [second_names.get(motif.name, ""), motif.name]
    names = [name for name in names if name]
    return str(next((n for n in names if not _MATRIX_ID.fullmatch(n)), names[0] if names else ""))
