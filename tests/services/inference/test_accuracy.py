"""The fast posterior against independent answers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regweave.formats import read
from regweave.inference import infer
from regweave.inference._evidence import log_evidence
from regweave.inference.simulation import simulate
from tests.services.inference import reference

TOLERANCE = 0.002


def experiment(lengths, *, genes=4, replicates=1, noise=0.2, seed=0, uneven=False):
    """Conditions with these numbers of times."""
    courses = simulate(
        genes=genes,
        conditions=len(lengths),
        times=max(lengths),
        replicates=replicates,
        noise=noise,
        seed=seed,
    ).courses
    length = dict(zip(courses.columns.unique("condition"), lengths, strict=True))
    courses = courses.loc[:, [time < 2 * length[name] for name, time, _ in courses.columns]]
    return courses.rename(columns=lambda t: t**1.6, level="time") if uneven else courses


def smooth(lengths):
    """Nearly noiseless courses, whose posterior lies far from the prior."""
    courses = experiment(lengths, genes=3)
    for name, length in zip(courses.columns.unique("condition"), lengths, strict=True):
        t = np.arange(length) / 3
        courses[name] = np.array([np.sin(t), np.cos(t), np.sin(0.7 * t + 1)])
    return courses + np.random.default_rng(0).normal(0, 0.02, courses.shape)


def with_gaps(courses):
    return courses.mask(np.random.default_rng(3).random(courses.shape) < 0.12)


CASES = {
    "unequal lengths from 5 to 100": (experiment([5, 23, 100], genes=3), {"nodes": 64}),
    "depth 1": (experiment([12, 9], genes=6, seed=1), {"depth": 1}),
    "depth 3": (experiment([15, 8], genes=5, seed=2), {"depth": 3}),
    "depth past the candidates": (experiment([10, 10], genes=2), {"depth": 3}),
    "one condition": (experiment([20], seed=3), {}),
    "replicates averaged": (experiment([14, 7], replicates=3, seed=4), {}),
    "replicates as series": (experiment([14, 7], replicates=3, seed=4), {"replicates": "series"}),
    "uneven steps": (experiment([12, 16], uneven=True, seed=5), {}),
    "uneven steps taken as equal": (experiment([12, 16], uneven=True, seed=5), {"steps": "equal"}),
    "centred": (3 * experiment([30, 6], seed=6), {"normalise": "center", "nodes": 64}),
    "not normalised": (experiment([40, 8], genes=3, seed=7), {"normalise": "none", "nodes": 96}),
    "small values": (experiment([25, 9], genes=3) / 30, {"normalise": "none", "nodes": 72}),
    "wide prior": (experiment([30, 5], genes=3, seed=8), {"prior": (2, 0.5), "nodes": 96}),
    "exponential prior": (experiment([14, 6], genes=3, seed=9), {"prior": (1, 1), "nodes": 96}),
    "narrow prior": (experiment([20, 11], seed=10), {"prior": (60, 0.01), "nodes": 96}),
    "distant prior": (experiment([20, 11], genes=3, seed=11), {"prior": (5, 2), "nodes": 80}),
    "little noise": (smooth([40, 12]), {"prior": (3, 0.3), "nodes": 112}),
    "tight coupling": (experiment([12, 12, 12], seed=12), {"temperature_prior": (8, 1)}),
    "vague coupling": (experiment([12, 12, 12], seed=12), {"temperature_prior": (0.3, 5)}),
    "missing values": (with_gaps(experiment([18, 13], seed=13)), {}),
    "missing replicates": (
        with_gaps(experiment([10, 8], replicates=2, seed=14)),
        {"replicates": "series"},
    ),
}


@pytest.mark.parametrize(("courses", "options"), CASES.values(), ids=CASES)
def test_matches_plain_quadrature(courses, options):
    child = courses.index[1]
    sets, edges, _ = reference.posterior(courses, child, **options)
    result = infer(courses, **{name: value for name, value in options.items() if name != "nodes"})
    for network, matrix in result.probabilities.items():
        np.testing.assert_allclose(matrix.loc[child, edges.index], edges[network], atol=TOLERANCE)
    best = result.parent_sets[result.parent_sets["target"] == child]
    expected = [sets.loc[row.parents, row.network] for row in best.itertuples()]
    np.testing.assert_allclose(best["probability"], expected, atol=TOLERANCE)


def test_temperatures_and_allowed_parents_match_plain_quadrature():
    courses = experiment([20, 20, 8], genes=5, seed=15)
    allowed = {"G01": ["G02", "G03", "G05"], "G02": ["G01", "G03"], "G03": ["G01"]}
    result = infer(courses, allowed=[(p, child) for child in allowed for p in allowed[child]])
    temperatures = []
    for child, candidates in allowed.items():
        _, edges, temperature = reference.posterior(courses, child, candidates)
        temperatures.append(temperature)
        for network, matrix in result.probabilities.items():
            expected = edges[network].reindex(matrix.columns, fill_value=0)
            np.testing.assert_allclose(matrix.loc[child], expected, atol=TOLERANCE)
    assert not result.hypernetwork.loc[["G04", "G05"]].to_numpy().any()
    found = result.conditions.set_index("condition")["temperature"]
    pd.testing.assert_series_equal(found, sum(temperatures) / 3, atol=TOLERANCE, check_names=False)


def test_a_prior_that_fixes_the_hyperparameters_gives_the_gaussian_density():
    """The prior's deviation is 0.03, and that much averaging is what the tolerance allows for."""
    rng = np.random.default_rng(0)
    before, after = rng.normal(size=(2, 6, 8))
    sets = np.array([[0, 1], [0, 2], [3, 4], [1, 5]])
    found = log_evidence(before, np.zeros(8), after, sets, sets[:, :1].copy(), (1000.0, 0.001))[
        :, 0
    ]
    exact = []
    for genes in sets:
        distances = ((before[genes, :, None] - before[genes, None]) ** 2).sum(axis=0)
        covariance = np.exp(-distances / 2) + np.eye(8)
        exact.append(stats.multivariate_normal(cov=covariance).logpdf(after[genes[0]]))
    np.testing.assert_allclose(found - found[0], np.subtract(exact, exact[0]), atol=0.02)


