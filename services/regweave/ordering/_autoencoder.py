"""CYCLOPS's circular-node autoencoder: z = W·x + b, u = z/|z|, and x is rebuilt as C·u + d.

For a given encoder the best decoder is a regression, so only the encoder is searched. It is a
matrix of two rows, (W b). The data has a row for each eigengene, of mean 0 and variance 1, and then
a row of ones for b. Samples are in columns, padded with zeros to whole lanes.
"""

import math

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.kernels import kernel, subroutine
from regweave.contract.lanes import WIDTH, every, load, sqrt, store, total

_HOP = 0.15
_ALIGNMENTS = 10
_ITERATIONS = 200
_RETREATS = 25
_TOLERANCE = 1e-7

# Rows of `work`: u, 1/|z|, and the loss's derivative by z.
_U, _INVERSE, _SLOPE = 0, 2, 3
_UPHILL, _STEP, _BENT = 4, 5, 6  # Rows of `spare`.


@subroutine
def _correlate(data: Floats, work: Floats, first: int, out: Floats) -> None:
    """The sums of two rows of `work` times each row of the data, in the layout of an encoder."""
    size = len(data)
    for j in range(size):
        a = b = every(0.0)
        for i in range(0, data.shape[1], WIDTH):
            a += load(data, j, i) * load(work, first, i)
            b += load(data, j, i) * load(work, first + 1, i)
        out[j], out[size + j] = total(a), total(b)


@subroutine
def _loss(data: Floats, count: float, encoder: Floats, work: Floats, decoder: Floats) -> float:
    """The mean squared error. Writes u and 1/|z| to `work`, and (C, mean u) to `decoder`."""
    size = len(data)
    k = size - 1
    aa = ab = every(0.0)
    for i in range(0, data.shape[1], WIDTH):
        a = b = every(0.0)
        for j in range(size):
            a += load(data, j, i) * encoder[j]
            b += load(data, j, i) * encoder[size + j]
        inverse = 1.0 / sqrt(a * a + b * b + 1e-24)
        a, b = a * inverse, b * inverse
        store(work, _U, i, a)
        store(work, _U + 1, i, b)
        store(work, _INVERSE, i, inverse)
        aa += a * a
        ab += a * b
    _correlate(data, work, _U, decoder)
    share = 1 / count
    mean_a, mean_b, squares = decoder[k] * share, decoder[size + k] * share, total(aa) * share
    decoder[k], decoder[size + k] = mean_a, mean_b
    var_a, var_b = squares - mean_a**2 + 1e-12, 1 - squares - mean_b**2 + 1e-12
    shared = total(ab) * share - mean_a * mean_b
    inverse_determinant = 1 / (var_a * var_b - shared**2)
    loss = float(k)
    for j in range(k):
        with_a, with_b = decoder[j] * share, decoder[size + j] * share
        decoder[j] = (with_a * var_b - with_b * shared) * inverse_determinant
        decoder[size + j] = (with_b * var_a - with_a * shared) * inverse_determinant
        loss -= decoder[j] * with_a + decoder[size + j] * with_b
    # Rounding decides the loss of an encoder that sends every sample to one point.
    return loss if var_a * var_b - shared**2 > 1e-9 else float(k)


@subroutine
def _gradient(data: Floats, count: float, work: Floats, decoder: Floats, out: Floats) -> None:
    """The gradient at the encoder that `_loss` was last given."""
    size = len(data)
    k = size - 1
    aa = ab = bb = 0.0
    for j in range(k):
        aa += decoder[j] ** 2
        ab += decoder[j] * decoder[size + j]
        bb += decoder[size + j] ** 2
    for i in range(0, data.shape[1], WIDTH):
        a, b = load(work, _U, i), load(work, _U + 1, i)
        from_a, from_b = a - decoder[k], b - decoder[size + k]
        miss_a, miss_b = aa * from_a + ab * from_b, ab * from_a + bb * from_b
        for j in range(k):
            miss_a -= load(data, j, i) * decoder[j]
            miss_b -= load(data, j, i) * decoder[size + j]
        turn = (miss_b * a - miss_a * b) * load(work, _INVERSE, i) * (2 / count)
        store(work, _SLOPE, i, 0.0 - turn * b)
        store(work, _SLOPE + 1, i, turn * a)
    _correlate(data, work, _SLOPE, out)


@subroutine
def _dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for j in range(len(a)):
        result += a[j] * b[j]
    return result


