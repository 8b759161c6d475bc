"""The built-in measures. A correlation is a dot product of rows that are made here."""

from typing import Any

import numpy as np

from regweave.benchmarking._contingency import bitsets
from regweave.benchmarking._plugins import Plugin
from regweave.benchmarking._preprocessors import centred, quantiles, unit_rows
from regweave.benchmarking._ranks import average_ranks
from regweave.contract.data import Floats


def pearson(values: Floats) -> Floats:
    """Centred values."""
    return unit_rows(centred(values))


def spearman(values: Floats) -> Floats:
    """Centred average ranks."""
    return pearson(average_ranks(values))


def bicor(values: Floats) -> Floats:
    """Deviations from the median under Tukey's biweight, or Pearson's row where the MAD is 0."""

    def median(rows: Floats) -> Any:
        return quantiles(np.sort(rows), np.array([0.5]))

    deviations = values - median(values)
    spread = 9 * median(np.abs(deviations))
    scaled = np.clip(deviations / np.where(spread > 0, spread, 1), -1, 1)
    rows = unit_rows(deviations * (1 - scaled**2) ** 2)
    if (flat := spread[:, 0] == 0).any():
        rows[flat] = pearson(values[flat])
    return rows


MEASURES = {
    "pearson": Plugin(pearson, "embedding"),
    "spearman": Plugin(spearman, "embedding"),
    "cosine": Plugin(unit_rows, "embedding"),
    "bicor": Plugin(bicor, "embedding"),
    **dict.fromkeys(("g", "mi", "g_benchcoexp"), Plugin(bitsets, "table", "abs", bins=True)),
}
