"""The cosinor against plain regressions, and the error rates of the tests."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array

from regweave.ordering import order, phase
from regweave.ordering._cosinor import COLUMNS, cosinor
from regweave.ordering.simulation import simulate
from tests.services.ordering import cases, reference


@given(
    seed=st.integers(0, 10_000),
    samples=st.integers(16, 60),
    covariates=st.integers(0, 3),
    shifts=st.integers(1, 25),
)
def test_the_cosinor_is_plain_least_squares(seed, samples, covariates, shifts):
    rng = np.random.default_rng(seed)
    phases, extra = rng.uniform(0, cases.TURN, samples), rng.normal(5, 2, (samples, covariates))
    values = rng.normal(1000, 1, (6, samples)) + cases.waves(rng, phases, 6, 1) + extra.sum(axis=1)
    values[[1, 4, 4, 4], rng.integers(0, samples, 4)] = np.nan
    found = cosinor(values, phases, np.vstack([np.ones(samples), extra.T]), shifts)
    expected = pd.DataFrame([reference.cosinor(row, phases, extra, shifts) for row in values])
    np.testing.assert_allclose(found, expected[list(COLUMNS)], rtol=1e-6)


def test_the_table_of_genes():
    data = simulate(genes=60, cycling=30).expression
    data.loc["flat"], data.loc["empty"] = 0.1, np.nan
    data.loc["spike"] = np.where(np.arange(72) == 3, 500.5, 0)
    data.loc["gaps"] = data.loc["Dbp"].where(np.arange(72) % 3 > 0)
    result = order(data, seeds="clock-mouse", backgrounds=19)
    genes, phases = result.genes.set_index("gene"), result.samples["phase"].to_numpy()
    assert list(genes.index) == list(data.index)
    assert genes["is_seed"].sum() == 17

    for name in ("G00020", "G00050", "gaps", "Per1"):
        expected = reference.cosinor(data.loc[name].to_numpy(), phases, np.empty((72, 0)))
        if name == "Per1":  # A seed is tested on another ordering, which did not see it.
            assert genes.loc[name, "cosinor_pval"] > expected.pop("cosinor_pval")
            del expected["pval"]
        assert genes.loc[name, list(expected)].to_dict() == pytest.approx(expected, rel=1e-6, abs=0)
    tested = genes.drop("empty")
    np.testing.assert_allclose(
        tested["qval"], stats.false_discovery_control(tested["cosinor_pval"])
    )
    np.testing.assert_allclose(tested["bon_pval"], np.minimum(1, 63 * tested["pval"]))
    assert genes.loc["flat", ["pval", "cosinor_pval", "amp"]].tolist() == [1, 1, 0]
    assert genes.loc["flat", ["phase", "peak_hour"]].isna().all()
    assert genes.loc["empty", ["pval", "qval", "amp"]].isna().all()
    assert np.isnan(genes.loc["spike", "ptr"])
    assert genes["rhythmic"].iloc[:30].all() and genes["rhythmic"].iloc[30:60].sum() <= 4


@pytest.mark.parametrize("method", ["ring", "cyclops"])
def test_cross_fitted_p_values_are_uniform_on_noise(method):
    sets = (cases.without_a_cycle("noise", seed) for seed in range(50))
    options = {"method": method, "backgrounds": 0, "n_trials": 4, "min_cv": 0}
    p = np.concatenate([order(d, seeds=d.index, **options).genes["cosinor_pval"] for d in sets])
    assert len(p) == 3000
    assert 0.035 <= np.mean(p < 0.05) <= 0.065
    assert stats.kstest(p, "uniform").pvalue > 0.001


@pytest.mark.parametrize("kind", cases.WITHOUT_A_CYCLE)
def test_data_without_a_cycle_is_seldom_called_one(kind):
    """`make bench` has the rates on 200 sets. At 5%, more than 2 of 10 has a chance of 1%."""
    sets = (cases.without_a_cycle(kind, 1000 + seed) for seed in range(10))
    results = [order(d, seeds=d.index, backgrounds=19, n_folds=2) for d in sets]
    others = [result for result in results if result.verdict != "cycle"]
    assert len(others) >= 8
    for result in others:
        assert not result.genes["rhythmic"].any()
        assert "do not rely on the phases" in result.headline


def test_noise_has_no_cycle_and_phases_all_the_same():
    """The wave's learned prior shrinks it to nothing here."""
    names, verdicts = simulate(genes=17).expression.index, []
    for seed in range(10):
        data = cases.without_a_cycle("noise", seed, genes=17).set_axis(names)
        result = order(data, seeds="clock-mouse", backgrounds=19)
        assert result.samples["radius"].median() > 0.3
        assert result.genes["cosinor_pval"].notna().all()
        verdicts.append(result.verdict)
    assert verdicts.count("no_cycle") >= 8 and "clustered" not in verdicts


