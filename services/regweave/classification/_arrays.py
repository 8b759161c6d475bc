"""Small operations on arrays of indices."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regweave.contract.data import Indices

Singles: TypeAlias = NDArray[np.float32]


def runs(starts: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """Every member of several ranges: the number of its range, and its value."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners]


def matches(keys: Indices, low: Indices, high: Indices) -> tuple[Indices, Indices]:
    """Each closed interval's number, with the index of each key in it."""
    order = np.argsort(keys, kind="stable")
    first = np.searchsorted(keys[order], low)
    intervals, at = runs(first, np.searchsorted(keys[order], high, "right") - first)
    return intervals, order[at]


def pieces(values: NDArray[Any], size: float) -> Iterator[NDArray[Any]]:
    """An array in nearly equal pieces of at most this length."""
    if len(values):
        yield from np.array_split(values, -(-len(values) // max(int(size), 1)))


def named(codes: NDArray[Any], names: Sequence[str]) -> Any:
    """A column of names that takes little memory."""
    own, levels = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(own.astype(np.int32)[codes], pd.Index(levels, dtype=object))
