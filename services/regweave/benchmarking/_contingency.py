"""The G statistic between binned genes, from bitsets over the samples."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from regweave.contract.data import Floats
from regweave.contract.kernels import kernel, subroutine

_CHUNK = 256
"""Partners taken at once, whose tables then stay in the fastest cache."""
_LOG_HALF = float(np.log(0.5))


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def packed(flags: Any) -> Any:
    """Rows of flags as rows of 64-bit words, the first flag in the lowest bit."""
    words = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    words[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return words.view(np.int64)


def bitsets(bins: Any) -> list[Any]:
    """Bins from 1 as bitsets (bin, word, gene) and margins (bin, gene). The last needs no bits."""
    sets = np.stack([packed(bins == k + 1).T for k in range(int(bins.max()))])
    margins = np.bitwise_count(sets.view(np.uint64)).sum(axis=1, dtype=np.uint32)
    return [np.ascontiguousarray(sets[:-1]), np.ascontiguousarray(margins)]


def g_statistics(sets: Any, margins: Any, rows: Any, columns: Any, published: bool) -> Floats:
    """G of some genes against others or, if `published`, BenchCoexp's trunc(100 G)."""
    counts = np.arange(margins[:, 0].sum() + 1)
    logs = np.log(np.maximum(counts, 1))
    own, other = (
        [np.ascontiguousarray(each[..., genes]) for each in (sets, margins)]
        for genes in (rows, columns)
    )
    out = np.empty((own[1].shape[1], other[1].shape[1]))
    entropies = [(counts * logs)[each[1]].sum(axis=0) for each in (own, other)]
    work = np.empty((len(margins) + 2, _CHUNK), np.uint32), np.empty(_CHUNK, np.int64)
    arguments: list[Any] = [*own, *other, *entropies, counts * logs, logs, published, *work, out]
    _fill(*arguments)
    return out


@kernel
def _fill(
    own_sets: Any,
    own_margins: Any,
    sets: Any,
    margins: Any,
    own_entropies: Floats,
    entropies: Floats,
    xlogx: Floats,
    logs: Floats,
    published: bool,
    work: Any,
    both: Any,
    out: Floats,
) -> None:
    """The last row and column of each table are what the other cells leave of the margins."""
    last, samples = len(margins) - 1, len(logs) - 1
    cells, row_left = work[last + 1], work[last + 2]
    for start in range(0, out.shape[1], _CHUNK):
        width = min(_CHUNK, out.shape[1] - start)
        for gene in range(len(out)):
            sums, partners = out[gene, start:], entropies[start:]
            for j in range(width):
                sums[j] = xlogx[samples] - own_entropies[gene] - partners[j]
            for q in range(last + 1):
                column_left, column = work[q], margins[q, start:]
                for j in range(width):
                    column_left[j] = column[j]
            for p in range(last + 1):
                size = own_margins[p, gene]
                for j in range(width):
                    row_left[j] = size
                for q in range(last + 1):
                    column_left = work[q]
                    if p < last and q < last:
                        _intersect(own_sets[p], gene, sets[q], start, width, both)
                        for j in range(width):
                            cells[j] = both[j]
                            row_left[j] -= both[j]
                    observed = column_left if p == last else row_left if q == last else cells
                    if p < last:
                        for j in range(width):
                            column_left[j] -= observed[j]
                    for j in range(width):
                        sums[j] += xlogx[observed[j]]
                    if published and 0 < size < samples:
                        _raise_expected(observed, size, margins[q, start:], logs, width, sums)
            for j in range(width):
                sums[j] = np.trunc(200 * sums[j]) if published else 2 * sums[j]


@subroutine
def _intersect(own: Any, gene: int, sets: Any, start: int, width: int, both: Any) -> None:
    for j in range(width):
        both[j] = 0
    for w in range(len(sets)):
        word, words = own[w, gene], sets[w, start:]
        for j in range(width):
            both[j] += popcount(word & words[j])


@subroutine
def _raise_expected(
    observed: Any, size: int, sizes: Any, logs: Floats, width: int, sums: Floats
) -> None:
    """BenchCoexp raises an expected count to 0.5, or to 1 where the cell would add more than 4."""
    samples = len(logs) - 1
    small = np.uint32((samples - 1) // size)  # The largest margin that expects less than 1.
    found = False
    for j in range(width):
        found |= (sizes[j] <= small) & (observed[j] > 0)
    for j in range(width if found else 0):
        if (sizes[j] <= small) & (observed[j] > 0):
            expected = logs[size] + logs[sizes[j]] - logs[samples]
            raised = max(expected, _LOG_HALF)
            if observed[j] * (logs[observed[j]] - raised) > 4:
                raised = 0.0
            sums[j] += observed[j] * (expected - raised)
