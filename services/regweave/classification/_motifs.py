"""Motif matrices: scanning windows with them, and building them from sites."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightmotif.lib import ScoringMatrix, StripedSequence, stripe

from regweave.classification._arrays import Singles, pieces
from regweave.classification._genome import UNKNOWN, Bases
from regweave.classification._lexicon import Lexicon
from regweave.contract.classification_cost import scan_seconds
from regweave.contract.data import Floats, Indices, Table
from regweave.contract.errors import InputError, some
from regweave.contract.kernels import kernel
from regweave.contract.workers import TASK_SECONDS, Task, Workers, shard

NARROWEST, WIDEST = 6, 60
"""The sites that a matrix is built from."""

_FEWEST_SITES = 3
_STRIPES = 32
_BASES_AT_ONCE = 200_000
"""Their scores fit the processor's cache."""
_LETTERS = bytes.maketrans(bytes(range(5)), b"ACGTN")


class Matrix(NamedTuple):
    """A regulator's counts, with a row for each position and a column for each base."""

    regulator: int
    counts: Floats


def read_matrices(table: Table, lexicon: Lexicon) -> list[Matrix]:
    """A user's matrices: one for each subunit of each regulator."""
    if not {"regulator", *"ACGT"} <= set(table) or table.empty:
        raise InputError(
            "motifs needs the columns regulator, A, C, G and T. Read a file with "
            "regweave.formats.read(path, 'motifs').",
            "WRONG_KIND",
            input="motifs",
        )
    names, matrices = [], []
    for _, rows in table.groupby([key for key in ("regulator", "motif") if key in table]):
        counts = rows[list("ACGT")].apply(pd.to_numeric, errors="coerce").to_numpy(float)
        names.append(str(rows["regulator"].iloc[0]))
        if not (np.isfinite(counts) & (counts >= 0)).all() or not 0 < len(counts) <= 100:
            raise InputError(
                f"The matrix of {some(names[-1:])} must be counts, for at most 100 positions.",
                "BAD_MOTIF",
                input="motifs",
            )
        # Frequencies stand for 20 sites, as they do in MEME.
        matrices.append(counts * (20 if counts.sum(axis=1).max() < 1.1 else 1))
    found, regulators = lexicon.resolve("the motifs", regulators=names)
    return [
        Matrix(gene, matrices[row])
        for row, gene in zip(found.tolist(), regulators.tolist(), strict=True)
    ]


def weights_of(counts: Floats, background: Floats) -> Floats:
    """Log-odds in bits, with one pseudocount shared among the bases."""
    weights: Floats = np.log2(
        (counts + background) / (counts.sum(1, keepdims=True) + 1) / background
    )
    return weights


def least_p(counts: Floats, background: Floats) -> float:
    """The chance of a matrix's highest score. lightmotif gives that score for any smaller p too."""
    weights = weights_of(counts, background)
    return float(((weights == weights.max(axis=1, keepdims=True)) @ background).prod())


