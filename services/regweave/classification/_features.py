"""The regulon model's features, for a block of regulators by genes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regweave.classification._arrays import Singles
from regweave.classification._learners import Ranker, apply
from regweave.classification._similarity import to_targets
from regweave.contract.data import Floats, Indices
from regweave.contract.workers import shard

_NEAR, _FAR = 1e3, 1e5


class Fixed(NamedTuple):
    """What no label affects."""

    embedding: Singles
    regulators: Indices
    row_moments: Singles
    column_moments: Singles
    places: Floats
    """Each gene's middle, and the length of its circle or infinity. Empty with no annotation."""


class Block(NamedTuple):
    """Whole groups of genes, and what the training labels say about them."""

    regulators: Indices
    """Rows of the problem."""
    genes: Indices
    groups: Indices
    """Where each group begins."""
    signals: NDArray[np.uint8]
    """By independent source. 0 is no support, and 255 the regulator's strongest."""
    motifs: Singles
    """One plane of z-scores, or none."""
    shares: Singles
    """Each regulator's share of the training genes or, for the cold model, the reverse."""
    targets: Indices
    bounds: Indices
    ridges: Singles
    """By similarity. The cold model has none, nor any targets or leanings."""
    leanings: Singles
    """By similarity: whether each regulator tends to go with its targets, or against them."""

    def mean(self, plane: Singles) -> Any:
        """For each gene, the mean of its group."""
        sizes = np.diff(self.groups, append=len(self.genes))
        means = np.add.reduceat(plane, self.groups, axis=1) / sizes.astype(np.float32)
        return np.repeat(means, sizes, axis=1)

    def most(self, plane: Any) -> Any:
        """For each gene, the maximum of its group."""
        sizes = np.diff(self.groups, append=len(self.genes))
        return np.repeat(np.maximum.reduceat(plane, self.groups, axis=1), sizes, axis=1)


def _from_expression(fixed: Fixed, block: Block, which: int) -> Iterator[Any]:
    rows, own = fixed.embedding[which], fixed.regulators[block.regulators]
    is_cold = not len(block.ridges)
    alike = (rows[own] if is_cold else rows) @ rows[block.genes].T
    value = alike if is_cold else alike[own]
    size = np.abs(value)
    row_mean, row_sd = fixed.row_moments[:, which][:, block.regulators, None]
    column_mean, column_sd = fixed.column_moments[:, which][:, block.genes]
    scores = (size - row_mean) / row_sd, (size - column_mean) / column_sd
    context = np.sqrt(np.maximum(scores[0], 0) ** 2 + np.maximum(scores[1], 0) ** 2)
    yield from (value, size, context, block.mean(context))
    if is_cold:
        yield size / np.maximum(row_mean, 1e-6)
        return
    best, top, usual = to_targets(alike, block.targets, block.bounds)
    relative = block.ridges[which] / np.sqrt(block.shares)
    yield from (best, top, usual, block.mean(usual))
    yield from (block.ridges[which], relative, block.mean(relative))
    yield value * block.leanings[which, :, None]


def _planes(fixed: Fixed, block: Block) -> Iterator[Any]:
    """An operon is regulated as a whole, so most features are also given for the whole group."""
    yield (log_shares := np.log(block.shares))
    yield from _from_expression(fixed, block, 0)
    yield from _from_expression(fixed, block, 1)
    for signal in block.signals:
        yield from (signal > 0, block.most(signal) > 0, block.most(signal) / np.float32(255))
    for scores in block.motifs:
        best = np.maximum(block.most(scores), 0)
        yield from (scores, np.maximum(scores - 2, 0), best, best * log_shares)
        if len(block.signals):
            yield best * block.signals.any(axis=0)
    if len(fixed.places):
        middles, turns = fixed.places
        apart = np.abs(middles[fixed.regulators[block.regulators], None] - middles[block.genes])
        apart = np.fmin(apart, np.abs(turns[block.genes] - apart))
        apart = np.log10(np.maximum(np.fmin(apart, _FAR), _NEAR).astype(np.float32))
        yield from (apart, -block.most(-apart))


def _columns(fixed: Sequence[Any], parts: Sequence[Any]) -> Singles:
    """Features by pairs."""
    block = Block(*parts)
    planes = list(_planes(Fixed(*fixed), block))
    columns = np.empty((len(planes), len(block.regulators), len(block.genes)), np.float32)
    for out, plane in zip(columns, planes, strict=True):
        out[...] = plane
    return columns.reshape(len(planes), -1)


@shard
def training_rows(fixed: Sequence[Any], block: Sequence[Any], pairs: Indices) -> tuple[Singles]:
    """The features of some of a block's pairs."""
    return (np.ascontiguousarray(_columns(fixed, block)[:, pairs].T),)


@shard
def scored(fixed: Sequence[Any], block: Sequence[Any], ranker: Sequence[Any]) -> tuple[Singles]:
    """The score of each of a block's pairs: half its own, and half its group's."""
    scores = apply(Ranker(*ranker), _columns(fixed, block)).reshape(len(block[0]), -1)
    return ((scores + Block(*block).mean(scores)) / 2,)
