"""Calls through the generated stubs, on a channel with gRPC's default limits."""

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from regweave.v1 import (
    artifacts_pb2,
    artifacts_pb2_grpc,
    inference_pb2,
    inference_pb2_grpc,
    jobs_pb2_grpc,
)


class Stubs:
    def __init__(self, server, token=None):
        self.channel = grpc.insecure_channel(server.address)
        self.auth = {"metadata": [("authorization", f"Bearer {token or server.token}")]}
        self.artifacts = artifacts_pb2_grpc.ArtifactsStub(self.channel)
        self.jobs = jobs_pb2_grpc.JobsStub(self.channel)
        self.inference = inference_pb2_grpc.InferenceServiceStub(self.channel)

    def send(self, *pieces):
        requests = (artifacts_pb2.UploadRequest(**piece) for piece in pieces)
        return self.artifacts.Upload(requests, **self.auth).artifact.digest

    def upload(self, content, kind="EXPRESSION", **header):
        chunks = ({"chunk": content[k : k + 2**20]} for k in range(0, len(content), 2**20))
        return self.send({"file": {"kind": f"FILE_KIND_{kind}", **header}}, *chunks)

    def download(self, digest, form="TSV"):
        request = artifacts_pb2.DownloadRequest(digest=digest, format=f"FORMAT_{form}")
        return b"".join(piece.chunk for piece in self.artifacts.Download(request, **self.auth))

    def infer(self, **fields):
        return self.inference.Infer(inference_pb2.InferRequest(**fields), **self.auth).job


def refusal(call, *args, **kwargs):
    """The status code, the ErrorInfo reason and the message of a call that must fail."""
    with pytest.raises(grpc.RpcError) as failure:
        call(*args, **kwargs)
    info = error_details_pb2.ErrorInfo()
    rpc_status.from_call(failure.value).details[0].Unpack(info)
    return failure.value.code().name, info.reason, failure.value.details()
