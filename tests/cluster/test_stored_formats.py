import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.cluster.programs import program
from tests.support import Server

pytestmark = pytest.mark.cluster


def test_a_database_and_a_store_of_format_1_open_whole(postgres, tmp_path, compiled):
    """The dump has the engine's tables too, a user with a token, an upload and a finished job."""
    with tarfile.open(Path(__file__).with_name("format_1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    settings = postgres.new_database() | {"REGWEAVE_STORE": tmp_path / "store"}
    restore = ["-v", "ON_ERROR_STOP=1", "-f", tmp_path / "database.sql"]
    subprocess.check_output([program("psql"), *restore, settings["REGWEAVE_DATABASE_URL"]])
    token, edges = ((tmp_path / name).read_text() for name in ("token", "edges.csv"))
    with Server(tmp_path, **settings) as server, server.client(token) as client:
        (job,), (upload,) = client.jobs(), client.uploads()
        assert client.result(job.id).edges.to_csv() == edges
        assert client.download(upload).values.shape == (4, 12)
        assert len(client.infer(upload).edges) == edges.count("\n") - 1
