"""CYCLOPS (Anafi et al. 2017): a circular-node autoencoder on the eigengenes of the seeds."""

import math

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.lanes import padded
from regweave.ordering._autoencoder import search
from regweave.ordering._components import Components, effects_of
from regweave.ordering._method import Fit, Method

_STARTS_PER_TRIAL, _HOPS_PER_TRIAL = 5, 2.5


class Cyclops(Method):
    """The score is minus the loss, on the original's scale."""

    @staticmethod
    def features(values: Floats, means: Floats) -> Floats:
        return values / means[:, None] - 1

    def _train(self, scores: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
        """The encoder (W b) of eigengenes of variance 1, and its score."""
        k, count = scores.shape
        trials = self.options.n_trials
        starts = rng.standard_normal((_STARTS_PER_TRIAL * trials, 2 * k + 2))
        starts[0] = np.eye(2, k + 1).ravel()
        hops = rng.standard_normal((math.ceil(_HOPS_PER_TRIAL * trials), 2 * k + 2))
        data = padded(np.vstack([scores * math.sqrt(count), np.ones(count)]))
        encoder, loss = search(data, float(count), starts, hops)
        return encoder.reshape(2, k + 1), -loss * 100 / count

    def fit(
        self, features: Floats, components: Components, rng: np.random.Generator
    ) -> tuple[Fit, float]:
        k = self.dimensions(components)
        encoder, score = self._train(components.scores[:k], rng)
        to_eigengenes = components.loadings[:, :k] / components.variances[:k]
        # The original's phase is atan2(z₁, z₂), so the second row is the cosine.
        weights = to_eigengenes @ encoder[::-1, :k].T * math.sqrt(features.shape[1])
        effects = effects_of(self.design, features)
        effects[:, 0] -= np.linalg.lstsq(weights.T, encoder[::-1, k])[0]  # This carries b.
        return Fit(effects, weights, np.ones(len(features))), score

    def backgrounds(self, components: Components, rngs: list[np.random.Generator]) -> list[float]:
        k, values = self.dimensions(components), components.loadings @ components.scores
        return [
            self._train(
                Components.of(self.residuals(rng.permuted(values, axis=1))).scores[:k], rng
            )[1]
            for rng in rngs
        ]

    @staticmethod
    def place(deviations: Floats, fit: Fit) -> Floats:
        x, y = fit.weights.T @ deviations
        return np.array([np.arctan2(y, x), np.hypot(x, y), *np.full((2, len(x)), np.nan)])
