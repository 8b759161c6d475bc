"""The embedded server."""

import os
from pathlib import Path

import numpy as np

from regweave.inference.simulation import simulate
from regweave.v1 import artifacts_pb2
from tests.performance.measure import command, peak_megabytes, show, timed
from tests.services.runtime.calls import Stubs
from tests.support import Server, write_courses

SMALL = simulate(genes=10, conditions=5, times=21, replicates=1).courses


def round_trip(client):
    client.infer(SMALL)
    show("a small job's round trip", timed(lambda: client.infer(SMALL), 7).wall, "s", at_most=1)


def upload(server, token=None):
    """250,000 genes by 1,000 samples, in parts. One part's values serve for all."""
    values = np.random.default_rng(0).normal(size=(125, 1000)).tolist()
    piece = artifacts_pb2.UploadRequest(part={"matrix": {"rows": [{"values": v} for v in values]}})

    def pieces():
        yield artifacts_pb2.UploadRequest(part={"matrix": {"samples": map(str, range(1000))}})
        for part in range(2000):
            for k, row in enumerate(piece.part.matrix.rows):
                row.gene = f"g{part}.{k}"
            yield piece

    stubs = Stubs(server, token)
    seconds = timed(lambda: stubs.artifacts.Upload(pieces(), **stubs.auth)).wall
    show("uploading a 2 GB matrix", 2000 / seconds, "MB/s", at_least=150)
    show("  the server's memory", peak_megabytes(server.process.pid), "MB", at_most=300)


def run(folder):
    out = ["-o", folder / "out"]
    with Server(folder) as server, server.client() as client:
        upload(server)
        round_trip(client)
        usual = write_courses(folder / "usual.csv", genes=100, conditions=10, times=21)
        show(
            "100 genes, 10 conditions: command with --server",
            command("infer", usual, *out, env=server.env).wall,
            "s",
        )
        if os.environ.get("REGWEAVE_DATA"):
            courses = Path(os.environ["REGWEAVE_DATA"], "inference/botrytis.csv.gz")
            cost = command(
                "infer", courses, "--replicate-separator", ":", *out, env=server.env, repeats=3
            )
            show("Botrytis: command with --server", cost.wall, "s", at_most=15)
