"""The ring model's kernels: variational EM for y = W·(h(θ), f) + covariates + noise.

h holds the harmonics of the phase θ, which is uniform on a grid, and f the Gaussian factors. Each
column of W has a zero-mean prior whose strength is learned, so a factor or a harmonic that the data
do not support shrinks to nothing. Samples are in columns, padded with zeros to whole lanes.
"""

import math

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  Workers limit the threads of a BLAS only if it is loaded.

from regweave.contract.data import Floats
from regweave.contract.kernels import kernel, subroutine
from regweave.contract.lanes import WIDTH, decay, every, larger, load, log, store, total

_STRONGEST_PRIOR = 1e7
_LEAST_NOISE = 1e-6


@subroutine
def _invert(matrix: Floats, first: int) -> float:
    """Invert in place the positive definite block from `first` on. Return its log determinant."""
    size, log_determinant = len(matrix), 0.0
    for k in range(first, size):
        log_determinant += math.log(matrix[k, k])
        inverse, matrix[k, k] = 1 / matrix[k, k], 1.0
        for j in range(first, size):
            matrix[k, j] *= inverse
        for i in range(first, size):
            if i != k:
                ratio, matrix[i, k] = matrix[i, k], 0.0
                for j in range(first, size):
                    matrix[i, j] -= ratio * matrix[k, j]
    return log_determinant


@subroutine
def _weigh(
    pull: Floats, cost: Floats, grid: Floats, mask: Floats, means: Floats, work: Floats
) -> float:
    """Weigh each grid point h by exp(pull·h - cost), for each sample.

    Writes each sample's mean h, and adds each point's weights to the second half of `work`'s rows.
    Returns the sum over samples of the log of the mean weight.
    """
    points, harmonics = grid.shape
    likelihood = every(0.0)
    for i in range(0, pull.shape[1], WIDTH):
        top = every(-math.inf)
        for k in range(points):
            value = every(-cost[k])
            for j in range(harmonics):
                value += load(pull, j, i) * grid[k, j]
            store(work, k, 0, value)
            top = larger(top, value)
        mass = every(0.0)
        for k in range(points):
            weight = decay(load(work, k, 0) - top)
            store(work, k, 0, weight)
            mass += weight
        likelihood += load(mask, 0, i) * (top + log(mass / float(points)))
        scale = load(mask, 0, i) / mass
        for k in range(points):
            store(work, k, WIDTH, load(work, k, WIDTH) + scale * load(work, k, 0))
        for j in range(0, harmonics, 2):
            cos = sin = every(0.0)
            for k in range(points):
                cos += load(work, k, 0) * grid[k, j]
                sin += load(work, k, 0) * grid[k, j + 1]
            store(means, j, i, scale * cos)
            store(means, j + 1, i, scale * sin)
    summed: float = total(likelihood)
    return summed


@kernel
def expect(
    curvature: Floats, pull: Floats, grid: Floats, mask: Floats
) -> tuple[Floats, Floats, float]:
    """The posterior of each sample's z = (h, f), whose log likelihood is pull·z - z·curvature·z/2.

    Returns the means, the sum of the covariances, and the sum of the log marginal likelihoods.
    """
    size, (points, harmonics), count = len(curvature), grid.shape, mask.sum()
    # Given h, z has the mean lift·h + spread·pull and the covariance spread.
    spread = np.zeros((size, size))
    for i in range(harmonics, size):
        for j in range(harmonics, size):
            spread[i, j] = curvature[i, j] + (i == j)
    likelihood = -0.5 * count * _invert(spread, harmonics)
    lift, absorbed = np.empty((size, harmonics)), spread @ curvature
    for i in range(size):
        for j in range(harmonics):
            lift[i, j] = (i == j) - absorbed[i, j]

    bent, cost = grid @ (curvature[:harmonics] @ lift), np.zeros(points)
    for k in range(points):
        for j in range(harmonics):
            cost[k] += 0.5 * bent[k, j] * grid[k, j]
    on_ring, work = np.empty((harmonics, pull.shape[1])), np.zeros((points, 2 * WIDTH))
    likelihood += _weigh(lift.T @ pull, cost, grid, mask, on_ring, work)

    for k in range(points):
        for j in range(harmonics):
            bent[k, j] = grid[k, j] * total(load(work, k, WIDTH))
    factors = spread @ pull
    likelihood += 0.5 * np.vdot(factors.ravel(), pull.ravel())
    unsure = lift @ (grid.T @ bent - on_ring @ on_ring.T) @ lift.T
    return lift @ on_ring + factors, unsure + count * spread, likelihood


