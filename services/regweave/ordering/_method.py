"""What the ring model and CYCLOPS have in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from regweave.contract.data import Floats
from regweave.contract.errors import InputError
from regweave.contract.ordering import OrderOptions
from regweave.ordering._components import Components, without


class Fit(NamedTuple):
    """What gives a sample its phase. Each part has a row for each seed."""

    effects: Floats
    """On the seed's feature: that of the intercept, and of each covariate."""
    weights: Floats
    noise: Floats


class Method(ABC):
    """A way to order samples.

    Args:
        design: A row of ones, and a row for each covariate.
        peaks: Where each seed is expected to peak, or NaN.
        options: The job's.
    """

    WAVES: tuple[str, ...] = ("cos", "sin")
    """The names of the weights that come before those of any factors."""

    def __init__(self, design: Floats, peaks: Floats, options: OrderOptions) -> None:
        self.design, self.peaks, self.options = design, peaks, options

    @staticmethod
    @abstractmethod
    def features(values: Floats, means: Floats) -> Floats:
        """What the method sees of blunted, linear values."""

    def residuals(self, features: Floats) -> Floats:
        """Features without the covariates, on the scale at which they are decomposed."""
        return without(self.design, features)

    def decompose(self, features: Floats) -> Components:
        """The principal components. Refuses seeds that cannot hold a circle."""
        components = Components.of(self.residuals(features))
        if len(components.scores) < 2:
            raise InputError(
                "The seeds all rise and fall together, or exactly against each other (their rank "
                "is below 2), so they hold no circle. Add seeds that peak at other times.",
                "SEEDS_OF_RANK_ONE",
            )
        return components

    def dimensions(self, components: Components) -> int:
        """The number of eigengenes."""
        options = self.options
        return components.eigengenes(options.frac_var, options.dfrac_var, options.max_dims)

    @abstractmethod
    def fit(
        self, features: Floats, components: Components, rng: np.random.Generator
    ) -> tuple[Fit, float]:
        """The fit, and the score to compare with backgrounds. A higher score is a better circle."""

    @abstractmethod
    def backgrounds(self, components: Components, rngs: list[np.random.Generator]) -> list[float]:
        """The scores of shuffled copies of the data."""

    @staticmethod
    @abstractmethod
    def place(deviations: Floats, fit: Fit) -> Floats:
        """For features less their effects, rows with each sample's phase, radius, spread and wave.

        The wave is the size of the sample's own, where the model's is 1.
        """
