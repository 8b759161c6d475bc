"""The bases of windows and of sites."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from regweave.classification._loci import Loci, Regions, place
from regweave.contract.data import Indices, Table
from regweave.contract.errors import InputError, some

Bases: TypeAlias = NDArray[np.uint8]
"""0 to 3 for A, C, G and T, and `UNKNOWN` for anything else."""
UNKNOWN = 4

_CODES = bytes(("ACGT" + chr(k).upper()[0]).index(chr(k).upper()[0]) for k in range(256))


def encoded(text: str) -> Bases:
    """Letters as `Bases`."""
    return np.frombuffer(text.encode("ascii", "replace").translate(_CODES), np.uint8)


class Genome:
    """The sequences that the annotation has."""

    def __init__(self, table: Table, loci: Loci) -> None:
        if not {"seqid", "sequence"} <= set(table) or table.empty:
            raise InputError(
                "genome needs the columns seqid and sequence. Read FASTA with "
                "regweave.formats.read(path, 'genome').",
                "WRONG_KIND",
                input="genome",
            )
        self._loci, self._bases = loci, {}
        numbers = loci.sequences_of(table["seqid"].astype(str), "the genome", partly=True)
        counts = np.ones(UNKNOWN + 1)
        texts = table["sequence"].to_numpy()
        for number, own in _by_sequence(numbers, len(numbers)):
            if number < 0:
                continue
            parts = [encoded(str(text)) for text in texts[own]]
            counts += sum(np.bincount(part, minlength=UNKNOWN + 1) for part in parts)
            self._bases[number] = bases = np.concatenate(parts)
            if loci.lengths[number] not in (0, len(bases)):
                raise InputError(
                    f"{loci.seqids[number]} has {len(bases):,} bases in the genome and "
                    f"{loci.lengths[number]:,} in the annotation. Use files of one assembly.",
                    "OTHER_ASSEMBLY",
                )
            loci.lengths[number] = len(bases)
        if absent := sorted(set(loci.sequence.tolist()) - set(self._bases)):
            raise InputError(
                f"The genome lacks {some(loci.seqids[absent])}, on which the annotation has genes.",
                "UNKNOWN_SEQUENCE",
                input="genome",
            )
        # A multiple of a power of two, since lightmotif wants frequencies that add up exactly.
        weak = np.clip(round(2048 * (counts[0] + counts[3]) / counts[:4].sum()), 1, 2047) / 4096
        self.background = np.array([weak, 0.5 - weak, 0.5 - weak, weak])
        """The frequency of each base, on both strands together."""

    def cut(
        self, sequences: Indices, starts: Indices, width: int, mask: Regions | None = None
    ) -> Bases:
        """A row of bases from each start. What is off the sequence or the mask is unknown."""
        rows = np.full((len(starts), width), UNKNOWN, np.uint8)
        for number, own in _by_sequence(sequences, max(1, 1_000_000 // width)):
            if not len(bases := self._bases.get(number, ())):
                continue
            at = self._loci.wrapped(number, starts[own, None] + np.arange(width))
            kept = (at >= 1) & (at <= len(bases))
            if mask:
                kept &= mask.hold(place(number, at))
            rows[own] = np.where(kept, np.take(bases, at - 1, mode="clip"), UNKNOWN)
        return rows

    def mismatches(self, sites: Table, texts: Iterable[str]) -> tuple[int, int]:
        """How many sites differ from their stated upper-case bases, and how many state any."""
        stated = ["".join(filter(str.isupper, text)) for text in texts]
        sites = sites.assign(stated=stated)[[0 < len(text) <= 100 for text in stated]]
        sites = sites[sites["start"] > 0]
        found = self.cut(sites["sequence"].to_numpy(), sites["start"].to_numpy() - 2, 104)
        wrong = 0
        for row, text in zip(found, sites["stated"], strict=True):
            bases, near = encoded(text), row[: len(text) + 4].tobytes()
            wrong += bases.tobytes() not in near and (3 - bases[::-1]).tobytes() not in near
        return wrong, len(sites)


def _by_sequence(sequences: Indices, most: int) -> Iterable[tuple[int, Indices]]:
    order = np.argsort(sequences, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(sequences[order])) + 1):
        for at in range(0, len(own), most):
            yield int(sequences[own[0]]), own[at : at + most]
