"""A classification's tables."""

from typing import Any

import numpy as np
import pandas as pd

from regweave.classification._arrays import Singles, named
from regweave.classification._consensus import overlap_tables
from regweave.classification._run import Run
from regweave.contract.data import Indices, Table, join_names
from regweave.contract.workers import Task, shard

_BEST = 200
_SCORE_DIGITS = 5


def ranked(run: Run, scores: Singles) -> Indices:
    """The candidate pairs by falling score, as it is written. Ties stay in order of name."""
    pairs = np.flatnonzero(run.problem.candidates)
    keys: Indices = np.rint(scores.ravel()[pairs].astype(float) * -(10**_SCORE_DIGITS)).astype(
        np.int64
    )
    # Sorting values is several times quicker than sorting indices by them.
    keys -= keys.min()
    keys *= scores.size
    keys += pairs
    keys.sort()
    keys %= scores.size
    return keys


def predictions(run: Run, scores: Singles, pairs: Indices) -> Table:
    """predictions.tsv."""
    problem, groups = run.problem, run.folds.groups
    rows, genes = np.divmod(pairs.astype(np.uint32), np.uint32(len(problem.genes)))
    known = problem.known.ravel()[pairs].view(np.int8)
    in_group = np.zeros((len(problem.known), groups.max() + 1), np.int16)
    taught, targets = problem.known.nonzero()
    np.add.at(in_group, (taught, groups[targets]), 1)
    columns: dict[str, Any] = {
        "regulator": named(rows, [problem.names[k] for k in problem.regulators]),
        "target": named(genes, problem.names),
        "score": scores.ravel()[pairs].astype(float).round(_SCORE_DIGITS) + 0.0,
        "rank": np.arange(1, len(pairs) + 1),
        "known": known,
        "operon_mate_known": (in_group[:, groups].ravel()[pairs] > known).view(np.int8),
        "support": run.support.ravel()[pairs],
    }
    if run.options.model == "regulon":
        columns["model"] = named(
            (run.folds.regulators < 0).view(np.int8)[rows], ["regulon", "cold"]
        )
    else:
        votes = run.election.votes[pairs]
        columns["model"] = named(np.zeros_like(known), ["gradis"])
        columns["reliable_negative"] = named(np.sign(votes) + 1, ["", "1", "0"])
        rescued = (votes == 0) & (columns["support"] >= max(run.min_support, 1))
        columns["rescued"] = rescued.view(np.int8)
        if run.options.all_votes:
            columns["votes"] = named(votes + 1, ["", *map(str, range(votes.max() + 1))])
    if any(
        symbol not in ("", name)
        for name, symbol in zip(problem.names, problem.symbols, strict=True)
    ):
        columns["regulator_symbol"] = named(rows, [problem.symbols[k] for k in problem.regulators])
        columns["target_symbol"] = named(genes, problem.symbols)
    return pd.DataFrame(columns, copy=False)


@shard
def closest(
    embedding: Singles, regulators: Indices, genes: Indices, targets: list[Indices]
) -> tuple[Singles, Indices, Singles]:
    """Each pair's correlation; and the known target most like its gene, with theirs."""
    rows, found, values = embedding[0], np.full(len(genes), -1), np.full(len(genes), np.nan)
    for k, own in enumerate(targets):
        if len(own):
            alike = rows[own] @ rows[genes[k]]
            found[k], values[k] = own[alike.argmax()], alike.max()
    return (rows[regulators] * rows[genes]).sum(axis=1), found, values.astype(np.float32)


def best(run: Run, scores: Singles, pairs: Indices) -> Table:
    """The best pairs that are not known, with what speaks for each."""
    problem = run.problem
    head = pairs[: _BEST + int(problem.known.sum())]
    ranks = np.flatnonzero(~problem.known.ravel()[head])[:_BEST]
    table = predictions(run, scores, chosen := pairs[ranks]).assign(rank=ranks + 1)
    rows, genes = np.divmod(chosen, len(problem.genes))
    targets = [np.flatnonzero(problem.known[row]) for row in rows]
    task = Task((run.embedding, problem.regulators[rows], genes, targets), 0.05)
    ((correlation, mate, likeness),) = run.pool.map(closest, [task])
    sources, at = np.array(run.evidence.sources, object), np.searchsorted(run.supported, chosen)
    labels = [symbol or name for name, symbol in zip(problem.names, problem.symbols, strict=True)]
    return table.drop(columns=["known", "reliable_negative", "votes"], errors="ignore").assign(
        sources=[
            join_names(sources[run.votes[k]]) if support else ""
            for k, support in zip(at, table["support"], strict=True)
        ],
        correlation=correlation.astype(float).round(3),
        closest_target=named(mate, [*labels, ""]),
        closest_correlation=likeness.astype(float).round(3),
    )


def folds(run: Run) -> Table:
    """`axis, gene, fold, group`."""
    names, own = np.array(run.problem.names, object), run.folds
    groups = np.array(own.group_names, object)[own.groups]
    regulators = names[run.problem.regulators][own.regulators >= 0]
    return pd.DataFrame(
        {
            "axis": ["target"] * len(names) + ["regulator"] * len(regulators),
            "gene": np.append(names, regulators),
            "fold": np.append(own.genes, own.regulators[own.regulators >= 0]),
            "group": np.append(groups, regulators),
        }
    )


def evidence_tables(run: Run) -> dict[str, Table]:
    """The candidate pairs of each source, and of each combination."""
    sources = run.evidence.sources
    tables = overlap_tables(sources, run.votes, run.problem.known.ravel()[run.supported])
    kinds = ["independent" if name in run.independent else "curated" for name in sources]
    tables["sources"].insert(1, "kind", np.array(kinds, object))
    return tables
