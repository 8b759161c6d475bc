"""GRADIS's features and its support vector machine, with kernels from matrix products."""

from typing import Any, NamedTuple

import numpy as np

from regweave.classification._arrays import Singles
from regweave.contract.data import Floats, Indices
from regweave.contract.kernels import kernel, subroutine

_PENALTY, _TOLERANCE = 1.0, 1e-3
_CACHED = 50_000
"""This many values stay in the processor's cache between passes."""


class Space(NamedTuple):
    """Makes the standardised features of any pairs, which are never all in memory."""

    squares: Singles
    """For each gene, the squared difference between each two values of its profile."""
    regulators: Indices
    scaler: Singles
    """A row of means, and a row of factors that also hold the kernel's width."""

    def rows(self, pairs: Indices) -> Singles:
        """Features whose squared distance, negated, is the log of the kernel."""
        rows = np.empty((len(pairs), self.squares.shape[1]), np.float32)
        regulators, genes = np.divmod(pairs, len(self.squares))
        _features(self.squares, self.regulators[regulators], genes, self.scaler, rows)
        return rows

    def fitted(self, pairs: Indices) -> "Space":
        """The space in which these pairs' features are standardised."""
        width = self.squares.shape[1]
        rows = self._replace(scaler=np.array([[0] * width, [1] * width], np.float32)).rows(pairs)
        mean = rows.mean(axis=0, dtype=float)
        rows -= mean.astype(np.float32)
        sd = np.sqrt(np.square(rows, out=rows).mean(axis=0, dtype=float))
        factors = 1 / (np.where(sd > 1e-7, sd, 1) * np.sqrt(width))
        return self._replace(scaler=np.array([mean, factors], np.float32))


def space_of(profiles: Floats, regulators: Indices) -> Space:
    """The space of genes by centroids, before any scaler is fitted."""
    first, second = np.triu_indices(profiles.shape[1], 1)
    squares = np.empty((len(profiles), len(first)), np.float32)
    for out, profile in zip(squares, profiles, strict=True):
        out[:] = (profile[first] - profile[second]) ** 2
    return Space(squares, regulators, np.zeros((2, 0), np.float32))


@kernel
def _features(
    squares: Singles, first: Indices, second: Indices, scaler: Singles, out: Singles
) -> None:
    means, factors = scaler[0], scaler[1]
    for k in range(len(out)):
        x, y, row = squares[first[k]], squares[second[k]], out[k]
        for j in range(len(row)):
            row[j] = (np.sqrt(x[j] + y[j]) - means[j]) * factors[j]


def gaussian(a: Singles, b: Singles, out: Singles | None = None) -> Singles:
    """The kernel between two sets of rows. Given one set twice, BLAS does half the work."""
    values: Singles = np.matmul(a, b.T, out=out)
    own, others = np.einsum("ij,ij->i", a, a)[:, None], np.einsum("ij,ij->i", b, b)
    work = np.empty((_CACHED // max(len(b), 1) + 1, len(b)), np.float32)
    for start in range(0, len(a), len(work)):
        rows = values[start : start + len(work)]
        logs = np.add(rows, rows, out=work[: len(rows)])
        logs -= own[start : start + len(work)]
        logs -= others
        np.exp(logs, out=rows)
    return values


def train(
    positives: Singles, negatives: Singles, among: Singles | None = None
) -> tuple[Singles, float]:
    """The signed coefficient of each row, and the bias. `among` is the positives' own kernel."""
    n, size = len(positives), len(positives) + len(negatives)
    whole = np.empty((size, size), np.float32)
    whole[:n, :n] = gaussian(positives, positives) if among is None else among
    whole[n:, :n] = gaussian(positives, negatives, whole[:n, n:]).T
    gaussian(negatives, negatives, whole[n:, n:])
    return solve(whole, n)


def solve(whole: Singles, positives: int) -> tuple[Singles, float]:
    """Solve the dual on a kernel whose first rows are the positive class.

    scikit-learn's solver takes nine times as long, which adds a quarter to the whole of GRADIS.
    """
    is_positive = np.arange(len(whole)) < positives
    errors = np.where(is_positive, 1, -1).astype(np.float32)
    low = np.where(is_positive, 0, -_PENALTY)
    signed = np.zeros(len(whole))
    barriers = np.where([is_positive, ~is_positive], 0, np.inf).astype(np.float32)
    gains = np.empty(len(whole), np.float32)
    middle = _smo(whole, low, signed, errors, barriers, gains, gains.view(np.int32))
    free = (signed > low) & (signed < low + _PENALTY)
    return signed.astype(np.float32), float(
        errors[free].mean(dtype=float)
    ) if free.any() else middle


@kernel
def _smo(
    whole: Singles,
    low: Floats,
    signed: Floats,
    errors: Singles,
    barriers: Singles,
    gains: Singles,
    bits: Any,
) -> float:
    """Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005).

    `errors` is each label less its decision value. A barrier is infinite where a coefficient cannot
    rise (row 0) or fall (row 1). `bits` is `gains` as integers, whose maximum vectorises and which
    keep the order of positive floats.
    """
    rise, fall, size = barriers[0], barriers[1], len(errors)
    zero, two, tiny = np.float32(0), np.float32(2), np.float32(1e-7)
    top, floor, i, j = zero, zero, 0, 0
    for _ in range(1000 * size):
        # The last partner can now rise, so the highest error is at least its own.
        base = floor - np.float32(1)
        for k in range(size):
            gains[k] = errors[k] - base - rise[k]
        i = _highest(bits)
        top, first = errors[i], whole[i]
        open_gaps: Any = 0
        for k in range(size):
            gap = top - errors[k] - fall[k]
            gap = gap if gap > zero else zero
            curve = two - two * first[k]
            gains[k] = gap * gap / (curve if curve > tiny else tiny)
            open_gaps += gap > np.float32(_TOLERANCE)
        j = _highest(bits)
        if not open_gaps:
            break
        floor, second = errors[j], whole[j]
        up, down = low[i] + _PENALTY - signed[i], signed[j] - low[j]
        step = min((top - floor) / max(two - two * first[j], tiny), up, down)
        signed[i] = low[i] + _PENALTY if step == up else signed[i] + step
        signed[j] = low[j] if step == down else signed[j] - step
        for k in (i, j):
            rise[k] = np.inf if signed[k] >= low[k] + _PENALTY else 0
            fall[k] = np.inf if signed[k] <= low[k] else 0
        change = np.float32(step)
        for k in range(size):
            errors[k] -= change * (first[k] - second[k])
    lowest = np.inf
    for k in range(size):
        lowest = min(lowest, errors[k] + fall[k])
    return float(top + lowest) / 2


@subroutine
def _highest(values: Any) -> int:
    """The first place of the maximum."""
    best, place = np.int32(-(2**31)), 0
    for start in range(0, len(values), 128):
        part, top = values[start : start + 128], best
        for k in range(len(part)):
            top = max(top, part[k])
        if top > best:
            best, place = top, start
    while values[place] != best:
        place += 1
    return place
