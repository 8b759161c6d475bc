"""`Client`, `--server` and `regweave jobs`, against a real server."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from regweave.client import Client
from regweave.contract.errors import (
    AccessError,
    CancelledError,
    InputError,
    NotFoundError,
    StateError,
    UnavailableError,
)
from regweave.contract.job import State
from regweave.inference import infer, threshold
from regweave.inference.simulation import as_counts, simulate
from tests.support import eventually, files_of, finish, free_port, regweave, start, write_courses

COURSES = simulate(genes=6, times=10).courses
SLOW = simulate(genes=200, conditions=2, times=40, replicates=1).courses


def assert_same(remote, local):
    assert type(remote) is type(local)
    for name in ("headline", "options", "inputs", "summary", "notices"):
        assert getattr(remote, name) == getattr(local, name)
    assert (list(remote.tables), list(remote.networks)) == (
        list(local.tables),
        list(local.networks),
    )
    for name, table in local.tables.items():
        assert remote.tables[name].to_numpy().tolist() == table.to_numpy().tolist()
    for name, network in local.networks.items():
        pd.testing.assert_frame_equal(remote.networks[name].edges, network.edges, check_exact=True)
        pd.testing.assert_frame_equal(remote.networks[name].nodes, network.nodes)


def test_the_same_functions_give_the_same_results(server):
    arguments = {
        "allowed": [("G01", "G02"), ("one", "G03"), ("G04", "G03")],
        "id_map": {"G01": "one"},
        "prior": (5, 0.2),
        "where": ["condition=heat", "condition=cold"],
        "chains": True,
        "samples": 2600,
    }
    courses = COURSES.mask(np.random.default_rng(0).random(COURSES.shape) < 0.2)
    with server.client() as client:
        assert_same(remote := client.infer(courses, **arguments), infer(courses, **arguments))
        assert_same(client.threshold(remote.networks, fdr=0.6), threshold(remote.networks, fdr=0.6))


def test_input_past_the_size_of_a_message_goes_with_its_job(server):
    counts, sheet = as_counts(COURSES, quiet_genes=9000)
    with server.client() as client:
        before = client.uploads()
        assert_same(client.infer(counts, sheet=sheet, top=8), infer(counts, sheet=sheet, top=8))
        assert client.uploads() == before


def test_one_upload_serves_many_jobs_and_outlasts_them(server):
    counts, sheet = as_counts(COURSES, quiet_genes=2000)
    with server.client() as client:
        uploaded = client.upload(counts)
        for data in (uploaded, counts):
            job = client.wait(client.submit("infer", data, sheet=sheet, top=6).id)
            assert_same(client.result(job.id), infer(counts, sheet=sheet, top=6))
            client.delete(job.id)
        assert client.download(uploaded).to_frame().equals(counts.astype(float))
        client.delete_upload(uploaded)
        assert uploaded not in client.uploads()


def test_deleting_a_job_spares_the_input_of_one_being_submitted(server):
    def churn(_):
        with server.client() as client:
            for _ in range(12):
                client.delete(client.wait(client.submit("infer", COURSES.iloc[:2]).id).id)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(churn, range(4))) == [None] * 4


def test_a_large_input_is_checked_and_run_on_the_queue_of_large_jobs(server):
    counts, sheet = as_counts(COURSES, quiet_genes=75_000)
    with server.client() as client:
        uploaded = client.upload(counts)
        with pytest.raises(InputError, match="--sheet"):
            client.submit("infer", uploaded)
        job = client.wait(client.submit("infer", uploaded, sheet=sheet, top=6).id)
        assert_same(client.result(job.id), infer(counts, sheet=sheet, top=6))
        client.delete_upload(uploaded)
    assert job.id in [event["job"] for event in server.events("job started")]


def test_bad_input_is_the_same_error_and_leaves_no_job(server):
    with pytest.raises(InputError) as local:
        infer(COURSES.iloc[:, :36])
    with server.client() as client:
        before = list(client.jobs())
        with pytest.raises(InputError) as remote:
            client.submit("infer", COURSES.iloc[:, :36])
        assert list(client.jobs()) == before
    assert (str(remote.value), vars(remote.value)) == (str(local.value), vars(local.value))


def test_a_request_id_makes_one_job(server):
    with server.client() as client:
        first = client.submit("infer", COURSES, request_id="once")
        assert client.submit("infer", COURSES, request_id="once").id == first.id
        with pytest.raises(InputError, match=first.id):
            client.submit("infer", COURSES, request_id="once", depth=1)


def test_progress_cancel_and_delete(server):
    with server.client() as client:
        job = client.submit("infer", SLOW)
        assert next(j for j in client.watch(job.id) if j.progress > 0).state is State.RUNNING
        for too_early in (client.result, client.delete):
            with pytest.raises(StateError):
                too_early(job.id)
        assert client.cancel(job.id).state is State.CANCELLED
        with pytest.raises(CancelledError):
            client.result(job.id)
        client.delete(job.id)
        with pytest.raises(NotFoundError):
            client.job(job.id)
    eventually(lambda: not [path for path in server.home.rglob(f"{job.id}/*") if path.is_file()])


def test_a_wrong_token_and_an_absent_server(server):
    with server.client("wrong") as client, pytest.raises(AccessError):
        list(client.jobs())
    with (
        Client(f"127.0.0.1:{free_port()}", token="x", patience=0) as client,
        pytest.raises(UnavailableError, match="regweave serve"),
    ):
        client.job("any")


def test_server_and_fetch_write_the_files_of_a_local_run(server, example, tmp_path):
    words = [
        "infer",
        "counts.tsv",
        "--sheet",
        "samples.xlsx",
        "--regulators",
        "regulators.txt",
        "--top",
        15,
    ]
    regweave(*words, "-o", tmp_path / "here", cwd=example)
    home = {"REGWEAVE_HOME": server.home}
    regweave(*words, "-o", tmp_path / "there", "--server", server.address, cwd=example, env=home)
    assert files_of(tmp_path / "here") == files_of(tmp_path / "there")

    job, state, *_ = regweave("jobs", "list", env=server.env).stdout.splitlines()[1].split()
    assert state == "succeeded"
    assert json.loads(regweave("jobs", "list", "--json", env=server.env).stdout)[0]["id"] == job
    assert "--top 15" in regweave("jobs", "show", job, env=server.env).stdout
    regweave("jobs", "watch", job, env=server.env)
    regweave("jobs", "fetch", job, "-o", tmp_path / "fetched", env=server.env)
    assert files_of(tmp_path / "here") == files_of(tmp_path / "fetched")
    assert json.loads((tmp_path / "fetched/run.json").read_text())["summary"]["genes"] == 15
    regweave("jobs", "delete", job, env=server.env)
    assert "no job" in regweave("jobs", "cancel", job, env=server.env, status=1).stderr

    regweave("infer", "counts.tsv", "-o", tmp_path / "bad", cwd=example, env=server.env, status=2)
    assert not (tmp_path / "bad").exists()


def test_ctrl_c_cancels_the_remote_job(server, tmp_path):
    courses = write_courses(tmp_path / "interrupted.csv", genes=200, conditions=2, times=40)
    process = start("infer", courses, "-o", tmp_path / "out", env=server.env)
    with server.client() as client:
        job = eventually(
            lambda: next(
                (j for j in client.jobs() if "interrupted" in j.description and j.progress), None
            )
        )
        process.send_signal(2)
        finish(process, 130)
        assert client.job(job.id).state is State.CANCELLED
