"""hCSI the slow and plain way: a dense grid for each hyperparameter, and every pair of sets.

It shares no code and no change of variables with the product.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import integrate, stats
from scipy.special import logsumexp


def log_evidence(inputs, response, prior, nodes=64):
    """Integrate N(response; 0, f² R(l) + n² I) over three gamma variables."""
    shape, scale = prior
    lowest = min(stats.gamma.ppf(1e-4, shape, scale=scale), response.std() / 5) / 6
    highest = max(2.5 * stats.gamma.isf(1e-4, shape, scale=scale), np.abs(response).max())
    grid = np.geomspace(lowest, highest, nodes)
    weight = stats.gamma.logpdf(grid, shape, scale=scale) + np.log(grid)
    distances = ((inputs[:, None] - inputs[None]) ** 2).sum(axis=2)
    terms = []
    for length, length_weight in zip(grid, weight, strict=True):
        spectrum, basis = np.linalg.eigh(np.exp(-distances / (2 * length**2)))
        variances = grid[:, None, None] ** 2 * spectrum.clip(0) + grid[None, :, None] ** 2
        fit = -0.5 * (np.log(variances) + (basis.T @ response) ** 2 / variances).sum(axis=2)
        terms.append(length_weight + logsumexp(fit + weight[:, None] + weight[None]))
    return logsumexp(terms)


def transitions(courses, normalise, replicates):
    """From one condition's (time, replicate) columns: inputs, responses and log step lengths."""
    if replicates == "independent":
        series = [courses.T.groupby(level="time").mean()]
    else:
        series = [run.droplevel("replicate") for _, run in courses.T.groupby(level="replicate")]
    everything = pd.concat(series)
    centre = 0 if normalise == "none" else everything.mean()
    spread = everything.std(ddof=1) if normalise == "standardise" else 1
    series = [(run.sort_index() - centre) / spread for run in series]
    before = [run.interpolate("index", limit_direction="both").iloc[:-1] for run in series]
    steps = np.concatenate([np.diff(run.index) for run in series])
    return pd.concat(before), pd.concat([run.iloc[1:] for run in series]), np.log(steps)


def coupling(sets, temperature_prior):
    """E[P(s | h, β)] and E[β P(s | h, β)], with h in rows."""
    distances = np.array([[len(set(h) ^ set(s)) for s in sets] for h in sets])

    def at_quantile(quantile):
        beta = stats.gamma.ppf(quantile, temperature_prior[0], scale=temperature_prior[1])
        given = np.exp(-beta * distances)
        given /= given.sum(axis=1, keepdims=True)
        return np.stack([given, beta * given])

    return integrate.quad_vec(at_quantile, 0, 1, epsrel=1e-6)[0]


def posterior(
    courses,
    child,
    candidates=None,
    *,
    depth=2,
    prior=(10, 0.1),
    temperature_prior=(1, 1),
    normalise="standardise",
    replicates="independent",
    steps="real",
    nodes=64,
):
    """One child's set probabilities and edge probabilities by network, and its temperatures."""
    candidates = (
        [gene for gene in courses.index if gene != child] if candidates is None else candidates
    )
    sets = [s for size in range(depth + 1) for s in combinations(sorted(candidates), size)]
    evidence = {}
    for condition in courses.columns.unique("condition"):
        before, after, log_steps = transitions(courses[condition], normalise, replicates)
        seen = after[child].notna().to_numpy()
        logs = []
        for parents in sets:
            inputs = before[[child, *parents]].to_numpy()
            inputs = np.column_stack([inputs, log_steps]) if steps == "real" else inputs
            logs.append(log_evidence(inputs[seen], after[child].to_numpy()[seen], prior, nodes))
        evidence[condition] = np.exp(logs - np.max(logs))

    given, moment = coupling(sets, temperature_prior)
    shared = np.prod([given @ e for e in evidence.values()], axis=0)
    shared /= shared.sum()
    found = {c: e * ((shared / (given @ e)) @ given) for c, e in evidence.items()}
    by_set = pd.DataFrame(found | {"hypernetwork": shared}, index=[",".join(s) for s in sets])
    holds = np.array([[gene in s for s in sets] for gene in candidates])
    edges = pd.DataFrame(holds @ by_set.to_numpy(), index=candidates, columns=by_set.columns)
    temperatures = {c: shared @ ((moment @ e) / (given @ e)) for c, e in evidence.items()}
    return by_set, edges, pd.Series(temperatures)
