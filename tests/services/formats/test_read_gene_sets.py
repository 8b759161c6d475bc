"""Gene sets and pairs as people save them, and the fast way through a matrix."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regweave.contract.analysis import Kind
from regweave.contract.data import digest
from regweave.contract.errors import InputError
from regweave.contract.options import ReadOptions
from regweave.formats import read
from regweave.formats._load import load
from regweave.formats._matrix import read_matrix
from regweave.formats._source import Source

MEMBERS = {("PER1", "GO:1"), ("NA", "GO:1"), ("NA", "GO:2"), ("0010", "GO:2")}


def read_text(folder, name, text, kind="gene-sets"):
    (folder / name).write_text(text)
    return read(folder / name, kind)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.gmt", "GO:1\t\tPER1\tNA\t\t\r\nGO:2\ta, b\tNA\t0010\tNA\r\nGO:3\tna\r\n"),
        ("sets.txt", "GO:1\tone\tPER1\tNA\nGO:2\ttwo\tNA\t0010\n"),
        ("sets.csv", "GO:1,one,PER1,NA,\nGO:2,,NA,0010,NA\n"),
        ("bare.tsv", "PER1\tGO:1\nNA\tGO:1\nNA\tGO:2\n0010\tGO:2\n"),
        ("turned.txt", "GO:1 PER1\nGO:1 NA\nGO:2 NA\nGO:2 0010\n"),
        ("lists.tsv", "PER1\tGO:1\nNA\tGO:1, GO:2\n0010\tGO:2\nCRY1\t\n"),
        ("rows.tsv", "PER1\tGO:1\nNA\tGO:1\tGO:2\n0010\tGO:2\n"),
        ("r.csv", ',term,gene\n1,GO:1,PER1\n3,GO:1,NA\n4,GO:2,NA\n7,GO:2,"0010"\n8,NA,CRY1\n'),
        (
            "mart.csv",
            "Gene name;GO term name;GO term accession\n"
            "PER1;a;GO:1\nNA;a;GO:1\nNA;b;GO:2\n0010;b;GO:2",
        ),
        ("flags.csv", "gene,GO:1,GO:2\nPER1,1,0\nNA,1,1\n0010,0,1\nCRY1,0,0\n"),
        ("flags.txt", "GO:1 GO:2\nPER1 TRUE FALSE\nNA TRUE TRUE\n0010 FALSE TRUE\n"),
    ],
)
def test_forms_of_the_same_sets(tmp_path, name, text):
    table = read_text(tmp_path, name, text)
    assert sorted(zip(table["gene"], table["term"], strict=True)) == sorted(MEMBERS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("flags.csv", "gene,A,B\nPER1,1,0\nPER2,2,1\n", "PER2 has 2 for A"),
        ("flags.csv", "gene,A,B,C\nPER1,1,0,1\nPER2,,1,0\n", "PER2 has nan for A"),
        ("matrix.csv", "gene,A,B,C\nPER1,1.5,2.5,3\nPER2,4,5.5,6\n", "only 0 and 1"),
        ("twice.gmt", "A\t\tPER1\nA\t\tPER2\n", "two different sets, the second on line 2"),
        ("list.txt", "PER1\nPER2\n", "a column of genes and one of terms"),
        ("go.obo", "format-version: 1.2\n[Term]\nid: GO:1\n", "Give it as --ontology"),
        (
            "cut.gaf",
            "D\tI\tS\t\tGO:1\tR\tIDA\t\tP\t\t\tgene\tt\nD\tI\tS\t\tGO",
            "line 2 is not a row",
        ),
    ],
)
def test_refusals(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_text(tmp_path, name, text)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("A B\nB C\n", [1, 1]),
        ("shared,gene_a,gene_b,note\n3,A,B,x\n1,B,C,y\n", [3, 1]),
        ("gene_a,gene_b,n\nA,B,2\nB,C,0\n", [2, 0]),
        ("A;B;2,0\nB;C;1", [2, 1]),
    ],
)
def test_pairs(tmp_path, text, counts):
    table = read_text(tmp_path, "pairs.txt", text, "pairs")
    assert table.to_numpy().tolist() == [["A", "B", counts[0]], ["B", "C", counts[1]]]


@pytest.mark.parametrize(
    ("name", "facts", "notice"),
    [
        ("gene_sets.gmt", [4, 16, "CORE_LOOP", "ARNTL", 18], "EMPTY_SET"),
        ("annotations.gaf", [29, 11, "GO:0005739", "FMP49", 34], "2 NOT and 9 ND"),
    ],
)
def test_the_samples(real_data, name, facts, notice):
    table = read(real_data / "formats" / name, "gene-sets")
    pairs = table[["term", "gene"]].drop_duplicates()
    assert [*pairs.nunique(), *pairs.iloc[0], len(pairs)] == facts
    assert notice in table.attrs["notices"][0]


ODD_CELLS = ["", "NA", "NaN", "null", "-0", ".5", "+1", "1e5", "007", " 2 ", "true", "[1]", '"3"',
             "1,5", "1e999", "NAN1", "9" * 25, '"4\n"', "-0.0"]  # fmt: skip


@given(
    rows=st.lists(
        st.lists(
            st.floats(-1e9, 1e9).map(repr) | st.sampled_from(ODD_CELLS), min_size=3, max_size=3
        ),
        min_size=1,
        max_size=2,
    ),
    name=st.sampled_from(["a", '"a"', '"a,b"', '"a\nb"', "# a", " a", "5'a\""]),
    delimiter=st.sampled_from("\t,; "),
    mark=st.sampled_from(".,"),
)
def test_the_fast_way_reads_what_the_usual_way_does(tmp_path, rows, name, delimiter, mark):
    body = [[f"g{k}", "1.25", "2.5", "3"] for k in range(3)] + [[name, *rows[0]], ["z", *rows[-1]]]
    lines = [delimiter.join(row).replace(".", mark) for row in [["gene", "A", "B", "C"], *body]]
    (tmp_path / "matrix").write_text("\r\n".join(lines))
    grid = load(Source(tmp_path / "matrix", "matrix"))

    def outcome(grid):
        try:
            matrix = read_matrix(grid, Kind.MATRIX, ReadOptions())
        except InputError as error:
            return str(error)
        return digest(matrix), np.signbit(matrix.values).tolist()

    assert outcome(grid) == outcome(replace(grid, lines=None))
