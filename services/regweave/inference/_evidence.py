"""The evidence of a Gaussian process, with its three hyperparameters integrated out.

The covariance is f² (R + r² I), where R is the squared-exponential correlation at length scale l
and r is the ratio of noise to signal. The three integrals nest, the dearest outermost:

- each l costs one reduction of R to tridiagonal form, shared by every response on those inputs;
- each r then costs O(n), for the determinant of R + r² I and for q = y'(R + r² I)⁻¹y;
- the integral over f depends on q and r only through z = q (1 + r)² / scale², so it is a table.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from regweave.contract.data import Floats, Indices
from regweave.contract.kernels import kernel, subroutine
from regweave.contract.lanes import (
    TABLE_BITS,
    WIDTH,
    Row,
    allocate,
    decay,
    every,
    log,
    look_up,
    row,
)
from regweave.inference import _quadrature, _tridiagonal

_LOG_RATIO_LIMIT = 11.5
"""r stays within 1e-5 and 1e5. Below that, r² is lost in the rounding of R's eigenvalues."""
_LOG_LENGTH_LIMIT = 18.0
_PIVOTS_PER_LOG = 24
"""Pivots lie within 1e-11 and 1e11, so a product of this many is still a normal number."""


class _Problem(NamedTuple):
    """`WIDTH` sets of inputs with their responses, the prior, and room to work in."""

    n: int
    responses: int
    shape: float
    scale: float
    ratio_step: float
    table: Any
    lowest: float
    highest: float
    distances: Row
    observed: Row
    matrix: Row
    rotated: Row
    bands: Row
    scratch: Row
    ratio_nodes: Row


def log_evidence(
    profiles: Floats,
    shared_input: Floats,
    outcomes: Floats,
    inputs: Indices,
    responses: Indices,
    prior: tuple[float, float],
) -> Floats:
    """Return the log evidence of each response on each set of inputs, up to a constant.

    Args:
        profiles: (genes, n), each gene at the start of each transition.
        shared_input: (n,), an input that belongs to every set.
        outcomes: (genes, n), each gene at the end of each transition.
        inputs: (sets, size), rows of `profiles`.
        responses: (sets, at most 4), rows of `outcomes`.
        prior: The gamma shape and scale of each hyperparameter.

    Returns:
        An array shaped like `responses`. The constant depends on n and the prior alone.
    """
    n = profiles.shape[1]
    shape, scale = prior
    # R's eigenvalues lie in [0, n], which bounds z by the size of the responses.
    used = np.flatnonzero(np.bincount(responses.ravel()))
    sizes = np.square(outcomes[used]).sum(axis=1).clip(1e-60) / scale**2
    low = 8 * math.floor(math.log2(sizes.min() / n) / 8)
    high = 8 * math.ceil((math.log2(sizes.max()) + 2 * _LOG_RATIO_LIMIT / math.log(2) + 2) / 8)
    # The posterior narrows with the prior's shape and with n. A step that proves too long is
    # shortened by the integrator. Under a wide prior the posterior is skewed, and needs more.
    ratio_step = min(0.45, 1.5 * math.sqrt(2 / (shape + n + 2)))
    length_step = min(0.2 + 0.015 * shape, 1.5 / math.sqrt(shape + 0.6 * n))
    triangle = n * (n + 1) // 2
    count = responses.shape[1]
    lengths = (triangle, count * n, triangle, count * n, 2 * n, 4 * n, count)
    memory = tuple(allocate(size) for size in (*lengths, *[_quadrature.SCRATCH] * 2))
    result = np.empty(responses.shape)
    _evaluate(
        profiles, shared_input, outcomes, inputs, responses,
        shape, scale, ratio_step, length_step,
        _signal_table(2 * shape - n, low, high), 2.0**low, 2.0**high,
        memory, result,
    )  # fmt: skip
    return result


@lru_cache(maxsize=256)
def _signal_table(power: float, low: int, high: int) -> Floats:
    """Tabulate log ∫ u^power exp(-z / 2u² - u) dlog u for z from 2^low to 2^high."""
    position = np.arange(((high - low) << TABLE_BITS) + 2)
    z: Floats = np.ldexp(
        1 + position % 2**TABLE_BITS / 2**TABLE_BITS, low + (position >> TABLE_BITS)
    )
    _integrate_signal(power, z)
    return z


