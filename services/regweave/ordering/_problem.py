"""The inputs of `order`, checked and joined."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regweave.contract.data import Floats, Indices
from regweave.contract.errors import InputError
from regweave.contract.names import Genes
from regweave.contract.ordering import OrderOptions
from regweave.contract.ordering_cost import OrderCost
from regweave.contract.result import Notes
from regweave.contract.scale import LinearMatrix, on_linear_scale
from regweave.ordering._anchor import Anchor
from regweave.ordering._clock import clock_named
from regweave.ordering._covariates import Term, choose_terms, design_of, independent_rows
from regweave.ordering._samples import Samples
from regweave.ordering._seeds import Seeds, listed_names, select

_FEWEST_SAMPLES = 10


@dataclass(frozen=True)
class Problem:
    """What there is to order."""

    options: OrderOptions
    samples: Samples
    linear: LinearMatrix
    symbols: list[str]
    seeds: Seeds
    terms: list[Term]
    independent: Indices
    """Which of the intercept and the terms are the rows of `design`."""
    design: Floats
    anchor: Anchor

    @classmethod
    def of(cls, inputs: Mapping[str, Any], options: OrderOptions, notes: Notes) -> "Problem":
        """Refuses what cannot be ordered."""
        notes.extend(inputs["expression"].notes)
        samples = Samples.choose(inputs["expression"], inputs.get("sheet"), options, notes)
        matrix, columns = samples.matrix, samples.columns
        genes = Genes(matrix.genes, inputs.get("id_map"), notes)
        listed = listed_names(inputs["seeds"], genes)
        found = genes.find(list(listed), "the seeds", matrix.samples)
        if len(columns) < _FEWEST_SAMPLES:
            raise InputError(
                f"An ordering needs at least {_FEWEST_SAMPLES} samples, and there are "
                f"{len(columns)}.",
                "TOO_FEW_SAMPLES",
            )
        terms = choose_terms(samples.sheet, options.covariate, notes)
        design = design_of(samples.sheet, terms)
        design = design[independent := independent_rows(design, terms)]
        linear = on_linear_scale(matrix, options.input_scale, notes)
        seeds = select(linear, columns, listed, found, design, options, notes)
        anchor = Anchor(samples.hours if options.hours else None, options.period)
        if "acrophases" in inputs:
            anchor.add_peaks(inputs["acrophases"], genes, notes)
        elif clock_named(inputs["seeds"]):
            anchor.add_peaks(inputs["seeds"], genes, Notes())
        return cls(
            options, samples, linear, genes.symbols, seeds, terms, independent, design, anchor
        )

    @cached_property
    def cost(self) -> OrderCost:
        """Of the whole job, and of each part."""
        matrix = self.linear.matrix
        incomplete = 0
        if np.isnan(matrix.stored.sum()):
            incomplete = sum(int(np.isnan(block).any(axis=1).sum()) for block in matrix.blocks())
        covariates, samples = self.design.shape
        return OrderCost(
            len(matrix.genes), incomplete, len(self.seeds.rows), samples, covariates, self.options
        )
