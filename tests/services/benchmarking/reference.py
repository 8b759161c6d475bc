"""The method at its plainest: whole matrices, a list of pairs, and a scan at each threshold."""

from itertools import combinations

import numpy as np
from scipy.stats import chi2_contingency, rankdata
from scipy.stats.contingency import crosstab


def ranks_of(strengths):
    """1 + the number of other partners that are stronger."""
    hollow = np.array(strengths, float)
    np.fill_diagonal(hollow, -np.inf)
    return rankdata(-hollow, "min", axis=1)


def squares_of(ranks, combine="mr"):
    return ranks * ranks.T if combine == "mr" else np.maximum(ranks, ranks.T) ** 2


def scored_pairs(members, unannotated="skip"):
    scored = members.any(axis=1) | (unannotated == "negative")
    return tuple(np.array(list(combinations(np.flatnonzero(scored), 2)), int).reshape(-1, 2).T)


def confusion(squares, positive, genes):
    rows = []
    for t in range(genes, -1, -1):
        called = squares <= t * t
        cells = called & positive, called & ~positive, ~called & positive, ~called & ~positive
        rows.append([t, *map(np.count_nonzero, cells)])
    return np.array(rows)


def areas(table, limit=0.01):
    """AUC, partial AUC and average precision of a confusion table."""
    _, tp, fp, fn, tn = table[::-1].T
    fpr, tpr = fp / (fp + tn), tp / (tp + fn)
    inside = int((fpr <= limit).sum())
    end = np.interp(limit, fpr[inside - 1 : inside + 1], tpr[inside - 1 : inside + 1])
    partial = np.trapezoid([*tpr[:inside], end], [*fpr[:inside], limit]) / limit
    precision = np.diff(tpr) @ (tp / np.maximum(tp + fp, 1))[1:]
    return np.array([np.trapezoid(tpr, fpr), partial, precision])


def null_auc(scores, pairs, positive):
    ranks = rankdata(-scores, "min")
    return areas(confusion(ranks[pairs[0]] * ranks[pairs[1]], positive, len(scores)))[0]


def top_edges(squares, k):
    """Each gene's k best partners, where genes are in order of name."""
    everyone = range(len(squares))
    return {
        (min(i, j), max(i, j))
        for i in everyone
        for _, j in sorted((squares[i, j], j) for j in everyone if j != i)[:k]
    }


def each_pair(function, rows):
    return np.array([[function(a, b) for b in rows] for a in rows])


def g(a, b):
    table = crosstab(a, b).count
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


def g_benchcoexp(a, b):
    table, total = crosstab(a, b).count, 0.0
    for (p, q), seen in np.ndenumerate(table):
        expected = max(table[p].sum() * table[:, q].sum() / len(a), 0.5)
        if seen and seen * np.log(seen / expected) > 4:
            expected = max(expected, 1)
        total += seen * np.log(seen / expected) if seen else 0
    return np.trunc(200 * total) / 100


def bicor_row(x):
    deviations = x - np.median(x)
    if not (mad := np.median(abs(deviations))):
        row = x - x.mean()
    else:
        u = deviations / (9 * mad)
        row = deviations * (1 - u**2) ** 2 * (abs(u) < 1)
    return row / np.linalg.norm(row)


def clr(strengths):
    hollow = np.array(strengths)
    np.fill_diagonal(hollow, np.nan)
    z = (hollow - np.nanmean(hollow, 1, keepdims=True)) / np.nanstd(hollow, 1, keepdims=True)
    return np.hypot(np.maximum(z, 0), np.maximum(z.T, 0))
