"""Designs, gene lists, scales, and what is refused."""

import doctest
import io

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from regweave.contract.errors import InputError
from regweave.inference import _infer, _threshold, infer
from regweave.inference.simulation import as_counts, simulate

COURSES = simulate(genes=6, conditions=2, times=12, replicates=2, seed=2).courses
SHEET = COURSES.columns.to_frame(index=False).assign(sample=[f"s{k}" for k in range(48)])
MATRIX = COURSES.set_axis(SHEET["sample"], axis=1)
LABELLED = COURSES.set_axis(
    pd.MultiIndex.from_tuples([(f"{c}:{r}", t) for c, t, r in COURSES.columns]), axis=1
)


def assert_close(first, second):
    assert list(first.probabilities) == list(second.probabilities)
    for name, matrix in first.probabilities.items():
        np.testing.assert_allclose(matrix, second.probabilities[name], atol=1e-6)


def reasons(result):
    return dict(result.dropped.to_numpy())


@pytest.mark.parametrize("module", [_infer, _threshold])
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


@pytest.mark.parametrize(
    ("sheet", "options"),
    [
        (SHEET, {}),
        (SHEET.set_index("sample"), {}),
        (SHEET.assign(time=pd.to_timedelta(SHEET["time"], "h")), {}),
        (SHEET.replace({"time": {2: "120 min"}}).rename(columns={"time": "Time (h)"}), {}),
        (SHEET.set_axis(["Treatment", "Time (h)", "Rep", "Library"], axis=1), {}),
        (SHEET.assign(time=[f"ZT{t:02}" for t in SHEET["time"]]), {}),
        (SHEET.assign(time=[f"{t * 60} min" if t < 5 else f"{t}h" for t in SHEET["time"]]), {}),
        (SHEET.assign(sample=SHEET["sample"].str.upper(), batch="x"), {}),
        (SHEET.set_axis(list("abcd"), axis=1), {"condition_column": "a", "time_column": "B"}),
    ],
)
def test_a_sheet_gives_what_two_header_rows_do(sheet, options):
    assert_close(infer(MATRIX, sheet=sheet, **options), infer(COURSES))


def test_a_sheet_meets_the_paths_of_alignment_files():
    matrix = MATRIX.rename(columns="aligned/{}.sorted.bam".format)
    assert_close(infer(matrix, sheet=SHEET), infer(COURSES))


def test_condition_columns_cross():
    sheet = SHEET.assign(genotype=np.where(SHEET["replicate"] == 1, "wt", "ko"))
    result = infer(MATRIX, sheet=sheet, condition_column=["genotype", "condition"])
    assert set(result.conditions["condition"]) == {"wt control", "ko control", "wt heat", "ko heat"}


def test_levels_count_by_name_in_any_order():
    renamed = COURSES.rename_axis(columns=["treatment", "Hours", "rep"])
    for order in ([0, 2, 1], [2, 1, 0]):
        assert_close(infer(renamed.reorder_levels(order, axis=1)), infer(COURSES))
    assert_close(infer(COURSES.rename_axis(columns=[None] * 3)), infer(COURSES))


@pytest.mark.parametrize("column", ["genotype", "line"])
def test_a_second_factor_is_not_averaged_unasked(column):
    sheet = SHEET.assign(**{column: SHEET["replicate"], "replicate": 1})
    with pytest.raises(InputError, match=f"--condition-column {column}"):
        infer(MATRIX, sheet=sheet)
    assert_close(infer(MATRIX, sheet=sheet, condition_column="condition"), infer(COURSES))
    assert len(infer(MATRIX, sheet=sheet, where=f"{column}=1").conditions) == 2
    assert "batch" in " ".join(infer(MATRIX, sheet=SHEET.assign(batch=SHEET["replicate"])).notices)


def test_row_numbers_do_not_displace_the_sample_column():
    sheet = SHEET.assign(No=range(48), sample=[*range(47, 0, -1), 999])
    matrix = COURSES.set_axis(range(47, -1, -1), axis=1)
    assert_close(infer(matrix, sheet=sheet), infer(COURSES.iloc[:, :47]))


def test_labels_are_conditions_unless_a_separator_is_given():
    assert len(infer(LABELLED).conditions) == 4
    for replicates in ("independent", "series"):
        split = infer(LABELLED, replicate_separator=":", replicates=replicates)
        assert_close(split, infer(COURSES, replicates=replicates))
    assert list(split.conditions["transitions"]) == [22, 22]


def test_where_keeps_samples():
    assert_close(infer(MATRIX, sheet=SHEET, where="condition=heat"), infer(COURSES[["heat"]]))
    first = COURSES.xs(1, level="replicate", axis=1)
    assert_close(
        infer(COURSES, where=["replicate=1", "condition=heat", "condition=control"]), infer(first)
    )


