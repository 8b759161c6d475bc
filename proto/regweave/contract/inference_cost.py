"""What exact hCSI costs, from shapes alone. The rates are fitted to timings with AVX-512."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from regweave.contract.errors import counted
from regweave.contract.inference import InferOptions
from regweave.contract.limits import Estimate

BLOCK_VALUES = 64_000_000
"""Evidence is held for one block of targets at a time. Only a block shares factorisations."""

_SECONDS_PER_FINISHED_SET = 5e-8
_SECONDS_PER_FINISHED_NETWORK = 5e-5
_SECONDS_PER_DRAW = 4e-7
_BYTES_PER_EDGE = 250


def set_count(candidates: int, depth: int) -> int:
    """How many sets of at most `depth` there are, the empty one included."""
    return sum(math.comb(candidates, size) for size in range(depth + 1))


def _seconds_per_input_set(transitions: int, shape: float) -> float:
    n = transitions
    reduction = 0.3 + 0.09 * n + 0.0035 * n**2 + 0.00017 * n**3
    if shape > 10:
        return 1e-6 * reduction * (1 + n / 120)
    return 1e-6 * reduction * max(0.9, math.sqrt((10 + 0.6 * n) / 22)) * math.pow(10 / shape, 0.9)


@dataclass(frozen=True)
class Cost:
    """The size of a run, and the time that its parts take."""

    options: InferOptions
    targets_by_candidates: Mapping[int, int]
    """How many targets have each number of possible parents."""
    regulators: int
    transitions: Sequence[int]
    """For each condition."""
    sharers: Sequence[int]
    """For each condition, the genes that are both target and regulator, and lack no value."""

    @cached_property
    def _totals(self) -> tuple[int, int, int]:
        """Targets, possible edges, and parent sets in one condition."""
        sizes = self.targets_by_candidates.items()
        sets = sum(count * set_count(candidates, self.options.depth) for candidates, count in sizes)
        return sum(count for _, count in sizes), sum(k * count for k, count in sizes), sets

    def scoring_seconds(self, condition: int) -> float:
        """For one parent set of one target, allowing for the factorisations that targets share."""
        targets, edges, sets = self._totals
        pairs = targets * self.regulators
        blocks = math.ceil(sets * len(self.transitions) / BLOCK_VALUES)
        overlap = self.sharers[condition] ** 2 / (pairs * blocks) * (edges / pairs) ** 2
        alone = _seconds_per_input_set(self.transitions[condition], self.options.prior.shape)
        if self.options.depth == 1:  # Small sets search further for their length scale.
            alone *= 1 + min(self.transitions[condition], 100) / 60
        # Each size of set takes at least one pass, over eight sets.
        alone *= 1 + 24 * self.options.depth / sets
        return alone * (0.7 / (1 + self.options.depth * overlap) + 0.1)

    def finishing_seconds(self, candidates: int) -> float:
        """For the posterior of one target."""
        each = set_count(candidates, self.options.depth) * _SECONDS_PER_FINISHED_SET
        each += self.options.draws * _SECONDS_PER_DRAW + _SECONDS_PER_FINISHED_NETWORK
        return each * (len(self.transitions) + 1)

    def estimate(self) -> Estimate:
        """The whole run."""
        options, networks = self.options, len(self.transitions) + 1
        targets, edges, sets = self._totals
        largest = set_count(max(self.targets_by_candidates), options.depth)
        seconds = sets * sum(map(self.scoring_seconds, range(networks - 1)))
        seconds += sum(n * self.finishing_seconds(k) for k, n in self.targets_by_candidates.items())
        memory = (
            3e8
            + 8 * min(sets * networks, BLOCK_VALUES)
            + 16 * largest * (7 * networks + 2**options.depth + 8)
            + _BYTES_PER_EDGE * edges * networks
            + 16 * targets * self.regulators
            + 40 * targets * networks * options.draws
        )
        power = ("square", "cube", "fourth power")[options.depth - 1]
        remedies = [
            f"fewer genes with --top (the cost grows as its {power})",
            "a list of --regulators or --targets",
            "an --allowed edge list",
            *([f"--depth {options.depth - 1}"] if options.depth > 1 else []),
            *(["fewer --samples"] if options.chains else []),
        ]
        advice = (
            f"It has {counted(targets, 'target')}, {counted(self.regulators, 'regulator')} and "
            f"{sets:.2g} parent sets in each condition. Try {', '.join(remedies[:-1])} "
            f"or {remedies[-1]}."
        )
        return Estimate(seconds, memory, advice)
