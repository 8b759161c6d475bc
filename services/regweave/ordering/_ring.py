"""The ring model: each seed follows the phase and a few factors, with noise of its own size.

A plain ring of sines finds the cycle, and is what backgrounds are compared on. A short second fit
then adds harmonics and factors. From a cold start, those would bend to any groups of samples.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.lanes import padded
from regweave.contract.ordering import CLUSTERED, OrderOptions
from regweave.ordering import _ring_em
from regweave.ordering._circle import TURN, clustering
from regweave.ordering._components import Components, basis_of, effects_of, without
from regweave.ordering._method import Fit, Method

LOG_OFFSET = 0.01
"""The share of a gene's mean that is added before its log is taken."""

_COARSE, _FINE = 48, 720
_TOLERANCE = 1e-4
_DECISIVE = 10.0
"""A score that plainly favours a ring."""
_HOPELESS = -0.5
"""One, for each sample, that is too low to blame on the shapes of real waves."""
_LEAST_RADIUS = 0.3
_MOST_OVERTONE = 0.3
"""A second harmonic with more than this share of the first's power is no shape of a wave."""


class _Stage(NamedTuple):
    harmonics: int
    factors: int
    iterations: int


_PLAIN, _REFINED = _Stage(1, 2, 100), _Stage(2, 4, 20)


class _State(NamedTuple):
    weights: Floats
    noise: Floats
    latent: Floats
    evidence: float

    @property
    def phases(self) -> Floats:
        phases: Floats = np.arctan2(self.latent[1], self.latent[0])
        return phases

    @property
    def has_wave(self) -> bool:
        """False once the learned prior has shrunk the wave so far that phases are a guess."""
        return bool(np.hypot(self.latent[0], self.latent[1]).mean() > _LEAST_RADIUS)


def _waves(phases: Floats, harmonics: int) -> Floats:
    waves = [wave(k * phases) for k in range(1, harmonics + 1) for wave in (np.cos, np.sin)]
    return np.reshape(waves, (2 * harmonics, len(phases)))


@cache
def _grid(points: int, harmonics: int) -> Floats:
    return _waves(np.arange(points) * TURN / points, harmonics).T.copy()


