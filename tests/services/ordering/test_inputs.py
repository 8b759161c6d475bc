"""Seeds, scales, covariates and anchors as people give them, and what is refused."""

import numpy as np
import pandas as pd
import pytest

from regweave.contract.errors import InputError
from regweave.ordering import order
from regweave.ordering._clock import clock_genes
from regweave.ordering.simulation import simulate
from tests.services.ordering import cases, reference

DATA, SHEET, PEAKS = simulate(genes=80, cycling=40, samples=48)
SEEDS = list(DATA.index[:30])


def run(data=DATA, **given):
    return order(data, **{"seeds": SEEDS, "backgrounds": 0} | given)


def hours_apart(a, b):
    return np.abs((np.asarray(a) - np.asarray(b) + 12) % 24 - 12)


@pytest.mark.parametrize("method", ["ring", "cyclops"])
def test_the_order_of_rows_columns_and_seeds_and_the_workers_change_nothing(method):
    given = {"sheet": SHEET, "hours": "hour", "backgrounds": 60, "method": method, "n_trials": 4}
    first = run(workers=1, **given)
    shuffled = DATA.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    second = run(shuffled, seeds=SEEDS[::-1], workers=4, **given | {"sheet": SHEET[::-1]})
    assert second.summary == first.summary
    assert list(second.samples["sample"]) == list(shuffled.columns)
    assert list(second.genes["gene"]) == list(shuffled.index)
    for name, table in first.tables.items():
        a, b = (
            t.sort_values(list(t.columns[:2]), ignore_index=True)
            for t in (table, second.tables[name])
        )
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    other = run(seed=1, **given).tables["backgrounds"]
    assert not other.equals(first.tables["backgrounds"])


def test_each_seed_has_its_reason():
    data = DATA.copy()
    data.iloc[0, 5], data.iloc[1], data.iloc[2] = np.nan, data.iloc[1] / 1e4, 700.5
    data.iloc[3] = np.where(np.arange(48) % 4, 10.5, 9000)
    seeds = run(data, seeds=[*SEEDS, "Nope"], min_mean=1, max_cv=1).seeds
    reasons = ["missing_values", "low_mean", "low_cv", "high_cv", *[""] * 26, "absent"]
    assert list(seeds["reason"]) == reasons
    assert list(seeds["kept"]) == [not reason for reason in reasons]


def test_a_seed_must_be_among_the_genes_of_highest_mean():
    kept = run(max_seeds=40).seeds.query("kept")["gene"]
    assert set(kept) == set(SEEDS) & set(DATA.mean(axis=1).nlargest(40).index)


def test_the_preset_gives_way_to_an_option():
    filters = run(DATA * 100, preset="microarray", max_cv=2).summary["filters"]
    assert filters == {"blunt": 0.99, "min_mean": 500, "min_cv": 0.07, "max_cv": 2}


def test_logs_and_counts_give_the_phases_of_linear_values():
    given = {"sheet": SHEET, "hours": "hour"}
    hours = run(**given).samples["hour"]
    assert (
        hours_apart(run(np.log2(DATA), input_scale="log", **given).samples["hour"], hours).max()
        < 1e-6
    )
    counts = (DATA * 20 * np.random.default_rng(0).lognormal(0, 0.5, 48)).round()
    result = run(counts, **given)
    assert result.summary["input_scale"] == "counts"
    assert np.median(hours_apart(result.samples["hour"], hours)) < 0.3


@pytest.mark.parametrize(
    ("clock", "spell"),
    [
        ("clock-mouse", lambda names: names[-1] + ".7"),
        ("clock-mouse", lambda names: names[-2]),
        ("clock-human", lambda names: names[-1]),
        ("clock-human", lambda names: names[0]),
    ],
)
def test_built_in_seeds_are_found_by_any_name_and_set_the_hours(clock, spell):
    renamed = DATA.set_axis([spell(g.names) for g in clock_genes(clock)] + list(DATA.index[17:]))
    result = run(renamed, seeds=clock)
    assert (result.summary["seeds"], result.summary["alignment"]["anchor"]) == (17, "clock")
    assert np.median(hours_apart(result.samples["hour"], SHEET["hour"])) < 1


def test_probes_meet_seeds_by_symbol_and_na_is_no_symbol():
    probes = DATA.reset_index(names="Symbol").set_axis([f"{k}_at" for k in range(80)])
    probes.loc["70_at":, "Symbol"], probes.loc["35_at", "Symbol"] = "NA", "Dbp"
    result = run(probes, seeds=[*SEEDS, "NA"])
    assert set(result.seeds.query("kept")["gene"]) == {f"{k}_at" for k in (*range(30), 35)}
    assert list(result.genes["symbol"].iloc[[0, 79]]) == ["Bmal1", ""]


@pytest.mark.parametrize(
    "write",
    [
        lambda hour: f"ZT{hour}",
        lambda hour: f"{hour + 24}".replace(".", ","),
        lambda hour: f"{int(hour)}:{int(hour % 1 * 60):02}",
        lambda hour: f"{hour * 60} min",
        lambda hour: f"{int(hour)}h{int(hour % 1 * 60):02}",
        lambda hour: f"{pd.Timestamp(0) + pd.Timedelta(hours=hour):%I:%M %p}",
        lambda hour: f"{pd.Timestamp(0) + pd.Timedelta(days=int(hour), hours=hour):%Y-%m-%d %X}",
    ],
)
def test_known_hours_with_gaps_align_and_do_not_enter_the_fit(write):
    cells = [write(h) if k % 4 == 0 else ("", "NA")[k % 2] for k, h in enumerate(SHEET["hour"])]
    result = run(sheet=SHEET.assign(hour=cells), hours="Hour")
    samples, known = result.samples, SHEET["hour"][::4]
    assert np.median(hours_apart(samples["hour"], SHEET["hour"])) < 0.6
    errors = hours_apart(samples["hour"][::4], known)
    np.testing.assert_allclose(samples["error_hours"].dropna().abs(), errors, atol=0.02)
    assert result.summary["median_error_hours"] == pytest.approx(np.median(errors), abs=0.02)
    expected = reference.fisher_lee(
        samples["phase"].to_numpy()[::4], known.to_numpy() * cases.TURN / 24
    )
    assert result.summary["fisher_lee"] == pytest.approx(expected, abs=0.002)
    assert abs(
        reference.fisher_lee(*(r.samples["phase"].to_numpy() for r in (result, run())))
    ) == pytest.approx(1)


