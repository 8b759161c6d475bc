"""The seed genes: finding them, capping their extremes, and the published filters."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regweave.contract.data import Floats, Indices, Table
from regweave.contract.errors import InputError, counted
from regweave.contract.names import Genes
from regweave.contract.ordering import OrderOptions
from regweave.contract.result import Notes
from regweave.contract.scale import LinearMatrix
from regweave.ordering._clock import clock_genes, clock_named
from regweave.ordering._components import without

FEWEST_SEEDS = 3

_REASONS = {
    "absent": "not in the matrix",
    "missing_values": "with missing values",
    "low_mean": "with too low a mean (--min-mean, --max-seeds)",
    "low_cv": "that vary too little (--min-cv)",
    "high_cv": "that vary too much (--max-cv)",
}


@dataclass(frozen=True)
class Seeds:
    """The seeds that passed, in order of name."""

    rows: Indices
    values: Floats
    """Blunted and linear."""
    folds: Indices
    """The fold of each. The probes of one gene share a fold."""
    table: Table
    """`gene, kept, reason` for every seed that was named."""


def listed_names(seeds: Table, genes: Genes) -> list[str]:
    """The names in a list. Each gene of a built-in one goes by the name that the matrix knows."""
    if clock := clock_named(seeds):
        return [genes.spelling(gene.names) for gene in clock_genes(clock)]
    return list(dict.fromkeys(genes.separated(seeds["gene"])))


def blunted(values: Floats, quantile: float) -> Floats:
    """Each row clipped to its own order statistics."""
    count, ordered = values.shape[1], np.sort(values, axis=1)
    cut = math.floor(round((1 - quantile) * count, 9))
    return np.clip(values, ordered[:, [cut]], ordered[:, [count - 1 - cut]])


def select(
    linear: LinearMatrix,
    columns: Indices,
    found: Mapping[str, list[int]],
    design: Floats,
    options: OrderOptions,
    notes: Notes,
) -> Seeds:
    """Filter the rows that `found` gives for each listed name."""
    names, filters = linear.matrix.genes.index, options.filters
    listed = {row: name for name in sorted(found, reverse=True) for row in found[name]}
    rows = np.array(sorted(listed, key=lambda row: names[row]))
    values = np.concatenate(list(linear.blocks(rows, columns)))
    incomplete = np.isnan(values).any(axis=1)
    values = blunted(np.nan_to_num(values), filters.blunt)
    means, spread = values.mean(axis=1), values.std(axis=1, ddof=1)
    floor = max(filters.min_mean, _highest_mean_past(options.max_seeds, linear, columns))
    is_covariate = without(design, values).std(axis=1) <= 1e-7 * spread
    reasons = np.select(
        [
            incomplete,
            (means <= floor) | ~np.isin(rows, linear.expressed),
            (spread <= max(filters.min_cv, 1e-12) * means) | is_covariate,
            spread / np.where(means > 0, means, 1) >= filters.max_cv,
        ],
        list(_REASONS)[1:],
        "",
    )
    by_row = dict(zip(rows.tolist(), reasons.tolist(), strict=True))
    outcome: dict[str, str] = {}
    for name, own in found.items():
        outcome |= {names[row]: by_row[row] for row in own} or {name: "absent"}
    kept = reasons == ""
    _report(int(kept.sum()), Counter(outcome.values()), notes)

    _, groups = np.unique([listed[row] for row in rows[kept]], return_inverse=True)
    table = pd.DataFrame({"gene": outcome.keys(), "reason": outcome.values()}, dtype=object)
    table.insert(1, "kept", table["reason"] == "")
    return Seeds(rows[kept], values[kept], groups % options.n_folds, table)


def _highest_mean_past(rank: int, linear: LinearMatrix, columns: Indices) -> float:
    if len(linear.expressed) <= rank:
        return 0.0
    return float(np.sort(row_means(linear, columns))[-rank - 1])


def row_means(linear: LinearMatrix, columns: Indices) -> Floats:
    """The mean of each expressed gene's observed values, or 0 if it has none."""
    return np.concatenate(
        [
            np.nansum(block, axis=1) / np.maximum((~np.isnan(block)).sum(axis=1), 1)
            for block in linear.blocks(linear.expressed, columns)
        ]
    )


def _report(kept: int, counts: Counter[str], notes: Notes) -> None:
    lost = ", ".join(f"{counts[key]:,} {words}" for key, words in _REASONS.items() if counts[key])
    lost = f" Left out: {lost}." * bool(lost)
    if kept < FEWEST_SEEDS:
        raise InputError(
            f"An ordering needs at least {FEWEST_SEEDS} seeds, and {kept} can be used.{lost}",
            "TOO_FEW_SEEDS",
            kept=kept,
            **{key: counts[key] for key in _REASONS},
        )
    if counts.keys() - {"", "absent"}:
        notes.say(f"Kept {counted(kept, 'seed')}.{lost} seeds.tsv has each.")