def test_where_can_exclude():
    assert_close(infer(COURSES, where="condition != control"), infer(COURSES[["heat"]]))
    assert_close(infer(COURSES, where={"condition": "heat"}), infer(COURSES[["heat"]]))
    with pytest.raises(InputError, match="COLUMN!=VALUE"):
        infer(COURSES, where="time>=4")


def test_a_baseline_starts_every_condition():
    start = (SHEET["time"] == 0).to_numpy()
    sheet = SHEET[~start | (SHEET["condition"] == "control")].copy()
    sheet.loc[sheet["time"] == 0, "condition"] = "untreated"
    copied = COURSES.copy()
    copied.loc[:, start] = np.tile(COURSES.iloc[:, :2], 2)
    assert_close(infer(MATRIX, sheet=sheet, baseline="untreated"), infer(copied))


def test_a_course_whose_repeated_times_pandas_renamed_is_refused():
    text = io.StringIO(COURSES.droplevel("replicate", axis=1).to_csv())
    with pytest.raises(InputError, match=r"formats\.read"):
        infer(pd.read_csv(text, header=[0, 1], index_col=0))


def test_a_failed_library_is_refused_by_name():
    counts, sheet = as_counts(COURSES, quiet_genes=200)
    counts["S005"] //= 1000
    with pytest.raises(InputError, match="S005"):
        infer(counts, sheet=sheet, top=6)
    assert len(infer(counts, sheet=sheet, top=6, where="sample!=S005").genes) == 6


def test_a_pasted_entry_may_hold_several_names():
    courses = COURSES.rename(index={"G04": "DUR1,2"})
    result = infer(courses, regulators=["G01, G02;G03", "DUR1,2"])
    assert list(result.hypernetwork.columns) == ["G01", "G02", "G03", "DUR1,2"]
    assert any("before any data" in notice for notice in result.notices)


