"""The built-in preprocessors. Each takes genes by samples, and leaves its input as it is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regweave.benchmarking._plugins import Plugin, failure
from regweave.benchmarking._ranks import average_ranks
from regweave.contract.data import Floats
from regweave.contract.kernels import kernel

MOST_BINS = 32
BOUNDS = {"b": (2, MOST_BINS), "p": (1, 10_000)}

_CHUNK_CELLS = 200_000
_START_QUANTILES = np.array([0.002, 0.5, 0.998])
_MOST_SWEEPS = 1000


def by_rows(function: Callable[[Any], Any], values: Any, out: Any) -> Any:
    """Fill `out`, which may be `values`, a few rows at a time so that temporaries stay small."""
    height = max(1, _CHUNK_CELLS // values.shape[1])
    for start in range(0, len(values), height):
        rows = np.ascontiguousarray(values[start : start + height], np.float64)
        out[start : start + height] = function(rows)
    return out


def quantiles(ordered: Floats, shares: Floats) -> Floats:
    """Quantiles of sorted rows, by linear interpolation."""
    places = shares * (ordered.shape[1] - 1)
    below, above = ordered[:, np.floor(places).astype(int)], ordered[:, np.ceil(places).astype(int)]
    return np.ascontiguousarray(below + (above - below) * (places % 1))


def unit_rows(values: Floats) -> Floats:
    """Rows of length 1. A row of zeros stays."""
    largest = np.abs(values).max(axis=1, keepdims=True)
    scaled: Floats = values / np.where(largest > 0, largest, 1)  # Squares cannot overflow now.
    lengths = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))[:, None]
    scaled /= np.maximum(lengths, 1)
    return scaled


def centred(values: Floats) -> Floats:
    """Rows of mean 0. A constant row gives exact zeros."""
    shifted: Floats = values - values[:, :1]
    shifted -= shifted.mean(axis=1, keepdims=True)
    return shifted


def log2(values: Floats) -> Floats:
    """log2(x + 1)."""
    if values.min() <= -1:
        raise failure("log2 needs values above -1, and these may be logs already")
    return np.log2(values + 1)


def zscore(values: Floats) -> Floats:
    """Mean 0 and a sample standard deviation of 1."""
    standard: Floats = unit_rows(centred(values)) * np.sqrt(values.shape[1] - 1)
    return standard


def quantile_bins(values: Floats, b: int = 3) -> Floats:
    """Bins of equal count. Equal values go where the middle of their ranks falls."""
    bins: Floats = (average_ranks(values) - 0.5) * b // values.shape[1] + 1
    return bins


def width_bins(values: Floats, b: int = 3) -> Floats:
    """Bins of equal width. A value on a boundary goes up."""
    low, span = values.min(axis=1, keepdims=True), np.ptp(values, axis=1, keepdims=True)
    bins: Floats = np.floor((values - low) * b / np.where(span > 0, span, 1) + 1e-12)
    return np.minimum(bins, b - 1) + 1


def kmeans3(values: Floats) -> Floats:
    """Three clusters for each gene, by Hartigan's rule from BenchCoexp's starting centres."""
    centres = quantiles(np.sort(values), _START_QUANTILES)
    clipped = np.clip(values, centres[:, :1], centres[:, 2:])
    clusters = np.empty(values.shape, np.int64)
    _cluster(clipped, centres, clusters, np.empty(3))
    return clusters.astype(np.float64) + 1


@kernel
def _cluster(values: Floats, centres: Floats, clusters: Any, sizes: Floats) -> None:
    for gene in range(len(values)):
        row, means, member = values[gene], centres[gene], clusters[gene]
        for k in range(len(row)):
            nearest = 1 if abs(row[k] - means[1]) < abs(row[k] - means[0]) else 0
            member[k] = 2 if abs(row[k] - means[2]) < abs(row[k] - means[nearest]) else nearest
        for cluster in range(3):
            sizes[cluster] = means[cluster] = 0.0
        for k in range(len(row)):
            sizes[member[k]] += 1
            means[member[k]] += row[k]
        for cluster in range(3):
            means[cluster] /= max(sizes[cluster], 1.0)
        for _ in range(_MOST_SWEEPS):
            moved = False
            for k in range(len(row)):
                x, old = row[k], member[k]
                if sizes[old] < 2:
                    continue
                new, least = old, sizes[old] / (sizes[old] - 1) * (x - means[old]) ** 2
                for other in range(3):
                    cost = sizes[other] / (sizes[other] + 1) * (x - means[other]) ** 2
                    if (cost < least) & (other != old) & (sizes[other] > 0):
                        new, least = other, cost
                if new != old:
                    means[old] = (means[old] * sizes[old] - x) / (sizes[old] - 1)
                    means[new] = (means[new] * sizes[new] + x) / (sizes[new] + 1)
                    sizes[old] -= 1
                    sizes[new] += 1
                    member[k], moved = new, True
            if not moved:
                break


def remove_pcs(values: Floats, p: int) -> Floats:
    """Standardised genes, less their projections on the samples' first p components."""
    genes, samples = values.shape
    if p >= (most := min(genes, samples - 1)):
        raise failure(f"remove_pcs({p}) leaves nothing of a matrix that has {most} components")
    standard: Floats = by_rows(zscore, values, np.empty(values.shape))
    if samples <= genes:
        components = np.linalg.eigh(standard.T @ standard)[1][:, -p:]
    else:
        components = np.linalg.qr(standard.T @ np.linalg.eigh(standard @ standard.T)[1][:, -p:])[0]

    def residuals(rows: Floats) -> Floats:
        left: Floats = rows - rows @ components @ components.T
        left[np.abs(left).max(axis=1) < 1e-9] = 0  # Only rounding error remains of these.
        return left

    by_rows(residuals, standard, standard)
    return standard


PREPROCESSORS = {
    "log2": Plugin(log2, "preprocessor"),
    "zscore": Plugin(zscore, "preprocessor"),
    "rank": Plugin(average_ranks, "preprocessor"),
    "quantile_bins": Plugin(quantile_bins, "preprocessor", bins=True),
    "width_bins": Plugin(width_bins, "preprocessor", bins=True),
    "kmeans3": Plugin(kmeans3, "preprocessor", bins=True),
    "remove_pcs": Plugin(remove_pcs, "preprocessor"),
}
