"""Areas under the curves of a histogram of pairs, and their jackknife intervals."""

from typing import Any

import numpy as np

from regweave.contract.data import Floats, Indices
from regweave.contract.kernels import kernel

_GROUPS = 200
_CLASSES = 1024


def deal_groups(genes: int, seed: int) -> Indices:
    """A jackknife group for each gene. Their sizes differ by at most one."""
    return np.random.default_rng(seed).permutation(genes) % _GROUPS


def bin_classes(genes: int) -> Any:
    """Each bin's class in the groups' histograms, which are small enough for the cache.

    Every bin has its own up to 1,024 genes. With more, the later classes span about 1% of their
    mutual rank or less, which hardly moves a standard error. Point estimates use every bin.
    """
    bins = np.arange(genes + 1)
    exact = np.arange(1, min(genes, _CLASSES) + 1)
    own = exact[exact * (1 + np.log(genes / exact)) <= _CLASSES][-1]
    merged = np.ceil(own * (1 + np.log(np.maximum(bins, own) / own)))
    return np.minimum(bins, merged).astype(np.uint16)


def areas(histogram: Any, max_fpr: float) -> Floats:
    """AUC, partial AUC and average precision from (bin, label)."""
    found = np.empty((1, 3))
    _areas(np.ascontiguousarray(histogram, np.int64)[None], max_fpr, found)
    return found.ravel()


def without_each_group(totals: Any, touching: Any, classes: Any, max_fpr: float) -> Floats:
    """The `areas` of the pairs that do not touch each group. NaN where they lack a label."""
    merged = np.add.reduceat(totals, np.flatnonzero(np.diff(classes, prepend=-1)))
    found = np.empty((len(touching), 3))
    _areas(merged - touching, max_fpr, found)
    return found


@kernel
def _areas(histograms: Any, max_fpr: float, found: Floats) -> None:
    for k in range(len(histograms)):
        histogram, all_false = histograms[k], 0
        for place in range(len(histogram)):
            all_false += histogram[place, 0]
        false = true = auc = partial = precision = 0.0
        for place in range(len(histogram)):
            negatives, positives = histogram[place, 0], histogram[place, 1]
            auc += negatives * (true + positives / 2)
            taken = min(max_fpr * all_false - false, negatives)
            if taken > 0:
                partial += taken * (true + positives * taken / (2 * negatives))
            false += negatives
            true += positives
            precision += positives * true / max(true + false, 1.0)
        found[k, 0], found[k, 1] = auc / (false * true), partial / (false * true * max_fpr)
        found[k, 2] = precision / true


def margin(left_out: Floats) -> Floats:
    """Half the width of a 95% interval, from a statistic without each group."""
    from scipy.special import stdtrit

    groups = len(left_out)
    if groups < 2:
        return np.full(left_out.shape[1:], np.nan)
    half: Floats = stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * left_out.var(axis=0))
    return half