def test_factors_and_sites_without_a_cycle_are_seldom_called_one():
    found = 0
    for seed in range(10):
        data = cases.without_a_cycle("three factors", seed)
        data.iloc[:, ::2] *= np.random.default_rng(seed).lognormal(0, 0.5, (60, 1))
        sheet = pd.DataFrame({"sample": data.columns, "site": ["A", "B"] * 24})
        result = order(data, seeds=data.index, sheet=sheet, covariate="site", backgrounds=19)
        found += result.verdict == "cycle"
    assert found <= 2


def test_one_gene_without_zeros_does_not_lend_its_rhythm_to_all():
    data = (simulate(genes=200, cycling=30, samples=300, donor_factors=0).expression * 5).round()
    counts = data.mask(np.random.default_rng(0).random(data.shape) < 0.04, 0)
    counts.loc["Dbp"] = data.loc["Dbp"]
    cells = AnnData(csr_array(counts.T.to_numpy()), counts.T[[]], counts[[]])
    result = order(cells, seeds=data.index[:30], backgrounds=19)
    assert result.verdict == "cycle" and result.genes["rhythmic"][30:].mean() < 0.1
    again = phase(counts, model=result.model).samples["phase"]
    assert np.median(np.cos(again - result.samples["phase"])) > 0.99


def test_genes_that_share_a_donor_effect_with_the_seeds_are_not_rhythmic():
    data = simulate(genes=1000, cycling=100, samples=150, amplitude=1.2, donor_factors=5, seed=7)
    genes = order(data.expression, seeds="clock-mouse", backgrounds=19).genes
    assert (genes["qval"][100:] <= 0.05).sum() > 50
    assert genes["rhythmic"][100:].sum() <= 15 and genes["rhythmic"][:100].sum() >= 60


def test_few_genes_of_the_human_cortex_are_rhythmic(real_data):
    """On the true hours, 19 are. A donor effect makes half of all genes follow the phase."""
    data, _, sheet = cases.real_set(real_data, "human_cortex")
    genes = order(data, seeds="clock-human", backgrounds=19).genes
    hours = sheet.set_index("sample")["hour"][data.columns].to_numpy()
    true_p = cosinor(data.to_numpy(), hours * cases.TURN / 24, np.ones((1, len(hours))), 1)[:, 1]
    assert genes["rhythmic"].sum() >= 19 and np.mean(true_p[genes["rhythmic"]] < 0.05) > 0.5


def test_a_weak_cycle_is_usually_found():
    sets = (cases.weak_cycle(1000 + seed)[0] for seed in range(20))
    assert sum(order(d, seeds=d.index, backgrounds=19).verdict == "cycle" for d in sets) >= 10


@pytest.mark.parametrize("method", ["ring", "cyclops"])
def test_p_counts_the_backgrounds_that_are_as_good(method):
    data = cases.without_a_cycle("noise", 3)
    result = order(data, seeds=data.index, method=method, backgrounds=33, n_trials=4)
    ((name, scores),) = result.tables["backgrounds"].items()
    better = scores <= result.summary[name] if name == "loss" else scores >= result.summary[name]
    assert scores.nunique() == 33 and 0 < better.sum() < 33
    assert result.summary["p"] == (1 + better.sum()) / 34


@pytest.mark.parametrize("method", ["ring", "cyclops"])
@pytest.mark.parametrize("size", [10, 40])
def test_an_outlier_never_gives_a_confident_wrong_ordering(method, size):
    for seed in range(4):
        data, truth = cases.with_a_cycle(seed, samples=30)
        data.iloc[:, 0] *= np.exp(0.2 * np.random.default_rng(seed).normal(0, size, 60))
        result = order(data, seeds=data.index, method=method, backgrounds=19, max_cv=9)
        is_right = cases.median_error(result.samples["phase"], truth) < 1.5
        assert is_right or result.verdict != "cycle"
        assert is_right or method == "cyclops"


def test_warnings_about_the_design():
    def outcome(hours):
        rng = np.random.default_rng(0)
        logs = cases.waves(rng, hours * cases.TURN / 24, 60, 4) + rng.normal(size=(60, len(hours)))
        summary = order(d := cases.frame(logs), seeds=d.index, backgrounds=19).summary
        return summary["verdict"], *summary["warnings"]

    assert outcome(np.random.default_rng(1).uniform(0, 24, 60)) == ("cycle",)
    assert outcome(np.linspace(0, 23, 20)) == ("cycle", "few_samples")
    assert outcome(np.linspace(0, 18, 60)) == ("cycle", "partial_cycle")
    assert outcome(np.linspace(0, 10, 60)) == ("no_cycle", "partial_cycle")
    assert outcome(np.arange(60) % 6 * 4.0) == ("cycle", "grouped")