@subroutine
def _times(matrix: Floats, vector: Floats, out: Floats, row: int) -> None:
    """A symmetric matrix times a vector, into a row of `out`."""
    for i in range(0, matrix.shape[1], WIDTH):
        result = every(0.0)
        for j in range(len(matrix)):
            result += load(matrix, j, i) * vector[j]
        store(out, row, i, result)


@subroutine
def _descend(
    data: Floats, count: float, encoder: Floats, work: Floats, curve: Floats, spare: Floats
) -> float:
    """Move the encoder to a local minimum by BFGS, and return its loss.

    `curve` is room for the inverse Hessian, and `spare` for seven vectors.
    """
    size = len(encoder)
    decoder, slope, change, trial = spare[0], spare[1], spare[2], spare[3]
    for j in range(size):
        for i in range(0, curve.shape[1], WIDTH):
            store(curve, j, i, every(0.0))
        curve[j, j] = 1.0
    loss = _loss(data, count, encoder, work, decoder)
    _gradient(data, count, work, decoder, slope)
    for _ in range(_ITERATIONS):
        _times(curve, slope, spare, _UPHILL)
        promised, length, lower = _dot(slope, spare[_UPHILL]), 1.0, loss
        for _ in range(_RETREATS):
            for j in range(size):
                spare[_STEP, j] = -length * spare[_UPHILL, j]
                trial[j] = encoder[j] + spare[_STEP, j]
            lower = _loss(data, count, trial, work, decoder)
            if lower <= loss - 1e-4 * length * promised:
                break
            length *= 0.3
        if not lower < loss:
            break
        gain, loss = loss - lower, lower
        for j in range(size):
            encoder[j] = trial[j]
        if gain < _TOLERANCE * loss:
            break
        _gradient(data, count, work, decoder, change)
        for j in range(size):
            slope[j], change[j] = change[j], change[j] - slope[j]
        along = _dot(spare[_STEP], change)
        if along > 1e-14:
            _times(curve, change, spare, _BENT)
            inverse = 1 / along
            both = 1 + _dot(change, spare[_BENT]) * inverse
            for j in range(size):
                by_step = (both * spare[_STEP, j] - spare[_BENT, j]) * inverse
                by_bent = spare[_STEP, j] * inverse
                for i in range(0, curve.shape[1], WIDTH):
                    update = load(spare, _STEP, i) * by_step - load(spare, _BENT, i) * by_bent
                    store(curve, j, i, load(curve, j, i) + update)
    return loss


@subroutine
def _orthonormalise(encoder: Floats) -> None:
    """Make the rows of W orthonormal, and b zero."""
    size = len(encoder) // 2
    a, b = encoder[:size], encoder[size:]
    a[size - 1] = b[size - 1] = 0.0
    overlap = _dot(a, b) / _dot(a, a)
    for j in range(size):
        b[j] -= overlap * a[j]
    scale_a, scale_b = 1 / math.sqrt(_dot(a, a)), 1 / math.sqrt(_dot(b, b))
    for j in range(size):
        a[j] *= scale_a
        b[j] *= scale_b


@kernel
def search(data: Floats, count: float, starts: Floats, hops: Floats) -> tuple[Floats, float]:
    """The best encoder, and its loss: from each start, and then from hops around the best.

    `starts` and `hops` have an encoder's entries in each row. Those of `hops` are standard normal.
    """
    size = starts.shape[1]
    width = (size + WIDTH - 1) // WIDTH * WIDTH
    work, curve, spare = np.zeros((5, data.shape[1])), np.zeros((size, width)), np.zeros((7, width))
    encoder, best, lowest = np.zeros(size), np.zeros(size), math.inf
    for turn in range(len(starts) + len(hops)):
        if turn < len(starts):
            for j in range(size):
                encoder[j] = starts[turn, j]
            _orthonormalise(encoder)
            for _ in range(_ALIGNMENTS):
                _loss(data, count, encoder, work, spare[0])
                _correlate(data, work, _U, encoder)
                _orthonormalise(encoder)
        else:
            offsets = best[size // 2 - 1] ** 2 + best[size - 1] ** 2
            scale = math.sqrt(2 / (_dot(best, best) - offsets))
            for j in range(size):
                encoder[j] = scale * best[j] + _HOP * hops[turn - len(starts), j]
        loss = _descend(data, count, encoder, work, curve, spare)
        if loss < lowest:
            encoder, best, lowest = best, encoder, loss
    return best, lowest
