"""The units of work. Whatever BLAS adds to a result is computed here, on one thread everywhere."""

from typing import Any

import numpy as np

from regweave.contract.data import Floats, Mask
from regweave.contract.errors import InputError
from regweave.contract.ordering import OrderOptions
from regweave.contract.workers import shard
from regweave.ordering._circle import step_ratios
from regweave.ordering._components import Components
from regweave.ordering._confounders import confounders
from regweave.ordering._cosinor import cosinor
from regweave.ordering._cyclops import Cyclops
from regweave.ordering._groups import share_on_ring
from regweave.ordering._method import Fit, Method
from regweave.ordering._ring import Ring

METHODS: dict[str, type[Method]] = {"ring": Ring, "cyclops": Cyclops}

_FIT, _FOLD, _BACKGROUND = range(3)


def _method(design: Floats, peaks: Floats, settings: dict[str, Any]) -> Method:
    options = OrderOptions.of(settings)
    return METHODS[options.method](design, peaks, options)


def _random(method: Method, stage: int, unit: int) -> np.random.Generator:
    seed = np.random.SeedSequence(method.options.seed, spawn_key=(stage, unit))
    return np.random.default_rng(seed)


@shard
def fit_all(
    features: Floats, design: Floats, peaks: Floats, settings: dict[str, Any]
) -> tuple[Floats, ...]:
    """The score, k, the share on the ring and the smoothness; places; components; and the fit."""
    method = _method(design, peaks, settings)
    components = method.decompose(features)
    fit, score = method.fit(features, components, _random(method, _FIT, 0))
    places = method.place(features - fit.effects @ design, fit)
    k, line = method.dimensions(components), components.scores[0]
    residuals = method.residuals(features)
    ratios = [
        ratio
        for points in (components.scores[:k], residuals)
        for ratio in step_ratios(points, places[0], line)
    ]
    on_ring = share_on_ring(residuals, places[0])
    return np.array([score, k, on_ring, *ratios]), places, *components, *fit


@shard
def fit_without(
    features: Floats,
    design: Floats,
    peaks: Floats,
    settings: dict[str, Any],
    fold: int,
    left_out: Mask,
) -> tuple[Floats]:
    """The phases from the other seeds, or NaN if those hold no circle."""
    method, features = _method(design, peaks[~left_out], settings), features[~left_out]
    try:
        components = method.decompose(features)
    except InputError:
        return (np.full(design.shape[1], np.nan),)
    fit, _ = method.fit(features, components, _random(method, _FOLD, fold))
    return (method.place(features - fit.effects @ design, fit)[0],)


@shard
def score_backgrounds(
    loadings: Floats,
    scores: Floats,
    design: Floats,
    peaks: Floats,
    settings: dict[str, Any],
    start: int,
    stop: int,
) -> tuple[Floats]:
    """The scores of a range of backgrounds."""
    method = _method(design, peaks, settings)
    rngs = [_random(method, _BACKGROUND, unit) for unit in range(start, stop)]
    return (np.array(method.backgrounds(Components(loadings, scores), rngs)),)


@shard
def fit_rhythms(values: Floats, phases: Floats, design: Floats, shifts: int) -> tuple[Floats]:
    """The cosinor of a block of genes."""
    return (cosinor(values, phases, design, shifts),)


@shard
def find_confounders(values: Floats, phases: Floats, design: Floats) -> tuple[Floats]:
    """The shared factors that leak into the phases."""
    return (confounders(values, phases, design),)


@shard
def place_samples(
    method: str, features: Floats, design: Floats, effects: Floats, weights: Floats, noise: Floats
) -> tuple[Floats]:
    """The places of samples, each from the genes that it has."""
    deviations, places = features - effects @ design, np.empty((4, design.shape[1]))
    alike: dict[bytes, list[int]] = {}
    for column, unseen in enumerate(np.isnan(features).T):
        alike.setdefault(unseen.tobytes(), []).append(column)
    for columns in alike.values():
        seen = ~np.isnan(features[:, columns[0]])
        fit = Fit(effects[seen], weights[seen], noise[seen])
        places[:, columns] = METHODS[method].place(deviations[:, columns][seen], fit)
    return (places,)
