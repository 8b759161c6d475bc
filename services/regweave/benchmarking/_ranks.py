"""Ranks within rows, by one vectorised sort of values that carry their column in the low bits."""

from typing import Any

import numpy as np

from regweave.contract.benchmarking import STRENGTHS
from regweave.contract.data import Floats
from regweave.contract.kernels import kernel

_CHUNK_CELLS = 40_000
_LAST = np.float64(np.finfo(np.float64).max).view(np.int64)


def chunks(block: Floats) -> list[slice]:
    """Runs of rows that fit in the processor's cache."""
    height = max(1, _CHUNK_CELLS // block.shape[1])
    return [slice(start, start + height) for start in range(0, len(block), height)]


def to_strengths(values: Floats, first: int, rule: str, steps: float) -> None:
    """Turn associations into strengths in place, in whole `steps` unless that is 0.

    Row k belongs to gene `first` + k, whose own strength becomes 0. Without a diagonal, give -1.
    """
    _strengths(values, first, STRENGTHS.index(rule), float(steps))


@kernel
def _strengths(values: Floats, first: int, rule: int, steps: float) -> None:
    for k in range(len(values)):
        row = values[k]
        for j in range(len(row)):
            value = np.rint(row[j] * steps) if steps else row[j]
            # Adding 0 makes one value of the two zeros.
            row[j] = (abs(value) if rule == 0 else value if rule == 1 else -value) + 0.0
        if first >= 0:
            row[first + k] = 0.0


def rank_partners(strengths: Floats, first: int, ranks: Any, tied: Any) -> None:
    """Rank each row, strongest first and ties lowest, and count its tied partners.

    Row k belongs to gene `first` + k, which does not rank itself.
    """
    mask = (1 << strengths.shape[1].bit_length()) - 1
    bits, keys = strengths.view(np.int64), np.empty(strengths.shape, np.int64)
    unsure = np.empty(len(keys), np.bool_)
    _pack(bits, first, mask, keys, unsure)
    keys.view(np.float64).sort()
    _unpack(keys, bits, mask, ranks, tied, unsure)
    for k in np.flatnonzero(unsure).tolist():
        row = -strengths[k]
        row[first + k] = np.inf
        _, inverse, counts = np.unique(row, return_inverse=True, return_counts=True)
        ranks[k], tied[k] = (np.cumsum(counts) - counts + 1)[inverse], counts[counts > 1].sum()


@kernel
def _pack(bits: Any, first: int, mask: int, keys: Any, unsure: Any) -> None:
    """Negate each value and put its column in its lowest bits, noting rows where that loses any."""
    sign, tiny = -(1 << 63), 1 << 52  # Zero becomes tiny: some processes flush denormals.
    for k in range(len(bits)):
        row, packed, lost = bits[k], keys[k], 0
        for j in range(len(row)):
            lost |= row[j]
            packed[j] = (((row[j] if row[j] else tiny) ^ sign) & ~mask) | j
        packed[first + k] = _LAST
        unsure[k] = (lost & mask) != 0


@kernel
def _unpack(keys: Any, bits: Any, mask: int, ranks: Any, tied: Any, unsure: Any) -> None:
    """Read ranks off sorted keys. A row stays unsure if equal keys hide different values."""
    for k in range(len(keys)):
        row, out, values = keys[k], ranks[k], bits[k]
        before, rank, ties, run = ~row[0], 0, 0, False
        for place in range(len(row) - 1):
            key = row[place]
            same = (key | mask) == (before | mask)
            rank = rank if same else place + 1
            ties += same + (same > run)
            out[np.uint64(key & mask)] = rank
            before, run = key, same
        hidden = False
        for place in range(1, len(row) - 1 if unsure[k] and ties else 0):
            if (row[place] | mask) == (row[place - 1] | mask):
                hidden |= values[row[place] & mask] != values[row[place - 1] & mask]
        tied[k], unsure[k] = ties, hidden


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1, smallest first. Equal values share the mean of theirs."""
    ranks = np.empty(values.shape)
    _average(values, np.argsort(values), ranks)
    return ranks


@kernel
def _average(values: Floats, orders: Any, ranks: Floats) -> None:
    for k in range(len(values)):
        row, order, start = values[k], orders[k], 0
        for stop in range(1, len(row) + 1):
            if stop == len(row) or row[order[stop]] != row[order[start]]:
                for place in range(start, stop):
                    ranks[k, order[place]] = (start + stop + 1) / 2
                start = stop
