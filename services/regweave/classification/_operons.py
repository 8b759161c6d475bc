"""Operons: which windows feed which genes, and which genes belong together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from regweave.classification._arrays import matches
from regweave.classification._lexicon import Lexicon
from regweave.classification._loci import Loci, place
from regweave.contract.data import Indices, Table
from regweave.contract.errors import InputError, counted, some
from regweave.contract.names import plain
from regweave.contract.result import Notes
from regweave.contract.samples import as_numbers

_WIDEST_GAP = 500
"""Between genes that are taken for one operon. Joining too many is the safer error in folds."""
_COLUMNS = {
    "operon": ("operon", "operonid", "operonname", "tu", "transcriptionunit"),
    "gene": ("gene", "genes", "locustag", "genename", "geneid"),
    "position": ("position", "order", "rank"),
}


@dataclass(frozen=True)
class Operons:
    """The genes of each operon, in the order of transcription. A gene may be in several."""

    members: Table
    """`operon`, `gene` and `position`."""

    @classmethod
    def read(cls, table: Table, lexicon: Lexicon, loci: Loci | None, notes: Notes) -> "Operons":
        """Match a user's table. Without positions, the annotation gives the order."""
        headed = {plain(str(label)): table[label] for label in table}
        found = {
            role: headed[word]
            for role, words in _COLUMNS.items()
            for word in reversed(words)
            if word in headed
        }
        if not {"operon", "gene"} <= set(found):
            raise InputError(
                "The operons need the columns operon, gene and position, but they have "
                f"{some(table.columns, 12)}.",
                "NO_SUCH_COLUMN",
                input="operons",
            )
        rows, genes = lexicon.resolve("the operons", targets=found["gene"])
        names, position = found["operon"].to_numpy()[rows], np.zeros(len(rows))
        if "position" in found:
            position = as_numbers(found["position"])[rows]
        elif loci:
            position = _along(loci, names, genes)
        if len(broken := found["gene"].to_numpy()[rows][np.isnan(position) & (names != "")]):
            raise InputError(
                f"In the operons, the position of {some(broken)} is no number. Give 1 to the gene "
                "that is transcribed first.",
                "BAD_OPERON",
                input="operons",
            )
        members = pd.DataFrame({"operon": names, "gene": genes, "position": position})
        members = members[members["operon"] != ""]
        if loci and "position" in found:
            members = _checked_order(members, loci, notes)
        return cls(members.drop_duplicates())

    @classmethod
    def infer(cls, loci: Loci) -> "Operons":
        """Runs of close genes on one strand. They serve as groups, and have no order."""
        # On a circle each gene also stands one turn on, where it meets those before the origin.
        turn = (loci.lengths * loci.circular)[loci.sequence]
        genes = np.append(np.arange(len(loci)), np.flatnonzero(turn))
        strand = (2 * loci.sequence + loci.forward)[genes]
        origin = place(strand, np.append(0 * turn, turn[turn > 0]))
        order = np.argsort(start := origin + loci.start[genes], kind="stable")
        reach = np.maximum.accumulate((origin + loci.end[genes])[order])
        operons = np.cumsum(np.append(True, start[order][1:] - reach[:-1] > _WIDEST_GAP))
        return cls(pd.DataFrame({"operon": operons, "gene": genes[order], "position": 0}))

    def _mates(self) -> tuple[Indices, Indices]:
        """Every two rows of one operon."""
        codes = pd.factorize(self.members["operon"])[0].astype(np.int64)
        if (largest := np.bincount(codes, minlength=1).max()) > 2000:
            raise InputError(f"An operon has {largest:,} genes. Check the operons.", "BAD_OPERON")
        return matches(codes, codes, codes)

    def later(self) -> tuple[Indices, Indices]:
        """Each gene, with each gene that is transcribed after it."""
        first, second = self._mates()
        genes, position = self.members["gene"].to_numpy(), self.members["position"].to_numpy()
        after = position[first] < position[second]
        return genes[first[after]], genes[second[after]]

    def groups(self, genes: int) -> Indices:
        """A number for each gene. Operons that share a gene are one group."""
        codes = pd.factorize(self.members["operon"])[0]
        size = genes + len(codes)
        links = coo_array(
            (np.ones(len(codes)), (self.members["gene"], genes + codes)), (size, size)
        )
        groups: Indices = connected_components(links, directed=False)[1][:genes].astype(np.int64)
        return groups


def _along(loci: Loci, operons: Any, genes: Indices) -> Any:
    """Each gene's place on its strand, counted on across the origin for an operon that spans it."""
    at = np.minimum(genes, len(loci))
    along = np.append(np.where(loci.forward, loci.start, -loci.end), np.nan)[at]
    turn = np.append((loci.lengths * loci.circular)[loci.sequence], 0)[at]
    behind = pd.Series(along).groupby(operons).transform("max").to_numpy() - along
    # A gene that the annotation lacks has no window, and comes last.
    return np.nan_to_num(along + turn * (2 * behind > turn), nan=np.inf)


def _checked_order(members: Table, loci: Loci, notes: Notes) -> Table:
    """Positions that are coordinates give way to the strand's order. Others are only compared."""
    genes, position = members["gene"].to_numpy(), members["position"].to_numpy()
    along = _along(loci, members["operon"].to_numpy(), genes)
    at = np.minimum(genes, len(loci) - 1)
    if 2 * ((loci.start[at] - 1 <= position) & (position <= loci.end[at])).sum() > len(genes):
        notes.say("The operons' positions are coordinates, so the annotation gives the order.")
        return members.assign(position=along)
    placed = members.assign(along=along)[genes < len(loci)].sort_values(["position", "along"])
    ends = placed.groupby("operon")["along"]
    if len(turned := ends.first().loc[lambda first: first > ends.last()].index):
        notes.say(
            f"The positions run against the annotation's strand in {counted(len(turned), 'operon')}"
            f": {some(turned)}. Give 1 to the gene that is transcribed first."
        )
    return members


def feeds(genes: int, operons: Operons | None) -> tuple[Indices, Indices]:
    """Each gene that has a window, with itself and each gene that its support passes to."""
    own = np.arange(genes)
    if operons is None:
        return own, own
    via, fed = operons.later()
    via, fed = np.unique(
        [np.append(own, via[via < genes]), np.append(own, fed[via < genes])], axis=1
    )
    return via, fed
