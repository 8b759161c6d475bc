"""Areas under the curves of a histogram of pairs, and their jackknife intervals."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from regweave.contract.data import Floats, Indices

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


def areas(histograms: Any, max_fpr: float) -> Floats:
    """AUC, partial AUC and average precision from (..., bin, label). NaN without both labels."""
    negatives, positives = (histograms[..., label].astype(np.float64) for label in (0, 1))
    false, true = negatives.cumsum(axis=-1), positives.cumsum(axis=-1)
    all_false, all_true = false[..., -1], true[..., -1]
    with np.errstate(invalid="ignore", divide="ignore"):
        auc = (negatives * (true - positives / 2)).sum(axis=-1) / (all_false * all_true)
        taken = np.clip(max_fpr * all_false[..., None] - false + negatives, 0, negatives)
        heights = true - positives + positives * taken / (2 * np.maximum(negatives, 1))
        partial = (taken * heights).sum(axis=-1) / (all_false * all_true * max_fpr)
        precision = (positives * true / np.maximum(true + false, 1)).sum(axis=-1) / all_true
    return np.stack([auc, partial, precision], axis=-1)


def without_each_group(totals: Any, touching: Any, classes: Any, max_fpr: float) -> Floats:
    """The `areas` of the pairs that do not touch each group."""
    merged = np.add.reduceat(totals, np.flatnonzero(np.diff(classes, prepend=-1)))
    parts = [areas(merged - touching[k : k + 20], max_fpr) for k in range(0, len(touching), 20)]
    return np.concatenate([np.empty((0, 3)), *parts])


def margin(left_out: Floats) -> Floats:
    """Half the width of a 95% interval, from a statistic without each group."""
    groups = len(left_out)
    if groups < 2:
        return np.full(left_out.shape[1:], np.nan)
    half: Floats = stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * left_out.var(axis=0))
    return half
