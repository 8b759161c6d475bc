"""Plain versions of the published definitions."""

import numpy as np
from scipy import stats


def eigengenes(values, blunt=0.975):
    """From the kept seeds' linear values, by the default rule."""
    ordered, n = np.sort(values, axis=1), values.shape[1]
    low, high = int(np.floor((1 - blunt) * n)), int(np.ceil(blunt * n)) - 1
    values = np.clip(values, ordered[:, [low]], ordered[:, [high]])
    _, sizes, rows = np.linalg.svd(values / values.mean(axis=1, keepdims=True) - 1, False)
    shares = np.cumsum(sizes**2) / np.sum(sizes**2)
    return 10 * rows[: max(2, min(1 + sum(shares <= 0.85), 1 + sum(np.diff(shares) >= 0.03), 30))]


def _regress(y, *columns):
    design = np.column_stack(columns)
    coefficients = np.linalg.lstsq(design, y)[0]
    return coefficients, np.sum((y - design @ coefficients) ** 2)


def loss_of(x, phases):
    """The autoencoder's loss, with the best decoder for these phases."""
    return _regress(x.T, np.cos(phases), np.sin(phases), np.ones(len(phases)))[1] / len(phases)


def cosinor(y, phases, covariates, shifts=20):
    """One gene, with covariates in columns."""
    seen = ~np.isnan(y)
    y, phases, covariates = y[seen], phases[seen], covariates[seen]
    base = np.column_stack([np.ones(len(y)), covariates - covariates.mean(axis=0)])
    spare = len(y) - covariates.shape[1]
    waves = np.cos(phases), np.sin(phases)
    lines = [(phases + 2 * np.pi * k / shifts) % (2 * np.pi) for k in range(1, shifts + 1)]
    line = min(lines, key=lambda each: _regress(y, base, each)[1])

    def f_test(null, full, freedom):
        return stats.f.sf((null - full) / 2 / (full / freedom), 2, freedom)

    (a, b, mesor, *_), left = _regress(y, *waves, base)
    flat = _regress(y, base)[1]
    return {
        "pval": f_test(_regress(y, base, line)[1], _regress(y, base, line, *waves)[1], spare - 5),
        "cosinor_pval": f_test(flat, left, spare - 3),
        "phase": np.arctan2(b, a) % (2 * np.pi),
        "amp": np.hypot(a, b),
        "fitmean": mesor,
        "mean": y.mean(),
        "rsq": 1 - left / flat,
    }


def fisher_lee(a, b):
    a, b = np.sin(a[:, None] - a), np.sin(b[:, None] - b)
    return np.sum(a * b) / np.sqrt(np.sum(a**2) * np.sum(b**2))


def ring_phases(model, values):
    """Posterior mean directions from a model's table, through the full covariance matrix."""
    grid = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    clipped = np.clip(values, model[["low"]].to_numpy(), model[["high"]].to_numpy())
    logs = np.log(clipped + 0.01 * model[["mean"]].to_numpy())
    waves = np.array([np.cos(grid), np.sin(grid), np.cos(2 * grid), np.sin(2 * grid)])
    means = (
        model[["intercept"]].to_numpy() + model[["cos", "sin", "cos2", "sin2"]].to_numpy() @ waves
    )
    factors = model.filter(like="factor").to_numpy()
    normal = stats.multivariate_normal(cov=factors @ factors.T + np.diag(model["noise"]))
    fits = np.array([normal.logpdf(sample - means.T) for sample in logs.T])
    angles = np.angle(np.exp(fits - fits.max(axis=1, keepdims=True)) @ np.exp(1j * grid))
    return (model["direction"].iloc[0] * angles + model["origin"].iloc[0]) % (2 * np.pi)
