"""Operons: which windows feed which genes, and which genes belong together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from regweave.classification._arrays import matches
from regweave.classification._lexicon import Lexicon
from regweave.classification._loci import Loci
from regweave.contract.data import Indices, Table
from regweave.contract.errors import InputError, some
from regweave.contract.names import plain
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
    def read(cls, table: Table, lexicon: Lexicon, loci: Loci | None) -> "Operons":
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
            along = np.where(loci.forward, loci.start, -loci.end)
            position = np.append(along, 0)[np.minimum(genes, len(loci))]
        if len(broken := found["gene"].to_numpy()[rows][np.isnan(position) & (names != "")]):
            raise InputError(
                f"In the operons, the position of {some(broken)} is no number. Give 1 to the gene "
                "that is transcribed first.",
                "BAD_OPERON",
                input="operons",
            )
        members = pd.DataFrame({"operon": names, "gene": genes, "position": position})
        return cls(members[members["operon"] != ""].drop_duplicates())

    @classmethod
    def infer(cls, loci: Loci) -> "Operons":
        """Runs of close genes on one strand."""
        order = np.lexsort((loci.start, loci.forward, loci.sequence))
        strand = 2 * loci.sequence[order] + loci.forward[order]
        gaps = loci.start[order][1:] - loci.end[order][:-1]
        opens = np.append(True, (np.diff(strand) != 0) | (gaps > _WIDEST_GAP))
        along = np.where(loci.forward, loci.start, -loci.end)[order]
        return cls(pd.DataFrame({"operon": np.cumsum(opens), "gene": order, "position": along}))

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
