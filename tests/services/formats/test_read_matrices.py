import bz2
import gzip
import lzma

import numpy as np
import pytest
from openpyxl import Workbook

from regweave.formats import _source, read

CLEAN = "gene,a,b\nPER1,1.5,20\nCRY1,-3,0.25\nDBP,5,6\n"
VALUES = [[1.5, 20], [-3, 0.25], [5, 6]]
ROWS = [["gene", "a", "b"], ["PER1", 1.5, 20], ["CRY1", -3, 0.25], ["DBP", 5, 6]]
BODY = CLEAN.partition("\n")[2]


def parts(matrix):
    return list(matrix.genes.index), list(matrix.samples.index), matrix.values.tolist()


TWINS = {
    "clean": CLEAN,
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "European Excel": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'gene,a,b\nPER1,"1,5",20\nCRY1,-3,"0,25"\nDBP,5,6\n',
    "UTF-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "typed signs": CLEAN.replace("-3", "−3").replace("1.5", "１．５").replace("20", "2E+01"),
    "comments": "# made by hand, today, quickly\n\n" + CLEAN + "# the end\n",
    "titles": "Liver,,\nExported today,,\n,,\n" + CLEAN,
    "padded": ",,,,\n" + "".join(f",{line},\n" for line in CLEAN.splitlines()) + ",,,,\n",
    "groups above the names": ",ctl,ctl\n" + CLEAN,
    "commented header": "#" + CLEAN,
    "commented header with spaces": "# " + CLEAN.replace(",", " "),
    "commented header with annotation": (
        "#id,note,a,b\nPER1,up,1.5,20\nCRY1,down,-3,0.25\nDBP,up,5,6\n"
    ),
    "write.table": '"a" "b"\n"PER1" 1.5 20\n"CRY1" -3 0.25\n"DBP" 5 6\n',
    "write.table with symbols": "symbol\ta\tb\nPER1\tp\t1.5\t20\nCRY1\tc\t-3\t.25\nDBP\td\t5\t6\n",
    "write.table with row numbers": "gene a b\n1 PER1 1.5 20\n2 CRY1 -3 0.25\n3 DBP 5 6\n",
    "write.csv2": '"";"a";"b"\n"PER1";1,5;20\n"CRY1";-3;0,25\n"DBP";5;6\n',
    "pandas twice": "Unnamed: 0,gene,a,b\n0,PER1,1.5,20\n1,CRY1,-3,0.25\n2,DBP,5,6\n",
    "filtered row numbers": ",gene,a,b\n7,PER1,1.5,20\n3,CRY1,-3,0.25\n12,DBP,5,6\n",
    "counted by hand": "Lfd,gene,a,b\n1,PER1,1.5,20\n2,CRY1,-3,0.25\n3,DBP,5,6\n",
    "names last": "a,b,gene\n1.5,20,PER1\n-3,0.25,CRY1\n5,6,DBP\n",
    "total and mean rows": CLEAN + "Total,3.5,26.25\nMean,1.17,8.75\n",
    "mean column": "gene,a,b,Mean\nPER1,1.5,20,10.75\nCRY1,-3,0.25,-1.38\nDBP,5,6,5.5\n",
    "GEO": '!Series_title\t"x"\n\n!series_matrix_table_begin\n'
    + CLEAN.replace(",", "\t").replace("gene", '"ID_REF"')
    + "!series_matrix_table_end\n",
    "GCT": "#1.2\n3\t2\nName\tDescription\ta\tb\n"
    "PER1\t1\t1.5\t20\nCRY1\t2\t-3\t.25\nDBP\t3\t5\t6\n",
    "featureCounts": "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\n"
    "PER1\t1;1\t5;9\t7;12\t+;+\t7\t1.5\t20\n"
    "CRY1\t2\t5\t9\t-\t5\t-3\t0.25\nDBP\tX\t1\t2\t+\t2\t5\t6\n",
    "BioMart": "Gene stable ID,Chromosome/scaffold name,Gene start (bp),Gene % GC content,a,b\n"
    "PER1,17,100,55.1,1.5,20\nCRY1,12,200,40.2,-3,0.25\nDBP,19,300,61,5,6\n",
    "DESeq2 columns": ",baseMean,padj,a,b\nPER1,9,.1,1.5,20\nCRY1,2,NA,-3,0.25\nDBP,5,1,5,6\n",
    "STAR, joined": "gene,a,b\nN_unmapped,9,8\nN_noFeature,1,2\n" + BODY,
    "workbook": ROWS,
    "workbook with a title": [["Liver"], [], *ROWS],
    "workbook with text": [ROWS[0], ["PER1", "1,5", " 20"], *ROWS[2:]],
}