@shard
def scan_windows(
    windows: Bases, matrices: Sequence[Floats], background: Floats, p: float
) -> tuple[Singles, Indices]:
    """Each matrix's best score in each window, on either strand.

    With a p-value, also the best hits that reach it: rows of matrix, window and offset.
    """
    frequencies = dict(zip("ACGT", background.tolist(), strict=True))
    scorers, least = [], []
    for counts in matrices:
        columns = dict(zip("ACGT", weights_of(counts, background).T.tolist(), strict=True))
        scorer = ScoringMatrix(columns | {"N": [-np.inf] * len(counts)}, frequencies)
        scorers.append((scorer, scorer.reverse_complement()))
        least.append(scorer.score(p) if least_p(counts, background) <= p else np.inf)
    best, hits = np.empty((len(matrices), len(windows)), np.float32), [np.zeros((0, 3), np.int64)]
    for own, striped, length in _striped(windows):
        for k, strands in enumerate(scorers):
            # Each stripe holds whole windows, so no score needs to be put back in order.
            scores = np.maximum(*(np.asarray(each.calculate(striped)).T for each in strands))
            scores = scores.reshape(-1, length, _STRIPES)
            best[k, own] = _best(scores)[: len(own)]
            if len(at := np.flatnonzero(best[k, own] >= least[k])):
                offsets = scores[at % len(scores), :, at // len(scores)].argmax(axis=1)
                hits.append(np.column_stack([np.full(len(at), k), own[at], offsets]))
    return best, np.concatenate(hits)


def _striped(windows: Bases) -> Iterator[tuple[Indices, StripedSequence, int]]:
    """Unknown bases follow each window, so that no hit spans two."""
    length = max(windows.shape[1] + 1, 101)
    size = _STRIPES * max(1, _BASES_AT_ONCE // (length * _STRIPES))
    for start in range(0, len(windows), size):
        own = np.arange(start, min(start + size, len(windows)))
        padded = np.full((-(-len(own) // _STRIPES) * _STRIPES, length), UNKNOWN, np.uint8)
        padded[: len(own), : windows.shape[1]] = windows[own]
        yield own, stripe(padded.tobytes().translate(_LETTERS).decode()), length


def _best(scores: Singles) -> Singles:
    """Halving takes maxima of long runs, where a plain reduction would take them 32 at a time."""
    while (length := scores.shape[1]) > 1:
        scores = np.maximum(scores[:, : (length + 1) // 2], scores[:, length // 2 :])
    return scores[:, 0].T.ravel()


def scan(
    pool: Workers, windows: Bases, matrices: Sequence[Matrix], background: Floats, p: float = 0.0
) -> tuple[Singles, Indices]:
    """`scan_windows`, in shards of matrices."""
    seconds = scan_seconds(1, windows.size)
    blocks = list(pieces(np.arange(len(matrices)), max(8, TASK_SECONDS / seconds)))
    shared = pool.share(windows)
    tasks = (
        Task((shared, [matrices[k].counts for k in own], background, p), seconds * len(own))
        for own in blocks
    )
    best, hits = np.empty((len(matrices), len(windows)), np.float32), [np.zeros((0, 3), np.int64)]
    for own, (scores, found) in zip(blocks, pool.map(scan_windows, tasks), strict=True):
        best[own] = scores
        hits.append(found + np.array([own[0], 0, 0]))
    return best, np.concatenate(hits)


def build_matrices(regulators: Indices, widths: Indices, bases: Bases) -> list[Matrix]:
    """A matrix for each regulator, from its sites of the commonest width."""
    matrices = []
    for regulator in np.unique(regulators).tolist():
        own = np.flatnonzero(regulators == regulator)
        width = np.bincount(widths[own]).argmax()
        sites = bases[own[widths[own] == width], :width]
        sites = sites[(sites != UNKNOWN).all(axis=1)]
        if len(sites) >= _FEWEST_SITES:
            matrices.append(Matrix(regulator, _oriented_counts(np.ascontiguousarray(sites))))
    return matrices


@kernel
def _oriented_counts(sites: Bases) -> Floats:
    """Turn each site to the strand that fits the other sites better, in three passes."""
    count, width = sites.shape
    counts, turned = np.zeros((width, 4)), np.zeros(count, np.bool_)
    for turn in range(4):
        for k in range(count):
            odds = 1.0
            for at in range(width if turn else 0):
                counts[at, 3 - sites[k, width - 1 - at] if turned[k] else sites[k, at]] -= 1
                odds *= counts[at, 3 - sites[k, width - 1 - at]] + 0.25
                odds /= counts[at, sites[k, at]] + 0.25
            turned[k] = odds > 1
            for at in range(width):
                counts[at, 3 - sites[k, width - 1 - at] if turned[k] else sites[k, at]] += 1
    return counts