@pytest.mark.parametrize(
    ("heading", "factor"),
    [
        ("peak_hour", 1),
        ("acrophase_rad", cases.TURN / 24),
        ("x", 1),
        ("phase", cases.TURN / 24),
        ("Peak (deg)", 15),
    ],
)
def test_acrophases_in_any_unit(heading, factor):
    result = run(
        acrophases=pd.DataFrame({"gene": PEAKS["gene"], heading: PEAKS["peak_hour"] * factor})
    )
    assert np.median(hours_apart(result.samples["hour"], SHEET["hour"])) < 0.6
    assert np.median(hours_apart(result.genes["peak_hour"][:40], PEAKS["peak_hour"])) < 0.6


def test_without_an_anchor_the_best_two_seeds_set_the_circle():
    result = run()
    first, second = result.genes.query("is_seed").nlargest(2, "rsq")["phase"]
    assert np.cos(first) == pytest.approx(1) and 0 < second < np.pi
    assert result.samples["hour"].isna().all() and result.genes["peak_hour"].isna().all()


def test_hours_that_cannot_tell_the_direction_say_so():
    sheet = SHEET.assign(hour=np.where(hours_apart(SHEET["hour"], 0) < 6, 0, 12))
    assert "direction_ambiguous" in run(sheet=sheet, hours="hour").summary["warnings"]


def test_numbered_batches_are_categories_and_ages_are_numbers():
    sheet = SHEET.assign(batch=np.arange(48) % 3 + 1, age=np.arange(48) * 7 % 50 + 20)
    sheet["name"] = sheet["batch"].map("b{}".format)

    def fit(*covariates):
        return run(sheet=sheet, covariate=covariates)

    pd.testing.assert_frame_equal(fit("batch").samples, fit("name").samples)
    assert fit("batch", "age").model.filter(like="effect").shape[1] == 4
    assert fit("batch:number").model.filter(like="effect").shape[1] == 1


def test_three_seeds_order_samples_and_are_not_tested():
    genes = run(seeds=["Bmal1", "Nr1d1", "Cry1"]).genes
    assert list(genes["cosinor_pval"].isna()) == list(genes["is_seed"])


SITES = SHEET.assign(site=["A", "B"] * 24, plate=["p", "q", "r", "s"] * 12)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"data": DATA.iloc[:, :9]}, "at least 10 samples, and there are 9"),
        ({"data": DATA.T}, "may be transposed"),
        ({"data": np.log2(DATA)}, "looks like a log scale.*--input-scale"),
        ({"data": DATA - 100, "input_scale": "linear"}, "negative values"),
        ({"input_scale": "log"}, "is not a log scale"),
        ({"data": DATA.mul(0).add(DATA.iloc[0]).mul(np.arange(1, 81), axis=0)}, "rank is below 2"),
        ({"seeds": ["Dbp", "Per1", "Nope"]}, "2 can be used. Left out: 1 not in the matrix"),
        ({"min_mean": 1e9}, "0 can be used. Left out: 30 with too low a mean"),
        ({"seeds": "seeds.txt"}, "regweave.formats.read"),
        ({"seeds": []}, "no names in the seeds"),
        ({"covariate": "site"}, "Add a --sheet"),
        ({"sheet": SITES.replace({"B": "NA"}), "covariate": "site"}, "missing for 24 samples"),
        ({"sheet": SITES.replace({"B": "a"}), "covariate": "site"}, "only in letter case"),
        ({"sheet": SITES, "covariate": ["plate", "site"]}, "site is collinear with plate"),
        ({"sheet": SITES, "covariate": "site:number"}, "text among its numbers"),
        ({"sheet": SHEET.assign(age=[*range(47), "90+"]), "covariate": "age"}, "'90\\+'"),
        ({"sheet": SHEET.assign(site=["Ba", *"A" * 47]), "covariate": "site"}, "have one sample"),
        ({"sheet": SHEET[:12].assign(pair=[*"abcdef"] * 2), "covariate": "pair"}, "8 more samples"),
        ({"sheet": SHEET.assign(hour=[1, 2, *[""] * 46]), "hours": "hour"}, "--hours gives 2"),
        ({"sheet": SHEET.assign(hour="dawn"), "hours": "hour"}, "Cannot read the times 'dawn'"),
        ({"sheet": SHEET.assign(hour=[430, 1430] * 24), "hours": "hour"}, "without a colon"),
        ({"sheet": SHEET.assign(hour=SHEET["hour"] / 24), "hours": "hour"}, "fractions of a day"),
        ({"acrophases": PEAKS.head(2)}, "at least 3 known hours or acrophases"),
        ({"acrophases": PEAKS.assign(peak_rad=1)}, "Keep two"),
        ({"min_cv": 0.8, "method": "cyclops"}, "must be below --max-cv"),
        ({"backgrounds": 5}, "0 or at least 19"),
        ({"blunt": 0.2}, "--blunt must be"),
    ],
)
def test_refusals_name_the_cause(given, words):
    with pytest.raises(InputError, match=words):
        run(**given)
