"""The exact method: what it will cost, and how its work is cut into tasks."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from regweave.contract.data import Floats, Indices
from regweave.contract.errors import counted
from regweave.contract.inference import InferOptions, seconds_per_input_set
from regweave.contract.limits import Estimate
from regweave.contract.workers import TASK_SECONDS, Task, Workers
from regweave.inference._selection import Selection
from regweave.inference._sets import set_count
from regweave.inference._shards import finish_targets, score_sets
from regweave.inference._transitions import Transitions

_BLOCK_VALUES = 64_000_000
"""Evidence is held for one block of targets at a time. Only a block shares factorisations."""
_SECONDS_PER_FINISHED_SET = 5e-8
_SECONDS_PER_FINISHED_NETWORK = 5e-5
_SECONDS_PER_DRAW = 4e-7
_BYTES_PER_EDGE = 250


class Summary(NamedTuple):
    """The posterior of every target, as `finish_targets` describes it."""

    edges: Floats
    temperatures: Floats
    best_members: Indices
    best_probabilities: Floats
    draws: Indices


class ExactMethod:
    """One run of the exact method."""

    def __init__(
        self, genes: Selection, conditions: Sequence[Transitions], options: InferOptions
    ) -> None:
        self._genes, self._conditions, self._options = genes, conditions, options
        self._targets = np.flatnonzero(genes.is_target)
        self._candidates = genes.candidate_counts
        counts = self._candidates[self._targets].tolist()
        self._sets = np.array([set_count(count, options.depth) for count in counts], dtype=float)
        self._rates = [self._seconds_per_set(condition) for condition in conditions]

    def _seconds_per_set(self, condition: Transitions) -> float:
        """CPU time for one parent set of one target, allowing for shared factorisations."""
        genes = self._genes
        sharers = (genes.is_target & genes.is_regulator & condition.observed.all(axis=1)).sum()
        targets, regulators = len(self._targets), genes.is_regulator.sum()
        blocks = math.ceil(self._sets.sum() * len(self._conditions) / _BLOCK_VALUES)
        density = self._candidates.sum() / (targets * regulators)
        served = 1 + self._options.depth * sharers**2 / (targets * regulators * blocks) * density**2
        alone = seconds_per_input_set(condition.count, self._options.prior.shape)
        return float(alone * (0.7 / served + 0.1))

    def _finishing_seconds(self) -> Floats:
        each = self._sets * _SECONDS_PER_FINISHED_SET + self._options.draws * _SECONDS_PER_DRAW
        return np.asarray((each + _SECONDS_PER_FINISHED_NETWORK) * (len(self._conditions) + 1))

    def estimate(self) -> Estimate:
        """The run's cost, from the number of sets."""
        options, networks = self._options, len(self._conditions) + 1
        targets, regulators = len(self._targets), int(self._genes.is_regulator.sum())
        memory = (
            3e8
            + 8 * min(self._sets.sum() * networks, _BLOCK_VALUES)
            + 16 * self._sets.max() * (7 * networks + 2**options.depth + 8)
            + _BYTES_PER_EDGE * float(self._candidates.sum()) * networks
            + 16 * targets * regulators
            + 40 * targets * networks * options.draws
        )
        remedies = [
            "fewer genes with --top (the cost grows as its "
            f"{('square', 'cube', 'fourth power')[options.depth - 1]})",
            "a list of --regulators or --targets",
            "an --allowed edge list",
            *([f"--depth {options.depth - 1}"] if options.depth > 1 else []),
            *(["fewer --samples"] if options.chains else []),
        ]
        return Estimate(
            cpu_seconds=float(
                self._sets.sum() * sum(self._rates) + self._finishing_seconds().sum()
            ),
            memory_bytes=float(memory),
            advice=f"It has {counted(targets, 'target')}, {counted(regulators, 'regulator')} and "
            f"{self._sets.sum():.2g} parent sets in each condition. Try {', '.join(remedies[:-1])} "
            f"or {remedies[-1]}.",
        )

    def run(self, pairs: Indices, workers: Workers) -> Summary:
        """Compute the posterior. `pairs` is `Selection.pairs()`."""
        parents = workers.share(np.ascontiguousarray(pairs[:, 1]))
        offsets = workers.share(np.append(0, np.cumsum(self._candidates)))
        data = [(workers.share(c.before), workers.share(c.after)) for c in self._conditions]
        finished: list[tuple[Any, ...]] = []
        for block in _runs(self._sets * len(self._conditions), _BLOCK_VALUES):
            slots = np.append(0, np.cumsum(self._sets[block])).astype(np.int64)
            evidence = np.zeros((len(self._conditions), slots[-1]))
            plan = [
                (c, Task((*data[c], condition.log_steps, kept, parents, offsets, *rest), seconds))
                for c, condition in enumerate(self._conditions)
                for kept, rest, seconds in self._scoring(c, block, slots, workers)
            ]
            scored = workers.map(score_sets, (task for _, task in plan))
            for (where, values), (c, _) in zip(scored, plan, strict=True):
                evidence[c, where] = values
            finished += workers.map(finish_targets, self._finishing(block, slots, evidence))
        edges, *others = zip(*finished, strict=True)
        return Summary(np.hstack(edges), *map(np.concatenate, others))

    def _scoring(
        self, c: int, block: slice, slots: Indices, workers: Workers
    ) -> Iterator[tuple[object, tuple[object, ...], float]]:
        """A target with no transition in a condition gets no task, and so a flat evidence."""
        targets = self._targets[block]
        observed = self._conditions[c].observed[targets]
        alike = defaultdict(list)
        for position in np.flatnonzero(observed.any(axis=1)):
            alike[observed[position].tobytes()].append(position)
        length = max(32, int(TASK_SECONDS / self._rates[c]))
        for group in alike.values():
            children, first_slots = workers.share(targets[group]), workers.share(slots[group])
            for size in range(self._options.depth, -1, -1):
                total = sum(math.comb(count, size) for count in self._candidates[children].tolist())
                bounds = np.linspace(0, total, math.ceil(total / length) + 1, dtype=int).tolist()
                for start, stop in pairwise(bounds):
                    rest = (children, first_slots, size, start, stop, *self._options.prior)
                    yield observed[group[0]], rest, (stop - start) * self._rates[c]

    def _finishing(self, block: slice, slots: Indices, evidence: Floats) -> Iterator[Task]:
        options, seconds = self._options, self._finishing_seconds()[block]
        for run in _runs(seconds, TASK_SECONDS / 4):
            targets = self._targets[block][run]
            keys = np.array([_key(self._genes.names[target]) for target in targets])
            yield Task(
                (
                    evidence[:, slots[run.start] : slots[run.stop]],
                    self._candidates[targets],
                    keys,
                    options.depth,
                    *options.temperature_prior,
                    options.draws,
                    options.seed,
                ),
                float(seconds[run].sum()),
            )


def _key(name: str) -> int:
    """A gene's share of a random seed, so that its draws do not depend on its row."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def _runs(sizes: Floats, most: float) -> Iterator[slice]:
    """Cut into consecutive runs, each within `most` unless it is a single item."""
    start, total = 0, 0.0
    for position, size in enumerate(sizes.tolist()):
        if position > start and total + size > most:
            yield slice(start, position)
            start, total = position, 0.0
        total += size
    yield slice(start, len(sizes))
