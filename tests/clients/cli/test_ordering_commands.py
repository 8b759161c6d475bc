"""`regweave order` and `phase`, here and on a server."""

import json
import shlex
from xml.etree import ElementTree

import pandas as pd
import pytest

from regweave.formats import read
from regweave.ordering import order
from regweave.ordering.simulation import example, simulate
from regweave.report import report_files
from tests.support import files_of, regweave


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordering")
    regweave("example", "ordering", "-o", folder)
    return folder


def test_the_example_gives_the_same_files_here_and_on_a_server(folder, server):
    for command in example(0)[1]:
        *words, _, output = shlex.split(command)[1:]
        here = regweave(*words, "-o", output, cwd=folder)
        regweave(*words, "-o", f"{output}.remote", cwd=folder, env=server.env)
        assert files_of(folder / output) == files_of(folder / f"{output}.remote")
        if output == "results":
            assert here.stdout.startswith("The samples lie on a cycle (p = 0.005).")
    assert json.loads((folder / "results/run.json").read_text())["summary"]["verdict"] == "cycle"
    truth = pd.read_csv(folder / "truth.tsv", sep="\t", index_col=0)["hour"]
    for output in ("results", "new"):
        hours = pd.read_csv(folder / output / "samples.tsv", sep="\t", index_col=0)["hour"]
        assert ((hours - truth + 12) % 24 - 12).abs().median() < 0.6
    figures = {path.stem for path in (folder / "results/figures").iterdir()}
    assert figures == {"circle", "genes", "heat_map", "backgrounds", "known_hours", "sheet"}


def test_the_client_returns_what_the_function_does(folder, server):
    data, given = read(folder / "expression.csv"), {"seeds": "clock-mouse", "backgrounds": 0}
    with server.client() as client:
        remote, local = client.order(data, **given), order(data, **given)
    pd.testing.assert_frame_equal(remote.genes, local.genes)
    assert remote.verdict == local.verdict


def test_names_stay_text_in_the_report():
    data, sheet, _ = simulate(genes=20, samples=12)
    data.index = [f"<b>{k}&" for k in range(20)]
    sheet = sheet.assign(**{'<i>"': ["<u>", "é"] * 6})
    files = report_files(order(data, seeds=data.index, sheet=sheet, backgrounds=0))
    assert not any(tag in files["report.html"] for tag in ("<b>", "<i>", "<u>"))
    texts = {
        text
        for name, svg in files.items()
        if name.endswith(".svg")
        for text in ElementTree.fromstring(svg).itertext()
    }
    assert texts >= {"<b>7&", '<i>"', "<u>", "é"}
