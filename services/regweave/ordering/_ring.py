"""The ring model: each seed follows the phase and a few factors, with noise of its own size."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.lanes import padded
from regweave.contract.ordering import OrderOptions
from regweave.ordering import _ring_em
from regweave.ordering._circle import TURN
from regweave.ordering._components import Components, basis_of, effects_of, without
from regweave.ordering._method import Fit, Method

HARMONICS = 2

_COARSE, _FINE = 48, 720


def _harmonics(phases: Floats, count: int) -> Floats:
    return np.array([wave(k * phases) for k in range(1, count + 1) for wave in (np.cos, np.sin)])


@cache
def _grid(points: int, harmonics: int) -> Floats:
    return np.ascontiguousarray(_harmonics(np.arange(points) * TURN / points, harmonics).T)


class _State(NamedTuple):
    weights: Floats
    noise: Floats
    latent: Floats
    evidence: float

    @property
    def phases(self) -> Floats:
        phases: Floats = np.arctan2(self.latent[1], self.latent[0])
        return phases


class Ring(Method):
    """The score is the evidence for each sample of the plain ring."""

    def __init__(self, design: Floats, options: OrderOptions) -> None:
        super().__init__(design, options)
        self._basis = basis_of(design)
        self._padded = padded(self._basis), padded(design[:1])

    @staticmethod
    def features(values: Floats, means: Floats) -> Floats:
        return np.log(values + 0.01 * means[:, None])

    def residuals(self, features: Floats) -> Floats:
        left = without(self.design, features)
        scaled: Floats = left / left.std(axis=1, keepdims=True)
        return scaled

    def _em(
        self, data: Floats, parts: Components, phases: Floats, harmonics: int, factors: int
    ) -> _State:
        count = len(phases)
        room = min(len(data) - 3, count - len(self._basis) - 2 * harmonics) // 3
        factors = max(0, min(factors, room, len(parts.scores) - 2 * harmonics))
        waves = _harmonics(phases, harmonics)
        top = slice(factors + 2 * harmonics)
        rest = np.linalg.norm(parts.loadings[:, top], axis=0)[:, None] * parts.scores[top]
        free = waves - (waves @ self._basis.T) @ self._basis
        rest -= np.linalg.solve(free @ free.T + 1e-6 * np.eye(len(free)), free @ rest.T).T @ free
        guess = np.linalg.eigh(rest @ rest.T)[1][:, ::-1][:, :factors].T @ rest
        guess *= math.sqrt(count) / np.linalg.norm(guess, axis=1, keepdims=True)
        basis, mask = self._padded
        start, grid = padded(np.vstack([waves, guess])), _grid(_COARSE, harmonics)
        weights, noise, latent, evidence = _ring_em.fit(
            data, basis, start, grid, mask, 0.5, 1e-4, 100
        )
        return _State(weights, noise, latent[:, :count], evidence)

    def _plain(self, data: Floats, parts: Components) -> _State:
        return self._em(data, parts, np.arctan2(parts.scores[1], parts.scores[0]), 1, 2)

    def fit(
        self, features: Floats, components: Components, rng: np.random.Generator
    ) -> tuple[Fit, float]:
        data = padded(self.residuals(features))
        plain = self._plain(data, components)
        state = self._em(data, components, plain.phases, 2, 4)
        sizes = without(self.design, features).std(axis=1)
        weights = state.weights * sizes[:, None]
        effects = effects_of(self.design, features - weights @ state.latent)
        return Fit(effects, weights, state.noise * sizes**2), plain.evidence

    def backgrounds(self, components: Components, rngs: list[np.random.Generator]) -> list[float]:
        scores = []
        for rng in rngs:
            shuffled = rng.permuted(components.scores, axis=1)
            q, r = np.linalg.qr((shuffled - (shuffled @ self._basis.T) @ self._basis).T)
            parts = Components(components.loadings, (q * np.copysign(1, np.diag(r))).T)
            scores.append(self._plain(parts.loadings @ padded(parts.scores), parts).evidence)
        return scores

    @staticmethod
    def place(deviations: Floats, fit: Fit) -> Floats:
        count, scaled = deviations.shape[1], fit.weights.T / fit.noise
        x, y = _ring_em.expect(
            scaled @ fit.weights,
            padded(scaled @ deviations),
            _grid(_FINE, HARMONICS),
            padded(np.ones((1, count))),
        )[0][:2, :count]
        radius = np.clip(np.hypot(x, y), 1e-300, 1)
        return np.array([np.arctan2(y, x), radius, np.sqrt(np.abs(2 * np.log(radius)))])
