"""What benchmarking costs, from the shapes of its inputs. Times are for one core."""

from collections.abc import Sequence
from typing import NamedTuple

from regweave.contract.limits import Estimate

RANK_SECONDS = 8e-9
"""To rank one partner of one gene."""
COUNT_SECONDS = 4e-9
"""To count one pair."""
LABEL_SECONDS = 1e-9
"""To label one pair, or to score it under a null."""

SHORT_RANKS = 65_000
"""Up to this many genes, a rank takes two bytes."""

_PROCESS_BYTES = 2.5e8
_EDGE_BYTES = 600


class Shape(NamedTuple):
    """What decides the cost of one candidate."""

    form: str
    """embedding, table, block, whole or matrix."""
    samples: int
    bins: int = 3
    clr: bool = False
    preprocessed: bool = False

    @property
    def associate_seconds(self) -> float:
        """To find one association. The time of a user's own code is a guess."""
        if self.form == "table":
            return 3e-10 * self.bins**2 + 2.5e-10 * (self.bins - 1) ** 2 * (self.samples / 64 + 1)
        return {"embedding": 4.5e-11 * self.samples, "block": 2e-10 * self.samples}.get(
            self.form, 5e-9
        )

    def seconds(self, genes: int) -> float:
        """To score the candidate."""
        associate = self.associate_seconds * (1 + self.clr)
        return genes**2 * (associate + RANK_SECONDS + (COUNT_SECONDS + LABEL_SECONDS) / 2)


def estimate(
    genes: int,
    shapes: Sequence[Shape],
    *,
    input_bytes: float,
    edges: float,
    block_rows: int,
    in_process: bool,
) -> Estimate:
    """A job's cost. Ranks wait in memory in one process, and in the store on a server."""
    ranks = genes**2 * (2 if genes <= SHORT_RANKS else 4)
    matrices = sum(8 * genes * each.samples for each in shapes if each.preprocessed)
    sources = sorted(8 * genes * (genes if s.form == "whole" else s.samples) for s in shapes)
    # One process holds the best candidate's arrays and the current one's. A server holds them all.
    working = sum(sources[-2:] if in_process else sources)
    working += 8 * genes**2 * any(each.form == "whole" for each in shapes)  # To make one.
    blocks = 30 * genes * min(genes, block_rows)
    memory = _PROCESS_BYTES + input_bytes + matrices + working + blocks + genes**2 / 16
    return Estimate(
        cpu_seconds=sum(each.seconds(genes) for each in shapes) + genes**2 * LABEL_SECONDS,
        memory_bytes=memory + _EDGE_BYTES * edges + in_process * ranks / 4,
        disk_bytes=0 if in_process else ranks * len(shapes),
        advice="Give fewer genes or candidates, or ask for a smaller network.",
    )
