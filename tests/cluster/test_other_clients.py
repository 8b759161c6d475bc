"""Clients that know only the server's reflection, or only the .proto files."""

import base64
import io
import json
import subprocess
import sys
from importlib.resources import files

import networkx as nx
import pytest

from tests.cluster.cluster import Cluster
from tests.cluster.programs import program
from tests.support import ROOT

pytestmark = pytest.mark.cluster

GENERATED_CLIENT = """
import sys
import grpc
from regweave.v1 import artifacts_pb2 as a, artifacts_pb2_grpc
from regweave.v1 import inference_pb2 as i, inference_pb2_grpc

address, token, path = sys.argv[1:]
channel, auth = grpc.insecure_channel(address), {"metadata": [("authorization", "Bearer " + token)]}
artifacts = artifacts_pb2_grpc.ArtifactsStub(channel)
pieces = [a.UploadRequest(file={"kind": "FILE_KIND_EXPRESSION"})]
pieces.append(a.UploadRequest(chunk=open(path, "rb").read()))
digest = artifacts.Upload(iter(pieces), **auth).artifact.digest
request = i.InferRequest(courses={"artifact": digest}, wait=True)
job = inference_pb2_grpc.InferenceServiceStub(channel).Infer(request, **auth).job
request = a.DownloadRequest(digest=job.result.outputs[0].artifact.digest, format="FORMAT_GML")
for piece in artifacts.Download(request, **auth):
    sys.stdout.buffer.write(piece.chunk)
assert not any(name.startswith("regweave.contract") for name in sys.modules)
assert a.__file__.startswith(sys.path[0])
"""


def test_the_schema_is_clean():
    subprocess.run([program("buf"), "lint"], cwd=ROOT / "proto", check=True)


def test_grpcurl_and_generated_stubs_go_from_csv_to_gml(settings, example, tmp_path):
    with Cluster(tmp_path, settings, 1) as cluster:

        def call(method, *messages, token=cluster.token):
            words = [
                program("grpcurl"),
                "-plaintext",
                "-H",
                f"authorization: Bearer {token}",
                "-d",
                "@",
            ]
            done = subprocess.run(
                [*words, cluster.gateway.address, f"regweave.v1.{method}"],
                input="\n".join(map(json.dumps, messages)),
                capture_output=True,
                text=True,
            )
            return json.loads(done.stdout) if done.returncode == 0 else done.stderr

        chunk = base64.b64encode((example / "courses.csv").read_bytes()).decode()
        upload = call(
            "Artifacts/Upload", {"file": {"kind": "FILE_KIND_EXPRESSION"}}, {"chunk": chunk}
        )
        request = {"courses": {"artifact": upload["artifact"]["digest"]}, "wait": True}
        job = call("InferenceService/Infer", request)["job"]
        download = {
            "digest": job["result"]["outputs"][0]["artifact"]["digest"],
            "format": "FORMAT_GML",
        }
        gml = base64.b64decode(call("Artifacts/Download", download)["chunk"])
        assert len(nx.read_gml(io.BytesIO(gml)).edges) == 15 * 14

        other = cluster.token_for("other")
        assert "Unauthenticated" in call("Jobs/GetJob", {"id": job["id"]}, token="wrong")
        assert "NotFound" in call("Jobs/GetJob", {"id": job["id"]}, token=other)
        assert "NotFound" in call("Artifacts/Download", download, token=other)

        protoc = [
            sys.executable,
            "-m",
            "grpc_tools.protoc",
            f"-I{ROOT / 'proto'}",
            f"-I{files('grpc_tools') / '_proto'}",
        ]
        outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
        subprocess.run([*protoc, *outputs, *(ROOT / "proto").rglob("*.proto")], check=True)
        (tmp_path / "regweave/__init__.py").touch()  # Hides the installed package.
        (tmp_path / "client.py").write_text(GENERATED_CLIENT)
        words = [
            tmp_path / "client.py",
            cluster.gateway.address,
            cluster.token,
            example / "courses.csv",
        ]
        assert subprocess.check_output([sys.executable, *words]) == gml
