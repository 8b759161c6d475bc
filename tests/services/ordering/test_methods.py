"""Both methods against known phases, plain references and real data."""

import numpy as np
import pytest

from regweave.contract.lanes import padded
from regweave.ordering import _ring_em, order
from regweave.ordering.simulation import simulate
from tests.services.ordering import cases, reference

QUICK = {"backgrounds": 0, "n_folds": 2}


def phases_of(data, **options):
    return order(data, seeds=data.index, **QUICK | options).samples["phase"].to_numpy()


@pytest.mark.parametrize("method", ["ring", "cyclops"])
def test_a_noiseless_cycle_is_recovered(method):
    truth = np.random.default_rng(0).permutation(24) * cases.TURN / 24
    data = cases.frame(cases.waves(np.random.default_rng(1), truth, 30, 1.5))
    options = {"min_cv": 0, "frac_var": 0.9} if method == "cyclops" else {}
    assert cases.median_error(phases_of(data, method=method, **options), truth) < 0.15


@pytest.mark.parametrize("samples", [10, 17, 48, 101])
def test_the_cyclops_loss_is_that_of_its_phases(samples):
    data, _ = cases.with_a_cycle(samples, samples=samples, factors=2)
    result = order(data, seeds=data.index, method="cyclops", min_cv=0, max_cv=9, **QUICK)
    x, summary = reference.eigengenes(data.to_numpy()), result.summary
    assert summary["eigengenes"] == len(x)
    loss = reference.loss_of(x, result.samples["phase"].to_numpy())
    assert summary["loss"] == pytest.approx(loss, rel=1e-7)
    assert loss < reference.loss_of(x, np.arctan2(x[1], x[0]))
    assert summary["metric_total"] == pytest.approx(1 - x.var(axis=1, ddof=1).sum() / loss)

    around, along = np.argsort(result.samples["phase"]), np.argsort(x[0])
    circle = np.linalg.norm(x[:, around] - x[:, np.roll(around, 1)], axis=0).mean()
    line = np.linalg.norm(np.diff(x[:, along]), axis=0).mean()
    assert summary["smoothness"]["eigengenes"] == pytest.approx(circle / line)


def test_ring_phases_are_the_posterior_of_the_saved_model():
    data = simulate(genes=30, samples=45).expression
    result = order(data, seeds=data.index, **QUICK)
    expected = reference.ring_phases(result.model, data.loc[result.model["gene"]].to_numpy())
    np.testing.assert_allclose(
        np.exp(1j * result.samples["phase"]), np.exp(1j * expected), atol=1e-7
    )


@pytest.mark.parametrize("harmonics", [0, 1, 2])
def test_every_step_of_em_raises_the_evidence(harmonics):
    rng = np.random.default_rng(harmonics)
    logs = np.log(cases.with_a_cycle(1, genes=20, cycling=20, factors=2)[0].to_numpy())
    basis = np.linalg.qr(np.column_stack([np.ones(48), rng.normal(size=48)])).Q.T
    logs -= logs @ basis.T @ basis
    angles = np.arange(48)[:, None] * cases.TURN / 48 * np.repeat(np.arange(1, harmonics + 1), 2)
    grid = np.cos(angles - np.arange(2 * harmonics) % 2 * np.pi / 2)
    given = logs / logs.std(axis=1, keepdims=True), basis, rng.normal(size=(2 * harmonics + 2, 48))
    evidence = [
        _ring_em.fit(*map(padded, given), grid, np.ones((1, 48)), -np.inf, steps)[3]
        for steps in range(1, 40)
    ]
    assert np.diff(evidence).min() > -1e-6
    assert evidence[-1] > evidence[0] + 1


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"genes": 22, "cycling": 22, "samples": 18},
        {"samples": 100, "factors": 3},
        {"samples": 150, "factors": 2, "strength": 1.5},
    ],
    ids=["clean", "small", "donors", "factors above the cycle"],
)
def test_the_ring_beats_a_pca_angle(design):
    sets = [cases.with_a_cycle(100 + seed, **design) for seed in range(5)]
    ring, pca = (
        np.mean([cases.median_error(method(data), truth) for data, truth in sets])
        for method in (phases_of, cases.pca_angle)
    )
    assert ring < min(0.8 * pca, 0.6)


@pytest.mark.parametrize("seed", range(100, 104))
def test_two_sites_that_sample_at_different_hours(seed):
    data, sheet, truth = cases.two_sites(seed)
    result = order(data, seeds=data.index, sheet=sheet, covariate="site", backgrounds=19)
    assert cases.median_error(result.samples["phase"], truth) < 1
    assert result.verdict == "cycle"


def test_uniform_spacing_keeps_the_order():
    data, _ = cases.with_a_cycle(0)
    fitted, even = phases_of(data), phases_of(data, spacing="uniform")
    np.testing.assert_allclose(np.diff(np.sort(even)), cases.TURN / 48)
    steps = np.diff(even[np.argsort(fitted)]) % cases.TURN
    assert len(np.unique(steps.round(6))) == 1


@pytest.mark.parametrize(
    ("name", "covariate", "most"),
    [
        ("mouse_liver", (), 1.4),
        ("human_cortex", (), 2.1),
        ("mouse_organs", (), 1.2),
        ("mouse_organs", "organ", 1.05),
        ("mouse_scn", (), 1.2),
    ],
)
def test_the_ring_on_real_data(real_data, name, covariate, most):
    data, seeds, sheet = cases.real_set(real_data, name)
    result = order(data, seeds=seeds, sheet=sheet, covariate=covariate, backgrounds=39)
    hours = sheet.set_index("sample")["hour"][data.columns]
    assert cases.median_error(result.samples["phase"], hours * cases.TURN / 24) <= most
    assert result.verdict == ("no_cycle" if name == "mouse_scn" else "cycle")


@pytest.mark.parametrize(
    ("name", "seeds_kept", "k", "loss"),
    [
        ("mouse_liver", 388, 5, 6.29622),
        ("human_cortex", 15, 5, 2.18764),
        ("mouse_organs", 5, 4, 0.58676),
        ("mouse_scn", 22, 5, 16.74637),
    ],
)
def test_cyclops_reaches_the_lowest_known_loss_from_any_seed(real_data, name, seeds_kept, k, loss):
    data, seeds, _ = cases.real_set(real_data, name)
    first = order(data, seeds=seeds, method="cyclops", **QUICK)
    assert (first.summary["seeds"], first.summary["eigengenes"]) == (seeds_kept, k)
    data = data.loc[first.seeds.query("kept")["gene"]]
    for seed in range(20):
        found = order(data, seeds=data.index, method="cyclops", seed=seed, **QUICK).summary["loss"]
        assert found <= 1.0001 * loss


@pytest.mark.parametrize("name", cases.REAL_SETS[1:])
def test_the_built_in_clock_gives_real_data_the_right_direction(real_data, name):
    data, seeds, sheet = cases.real_set(real_data, name)
    clock = "clock-human" if name == "human_cortex" else "clock-mouse"
    result = order(data, seeds=seeds, acrophases=clock, **QUICK)
    hours = sheet.set_index("sample")["hour"][data.columns].to_numpy()
    assert reference.fisher_lee(result.samples["phase"].to_numpy(), hours * cases.TURN / 24) > 0.3