@kernel
def _integrate_signal(power: float, table: Floats) -> None:
    for i in range(len(table)):
        z = table[i]
        # The mode solves u³ - power u² = z. Newton's method reaches it from above.
        mode = max(power, 0.0) + z ** (1 / 3)
        for _ in range(200):
            change = (mode**3 - power * mode**2 - z) / (3 * mode**2 - 2 * power * mode)
            mode -= change
            if change < 1e-6 * mode:
                break
        misfit = 0.5 * z / mode**2
        step = min(0.3, 0.9 / math.sqrt(4 * misfit + mode))
        total = 1.0
        for stride in (-step, step):
            ratio, growth, shift, drop = 1.0, math.exp(stride), 0.0, 0.0
            while drop > -16:
                ratio *= growth
                shift += stride
                drop = power * shift - misfit * (1 / ratio**2 - 1) - mode * (ratio - 1)
                total += math.exp(drop)
        table[i] = power * math.log(mode) - misfit - mode + math.log(total * step)


@subroutine
def _at_ratio(problem: _Problem, log_ratio: float, out: Row, at: int) -> None:
    """The log posterior of log r at the current l, from an LDL' factorisation."""
    n, count, bands, rotated = problem.n, problem.responses, problem.bands, problem.rotated
    factors = problem.scratch
    ratio = math.exp(log_ratio)
    ridge = ratio * ratio
    # A pivot is the ratio of two leading minors. Their recurrence has no division to wait for.
    log_determinant = inverse = every(0.0)
    for start in range(0, n, _PIVOTS_PER_LOG):
        minor, previous = every(1.0), inverse
        for i in range(start, min(start + _PIVOTS_PER_LOG, n)):
            link = bands[n + i]
            factors[2 * i] = link * inverse
            minor, previous = (bands[i] + ridge) * minor - link * link * previous, minor
            factors[2 * i + 1] = inverse = previous / minor
        log_determinant += log(minor)
    constant = problem.shape * log_ratio - (2 * problem.shape - n) * math.log(1 + ratio)
    shared = constant - 0.5 * log_determinant
    to_z = ((1 + ratio) / problem.scale) ** 2
    for k in range(count):
        residual = q = every(0.0)
        for i in range(n):
            residual = rotated[k * n + i] - factors[2 * i] * residual
            q += residual * residual * factors[2 * i + 1]
        out[at + k] = shared + look_up(problem.table, problem.lowest, problem.highest, q * to_z)


_over_ratios = _quadrature.integrator(_at_ratio)


@subroutine
def _at_length(problem: _Problem, log_length: float, out: Row, at: int) -> None:
    """The log posterior of log l, with l in units of its prior mean."""
    n, count = problem.n, problem.responses
    relative = math.exp(log_length)
    rate = -0.5 / (relative * problem.shape * problem.scale) ** 2
    for i in range(n * (n + 1) // 2):
        problem.matrix[i] = decay(problem.distances[i] * rate)
    for i in range(count * n):
        problem.rotated[i] = problem.observed[i]
    _tridiagonal.reduce(n, problem.matrix, count, problem.rotated, problem.bands, problem.scratch)
    _over_ratios(
        problem, count, problem.ratio_step, _LOG_RATIO_LIMIT, 0.0, problem.ratio_nodes, out, at
    )
    for k in range(count):
        out[at + k] += problem.shape * (log_length - relative)


_over_lengths = _quadrature.integrator(_at_length)


@kernel
def _evaluate(
    profiles: Floats,
    shared_input: Floats,
    outcomes: Floats,
    inputs: Indices,
    responses: Indices,
    shape: float,
    scale: float,
    ratio_step: float,
    length_step: float,
    table: Floats,
    lowest: float,
    highest: float,
    memory: tuple[Floats, ...],
    result: Floats,
) -> None:
    distances, observed, matrix, rotated, bands, scratch, found, ratio_nodes, length_nodes = memory
    n = profiles.shape[1]
    sets, size = inputs.shape
    count = responses.shape[1]
    problem = _Problem(
        n, count, shape, scale, ratio_step, table, lowest, highest,
        row(distances), row(observed), row(matrix), row(rotated), row(bands), row(scratch),
        row(ratio_nodes),
    )  # fmt: skip
    points = problem.scratch
    # With one or two inputs, a long and clean series can fit well at two distant length scales.
    valley = min(0.4 * n, 40.0) if size <= 2 else 0.0
    for first in range(0, sets, WIDTH):
        for lane in range(WIDTH):
            which = min(first + lane, sets - 1)
            for i in range(n):
                for k in range(size):
                    scratch[k * n + i, lane] = profiles[inputs[which, k], i]
                for k in range(count):
                    observed[k * n + i, lane] = outcomes[responses[which, k], i]
        for i in range(n):
            for j in range(i + 1):
                total = every((shared_input[i] - shared_input[j]) ** 2)
                for k in range(size):
                    gap = points[k * n + i] - points[k * n + j]
                    total += gap * gap
                problem.distances[i * (i + 1) // 2 + j] = total
        _over_lengths(
            problem, count, length_step, _LOG_LENGTH_LIMIT, valley, row(length_nodes), row(found), 0
        )
        for lane in range(min(WIDTH, sets - first)):
            for k in range(count):
                result[first + lane, k] = found[k, lane]
