"""An ordering's work, cut into tasks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regweave.contract.data import Floats, Indices, Table
from regweave.contract.ordering_cost import CONFOUNDER_GENES
from regweave.contract.workers import TASK_SECONDS, Task, Workers
from regweave.ordering import _shards
from regweave.ordering._anchor import Alignment
from regweave.ordering._circle import TURN, best_turn, ranks, wrapped
from regweave.ordering._components import Components
from regweave.ordering._cosinor import COLUMNS
from regweave.ordering._method import Fit
from regweave.ordering._problem import Problem
from regweave.ordering._seeds import FEWEST_SEEDS

_MOST_BACKGROUNDS = 25
_SMOOTHNESS = ("eigengenes", "eigengenes_squared", "genes", "genes_squared")


@dataclass(frozen=True)
class Ordering:
    """The fit to all seeds."""

    score: float
    dimensions: int
    on_ring: float
    """From `share_on_ring`."""
    smoothness: dict[str, float]
    places: Floats
    """Rows of each sample's phase, radius, spread and wave."""
    components: Components
    fit: Fit


@dataclass(frozen=True)
class Findings:
    """All that the workers found."""

    ordering: Ordering
    alignment: Alignment
    phases: Floats
    """Spaced as the user asked, and aligned."""
    backgrounds: Floats
    rhythms: Table
    """The cosinor of each expressed row, with the seeds' p-values cross-fitted."""
    confounders: int
    """How many shared factors `adjusted_pval` allows for."""


class Work:
    """The steps that need workers. Samples are in order of name."""

    def __init__(self, problem: Problem, workers: Workers) -> None:
        self._linear, self._columns = problem.linear, problem.samples.columns
        self._seeds = seeds = problem.seeds
        self._cost, self._options, self._anchor = problem.cost, problem.options, problem.anchor
        self._workers = workers
        method = _shards.METHODS[self._options.method]
        self._features = workers.share(method.features(seeds.values, seeds.values.mean(axis=1)))
        self._design = workers.share(problem.design)
        self._method = self._design, seeds.peaks, self._options.as_dict()

    def run(self) -> Findings:
        """Order, align and test."""
        ordering, seeds = self._order(), self._seeds.rows
        raw = self._spaced(ordering.places[0])
        alignment = self._anchor.align(
            raw, seeds, lambda rows: self._rhythms(self._design, [(rows, raw)])
        )
        phases = alignment.turn(raw)
        folds = [(rows, self._spaced(own)) for rows, own in self._folds()]
        folds = [(rows, best_turn(own, phases)[0](own)) for rows, own in folds]

        def cross_fitted(design: Floats) -> Table:
            rhythms = self._rhythms(design, [(self._linear.expressed, phases)])
            tests = ["pval", "cosinor_pval"]
            rhythms.loc[seeds.tolist(), tests] = self._rhythms(design, folds).reindex(seeds)[tests]
            return rhythms

        rhythms, leaking = cross_fitted(self._design), self._confounders(phases)
        adjusted = cross_fitted(np.vstack([self._design, leaking])) if len(leaking) else rhythms
        rhythms["adjusted_pval"] = adjusted["cosinor_pval"]
        backgrounds = self._backgrounds(ordering)
        return Findings(ordering, alignment, phases, backgrounds, rhythms, len(leaking))

    def _confounders(self, phases: Floats) -> Floats:
        """From genes that are evenly spread in order of name, with any gaps at their means."""
        rows = self._linear.expressed
        rows = rows[np.argsort(self._linear.matrix.genes.index.to_numpy()[rows])]
        rows = rows[:: (len(rows) - 1) // CONFOUNDER_GENES + 1]
        values = np.concatenate(list(self._linear.blocks(rows, self._columns)))
        values = values[np.isnan(values).mean(axis=1) < 0.5]
        values = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
        task = Task((values, phases, self._design), self._cost.confounders)
        [(factors,)] = self._workers.map(_shards.find_confounders, [task])
        return factors

    def _spaced(self, phases: Floats) -> Floats:
        phases = wrapped(phases)
        return phases if self._options.spacing == "fitted" else ranks(phases) * TURN / len(phases)

    def _order(self) -> Ordering:
        """Fit all seeds."""
        task = Task((self._features, *self._method), self._cost.fit)
        [(figures, places, loadings, scores, *fit)] = self._workers.map(_shards.fit_all, [task])
        score, k, on_ring, *ratios = figures.tolist()
        smoothness = dict(zip(_SMOOTHNESS, ratios, strict=True))
        return Ordering(
            score, int(k), on_ring, smoothness, places, Components(loadings, scores), Fit(*fit)
        )

    def _backgrounds(self, ordering: Ordering) -> Floats:
        """The score of each background."""
        count, each = self._options.backgrounds, self._cost.background
        size = int(np.clip(TASK_SECONDS / each, 1, _MOST_BACKGROUNDS))
        given = (*map(self._workers.share, ordering.components), *self._method)
        ranges = [(start, min(start + size, count)) for start in range(0, count, size)]
        tasks = [Task((*given, start, stop), (stop - start) * each) for start, stop in ranges]
        done = self._workers.map(_shards.score_backgrounds, tasks)
        return np.concatenate([np.empty(0), *(scores for (scores,) in done)])

    def _folds(self) -> list[tuple[Indices, Floats]]:
        """Each fold's rows, with the phases that the other seeds give, where they can."""
        folds, given = self._seeds.folds, (self._features, *self._method)
        usable = [k for k in np.unique(folds).tolist() if (folds != k).sum() >= FEWEST_SEEDS]
        tasks = [Task((*given, k, folds == k), self._cost.fit) for k in usable]
        return [
            (self._seeds.rows[folds == k], phases)
            for k, (phases,) in zip(
                usable, self._workers.map(_shards.fit_without, tasks), strict=True
            )
            if not np.isnan(phases).any()
        ]

    def _rhythms(self, design: Floats, groups: list[tuple[Indices, Floats]]) -> Table:
        """The cosinor of some rows against some phases, for each such pair, indexed by row."""
        names = self._linear.matrix.genes.index.to_numpy()
        by_name = [(rows[np.argsort(names[rows])], phases) for rows, phases in groups]

        def tasks() -> Iterator[Task]:
            for rows, phases in by_name:
                for block in self._linear.blocks(rows, self._columns):
                    seconds = self._cost.cosinor(len(block), int(np.isnan(block).any(axis=1).sum()))
                    count = min(int(seconds / TASK_SECONDS) + 1, len(block))
                    for part in np.array_split(block, count):
                        given = (part, phases, design, self._options.n_shifts)
                        yield Task(given, seconds / count)

        done = [block for (block,) in self._workers.map(_shards.fit_rhythms, tasks())]
        return pd.DataFrame(
            np.concatenate([np.empty((0, len(COLUMNS))), *done]),
            index=[row for rows, _ in by_name for row in rows.tolist()],
            columns=list(COLUMNS),
        )
