"""The three ways to evaluate a model, each beside its baselines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from regweave.classification import _gradis, _similarity
from regweave.classification._arrays import Singles, pieces
from regweave.classification._metrics import Trial, measure
from regweave.classification._regulon import Regulon
from regweave.classification._run import Run
from regweave.contract.classification import MOTIFS
from regweave.contract.classification_cost import FOLDS, feature_seconds
from regweave.contract.data import Indices, Mask, Table
from regweave.contract.errors import InputError, counted
from regweave.contract.workers import Task

_METRICS = [
    "protocol", "method", "filter", "auroc", "aupr", "within_auroc", "prevalence", "n_positive",
    "n_negative", "leaky", "auroc_low", "auroc_high", "aupr_low", "aupr_high",
]  # fmt: skip
_CURVES = ["protocol", "method", "filter", "recall", "precision", "fpr"]
_RANDOM = "gradis_random_negatives"

_Scored = Iterator[tuple[str, int, Trial, Any]]
"""A method, its filter, some pairs and their scores. A method that comes again is averaged."""


def evaluate(run: Run) -> dict[str, Table]:
    """The tables of metrics and of curves. The model is first, and then its baselines."""
    protocol = run.options.protocol
    figures: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
    curves: dict[tuple[str, str], Table] = {}
    results = _balanced(run) if protocol == "balanced" else _held_out(run)
    for method, least, trial, scores in () if protocol == "none" else results:
        key = method, f"support>={least}" if least else "none"
        own, curve = measure(trial, scores, run.options.seed)
        figures[key].append(own)
        curves.setdefault(key, curve.assign(protocol=protocol, method=method, filter=key[1]))
    keys = sorted(figures, key=lambda key: key[0] != run.options.model)
    rows = [
        {
            "protocol": protocol,
            "method": key[0],
            "filter": key[1],
            "leaky": int(protocol == "balanced"),
        }
        | pd.DataFrame(figures[key]).mean().round(6).to_dict()
        for key in keys
    ]
    metrics = pd.DataFrame(rows, columns=_METRICS).astype({"n_positive": int, "n_negative": int})
    shown = [curves[key][_CURVES].round(5) for key in keys] or [pd.DataFrame(columns=_CURVES)]
    return {"metrics": metrics, "curves": pd.concat(shown, ignore_index=True)}


def _filters(run: Run) -> list[int]:
    sources = len(run.evidence.sources)
    return sorted({least for least in (0, 1, 2, run.min_support) if least <= sources})


def _correlations(run: Run, labels: Mask, genes: Indices, out: Singles) -> None:
    """Fill in both correlation baselines for some genes."""
    targets, bounds = map(run.pool.share, _similarity.listed(labels))
    _, count, width = run.embedding.shape
    blocks = list(pieces(genes, 8e6 / count))
    tasks = (
        Task(
            (run.embedding, run.problem.regulators, own, targets, bounds),
            feature_seconds(0, len(own), count, width),
        )
        for own in blocks
    )
    for own, planes in zip(blocks, run.pool.map(_similarity.baselines, tasks), strict=True):
        out[:, :, own] = planes


def _held_out(run: Run) -> _Scored:
    """Every pair is scored once, by models that saw no label of its fold."""
    known, folds, by_target = run.problem.known, run.folds, run.options.protocol == "targets"
    _check_enough(run, by_target)
    rows = np.arange(len(known), dtype=np.int32)[:, None]
    fold_of = np.broadcast_to(folds.genes if by_target else folds.regulators[:, None], known.shape)
    tested = run.problem.candidates & (folds.regulators >= 0)[:, None]
    groups = np.broadcast_to(folds.groups.astype(np.int32) if by_target else rows, known.shape)
    trial = Trial(known[tested], groups[tested], (FOLDS * rows + fold_of.astype(np.int32))[tested])

    if run.options.model == "regulon":
        model = run.regulon if by_target else Regulon(run.setting, known, cold=True)
        yield "regulon", 0, trial, model.held_out(MOTIFS in run.independent)[tested]
    else:
        methods = [*(("gradis", least) for least in _filters(run)), (_RANDOM, 0)]
        scores = np.zeros((len(methods), known.size), np.float32)
        for fold in range(FOLDS):
            election = run.elect(tested & (fold_of != fold))
            classes = [run.classes(election, least) for least in _filters(run)]
            classes.append((election.positives(), election.chunks[0]))
            pairs = np.flatnonzero(tested & (fold_of == fold))
            for own, fitted in zip(scores, _gradis.fit(run.pool, run.space, classes), strict=True):
                own[pairs] = _gradis.decide(run.pool, *fitted, pairs)
        for method, own in zip(methods, scores, strict=True):
            yield *method, trial, own[tested.ravel()]

    planes = np.zeros((3, *known.shape), np.float32)
    for fold in range(FOLDS):
        labels = known & ~(held := fold_of == fold)
        np.copyto(
            planes[0], labels.sum(axis=int(by_target), keepdims=True), where=held, casting="unsafe"
        )
        if by_target:
            _correlations(run, labels, np.flatnonzero(folds.genes == fold), planes[1:])
    if not by_target:
        _correlations(run, np.zeros_like(known), np.arange(known.shape[1]), planes[1:])
    names = ["out_degree" if by_target else "in_degree", "correlation", "top3_correlation"]
    for name, plane in zip(names[: 2 + by_target], planes, strict=False):
        yield name, 0, trial, plane[tested]


def _check_enough(run: Run, by_target: bool) -> None:
    known = run.problem.known
    count = len(set(run.folds.groups[known.any(axis=0)])) if by_target else known.any(axis=1).sum()
    if count < FOLDS:
        what = f"{count} {run.folds.basis}" if by_target else counted(int(count), "regulator")
        raise InputError(
            f"--protocol {run.options.protocol} needs known pairs in each of {FOLDS} folds, and "
            f"they are in only {what}. Add pairs, or give --protocol none.",
            "TOO_FEW_KNOWN",
            option="protocol",
        )


def _balanced(run: Run) -> _Scored:
    """As published: the known pairs and as many reliable negatives, split 80/20 five times."""
    known, is_gradis = run.problem.known, run.options.model == "gradis"
    sets = {
        ("gradis", k): run.classes(run.election, k) for k in (_filters(run) if is_gradis else [0])
    }
    if is_gradis:
        sets[_RANDOM, 0] = sets["gradis", 0][0], run.election.chunks[0]
    for draw in range(FOLDS):
        splits = [_split(classes, [run.options.seed, draw]) for classes in sets.values()]
        machines = _gradis.fit(run.pool, run.space, [own for own, _ in splits if is_gradis])
        for method, (_, tested), fitted in zip(sets, splits, machines, strict=False):
            pairs, trial = _trial(run, *tested)
            yield *method, trial, _gradis.decide(run.pool, *fitted, pairs)
        pairs, trial = _trial(run, *splits[0][1])
        labels, planes = known.copy(), np.zeros((2, *known.shape), np.float32)
        labels.flat[pairs] = False
        if not is_gradis:
            Regulon(run.setting, labels, cold=False).predict(planes[0], MOTIFS in run.independent)
            yield "regulon", 0, trial, planes[0].ravel()[pairs]
        _correlations(run, labels, np.unique(pairs % known.shape[1]), planes)
        yield "out_degree", 0, trial, labels.sum(axis=1)[pairs // known.shape[1]]
        yield "correlation", 0, trial, planes[0].ravel()[pairs]
        yield "top3_correlation", 0, trial, planes[1].ravel()[pairs]


def _split(classes: tuple[Indices, Indices], seed: list[int]) -> tuple[Any, Any]:
    """Four fifths of each class, and the rest."""
    random = np.random.default_rng(seed)
    parts = [np.split(random.permutation(own), [max(4 * len(own) // 5, 1)]) for own in classes]
    trained, tested = zip(*parts, strict=True)
    return trained, tested


def _trial(run: Run, positives: Indices, negatives: Indices) -> tuple[Indices, Trial]:
    pairs = np.append(positives, negatives)
    rows, genes = np.divmod(pairs, len(run.problem.genes))
    return pairs, Trial(np.arange(len(pairs)) < len(positives), run.folds.groups[genes], rows)
