"""How alike genes are. No matrix of all genes by all genes is ever whole."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from regweave.classification._arrays import Singles, pieces
from regweave.contract.classification_cost import LANDMARKS, MOST_EXACT
from regweave.contract.data import Floats, Indices, Mask
from regweave.contract.kernels import kernel
from regweave.contract.workers import shard

_FLATTENED = 100
"""Whitening levels this many programmes."""
_SHARPNESS = (2.0, 1.0)
_RIDGE = 1.0


@shard
def embed(values: Floats) -> tuple[Singles]:
    """Two sets of unit rows, whose products are the correlation and the whitened correlation."""
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True)
    is_tall = centred.shape[0] > centred.shape[1]
    squares, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
    squares, vectors = squares[kept], vectors[:, kept]
    rows = centred @ vectors if is_tall else vectors * np.sqrt(squares)
    embedding = np.empty((2, *rows.shape), np.float32)
    embedding[0] = rows
    rows /= np.sqrt(squares + squares[min(_FLATTENED, len(squares) - 1)])
    embedding[1] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return (embedding,)


@shard
def moments(embedding: Singles, regulators: Indices) -> tuple[Singles, Singles]:
    """The mean and s.d. of each absolute similarity: for each regulator, and for each gene.

    Self pairs are left out. Both results are indexed by moment, and then by similarity.
    """
    genes = embedding.shape[1]
    rows, columns = np.zeros((2, 2, len(regulators))), np.zeros((2, 2, genes))
    for own in pieces(np.arange(len(regulators)), 1e6 / genes):
        sizes = np.abs(embedding[:, regulators[own]] @ embedding.transpose(0, 2, 1))
        sizes[:, np.arange(len(own)), regulators[own]] = 0
        for power, each in enumerate((sizes, sizes**2)):
            rows[power][:, own] = each.sum(axis=2, dtype=float) / (genes - 1)
            columns[power] += each.sum(axis=1, dtype=float)
    columns /= np.maximum(len(regulators) - np.isin(np.arange(genes), regulators), 1)
    for each in (rows, columns):
        each[1] = np.sqrt(np.maximum(each[1] - each[0] ** 2, 1e-6))
    return rows.astype(np.float32), columns.astype(np.float32)


@shard
def nearest(embedding: Singles, genes: Indices, count: int) -> tuple[Indices, Singles]:
    """Some genes' nearest others, nearest first, and their whitened correlations."""
    alike = embedding[1, genes] @ embedding[1].T
    own = np.arange(len(genes))
    alike[own, genes] = -2
    found, values = [], []
    for _ in range(count):
        found.append(alike.argmax(axis=1))
        values.append(alike[own, found[-1]])
        alike[own, found[-1]] = -2
    return np.column_stack(found), np.column_stack(values)


@shard
def ridge(
    embedding: Singles,
    which: int,
    trained: Indices,
    held: Indices,
    labels: Indices,
    regulators: int,
) -> tuple[Singles]:
    """Every regulator's kernel ridge prediction for the held genes, from its centred labels.

    `labels` has a row of regulators and a row of places in `trained`.
    """

    def kernel_of(rows: Indices, columns: Indices) -> Singles:
        values: Singles = embedding[which, rows] @ embedding[which, columns].T
        values -= 1
        values *= _SHARPNESS[which]
        return np.exp(values, out=values)

    centred = np.zeros((regulators, len(trained)), np.float32)
    if not len(trained):
        return (np.zeros((regulators, len(held)), np.float32),)
    centred[labels[0], labels[1]] = 1
    centred -= centred.mean(axis=1, keepdims=True)
    if len(trained) <= MOST_EXACT:
        return (_solved(kernel_of(trained, trained), _RIDGE, centred) @ kernel_of(trained, held),)

    # Nyström's approximation. What it misses of a gene's own variance joins that gene's ridge.
    landmarks = trained[np.linspace(0, len(trained) - 1, LANDMARKS).astype(int)]
    among = kernel_of(landmarks, landmarks).astype(float) + 1e-3 * np.eye(LANDMARKS)
    root = cholesky(among, lower=True, overwrite_a=True).astype(np.float32)

    def coordinates(genes: Indices) -> Any:
        columns = kernel_of(genes, landmarks).T
        return solve_triangular(root, columns, lower=True, overwrite_b=True, check_finite=False)

    basis = coordinates(trained)
    scales = (_RIDGE + np.maximum(1 - np.einsum("ij,ij->j", basis, basis), 0)) ** -0.5
    basis *= scales
    centred *= scales
    return (_solved(basis @ basis.T, 1, centred @ basis.T) @ coordinates(held),)


def _solved(symmetric: Singles, added: float, rows: Singles) -> Singles:
    symmetric.flat[:: len(symmetric) + 1] += added
    factor = cho_factor(symmetric.T, overwrite_a=True, check_finite=False)
    solved: Singles = cho_solve(factor, rows.T, check_finite=False).T
    return solved


def listed(labels: Mask) -> tuple[Indices, Indices]:
    """Each row's columns, and where each row begins among them."""
    return np.flatnonzero(labels) % labels.shape[1], np.append(0, np.cumsum(labels.sum(axis=1)))


def to_targets(alike: Singles, targets: Indices, bounds: Indices) -> Iterable[Singles]:
    """The maximum, the mean of the top three, and the mean of each regulator's rows of `alike`."""
    out = np.zeros((3, len(bounds) - 1, alike.shape[1]), np.float32)
    _top_three(alike, targets, bounds, out, np.empty((4, alike.shape[1]), np.float32))
    return out


@kernel
def _top_three(
    alike: Singles, targets: Indices, bounds: Indices, out: Singles, work: Singles
) -> None:
    first, second, third, total = work[0], work[1], work[2], work[3]
    for regulator in range(len(bounds) - 1):
        count = bounds[regulator + 1] - bounds[regulator]
        for g in range(len(total)):
            first[g] = second[g] = third[g] = -2
            total[g] = 0
        for k in range(bounds[regulator], bounds[regulator + 1]):
            row = alike[targets[k]]
            for g in range(len(total)):
                value = row[g]
                total[g] += value
                third[g] = max(third[g], min(second[g], value))
                second[g] = max(second[g], min(first[g], value))
                first[g] = max(first[g], value)
        for g in range(len(total) if count else 0):
            mean = total[g] / count
            out[0, regulator, g] = first[g]
            out[1, regulator, g] = (first[g] + second[g] + third[g]) / 3 if count > 3 else mean
            out[2, regulator, g] = mean


@shard
def baselines(
    embedding: Singles, regulators: Indices, genes: Indices, targets: Indices, bounds: Indices
) -> tuple[Singles, Singles]:
    """The absolute correlation, and the top-3 correlation with known targets, for some genes."""
    alike = embedding[0] @ embedding[0, genes].T
    _, top, _ = to_targets(alike, targets, bounds)
    return np.abs(alike[regulators]), top
