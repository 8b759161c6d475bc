"""The tables of a result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regweave.benchmarking._associations import Source
from regweave.benchmarking._cohort import Cohort
from regweave.benchmarking._network import associations_of, squared_ranks
from regweave.benchmarking._statistics import margin
from regweave.contract.benchmarking import BenchmarkOptions
from regweave.contract.data import Floats, Network, Table, edge_table, node_table
from regweave.contract.workers import Workers


class Marks(NamedTuple):
    """One candidate's scores."""

    totals: Any
    """Scored pairs by (bin, label)."""
    areas: Floats
    """AUC, partial AUC and average precision."""
    left_out: Floats
    """The areas without each jackknife group."""
    degree_null: float


def _text(values: Any) -> "pd.Series[Any]":
    return pd.Series(values, dtype=object)


def leaderboard(marks: Mapping[str, Marks]) -> Table:
    """The candidates by AUC. A tie goes to the one given first."""
    names = sorted(marks, key=lambda name: -marks[name].areas[0])
    best, rows = marks[names[0]], []
    for name in names:
        each = marks[name]
        half, delta = margin(each.left_out), each.areas[0] - best.areas[0]
        bounds = np.clip([each.areas, each.areas - half, each.areas + half], 0, 1)
        paired = margin(each.left_out - best.left_out)[0]
        rows.append([*bounds.T.ravel(), delta, delta - paired, delta + paired, each.degree_null])
    columns = (
        "auc auc_low auc_high pauc pauc_low pauc_high average_precision ap_low ap_high "
        "delta_auc delta_low delta_high auc_degree_null"
    )
    table = pd.DataFrame(rows, columns=columns.split())
    table.insert(0, "candidate", _text(names))
    table.insert(0, "rank", np.arange(1, len(names) + 1))
    return table


def curves(marks: Mapping[str, Marks]) -> dict[str, Table]:
    """The tables `confusion`, `roc` and `pr`, from the largest threshold to 0."""
    predicted = np.stack([each.totals.cumsum(axis=0)[::-1] for each in marks.values()])
    negatives, positives = predicted[0, 0]
    fp, tp = predicted.reshape(-1, 2).T
    thresholds = np.arange(predicted.shape[1])[::-1]
    keys = pd.DataFrame(
        {
            "candidate": _text(np.repeat(np.array(list(marks), object), len(thresholds))),
            "threshold": np.tile(thresholds, len(marks)),
        }
    )
    pr = keys.assign(recall=tp / positives, precision=tp / np.maximum(tp + fp, 1))
    return {
        "confusion": keys.assign(tp=tp, fp=fp, fn=positives - tp, tn=negatives - fp),
        "roc": keys.assign(fpr=fp / negatives, tpr=tp / positives),
        "pr": pr[tp + fp > 0].reset_index(drop=True),
    }


def network_table(
    edges: Any,
    source: Source,
    cohort: Cohort,
    names: Any,
    options: BenchmarkOptions,
    workers: Workers,
) -> Table:
    """The edges, best first. `names` are in order, and gene_a has the earlier one."""
    hrr = options.combine == "hrr"
    if options.max_mr:
        edges = edges[np.sqrt(squared_ranks(edges, hrr)) <= options.max_mr]
    places = cohort.order[edges[:, :2]]
    edges = np.where(places[:, :1] < places[:, 1:], edges, edges[:, [1, 0, 3, 2]]).astype(np.int64)
    places.sort()
    squares = squared_ranks(edges, hrr)
    order = np.lexsort((places[:, 0] * cohort.genes + places[:, 1], squares))
    a, b, there, back = np.ascontiguousarray(edges[order].T)
    return pd.DataFrame(
        {
            "gene_a": _text(names[places[order, 0]]),
            "gene_b": _text(names[places[order, 1]]),
            "mutual_rank": np.sqrt(squares[order]),
            "rank_ab": there,
            "rank_ba": back,
            "association": associations_of(source, a, b, workers),
            "shared_terms": cohort.terms.shared(a, b) if cohort.terms else np.full(len(a), np.nan),
        }
    )


def as_network(table: Table, names: Any, symbols: Any, signed: bool) -> Network:
    """The table as a graph, whose weights are 1 / mutual rank."""
    signs = np.sign(table["association"]) if signed else 0
    edges = edge_table(table["gene_a"], table["gene_b"], 1 / table["mutual_rank"], signs)
    return Network(node_table(names, symbols), edges, directed=False)


def bins_table(bins: Mapping[str, Any], names: Any, samples: Table) -> Table:
    """`candidate, gene` and a column for each sample."""
    labels = [f"{name}_" if name in ("candidate", "gene") else name for name in samples.index]
    fitting = {name: values for name, values in bins.items() if values.shape[1] == len(labels)}
    values = np.vstack([np.empty((0, len(labels)), np.int64), *fitting.values()])
    keys = {
        "candidate": _text(np.repeat(np.array(list(fitting), object), len(names))),
        "gene": _text(np.tile(names, len(fitting))),
    }
    return pd.concat([pd.DataFrame(keys), pd.DataFrame(values, columns=labels)], axis=1)