def test_a_backed_anndata(tmp_path):
    data = anndata.AnnData(csr_matrix(MATRIX.T), SHEET.set_index("sample"), MATRIX[[]])
    data.write_h5ad(tmp_path / "a.h5ad")
    assert_close(infer(anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")), infer(COURSES))


def test_constant_and_empty_genes_are_dropped_with_their_reasons():
    courses = COURSES.copy()
    courses.loc["flat"], courses.loc["gone"] = 0.1, np.nan
    courses.loc["stepped"] = [1.5] * 24 + [2.5] * 24
    result = infer(courses)
    assert reasons(result) == {"flat": "constant", "stepped": "constant", "gone": "missing values"}
    assert_close(result, infer(COURSES))


@pytest.mark.parametrize("normalise", ["standardise", "none"])
def test_a_gene_that_is_constant_in_a_condition_gives_no_evidence_there(normalise):
    courses = COURSES.copy()
    courses.loc["G03", "heat"] = 4.0
    both, alone = (
        infer(courses, normalise=normalise),
        infer(courses[["control"]], normalise=normalise),
    )
    for network in ("hypernetwork", "control"):
        np.testing.assert_allclose(
            both.probabilities[network].loc["G03"], alone.probabilities[network].loc["G03"]
        )
    assert not both.edges.query("network == 'heat' and (regulator == 'G03' or target == 'G03')")[
        "sign"
    ].any()


def test_missing_values_are_counted():
    courses = COURSES.copy()
    courses.iloc[2, 4:8] = np.nan
    assert any(notice.startswith("2 values missing") for notice in infer(courses).notices)


def test_linear_values_are_refused_until_named_and_then_logged():
    with pytest.raises(InputError, match="--input-scale linear"):
        infer(2**COURSES)
    assert_close(infer(2**COURSES, input_scale="linear"), infer(COURSES))


def test_counts_are_filtered_and_freed_of_sequencing_depth():
    counts, sheet = as_counts(COURSES, quiet_genes=400)
    result = infer(counts, sheet=sheet, top=6)
    assert result.summary["input_scale"] == "counts"
    assert set(result.hypernetwork.index) == set(COURSES.index)
    assert set(result.dropped["gene"]) == set(counts.index) - set(COURSES.index)

    kept = counts[(counts >= 10).sum(axis=1) >= 3]
    logs = np.log(kept[(kept > 0).all(axis=1)])
    factors = np.exp(logs.sub(logs.mean(axis=1), axis=0).median())
    assert_close(result, infer(np.log2(counts.loc[COURSES.index] / factors + 1), sheet=sheet))


@pytest.mark.parametrize("replicates", [1, 3])
def test_top_prefers_a_response_to_mere_variance(replicates):
    rng = np.random.default_rng(0)
    columns = simulate(genes=2, conditions=2, times=12, replicates=replicates).courses.columns
    wave = np.sin(columns.get_level_values("time").to_numpy() / 6)
    rows = [wave + rng.normal(0, 0.1, len(wave)) for _ in range(4)]
    rows += [rng.normal(0, 3, len(wave)) for _ in range(60)]
    courses = pd.DataFrame(rows, [f"g{k}" for k in range(64)], columns)
    assert list(infer(courses, top=4).hypernetwork.index) == ["g0", "g1", "g2", "g3"]


def test_lists_meet_ids_by_symbol_case_and_version():
    ids = {gene: f"ENSG0000000000{k}" for k, gene in enumerate(COURSES.index)}
    courses = COURSES.rename(index=lambda gene: ids[gene] + ".5")
    id_map = {identifier: gene for gene, identifier in ids.items()}
    result = infer(courses, id_map=id_map, regulators=["g01", ids["G02"], "G03", "absent"])
    assert_close(result, infer(COURSES, regulators=["G01", "G02", "G03"]))
    assert list(result.networks["heat"].nodes["symbol"]) == list(COURSES.index)
    assert reasons(result) == {"absent": "not in the matrix (named in the regulators)"}


BIG = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 48)), columns=COURSES.columns)
REFUSALS = {
    "SHORT_SERIES": (COURSES.iloc[:, :28], {}, "heat has 2 times"),
    "NO_REPLICATE_LABELS": (
        COURSES.droplevel(2, axis=1),
        {"replicates": "series"},
        "control, heat",
    ),
    "RESERVED_NAME": (COURSES.rename(columns={"heat": "Hypernetwork"}), {}, "Hypernetwork"),
    "NO_TIMES": (MATRIX, {}, "--sheet"),
    "NO_CONDITIONS": (
        MATRIX,
        {"sheet": SHEET.rename(columns={"condition": "x"})},
        "--condition-column",
    ),
    "BAD_TIME": (MATRIX, {"sheet": SHEET.replace({"time": {4: "noon"}})}, "'noon'"),
    "INCOMPLETE_DESIGN": (MATRIX, {"sheet": SHEET.replace({"time": {4: None}})}, "s4, s5"),
    "NO_OVERLAP": (MATRIX.T, {"sheet": SHEET}, "transposed"),
    "NO_SAMPLES": (COURSES, {"where": "condition=cold"}, "control, heat"),
    "AMBIGUOUS_NAME": (
        COURSES.rename(index={"G01": "dl", "G02": "Dl"}),
        {"targets": ["DL"]},
        "Dl or dl",
    ),
    "DUPLICATE_NAMES": (COURSES.rename(index={"G01": "G02"}), {}, "G02"),
    "INFINITE_VALUE": (COURSES.replace(COURSES.iloc[1, 0], -np.inf), {}, "G02"),
    "TOO_FEW_GENES": (COURSES.iloc[:1], {}, "1 target"),
    "WRONG_SCALE": (COURSES - 20, {"input_scale": "counts"}, "negative"),
    "WRONG_KIND": ("courses.csv", {}, "regweave.formats.read"),
    "BAD_OPTION": (COURSES, {"depth": 4}, "from 1 to 3"),
    "UNKNOWN_OPTION": (COURSES, {"normalize": "none"}, "'normalise'"),
    "JOB_TOO_LARGE": (BIG, {}, "--top"),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_refusals_name_their_cause(reason):
    courses, arguments, words = REFUSALS[reason]
    with pytest.raises(InputError) as refusal:
        infer(courses, **arguments)
    assert refusal.value.reason == reason
    assert words in str(refusal.value)


@pytest.mark.parametrize("prior", [(0.5, 0.002), (0.5, 2000), (1000, 1e-6), (1000, 1)])
@pytest.mark.parametrize("temperature", [(0.1, 0.01), (0.1, 500), (1000, 0.05)])
def test_extreme_settings_and_degenerate_data_still_give_probabilities(prior, temperature):
    courses = COURSES.iloc[:4, :36].copy()
    courses.loc["twin"] = courses.loc["G01"]
    courses.loc["switch"] = np.arange(36) // 2 % 2 + 0.5
    courses.loc["spike"] = [1.0, 1.0] + [0.0] * 34
    result = infer(courses, prior=prior, temperature_prior=temperature, normalise="none")
    for matrix in result.probabilities.values():
        assert matrix.min(axis=None) >= 0
        assert matrix.sum(axis=1).max() <= 2 + 1e-9