def test_a_second_peak_at_a_distant_length_scale_is_found():
    """A clean wave that nearly repeats is explained by its own past at a very short length."""
    periods = np.array([[12.1], [15.05], [20.1], [25.1], [16.3], [14.1], [18.05]])
    waves = 0.3 * np.sin(2 * np.pi * np.arange(100) / periods + 1)
    waves += np.random.default_rng(0).normal(0, 0.003, waves.shape)
    before, after, sets = waves[5:, :-1].copy(), waves[5:, 1:].copy(), np.array([[0], [1]])
    found = log_evidence(before, np.zeros(99), after, sets, sets, (1.0, 1.0))[:, 0]
    plain = [
        reference.log_evidence(x[:, None], y, (1, 1), 150)
        for x, y in zip(before, after, strict=True)
    ]
    np.testing.assert_allclose(found - found[0], np.subtract(plain, plain[0]), atol=0.02)


def test_recovers_a_simulated_network_with_its_signs():
    courses, truth = simulate(genes=12, conditions=5, times=40, seed=21)
    edges = infer(courses).edges.merge(truth, "left", ["network", "regulator", "target"])
    likely = edges[edges["probability"] >= 0.5]
    true = likely.dropna()
    assert len(true) >= 0.9 * len(likely)
    assert len(true) >= 0.7 * len(truth)
    assert (true["sign_x"] == true["sign_y"]).all()


def test_sign_is_the_regression_slope_with_the_past_held_fixed():
    courses = with_gaps(experiment([15, 15], genes=5, seed=16))
    for edge in infer(courses).edges.query("network != 'hypernetwork'").itertuples():
        before, after, _ = reference.transitions(
            courses[edge.network], "standardise", "independent"
        )
        seen = after[edge.target].notna().to_numpy()
        design = before[[edge.regulator, edge.target]].assign(one=1).to_numpy()[seen]
        slope = np.linalg.lstsq(design, after[edge.target].to_numpy()[seen])[0][0]
        assert edge.sign == np.sign(slope)


def test_chains_follow_the_joint_posterior():
    courses = experiment([12, 9], genes=4, seed=17)
    result = infer(courses, chains=True, samples=60_000, burn_in=0, temperature_prior=(4, 0.5))
    draws = result.tables["chains"].query("target == 'G02'")
    sets, _, _ = reference.posterior(courses, "G02", temperature_prior=(4, 0.5))
    for network in sets:
        shares = draws[f"hcsi_{network}"].value_counts(normalize=True).reindex(sets.index)
        np.testing.assert_allclose(shares, sets[network], atol=0.01)
    # Drawn each from its own marginal, the two would agree only by chance.
    chance = sets["control"] @ sets["hypernetwork"]
    assert (draws["hcsi_control"] == draws["hcsi_hypernetwork"]).mean() > chance + 0.2


def test_demonstration_file(real_data):
    result = infer(read(real_data / "inference/dream4_5.csv"))
    assert list(result.probabilities) == ["hypernetwork", *"ABCDE"]
    for name, matrix in result.probabilities.items():
        expected = pd.read_csv(real_data / f"inference/expected/hcsi_{name}.csv", index_col=0)
        np.testing.assert_allclose(
            matrix.loc[expected.index, expected.columns], expected, atol=0.002
        )
