import errno
import json
import zipfile

import pandas as pd
import pytest

from regweave.contract.catalog import ANALYSES
from regweave.contract.data import Network
from regweave.contract.errors import InputError, RegweaveError
from regweave.contract.result import Result
from regweave.formats import ResultFolder, _results, read, safe_names


def run(folder, analysis="infer", networks=("heat",), weight=0.5, inputs=(), **more):
    declared = ANALYSES[analysis]
    result = Result(
        analysis=analysis,
        headline="Done.",
        options={},
        inputs={},
        summary={},
        notices=(),
        tables={name: pd.DataFrame({"weight": [weight]}) for name in declared.tables},
        networks={name: Network.from_edges(["A"], ["B"], weight) for name in networks},
    )
    return ResultFolder(folder, declared, inputs).save(result, **more)


def figures(prefix):
    return {f"figures/{prefix}network.svg": "<svg/>"}


def contents(folder):
    """The bytes of every file, and None for every folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def test_the_record_lists_every_file(tmp_path):
    files = run(tmp_path, report=figures, details={"command": "regweave infer"})
    record = json.loads((tmp_path / "run.json").read_text())
    assert set(contents(tmp_path)) == {*files, "figures"}
    assert (record["files"], record["command"]) == (files, "regweave infer")
    assert record["networks"] == {"heat": ["hcsi_heat.csv"]}


def test_a_second_run_replaces_the_first_and_nothing_else(tmp_path):
    run(tmp_path, networks=["heat", "cold"], report=figures, archive=True)
    (tmp_path / "hcsi_mine.csv").write_text("mine")
    files = run(tmp_path, weight=0.75)
    assert set(contents(tmp_path)) == {*files, "hcsi_mine.csv"}
    assert (tmp_path / "hcsi_mine.csv").read_text() == "mine"
    assert read(tmp_path / "hcsi_heat.csv", "network").edges["weight"].tolist() == [0.75]


@pytest.mark.parametrize("name", ["edges.tsv", "run.json", "hcsi_heat.csv", "infer.zip"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        run(tmp_path, archive=True)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_run_never_replaces_its_own_input(tmp_path):
    run(tmp_path)
    with pytest.raises(InputError, match="its own input"):
        ResultFolder(tmp_path, ANALYSES["infer"], [tmp_path / "edges.tsv"])


def test_only_files_within_the_folder_are_removed(tmp_path):
    folder, outside = tmp_path / "out", tmp_path / "keep.txt"
    outside.write_text("mine")
    listed = [*run(folder), "../keep.txt", str(outside), "notes", "..", 7]
    (folder / "notes").mkdir()
    (folder / "run.json").write_text(json.dumps({"program": "regweave", "files": listed}))
    run(folder)
    assert outside.read_text() == "mine"
    assert (folder / "notes").is_dir()


def test_the_place_is_checked_without_changing_it(tmp_path):
    (tmp_path / "file").write_text("mine")
    ResultFolder(tmp_path / "new" / "out", ANALYSES["infer"])
    with pytest.raises(InputError, match="not a folder"):
        ResultFolder(tmp_path / "file" / "out", ANALYSES["infer"])
    assert contents(tmp_path) == {"file": b"mine"}


@pytest.mark.parametrize("place", ["out", "new/deep"])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space"), RegweaveError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_run_changes_nothing(tmp_path, monkeypatch, place, failure, raised):
    def write(data, file, form):
        file.write(b"part")
        if form == "csv":
            raise failure

    run(tmp_path / "out", report=figures)
    before = contents(tmp_path)
    monkeypatch.setattr(_results, "write", write)
    with pytest.raises(raised):
        run(tmp_path / place)
    assert contents(tmp_path) == before


def test_threshold_joins_the_folder_of_infer_until_infer_runs_again(tmp_path):
    run(tmp_path, report=figures)
    before = contents(tmp_path)
    run(tmp_path, "threshold", ["old"], inputs=[tmp_path / "hcsi_heat.csv"], report=figures)
    files = run(tmp_path, "threshold", ["new"])
    assert {"threshold.run.json", "new.gml"} <= set(files)
    assert {k: v for k, v in contents(tmp_path).items() if k not in files} == before
    run(tmp_path, report=figures)
    assert contents(tmp_path) == before


def test_the_archive_holds_the_other_files(tmp_path):
    files = run(tmp_path, report=figures, archive=True)
    with zipfile.ZipFile(tmp_path / "infer.zip") as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    assert packed == {name: (tmp_path / name).read_bytes() for name in files if name != "infer.zip"}


def test_file_names_are_safe_and_distinct():
    assert safe_names(["a/b", "a_b", "Heat", "heat", "heat", "../up", "-", "時" * 99]) == {
        "a_b": "a_b",
        "a/b": "a_b-2",
        "Heat": "Heat",
        "heat": "heat-2",
        "../up": "_up",
        "-": "_",
        "時" * 99: "時" * 40,
    }


def test_every_network_gets_its_own_file_in_the_folder(tmp_path):
    run(tmp_path, networks=["a:b", "a/b", "A_B"])
    assert len(list(tmp_path.glob("hcsi_*.csv"))) == 3