@pytest.mark.parametrize("name", TWINS)
def test_a_messy_matrix_equals_its_clean_twin(save, name):
    assert parts(read(save(TWINS[name]))) == (["PER1", "CRY1", "DBP"], ["a", "b"], VALUES)


@pytest.mark.parametrize(
    ("text", "genes", "samples", "values"),
    [
        (",a\nX1,1\nX2,2\n", ["X1", "X2"], ["a"], [[1], [2]]),
        ('"a"\n"X1" 1.5\n"X2" 2\n', ["X1", "X2"], ["a"], [[1.5], [2]]),
        ("gene;a\nX1;1,5\nX2;2,5\n", ["X1", "X2"], ["a"], [[1.5], [2.5]]),
        ("gene,a,b\nX1,1,2\n", ["X1"], ["a", "b"], [[1, 2]]),
        ("gene,01,2\n0010,1,2\n10,3,4\n", ["0010", "10"], ["01", "2"], [[1, 2], [3, 4]]),
        ("1\t2\n52\t1\t2\n7\t3\t4\n", ["52", "7"], ["1", "2"], [[1, 2], [3, 4]]),
        (",entrez,a\n1,52,1\n2,7,3\n", ["52", "7"], ["a"], [[1], [3]]),
        ("Number,symbol,a\n52,X1,1\n7,X2,3\n", ["52", "7"], ["a"], [[1], [3]]),
        ("gene,a,b\nNA,1,2\nOct-4,3,4\n", ["NA", "Oct-4"], ["a", "b"], [[1, 2], [3, 4]]),
        ("X1\t1\nX2\t2\n__no_feature\t9\n", ["X1", "X2"], ["1"], [[1], [2]]),
        ("X1,0,0\nX2,1,2\n__ambiguous,0,0\n", ["X1", "X2"], ["1", "2"], [[0, 0], [1, 2]]),
        ("gene,µ\nX1,1\n".encode("cp1252"), ["X1"], ["µ"], [[1]]),
        ('gene,a\nX1,"1,234.5"\nX2,"2,250"\n', ["X1", "X2"], ["a"], [[1234.5], [2250]]),
        ("gene;a\nX1;1.234,5\nX2;2.250\n", ["X1", "X2"], ["a"], [[1234.5], [2250]]),
        ("gene;a\nX1;1\xa0234,5\nX2;2'250\n", ["X1", "X2"], ["a"], [[1234.5], [2250]]),
        ("gene\ta\nX1\t1.125\nX2\t6\n", ["X1", "X2"], ["a"], [[1.125], [6]]),
    ],
)
def test_small_matrices(save, text, genes, samples, values):
    assert parts(read(save(text))) == (genes, samples, values)


@pytest.mark.parametrize("gene", ["T", "TF", "Time", "Total", "timeless", "Hr", "ct", "Mean"])
@pytest.mark.parametrize("header", ["gene,a,b,c", ",a,b,c", "a,b,c"])
@pytest.mark.parametrize("row", [0, 2])
def test_a_gene_may_be_named_like_a_heading(save, gene, header, row):
    genes = ["PER1", "CRY1"]
    genes.insert(row, gene)
    lines = [f"{name},{k}.3,{k}.9,{k}.1" for k, name in enumerate(genes)]
    assert list(read(save("\n".join([header, *lines]))).genes.index) == genes


