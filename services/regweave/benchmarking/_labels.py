"""Which pairs are positive, as a bit for each, and how the nulls score them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from regweave.benchmarking._contingency import packed, popcount
from regweave.contract.benchmarking_cost import LABEL_SECONDS
from regweave.contract.data import Floats, Indices
from regweave.contract.kept import Kept
from regweave.contract.kernels import kernel
from regweave.contract.workers import Task, Workers, shard

_LARGE_SHARE, _LARGE_SIZE = 0.1, 64
"""A term past both is a bit of each gene: walking its members would take longer."""
_SLACK = 1e-7
"""More than the rounding error of a product of roots, and less than any true distance to a bin."""


class Members(NamedTuple):
    """The memberships of the scored genes, both ways round, as in a CSR matrix."""

    gene_starts: Indices
    terms: Any
    term_starts: Indices
    genes: Any
    weights: Any
    """How many shared terms each term stands for."""
    large: Any
    """The large terms as bitsets: (word, gene)."""

    @classmethod
    def of(cls, matrix: Any, weights: Any) -> "Members":
        """Build from a sparse matrix of genes by terms."""
        by_term = matrix.tocsc()
        sizes = np.diff(by_term.indptr)
        is_large = sizes > max(_LARGE_SIZE, _LARGE_SHARE * matrix.shape[0])
        large = packed(by_term[:, is_large].astype(bool).toarray())
        if is_large.any():
            by_term = by_term[:, ~is_large]
            matrix = by_term.tocsr()
        by_term.sort_indices()
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.uint32),
            by_term.indptr.astype(np.int64),
            by_term.indices.astype(np.uint32),
            weights[~is_large].astype(np.int32),
            np.ascontiguousarray(large.T),
        )


@shard
def label_stripe(members: Any, start: int, stop: int, least: int) -> tuple[Kept, int, int]:
    """The positive pairs of some genes with those before them; their count; the largest overlap."""
    stop = max(start, min(stop, len(members[0]) - 1))
    flags = np.zeros((stop - start, stop), np.bool_)
    most = _label(*members, start, least, np.empty(stop, np.int32), flags)  # type: ignore[call-arg]
    return Kept(packed(flags)), int(np.count_nonzero(flags)), most


@kernel
def _label(
    gene_starts: Indices,
    terms: Any,
    term_starts: Indices,
    genes: Any,
    weights: Any,
    large: Any,
    start: int,
    least: int,
    shared: Any,
    flags: Any,
) -> int:
    most = np.int32(0)
    for k in range(len(flags)):
        gene, row = start + k, flags[k]
        for j in range(gene):
            shared[j] = 0
        for w in range(len(large)):
            words = large[w]
            for j in range(gene if words[gene] else 0):
                shared[j] += popcount(words[gene] & words[j])
        for place in range(gene_starts[gene], gene_starts[gene + 1]):
            at, weight = np.uint64(term_starts[terms[place]]), weights[terms[place]]
            while genes[at] < gene:  # The gene is a member itself, so this ends.
                shared[genes[at]] += weight
                at += np.uint64(1)
        for j in range(gene):
            row[j] = shared[j] >= least
            most = max(most, shared[j])
    return int(most)


def label_all(
    members: Members, stripes: Sequence[tuple[int, int]], least: int, workers: Workers
) -> list[Kept]:
    """The labels of every stripe."""
    shared = [workers.share(array) for array in members]
    tasks = (Task((shared, a, b, least), (b - a) * b * LABEL_SECONDS) for a, b in stripes)
    return [labels for labels, _, _ in workers.map(label_stripe, tasks)]


@shard
def null_stripe(ranks: Indices, genes: int, start: int, stop: int, labels: Kept) -> tuple[Any, Any]:
    """Score pairs by their genes' own ranks, which are among `genes`.

    Returns:
        The stripe's positive pairs by bin; and all pairs up to each threshold in (start, stop].
    """
    positives, within = np.zeros(genes + 1, np.int64), np.empty(stop - start, np.int64)
    counts = np.bincount(ranks, minlength=genes + 1)
    inverses = 1 / np.maximum(np.arange(genes + 1), 1)
    _positives(labels.get(), start, np.sqrt(ranks), positives)
    _pairs_within(counts, np.cumsum(counts), inverses, start + 1, within)
    return positives, within


@kernel
def _positives(labels: Any, start: int, roots: Floats, histogram: Indices) -> None:
    for k in range(len(labels)):
        root = roots[start + k]
        for w in range(labels.shape[1]):
            word = labels[k, w]
            while word:
                product = root * roots[np.uint64(64 * w + trailing_zeros(word))]
                histogram[np.uint64(np.int64(product + (1 - _SLACK)))] += 1
                word &= word - 1


@kernel
def _pairs_within(
    counts: Indices, up_to: Indices, inverses: Floats, first: int, out: Indices
) -> None:
    """A pair is within t only if its better rank is, and always if that is within t² / genes."""
    genes = len(counts) - 1
    for k in range(len(out)):
        t = first + k
        sure = t * t // genes
        pairs = up_to[sure] * up_to[genes]
        some, their = counts[sure + 1 : t + 1], inverses[sure + 1 :]
        for j in range(len(some)):
            pairs += some[j] * up_to[np.uint64(np.int64(t * t * their[j] + _SLACK))]
        out[k] = pairs - up_to[t] * (up_to[t] + 1) // 2


def null_histogram(
    scores: Floats,
    scored: int,
    stripes: Sequence[tuple[int, int]],
    labels: Sequence[Kept],
    workers: Workers,
) -> Any:
    """The scored pairs by (bin, label), when each gene has one rank: that of its score."""
    genes = len(scores)
    ranks = workers.share(np.searchsorted(np.sort(-scores), -scores[:scored]) + 1)
    tasks = (
        Task((ranks, genes, a, b, kept), (b - a) * b * LABEL_SECONDS)
        for (a, b), kept in zip(stripes, labels, strict=True)
    )
    positives, within = np.zeros(genes + 1, np.int64), [np.zeros(1, np.int64)]
    for some, reached in workers.map(null_stripe, tasks):
        positives += some
        within.append(reached)
    return np.column_stack([np.diff(np.concatenate(within), prepend=0) - positives, positives])
