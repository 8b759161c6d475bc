"""Every service's typed calls. They differ only in their declarations."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import grpc

from regweave.contract import rpc
from regweave.contract.catalog import ANALYSES, AnyAnalysis
from regweave.contract.errors import ExhaustedError, InputError, NotFoundError, UnavailableError
from regweave.contract.job import State
from regweave.runtime.access import Caller
from regweave.runtime.artifacts import piece_of
from regweave.runtime.artifacts_api import check_room
from regweave.runtime.backend import Backend
from regweave.runtime.calls import Handler
from regweave.runtime.jobs import Record
from regweave.runtime.jobs_api import follow, job_message
from regweave.runtime.queues import Stage
from regweave.v1 import data_pb2, jobs_pb2

_CHECK_SECONDS = 30
"""How long a call waits for its input to be checked. After that, a refusal is the job's error."""
_INLINE_BYTES = 2_000_000
_LONGEST = {"request_id": 200, "description": 4000}
_MOST_INPUTS = 1001


class AnalysesApi:
    """Turns requests into jobs."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def handlers(self, service: str) -> dict[str, Handler]:
        """The handler of each of a service's methods."""
        own = [analysis for analysis in ANALYSES.values() if analysis.service == service]
        return {rpc.method_of(analysis).name: partial(self._call, analysis) for analysis in own}

    def _call(
        self, analysis: AnyAnalysis, caller: Caller, request: Any, context: grpc.ServicerContext
    ) -> Any:
        wait = request.wait
        request.ClearField("wait")
        job = self._submit(analysis, caller, request)
        remaining = context.time_remaining() or 1e9
        patience = max(remaining - 1, remaining / 2)
        deadline = time.monotonic() + (patience if wait else min(patience, _CHECK_SECONDS))
        try:
            for job in follow(self._backend, job, context):  # noqa: B020
                if time.monotonic() > deadline or (job.cpu_seconds is not None and not wait):
                    break
        except NotFoundError:
            raise UnavailableError("The job was deleted while it was checked. Try again.") from None
        if job.state == State.FAILED and job.cpu_seconds is None:
            self._backend.artifacts.collect(job.owner, self._backend.jobs.delete(job.id))
            raise rpc.error_from(**job.error)
        message = job_message(job, caller)
        if wait:
            self._fill_in(caller, message.result.outputs)
        return {"job": message}

    def _submit(self, analysis: AnyAnalysis, caller: Caller, request: Any) -> Record:
        backend = self._backend
        for field, most in _LONGEST.items():
            if len(getattr(request, field)) > most or "\0" in getattr(request, field):
                raise InputError(
                    f"{field} must be text of at most {most:,} characters.", "BAD_OPTION"
                )
        options = analysis.options.of(rpc.option_values(analysis.options, request))
        content = analysis.name.encode() + request.SerializeToString(deterministic=True)
        digest = hashlib.sha256(content).hexdigest()
        job = (
            backend.jobs.by_request(caller.name, request.request_id) if request.request_id else None
        )
        if job is None:
            codes, backlog = self._admit(analysis, caller)
            inputs = self._store_inputs(analysis, caller, request)
            fields = {
                "owner": caller.name,
                "request_id": request.request_id or None,
                "request_digest": digest,
                "analysis": analysis.name,
                "service": analysis.service,
                "description": request.description,
                "request": {"options": options.as_dict(), "inputs": inputs},
                "stage": Stage.INTAKE,
                "code": codes[0],
            }
            job = backend.jobs.create(fields, _digests(inputs))
            backend.queues.add_job(job, backlog)
        if job.request_digest != digest:
            raise InputError(
                f"The request_id {request.request_id!r} belongs to another request, job {job.id}.",
                "REQUEST_ID_REUSED",
                id=job.id,
            )
        return job

    def _admit(self, analysis: AnyAnalysis, caller: Caller) -> tuple[list[str], int]:
        """The code versions that could run a new job, and how many the caller has already."""
        backend = self._backend
        backlog = backend.jobs.count_live(caller.name)
        if backlog >= backend.settings.max_jobs:
            raise ExhaustedError(
                f"You have {backlog:,} unfinished jobs, which is the limit (max-jobs). Wait for "
                "some, or cancel them.",
                "JOB_QUOTA",
                allowed=backend.settings.max_jobs,
            )
        check_room(backend, backend.artifacts.used_bytes(caller.name))
        if not (codes := backend.replicas.codes(analysis.service)):
            raise UnavailableError(f"No {analysis.service} service is running.", "SERVICE_DOWN")
        return codes, backlog

    def _store_inputs(self, analysis: AnyAnalysis, caller: Caller, request: Any) -> dict[str, Any]:
        def stored(name: str, source: data_pb2.Input) -> str:
            kind = source.WhichOneof("source")
            if kind is None:
                raise InputError(
                    f"{name} has neither data nor an artifact.", "MISSING_INPUT", input=name
                )
            if kind == "artifact":
                return str(source.artifact)
            piece = piece_of({kind: getattr(source, kind)})
            return self._backend.artifacts.put(caller.name, [piece]).digest

        inputs: dict[str, Any] = {}
        for declared in analysis.inputs:
            given = getattr(request, declared.name)
            if declared.many and len(given) > _MOST_INPUTS:
                raise InputError(
                    f"{declared.name} can have at most {_MOST_INPUTS:,} entries.", "JOB_TOO_LARGE"
                )
            if declared.many and given:
                inputs[declared.name] = {key: stored(key, given[key]) for key in sorted(given)}
            elif not declared.many and request.HasField(declared.name):
                inputs[declared.name] = stored(declared.name, given)
        analysis.check_given(inputs)
        return inputs

    def _fill_in(self, caller: Caller, outputs: Iterable[jobs_pb2.Output]) -> None:
        """Put the smallest outputs into the answer itself."""
        room = _INLINE_BYTES
        for output in sorted(outputs, key=lambda each: each.artifact.size_bytes):
            room -= output.artifact.size_bytes
            if room < 0:
                return
            parts = [
                p.part for p in self._backend.artifacts.pieces(caller.name, output.artifact.digest)
            ]
            if len(parts) == 1 or parts[0].HasField("network"):  # These join as messages do.
                for part in parts:
                    output.data.MergeFrom(part)


def _digests(inputs: dict[str, Any]) -> Iterator[str]:
    for source in inputs.values():
        yield from source.values() if isinstance(source, dict) else [source]