def test_missing_values_are_never_zero(save):
    matrix = read(save("a\tb\tc\nX1\tNA\t\t\nX2\t#N/A\tnull\t\nX3\t0\tnan\t2\n"))
    assert list(matrix.samples.index) == ["a", "b", "c"]
    np.testing.assert_equal(matrix.values, [[np.nan] * 3, [np.nan] * 3, [0, np.nan, 2]])


def test_the_decimal_mark_may_first_appear_far_down(save, refusal):
    zeros = "gene;a;b\n" + "".join(f"G{k};0;0\n" for k in range(1500))
    assert read(save(zeros + "X1;1,5;2\n")).values[-1].tolist() == [1.5, 2]
    assert "1.234 (line 1502)" in refusal(save(zeros + "X1;1.234;2\n"))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("", ["no data"]),
        ("gene,a,b\n", ["2 samples and no rows"]),
        (b"\x00\x01" * 200, ["not text"]),
        (gzip.compress(CLEAN.encode())[:-9], ["cut short"]),
        (b"PK\x03\x04 and no more", ["not a workbook"]),
        (CLEAN + "HLF,1\n", ["line 5 (HLF)", "2 fields"]),
        (CLEAN + "HLF,1,2,3\n", ["line 5 (HLF)", "4 fields"]),
        (CLEAN + "HLF,<0.05,2\n", ["column a", "<0.05", "line 5 (HLF)"]),
        (CLEAN + "HLF,1_0,2\n", ["1_0"]),
        (CLEAN + "HLF,1,-Inf\n", ["column b", "infinite", "line 5"]),
        (CLEAN + ",1,2\n", ["line 5", "no name"]),
        (CLEAN + "PER1,1,2\n", ["PER1 is on line 2, line 5", "--duplicates"]),
        (CLEAN + "1-Mar,1,2\n", ["1-Mar (line 5)", "--drop-dates"]),
        ([*ROWS, ["HLF", 1, "#DIV/0!"]], ["#DIV/0!", "cell C5"]),
        ("gene,a,b\nX1,ND,1\nX2,n.d.,2\n", ["column a holds ND on line 2"]),
        ("gene,a,,b\nX1,1,2,3\n", ["column 3", "no name"]),
        ('gene,a,note\nX1,1,"open\nX2,2,b\nX3,3,c\n', ["line 2", "quote"]),
        (BODY, ["line 1", "--header"]),
        ("E1,PER1,1,2\nE2,CRY1,3,4\n", ["line 1", "--header"]),
        ("gene\ta\nX1\t1,234\nX2\t7\n", ["1,234 (line 2)", "--decimal"]),
        ("gene\ta\nX1\t1.230\nX2\t7\n", ["1.230 (line 2)", "--decimal"]),
        ("gene\ta\nX1\t1,5\nX2\t7.5\nX3\t8.5\n", ["1,5 on line 2", "one decimal mark"]),
        ("G1,G2\n0.5,1.5\n2.5,3.5\n", ["measurements", "--samples-in-rows"]),
        ("#1.2\n2\t1\nName\tDescription\ta\nX1\tx\t1\n", ["gives 2 rows", "has 1"]),
        ("Name\tLength\tEffectiveLength\tTPM\tNumReads\nT1\t9\t8.5\t1.5\t3\n", ["one sample"]),
        ("N_unmapped\t9\t9\t9\nN_noFeature\t1\t5\t2\nX1\t7\t0\t7\n", ["STAR", "--header no"]),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(save, refusal, content, named):
    message = refusal(save(content))
    assert [fact for fact in named if fact not in message] == [], message


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("X1,1,2\n", {"header": "no"}, (["X1"], ["1", "2"], [[1, 2]])),
        ("liver,0,4\nX1,1,2\n", {"header": "yes"}, (["X1"], ["0", "4"], [[1, 2]])),
        ("gene\ta\tb\nX1\t1,234\t7\n", {"decimal": "point"}, (["X1"], ["a", "b"], [[1234, 7]])),
        ("gene\ta\tb\nX1\t1,234\t7\n", {"decimal": "comma"}, (["X1"], ["a", "b"], [[1.234, 7]])),
        ("id,Symbol,a\n52,X1,1\n", {"id_column": "symbol"}, (["X1"], ["a"], [[1]])),
        ("gene,a\nX1,1\nX1,4\n", {"duplicates": "sum"}, (["X1"], ["a"], [[5]])),
        ("gene,a\nX1,1\nX1,4\n", {"duplicates": "mean"}, (["X1"], ["a"], [[2.5]])),
        ("gene,a\nX1,1\nX1,4\n", {"duplicates": "first"}, (["X1"], ["a"], [[1]])),
        ("gene,a\n2-Sep,1\nX1,4\n", {"drop_dates": True}, (["X1"], ["a"], [[4]])),
        ("G1,G2\n.5,1\n", {"samples_in_rows": True}, (["G1", "G2"], ["1"], [[0.5], [1]])),
        ("sample,time,G1\na,4,7\n", {"samples_in_rows": True}, (["G1"], ["a"], [[7]])),
    ],
)
def test_an_option_settles_a_file(save, text, options, expected):
    assert parts(read(save(text), **options)) == expected


