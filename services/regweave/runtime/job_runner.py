"""Runs a job's analysis, from its stored inputs to its stored result."""

import logging
from contextlib import nullcontext, suppress
from typing import Any

from regweave.contract.catalog import ANALYSES
from regweave.contract.errors import CancelledError, NotFoundError, RegweaveError, as_failure
from regweave.contract.job import State
from regweave.contract.limits import Estimate
from regweave.contract.result import Result
from regweave.runtime import contents, logs
from regweave.runtime.backend import Backend, persistently
from regweave.runtime.capacity import Capacity
from regweave.runtime.engine_workers import SHARD_SECONDS, EngineWorkers
from regweave.runtime.jobs import Record
from regweave.runtime.methods import function_of
from regweave.runtime.queues import Stage

_SMALL_MEMORY = 6e8


class _TooLargeForIntake(Exception):
    """The job has passed its check, and moves to the queue of large jobs."""


class JobRunner:
    """Runs jobs. A large one first waits until its estimated memory is free."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._memory = Capacity(backend.settings.max_memory_gb * 1e9)

    def run(self, job_id: str, attempt: int, stage: str) -> None:
        """Run one stage of a job, and record how it ended."""
        jobs = self._backend.jobs
        outcome: dict[str, Any] | RegweaveError
        try:
            job = persistently(lambda: jobs.get(job_id), job_id)
            if (job.attempt, job.stage) != (attempt, stage) or State(job.state).finished:
                return
            with self._memory.lend(job.memory_bytes) if stage == Stage.JOBS else nullcontext():
                outcome = persistently(lambda: self._compute(job), job_id)
        except _TooLargeForIntake:
            return
        except (CancelledError, NotFoundError):
            return
        except Exception as error:
            if not isinstance(error, RegweaveError):
                logs.event("job crashed", level=logging.ERROR, error=error, job=job_id)
            outcome = as_failure(error)
        with suppress(RegweaveError):  # The sweeper starts a job again that was left like this.
            persistently(lambda: jobs.finish(job_id, outcome), job_id)

    def _compute(self, job: Record) -> dict[str, Any]:
        backend = self._backend
        if job.stage == Stage.JOBS:
            backend.jobs.update(job, state=State.RUNNING)
            logs.event("job started", job=job.id)
        else:
            backend.jobs.require_live(job.id)

        def load(source: str | dict[str, str]) -> Any:
            if isinstance(source, dict):
                return {name: load(digest) for name, digest in source.items()}
            return contents.load(backend.artifacts, job.owner, source)

        result = function_of(ANALYSES[job.analysis])(
            **{name: load(source) for name, source in job.request["inputs"].items()},
            **job.request["options"],
            workers=EngineWorkers(backend, job, lambda estimate: self._admit(job, estimate)),
        )
        return persistently(lambda: self._save(job, result), job.id)

    def _admit(self, job: Record, estimate: Estimate) -> None:
        if job.stage == Stage.JOBS:
            return
        cost = {"cpu_seconds": estimate.cpu_seconds, "memory_bytes": estimate.memory_bytes}
        if estimate.cpu_seconds <= SHARD_SECONDS and estimate.memory_bytes <= _SMALL_MEMORY:
            self._backend.jobs.update(job, state=State.RUNNING, **cost)
            return
        moved = self._backend.jobs.update(job, stage=Stage.JOBS, **cost)
        self._backend.queues.add_job(moved, backlog=0)
        raise _TooLargeForIntake

    def _save(self, job: Record, result: Result) -> dict[str, Any]:
        outputs = [
            {
                "name": name,
                "is_network": is_network,
                **contents.save(self._backend.artifacts, job.owner, data, job.id)._asdict(),
            }
            for is_network, named in ((True, result.networks), (False, result.tables))
            for name, data in named.items()
        ]
        fields = ("headline", "options", "inputs", "summary", "notices", "version")
        return {name: getattr(result, name) for name in fields} | {"outputs": outputs}
