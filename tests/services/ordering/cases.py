"""Simulated and real seeds, and scores that owe nothing to the product."""

import numpy as np
import pandas as pd

TURN = 2 * np.pi
REAL_SETS = ("mouse_liver", "human_cortex", "mouse_organs", "mouse_scn")


def real_set(folder, name):
    """The matrix, the seeds, and the sheet with the true hours."""
    stem = folder / "ordering" / name
    return (
        pd.read_csv(f"{stem}.csv.gz", index_col=0),
        stem.with_name(f"{name}_seeds.txt").read_text().split(),
        pd.read_csv(f"{stem}_truth.csv"),
    )


def frame(logs):
    """Linear values for logs in units of the noise."""
    genes, samples = logs.shape
    return pd.DataFrame(
        100 * np.exp(0.2 * logs),
        [f"g{k:04}" for k in range(genes)],
        [f"s{k:04}" for k in range(samples)],
    )


def waves(rng, phases, genes, amplitude):
    return amplitude * np.cos(phases - rng.uniform(0, TURN, (genes, 1)))


def _batches(count):
    return lambda rng, genes, n: rng.normal(size=(genes, count))[:, rng.integers(0, count, n)]


def _replicates(count):
    return lambda rng, genes, n: rng.normal(0, 3, (genes, n))[:, np.arange(n) // count]


def _switches(rng, genes, n):
    """Each gene switches on or off at its own place along a line."""
    signs, places = rng.choice([-3, 3], (genes, 1)), rng.random((genes, 1))
    return signs * np.tanh(5 * (rng.random(n) - places))


def _mixture(rng, genes, n):
    share, types = rng.random(n), rng.lognormal(0, 1, (2, genes, 1))
    return 5 * np.log(share * types[0] + (1 - share) * types[1])


WITHOUT_A_CYCLE = {
    "noise": lambda rng, genes, n: 0,
    "three factors": lambda rng, genes, n: rng.normal(size=(genes, 3)) @ rng.normal(size=(3, n)),
    "a gradient": lambda rng, genes, n: rng.normal(size=(genes, 1)) * rng.uniform(-2, 2, n),
    "two gradients": lambda rng, genes, n: rng.normal(size=(genes, 2)) @ rng.uniform(-2, 2, (2, n)),
    "two batches": _batches(2),
    "three batches": _batches(3),
    "four batches": _batches(4),
    "six batches": _batches(6),
    "technical replicates": _replicates(2),
    "a curved trend": _switches,
    "two cell types in a mixture": _mixture,
    "an outlier": lambda rng, genes, n: rng.normal(0, 10, (genes, 1)) * (np.arange(n) == 0),
}


def without_a_cycle(kind, seed, genes=60, samples=48):
    rng = np.random.default_rng(seed)
    return frame(rng.normal(size=(genes, samples)) + WITHOUT_A_CYCLE[kind](rng, genes, samples))


def with_a_cycle(seed, *, genes=60, cycling=60, samples=48, amplitude=2.0, factors=0, strength=0.7):
    """The matrix, and the true phases."""
    rng = np.random.default_rng(seed)
    phases, logs = rng.uniform(0, TURN, samples), rng.normal(size=(genes, samples))
    logs[:cycling] += waves(rng, phases, cycling, amplitude)
    logs += rng.normal(0, strength, (genes, factors)) @ rng.normal(size=(factors, samples))
    return frame(logs), phases


def weak_cycle(seed):
    return with_a_cycle(seed, cycling=30, amplitude=0.8)


def two_sites(seed, samples=80):
    """One site samples from 0 to 12 h and the other from 12 to 24 h. With the sheet and phases."""
    rng = np.random.default_rng(seed)
    site = np.arange(samples) % 2
    phases = np.pi * (site + rng.random(samples))
    logs = waves(rng, phases, 60, 2.0) + rng.normal(0, 2, (60, 1)) * site
    data = frame(logs + rng.normal(size=logs.shape))
    return data, pd.DataFrame({"sample": data.columns, "site": np.array(["A", "B"])[site]}), phases


def median_error(phases, truth):
    """In hours, after the best of 2,880 turns and reflections."""
    phases, turns = np.asarray(phases), np.linspace(0, TURN, 1440, endpoint=False)[:, None]
    misses = np.vstack([np.asarray(truth) - (sign * phases + turns) for sign in (1, -1)])
    best = misses[np.cos(misses).mean(axis=1).argmax()]
    return np.median(np.abs(np.angle(np.exp(1j * best)))) * 24 / TURN


def pca_angle(data):
    logs = np.log(data.to_numpy())
    logs = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    first, second = np.linalg.svd(logs, full_matrices=False)[2][:2]
    return np.arctan2(second, first)