def test_what_is_set_aside_is_kept_and_listed(save):
    matrix = read(save("id,symbol,Length,a\nE1,X1,900,1\n__ambiguous,,,5\n"))
    assert matrix.genes.to_dict("list") == {"symbol": ["X1"], "Length": ["900"]}
    assert matrix.notes.dropped == [("__ambiguous", "summary row")]
    assert "Set aside as annotation: symbol, Length." in matrix.notes.notices


def test_a_worksheet_is_chosen_by_name(tmp_path, refusal):
    book, path = Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me first"])
    counts = book.create_sheet("Counts")
    for row in ROWS:
        counts.append(row)
    book.save(path)
    assert "#Counts" in refusal(path)
    assert "no worksheet 'Other'" in refusal(path, worksheet="Other")
    assert read(f"{path}#Counts").values.tolist() == VALUES


def test_a_file_that_is_not_there_is_refused(tmp_path, refusal):
    assert "cannot read it" in refusal(tmp_path / "absent.csv")


@pytest.mark.parametrize("packing", ["gzip", "xlsx"])
def test_the_limit_applies_to_the_unpacked_size(save, refusal, monkeypatch, packing):
    names = [f"{'G' * 500}{k}" for k in range(200)]
    text = "gene,a\n" + "".join(f"{name},1\n" for name in names)
    rows = [["gene", "a"], *([name, 1] for name in names)]
    path = save(gzip.compress(text.encode()) if packing == "gzip" else rows)
    assert len(read(path).genes) == 200
    monkeypatch.setattr(_source, "LARGEST_FILE", 3 * path.stat().st_size)
    assert "limit" in refusal(path)


@pytest.mark.parametrize(
    ("subjects", "times", "columns"),
    [
        (",,", ",,", ["row 2", "row 3"]),
        ("ID,ID,ID", "TOD,TOD,TOD", ["ID", "TOD"]),
        (",,Subject", ",,Time of death", ["Subject", "Time of death"]),
        ("Batch_D,,", "TOD_C,,", ["Batch_D", "TOD_C"]),
    ],
)
def test_rows_about_the_samples_are_no_genes(save, subjects, times, columns):
    rows = ["Probe,Symbol,Entrez,a,b", f"{subjects},612,615", f"{times},NA,-3.5"]
    matrix = read(save("\n".join([*rows, "1_at,PER1,5187,1.5,20", "2_at,ID1,3397,5,6"])))
    assert parts(matrix) == (["1_at", "2_at"], ["a", "b"], [[1.5, 20], [5, 6]])
    assert matrix.samples.to_dict("list") == dict(
        zip(columns, [["612", "615"], ["NA", "-3.5"]], strict=True)
    )
