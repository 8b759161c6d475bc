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


def g_statistics(
    sets: Any, margins: Any, rows: Any, columns: Any, published: bool, out: Any = None
) -> Floats:
    """G of some genes against others or, if `published`, BenchCoexp's trunc(100 G)."""
    counts = np.arange(margins[:, 0].sum() + 1)
    logs = np.log(np.maximum(counts, 1))
    own, other = (
        [np.ascontiguousarray(each[..., genes]) for each in (sets, margins)]
        for genes in (rows, columns)
    )
    found: Floats = np.empty((len(rows), other[1].shape[1])) if out is None else out
    entropies = [(counts * logs)[each[1]].sum(axis=0) for each in (own, other)]
    smallest = [np.where(m > 0, m, len(counts)).min(axis=0) for _, m in (own, other)]
    work = *smallest, np.empty((len(margins) ** 2, _CHUNK), np.uint32), np.empty(_CHUNK, np.int64)
    arguments: list[Any] = [*own, *other, *entropies, counts * logs, logs, published, *work, found]
    _fill(*arguments)
    return found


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
    own_smallest: Any,
    smallest: Any,
    cells: Any,
    both: Any,
    out: Floats,
) -> None:
    bins, samples = len(margins), len(logs) - 1
    for start in range(0, out.shape[1], _CHUNK):
        width = min(_CHUNK, out.shape[1] - start)
        rarest = samples
        for j in range(width):
            rarest = min(rarest, smallest[start + j])
        for gene in range(len(out)):
            sums, partners, own = out[gene, start:], entropies[start:], own_margins[:, gene]
            if bins == 3 and samples < 1 << 16:
                _count_three(own_sets, gene, sets, start, width, both)
                small = (samples - 1) // own_smallest[gene] if published else 0
                _sum_three(both, own, margins, start, width, xlogx, sums, cells, smallest, small)
            else:
                _tabulate(own_sets, own, gene, sets, margins, start, width, cells, both)
                for cell in range(bins * bins):
                    row = cells[cell]
                    for j in range(width):
                        sums[j] = (sums[j] if cell else 0.0) + xlogx[row[j]]
            for p in range(bins if published else 0):
                count, least = 0, smallest[start:]
                for j in range(width if 0 < own[p] * rarest < samples else 0):
                    both[np.uint64(count)] = j
                    count += own[p] * least[j] < samples
                for q in range(bins if count else 0):
                    row, sizes = cells[p * bins + q], margins[q, start:]
                    _raise_expected(row, own[p], sizes, both[:count], logs, sums)
            base = xlogx[samples] - own_entropies[gene]
            for j in range(width):
                half = sums[j] + (base - partners[j])
                sums[j] = np.trunc(200 * half) if published else 2 * half


@subroutine
def _count_three(own: Any, gene: int, sets: Any, start: int, width: int, both: Any) -> None:
    """For three bins, the four cells that decide a table, in 16 bits each."""
    for j in range(width):
        both[j] = 0
    for w in range(sets.shape[1]):
        a, b, x, y = own[0, w, gene], own[1, w, gene], sets[0, w, start:], sets[1, w, start:]
        for j in range(width):
            low = popcount(a & x[j]) | popcount(a & y[j]) << 16
            both[j] += low | popcount(b & x[j]) << 32 | popcount(b & y[j]) << 48


@subroutine
def _sum_three(
    both: Any,
    own: Any,
    margins: Any,
    start: int,
    width: int,
    xlogx: Floats,
    sums: Floats,
    cells: Any,
    smallest: Any,
    small: int,
) -> None:
    """Complete each table and sum x ln x over it. Write the cells if a margin is `small`."""
    top, middle, bottom = np.uint64(own[0]), np.uint64(own[1]), np.uint64(own[2])
    left, centre, least = margins[0, start:], margins[1, start:], smallest[start:]
    for j in range(width):
        word = both[j]
        a, b = np.uint64(word & 0xFFFF), np.uint64(word >> 16 & 0xFFFF)
        d, e = np.uint64(word >> 32 & 0xFFFF), np.uint64(word >> 48 & 0xFFFF)
        g, h = left[j] - a - d, centre[j] - b - e
        c, f, i = top - a - b, middle - d - e, bottom - g - h
        upper = (xlogx[a] + xlogx[b] + xlogx[c]) + (xlogx[d] + xlogx[e] + xlogx[f])
        sums[j] = upper + (xlogx[g] + xlogx[h] + xlogx[i])
        if least[j] <= small:
            cells[0, j], cells[1, j], cells[2, j], cells[3, j], cells[4, j] = a, b, c, d, e
            cells[5, j], cells[6, j], cells[7, j], cells[8, j] = f, g, h, i


@subroutine
def _tabulate(
    own_sets: Any,
    own: Any,
    gene: int,
    sets: Any,
    margins: Any,
    start: int,
    width: int,
    cells: Any,
    both: Any,
) -> None:
    """One gene's tables. The last row and column are what the other cells leave of the margins."""
    bins = len(margins)
    for q in range(bins):
        bottom, column = cells[(bins - 1) * bins + q], margins[q, start:]
        for j in range(width):
            bottom[j] = column[j]
    for p in range(bins - 1):
        right, size = cells[p * bins + bins - 1], own[p]
        for j in range(width):
            right[j] = size
        for q in range(bins - 1):
            for j in range(width):
                both[j] = 0
            for w in range(sets.shape[1]):
                word, words = own_sets[p, w, gene], sets[q, w, start:]
                for j in range(width):
                    both[j] += popcount(word & words[j])
            cell, bottom = cells[p * bins + q], cells[(bins - 1) * bins + q]
            for j in range(width):
                cell[j] = both[j]
                right[j] -= both[j]
                bottom[j] -= both[j]
        corner = cells[bins * bins - 1]
        for j in range(width):
            corner[j] -= right[j]


@subroutine
def _raise_expected(
    observed: Any, size: int, sizes: Any, partners: Any, logs: Floats, sums: Floats
) -> None:
    """BenchCoexp raises an expected count to 0.5, or to 1 where the cell would add more than 4."""
    share = logs[size] - logs[len(logs) - 1]
    for k in range(len(partners)):
        j = np.uint64(partners[k])
        seen, expected = observed[j], share + logs[sizes[j]]
        is_large = seen * (logs[seen] - max(expected, _LOG_HALF)) > 4
        sums[j] += seen * (expected - max(expected, 0.0 if is_large else _LOG_HALF))
