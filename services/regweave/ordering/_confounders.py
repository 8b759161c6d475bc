"""Variation that many genes share, that is mostly not the cycle, and that leaks into the phases.

A donor effect that moves the seeds also moves the estimated phase a little. Every gene with that
effect then follows the phase, though not the time. The effect's part along the wave cannot be seen
in any one gene, but across genes it is in proportion to the part that the wave leaves.
"""

import math

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.ordering import SIGNIFICANT
from regweave.ordering._components import Components, basis_of, without
from regweave.ordering._ring import Ring

_MOST_FACTORS = 10
_FEWEST_GENES = 100
_REWEIGHTINGS = 10


def confounders(values: Floats, phases: Floats, design: Floats) -> Floats:
    """Such factors in rows, from the linear values of a sample of genes. There may be none."""
    count, values = len(phases), values[np.ptp(values, axis=1) > 0]
    logs = without(design, Ring.features(values, values.mean(axis=1)))
    sizes = logs.std(axis=1)
    logs = logs[sizes > 1e-9] / sizes[sizes > 1e-9, None]
    if len(logs) < _FEWEST_GENES:
        return np.empty((0, count))
    waves = basis_of(np.vstack([design, np.cos(phases), np.sin(phases)]))[-2:]
    along = logs @ waves.T
    rest = Components.of(logs - along @ waves)
    most = min(_MOST_FACTORS, (count - len(design)) // 6)
    loadings, scores = rest.loadings[:, :most], rest.scores[:most]

    weights = np.ones((len(logs), 1))
    for _ in range(_REWEIGHTINGS):  # Genes that truly cycle are this regression's outliers.
        leaks = np.linalg.lstsq(weights * loadings, weights * along)[0]
        misses = np.linalg.norm(along - loadings @ leaks, axis=1, keepdims=True)
        weights = 1 / np.hypot(1, misses / (np.median(misses) + 1e-12))
    # Each factor's variance along the wave, over its other variance. Above 1, it is the cycle.
    ratios = (leaks**2).sum(axis=1)
    chosen = (ratios * count > 2 * math.log(most / SIGNIFICANT)) & (ratios < 1)
    factors: Floats = (scores + leaks @ waves)[chosen]
    return factors