class Ring(Method):
    """The score is the plain ring's bound on the log evidence, less that of factors alone."""

    WAVES = ("cos", "sin", "cos2", "sin2")

    def __init__(self, design: Floats, peaks: Floats, options: OrderOptions) -> None:
        super().__init__(design, peaks, options)
        self._basis, self._count = basis_of(design), design.shape[1]
        self._padded_basis, self._mask = padded(self._basis), padded(design[:1])

    @staticmethod
    def features(values: Floats, means: Floats) -> Floats:
        return np.log(values + LOG_OFFSET * means[:, None])

    def residuals(self, features: Floats) -> Floats:
        left = without(self.design, features)
        scaled: Floats = left / left.std(axis=1, keepdims=True)
        return scaled

    def _factors(self, stage: _Stage, parts: Components) -> int:
        """As many as are wanted, if the seeds and the samples have room for them."""
        wanted = stage.factors if self.options.n_factors is None else self.options.n_factors
        waves = 2 * stage.harmonics
        room = min(len(parts.loadings) - 3, self._count - len(self._basis) - waves) // 3
        return max(0, min(wanted, room, len(parts.scores) - waves))

    def _em(self, data: Floats, start: Floats, harmonics: int, iterations: int) -> _State:
        weights, noise, latent, evidence = _ring_em.fit(
            data,
            self._padded_basis,
            padded(start),
            _grid(_COARSE, harmonics),
            self._mask,
            _TOLERANCE,
            iterations,
        )
        return _State(weights, noise, latent[:, : self._count], evidence * self._count)

    def _from_phases(
        self, data: Floats, parts: Components, phases: Floats, stage: _Stage
    ) -> _State:
        """The factors start as the largest components of what these phases leave unexplained."""
        waves, factors = _waves(phases, stage.harmonics), self._factors(stage, parts)
        top = slice(len(waves) + factors)
        rest = np.linalg.norm(parts.loadings[:, top], axis=0)[:, None] * parts.scores[top]
        free = waves - (waves @ self._basis.T) @ self._basis
        rest -= np.linalg.solve(free @ free.T + 1e-6 * np.eye(len(free)), free @ rest.T).T @ free
        guess = np.linalg.eigh(rest @ rest.T)[1][:, ::-1][:, :factors].T @ rest
        guess *= math.sqrt(self._count) / np.linalg.norm(guess, axis=1, keepdims=True)
        return self._em(data, np.vstack([waves, guess]), stage.harmonics, stage.iterations)

    def _without_ring(self, data: Floats, parts: Components) -> float:
        """The evidence for two more factors in place of the ring. Only covariances decide it."""
        start = parts.scores[: 2 + self._factors(_PLAIN, parts)] * math.sqrt(self._count)
        return self._em(data, start, 0, _PLAIN.iterations).evidence

    def _starts(self, parts: Components) -> Iterator[Floats]:
        """Two coordinates for each sample: from the expected peaks, and pairs of components."""
        if not np.isnan(self.peaks).any():
            directions = np.linalg.lstsq(_waves(self.peaks, 1).T, parts.loadings)[0]
            yield directions @ parts.scores
        for first in range(min(3, len(parts.scores) - 1)):
            yield parts.scores[first : first + 2]

    def _find(self, data: Floats, parts: Components, baseline: float) -> _State:
        """The ring from the first start, unless it is plainly none and a later one plainly is.

        The best of several starts would not do: groups of samples, such as organs, often win.
        """
        states: list[_State] = []
        for x, y in self._starts(parts):
            needed = baseline + (_DECISIVE if states else _HOPELESS * self._count)
            states.append(state := self._from_phases(data, parts, np.arctan2(y, x), _PLAIN))
            if state.evidence > needed and clustering(state.phases) <= CLUSTERED:
                return state
        return states[0]

    def _refine(self, data: Floats, parts: Components, plain: _State) -> _State:
        """The fit with all harmonics. They are zero where refining would spoil the plain ring."""
        if not plain.has_wave:
            x, y = next(self._starts(parts))
            plain = self._from_phases(data, parts, np.arctan2(y, x), _PLAIN._replace(iterations=1))
        elif clustering(plain.phases) <= CLUSTERED:  # Otherwise the verdict must see it as it is.
            refined = self._from_phases(data, parts, plain.phases, _REFINED)
            power = (refined.weights**2 / refined.noise[:, None]).sum(axis=0)
            if refined.has_wave and power[2:4].sum() <= _MOST_OVERTONE * power[:2].sum():
                return refined
        return plain._replace(
            weights=np.insert(plain.weights, [2, 2], 0, axis=1),
            latent=np.insert(plain.latent, [2, 2], 0, axis=0),
        )

    def fit(
        self, features: Floats, components: Components, rng: np.random.Generator
    ) -> tuple[Fit, float]:
        data = components.loadings @ padded(components.scores)
        baseline = self._without_ring(data, components)
        plain = self._find(data, components, baseline)
        weights, noise, latent, _ = self._refine(data, components, plain)
        sizes = without(self.design, features).std(axis=1)
        weights = weights * sizes[:, None]
        effects = effects_of(self.design, features - weights @ latent)
        return Fit(effects, weights, noise * sizes**2), plain.evidence - baseline

    def backgrounds(self, components: Components, rngs: list[np.random.Generator]) -> list[float]:
        loadings, scores = components.loadings, []
        baseline = self._without_ring(loadings @ padded(components.scores), components)
        for rng in rngs:
            shuffled = rng.permuted(components.scores, axis=1)
            q, r = np.linalg.qr((shuffled - (shuffled @ self._basis.T) @ self._basis).T)
            parts = Components(loadings, (q * np.copysign(1, np.diag(r))).T)
            found = self._find(loadings @ padded(parts.scores), parts, baseline)
            scores.append(found.evidence - baseline)
        return scores

    @staticmethod
    def place(deviations: Floats, fit: Fit) -> Floats:
        count, scaled = deviations.shape[1], fit.weights.T / fit.noise
        curvature, pull = scaled @ fit.weights, scaled @ deviations
        grid, mask = _grid(_FINE, _REFINED.harmonics), padded(np.ones((1, count)))
        x, y = _ring_em.expect(curvature, padded(pull), grid, mask)[0][:2, :count]
        phases, radius = np.arctan2(y, x), np.clip(np.hypot(x, y), 1e-300, 1)

        # The least-squares size of the wave at that phase, with the factors integrated out.
        waves, own = _waves(phases, _REFINED.harmonics), len(Ring.WAVES)
        factors = np.linalg.inv(curvature[own:, own:] + np.eye(len(curvature) - own))
        lift = np.vstack([np.eye(own), -factors @ curvature[own:, :own]])
        power = (waves * (curvature[:own] @ lift @ waves)).sum(axis=0)
        size = (waves * (lift.T @ pull)).sum(axis=0) / np.maximum(power, 1e-12)
        return np.array([phases, radius, np.sqrt(np.abs(2 * np.log(radius))), size])
