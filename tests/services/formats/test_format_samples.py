"""The sample files of the real data, against the answers that come with them."""

import csv

import numpy as np
import pytest

from regweave.formats import guess_kind, read

REFUSED = {
    "geo_series_matrix_no_rows.txt": ["8 samples", "no rows", "supplementary"],
    "excel_date_genes.xlsx": ["A8", "A9", "A15", "dates", "--drop-dates"],
    "date_genes.csv": ["1-Mar (line 6)", "2-Mar (line 7)", "2-Sep (line 13)", "--drop-dates"],
    "duplicate_genes.tsv": [
        "PER2 is on line 6, line 11, line 17",
        "ACTB is on line 20, line 22",
        "--duplicates",
    ],
    "text_in_values.csv": ["ZT06_1", "<0.05 on line 8 (CRY1)", "#DIV/0! on line 19 (CIART)"],
    "cut_short.tsv": ["line 25 (MT-CO1)", "5 fields", "has 9"],
}


@pytest.fixture
def samples(real_data):
    return real_data / "formats"


def expectations(samples, behaviour):
    with (samples / "expected.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        r for r in rows if r["behaviour"] == behaviour and r["kind"] not in ("fcs", "gene-sets")
    ]


def facts(path, kind):
    if kind == "gene-list":
        genes = read(path, kind)
        return [*genes.shape, genes.iloc[0, 0], "", 0]
    if kind == "edges":
        network = read(path, kind)
        edges = network.edges
        return [len(edges), len(network.nodes), *edges.iloc[0, :2], len(edges)]
    matrix = read(path, samples_in_rows=kind == "matrix-samples-in-rows")
    first = matrix.genes.index[0], matrix.samples.index[0]
    return [*matrix.values.shape, *first, np.nansum(matrix.stored)]


def test_every_readable_sample_gives_its_answer(samples):
    rows = expectations(samples, "read")
    assert len(rows) >= 32
    found = {row["file"]: facts(samples / row["file"], row["kind"]) for row in rows}
    assert found == {
        row["file"]: [
            int(row["rows"]),
            int(row["columns"]),
            row["first_row"],
            row["first_column"],
            pytest.approx(float(row["sum"] or 0), rel=1e-6),
        ]
        for row in rows
    }


def test_the_kind_of_every_readable_sample_is_guessed(samples):
    rows = expectations(samples, "read")
    assert {row["file"]: guess_kind(samples / row["file"]) for row in rows} == {
        row["file"]: row["kind"] if row["kind"] in ("gene-list", "edges") else "expression"
        for row in rows
    }


def test_every_other_sample_is_refused_with_its_facts(samples, refusal):
    assert {row["file"] for row in expectations(samples, "refuse-with-cause")} == set(REFUSED)
    for name, named in REFUSED.items():
        message = refusal(samples / name)
        assert [fact for fact in named if fact not in message] == [], message


@pytest.mark.parametrize(("rule", "total"), [("sum", 57281), ("mean", 49301), ("first", 43584)])
def test_a_rule_settles_repeated_genes(samples, rule, total):
    matrix = read(samples / "duplicate_genes.tsv", duplicates=rule)
    assert (len(matrix.genes), matrix.values.sum()) == (21, pytest.approx(total))


def test_other_options_settle_their_samples(samples, refusal):
    assert len(read(samples / "excel_date_genes.xlsx", drop_dates=True).genes) == 21
    assert read(samples / "tenx_v3", id_column="id").genes.index[0] == "ENSG00000279493"
    assert "measurements, not gene names" in refusal(samples / "samples_in_rows.tsv")


def test_what_is_missing_or_dropped_is_accounted_for(samples):
    assert np.isnan(read(samples / "missing_values.csv").values).sum() == 13
    assert np.isnan(read(samples / "geo_series_matrix.txt.gz").values).sum() == 2
    assert len(read(samples / "htseq_merged.tsv").notes.dropped) == 5
    assert "replicates" in read(samples / "timecourse_repeated_times.csv").notes.notices[0]
