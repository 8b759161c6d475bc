"""The core clock genes of human and mouse.

The peaks are the mouse's usual ones, which CYCLOPS 2.0 also aligns to, to the half hour.
"""

from typing import NamedTuple

from regweave.contract.data import Table
from regweave.contract.names import Genes
from regweave.contract.ordering import CLOCKS
from regweave.ordering._circle import TURN

# Mouse symbols, the number in the mouse and the human Ensembl id, and hours after Bmal1's peak.
_GENES = (
    ("Bmal1 Arntl", 55116, 133794, 0.0),
    ("Clock", 29238, 134852, 0.5),
    ("Npas2", 26077, 170485, 0.5),
    ("Nr1d1", 20889, 126368, 9.0),
    ("Bhlhe41", 30256, 123095, 11.0),
    ("Nr1d2", 21775, 174738, 11.5),
    ("Dbp", 59824, 105516, 11.5),
    ("Ciart Gm129 C1orf51", 38550, 159208, 11.5),
    ("Per1", 20893, 179094, 12.0),
    ("Per3", 28957, 49246, 12.5),
    ("Tef", 22389, 167074, 12.5),
    ("Hlf", 3949, 108924, 13.0),
    ("Cry2", 68742, 121671, 13.5),
    ("Per2", 55866, 132326, 15.0),
    ("Cry1", 20038, 8405, 19.0),
    ("Rorc", 28150, 143365, 19.5),
    ("Nfil3", 56749, 165030, 23.0),
)


class ClockGene(NamedTuple):
    """A gene under each of its names, today's symbol first."""

    names: tuple[str, ...]
    peak_hour: float


def clock_genes(name: str) -> list[ClockGene]:
    """The genes of clock-human or clock-mouse."""
    if name == "clock-mouse":
        return [ClockGene((*s.split(), f"ENSMUSG{n:011}"), hour) for s, n, _, hour in _GENES]
    return [ClockGene((*s.upper().split(), f"ENSG{n:011}"), hour) for s, _, n, hour in _GENES]


def clock_peaks(name: str, genes: Genes) -> dict[str, float]:
    """Each clock gene's peak in radians, under the name that a matrix knows it by."""
    return {genes.spelling(gene.names): gene.peak_hour * TURN / 24 for gene in clock_genes(name)}


def clock_named(table: Table) -> str | None:
    """The built-in list that an input names, if it is only such a name."""
    name = str(table.iloc[0, 0]).casefold().replace("_", "-") if table.size == 1 else None
    return name if name in CLOCKS else None