@kernel
def fit(
    data: Floats,
    basis: Floats,
    start: Floats,
    grid: Floats,
    mask: Floats,
    tolerance: float,
    iterations: int,
) -> tuple[Floats, Floats, Floats, float]:
    """Fit the model from a guess at each sample's z.

    Args:
        data: Genes by samples, with the covariates regressed out and a mean square of 1.
        basis: Orthonormal rows that span the intercept and the covariates. Their effects are
            fitted with W, so they need not be independent of the phase.
        start: The guess, with z in columns.
        grid: h at each point of the grid, in rows.
        mask: One row: 1 for a sample, and 0 for padding.
        tolerance: Stop once a step gains less evidence than this for each sample.
        iterations: Or after this many steps.

    Returns:
        W, each gene's noise variance, each sample's mean z, and the evidence for each sample.
    """
    genes, size, count = len(data), len(start), mask.sum()
    means, unsure = start, np.zeros((size, size))
    prior, noise = np.ones(size), np.empty(genes)
    weights, scaled = np.empty((genes, size)), np.empty((genes, size))
    evidence, freedom, usual = -math.inf, count - len(basis), 1.0
    pooling = count  # The prior that draws noise variances together weighs as much as the data.
    for step in range(iterations):
        explained = (means @ basis.T) @ basis
        free = means - explained
        doubt = free @ free.T + unsure
        for j in range(size):
            doubt[j, j] += prior[j]
        bound = -0.5 * genes * _invert(doubt, 0)
        moments = data @ free.T
        weights = moments @ doubt

        for g in range(genes):
            left = count
            for j in range(size):
                left -= weights[g, j] * moments[g, j]
            noise[g] = max(left, _LEAST_NOISE)
        if not step:
            usual = noise.sum() / (genes * freedom)
        precision = 0.0
        for g in range(genes):
            noise[g] = (noise[g] + pooling * usual) / (freedom + pooling)
            inverse = 1 / noise[g]
            precision += inverse
            bound -= 0.5 * (count * inverse + (freedom + pooling) * math.log(noise[g]))
            for j in range(size):
                scaled[g, j] = weights[g, j] * inverse
        usual = genes / precision
        bound += 0.5 * pooling * genes * math.log(usual)

        strength = scaled.T @ weights
        curvature = strength + genes * doubt
        for j in range(size):
            bound += 0.5 * (genes * (1 + math.log(prior[j])) - prior[j] * curvature[j, j])
        shift = curvature @ explained
        means, unsure, likelihood = expect(curvature, scaled.T @ data + shift, grid, mask)
        bound += likelihood - 0.5 * np.vdot(shift.ravel(), explained.ravel())

        before, evidence = evidence, bound / count
        if evidence - before < tolerance:
            break
        for j in range(size):
            twin = j ^ 1 if j < grid.shape[1] else j  # A harmonic's cosine and sine share a prior.
            if twin >= j:
                used = 2 - prior[j] * (doubt[j, j] + doubt[twin, twin])
                learned = genes * used / (strength[j, j] + strength[twin, twin] + 1e-300)
                prior[j] = prior[twin] = min(learned, _STRONGEST_PRIOR)
    return weights, noise, means, evidence
