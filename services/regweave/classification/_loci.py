"""Where genes and their windows lie. A place is one number, whatever its sequence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regweave.classification._arrays import matches
from regweave.contract.classification import ConsensusOptions
from regweave.contract.data import Indices, Mask, Table
from regweave.contract.errors import InputError, counted, some
from regweave.contract.result import Notes
from regweave.contract.samples import as_numbers
from regweave.contract.sites import NO_STRAND

_STRIDE = 1 << 40
_NEEDED = ("id", "seqid", "start", "end", "strand")


def place(sequences: Any, positions: Any) -> Any:
    """Positions as places. Those of two sequences are too far apart for any window."""
    return sequences * _STRIDE + positions


def checked_annotation(table: Table, notes: Notes) -> Table:
    """An annotation in order of id, with every column, whoever made it."""
    if missing := [name for name in _NEEDED if name not in table]:
        raise InputError(
            f"genes lacks the columns {some(missing)}. Read GFF3 or GTF with "
            "regweave.formats.read(path, 'annotation').",
            "WRONG_KIND",
            input="genes",
        )
    usual: dict[str, Any] = {"name": "", "synonyms": "", "length": 0, "circular": False}
    table = table.assign(**{name: value for name, value in usual.items() if name not in table})
    table = table.astype(dict.fromkeys(("id", "name", "synonyms", "seqid", "strand"), str))
    for name in ("start", "end", "length"):
        cells = table[name]
        table[name] = cells if cells.dtype.kind in "iuf" else as_numbers(cells.astype(str))
    unstranded = table["strand"].isin(NO_STRAND) & (table["id"] != "")
    if unstranded.any() and not unstranded[table["id"] != ""].all():
        notes.say(
            f"Left out {counted(int(unstranded.sum()), 'gene')} of the annotation with no strand: "
            f"{some(sorted(table['id'][unstranded]))}."
        )
        table["id"] = table["id"].mask(unstranded, "")
    is_gene = table["id"] != ""
    fits = (table["start"] > 0) & (table["start"] <= table["end"]) & (table["end"] < 2**36)
    fits &= table["strand"].isin(["+", "-"]) & ~table["id"].duplicated()
    if not is_gene.any() or (is_gene & ~fits).any():
        raise InputError(
            "Each gene needs its own id, a start from 1, a later end, and the strand + or -. "
            f"These do not: {some(table['id'][is_gene & ~fits]) or 'there are no genes'}.",
            "BAD_COORDINATE",
            input="genes",
        )
    table["circular"] = table["circular"].astype(str).str.lower().isin(["true", "1"])
    numbers = table[["start", "end", "length"]].fillna(0).astype(np.int64)
    return table.assign(**numbers).sort_values("id", kind="stable", ignore_index=True)


class Loci:
    """The annotation's genes, numbered as the lexicon has them."""

    def __init__(self, table: Table, options: ConsensusOptions, notes: Notes) -> None:
        self._notes = notes
        sequences = table.groupby("seqid")[["length", "circular"]].max()
        self.seqids = sequences.index
        self.lengths: Indices = sequences["length"].to_numpy(np.int64, copy=True)
        """0 where it is not known."""
        self.circular: Mask = sequences["circular"].to_numpy(bool) | options.circular
        genes = table[table["id"] != ""]
        self.sequence: Indices = self.seqids.get_indexer(pd.Index(genes["seqid"])).astype(np.int64)
        self.start: Indices = genes["start"].to_numpy()
        self.end: Indices = genes["end"].to_numpy()
        self.forward: Mask = (genes["strand"] == "+").to_numpy()
        self.width = options.upstream + options.downstream
        self.low = np.where(
            self.forward, self.start - options.upstream, self.end + 1 - options.downstream
        )
        """The first position of each window, which may lie off its sequence."""

    def __len__(self) -> int:
        return len(self.start)

    def sequences_of(self, seqids: Any, source: str, partly: bool = False) -> Indices:
        """The number of each sequence name, which is empty where the input has none.

        With `partly`, a name that the annotation lacks is -1, unless all are.
        """
        codes, names = pd.factorize(np.asarray(seqids, object))
        found = self.seqids.get_indexer(pd.Index(names))
        if len(names) == len(self.seqids) == 1:
            if found[0] < 0 and names[0]:
                self._notes.say(f"Took the sequence {names[0]} of {source} as {self.seqids[0]}.")
            found[0] = 0
        absent = sorted(names[found < 0])
        if absent and not (partly and len(absent) < len(names)):
            problem, remedy = "names no sequence", "Add a column seqid"
            if absent[0]:
                problem = f"has the sequence {some(absent)}"
                remedy = "Use the annotation's names, and leave other sequences out"
            raise InputError(
                f"{source[0].upper()}{source[1:]} {problem}, and the annotation has "
                f"{some(self.seqids)}. {remedy}.",
                "UNKNOWN_SEQUENCE",
                input=source,
            )
        return found[codes].astype(np.int64)

    def holding(
        self, sequences: Indices, positions: Indices, margin: int = 0
    ) -> tuple[Indices, Indices, Indices]:
        """Each site with each gene whose window holds it, and its distance from the gene's start.

        The distance is negative upstream. On a circle, a site also stands one turn to each side.
        """
        turn = (self.lengths * self.circular)[sequences]
        around = np.flatnonzero(turn)
        sites = np.concatenate([np.arange(len(positions)), around, around])
        shifted = positions[sites] + np.concatenate([0 * turn, -turn[around], turn[around]])
        low = place(self.sequence, self.low)
        genes, at = matches(
            place(sequences[sites], shifted), low - margin, low + self.width - 1 + margin
        )
        return sites[at], genes, self.distance(genes, shifted[at])

    def distance(self, genes: Indices, positions: Indices) -> Indices:
        """From the genes' first bases, along their strands."""
        return np.where(
            self.forward[genes], positions - self.start[genes], self.end[genes] - positions
        )

    def wrapped(self, sequences: Any, positions: Any) -> Any:
        """Positions that are off a circle, brought onto it."""
        turn = (self.lengths * self.circular)[sequences]
        return np.where(turn > 0, (positions - 1) % np.maximum(turn, 1) + 1, positions)


@dataclass(frozen=True)
class Regions:
    """Closed intervals of places."""

    starts: Indices
    reach: Indices
    """The furthest end so far, in order of start."""

    @classmethod
    def of(cls, starts: Indices, ends: Indices) -> "Regions":
        """Build from intervals in any order, which may overlap."""
        order = np.argsort(starts)
        return cls(starts[order], np.maximum.accumulate(ends[order]))

    def hold(self, places: Indices) -> Mask:
        """Which places are in an interval."""
        before = np.searchsorted(self.starts, places, "right") - 1
        held: Mask = (before >= 0) & (self.reach[before] >= places)
        return held
