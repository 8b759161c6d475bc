"""Where an analysis does its work. Limits, progress and cancellation come with the workers."""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, ParamSpec, TypeVar

from regweave.contract.errors import InputError
from regweave.contract.limits import Estimate, Limits
from regweave.contract.progress import Progress, progress_bar

Output = TypeVar("Output")
Shared = TypeVar("Shared")
Parameters = ParamSpec("Parameters")

TASK_SECONDS = 0.2
"""How long a task should take. A kernel cannot be interrupted, so this bounds a cancellation."""


SHARDS: dict[str, Callable[..., Any]] = {}
"""Every shard, by name. Only a name travels to another process."""


def shard(function: Callable[Parameters, Output]) -> Callable[Parameters, Output]:
    """Register a pure function of arrays and plain values, which returns a tuple of arrays."""
    SHARDS[shard_name(function)] = function
    return function


def shard_name(function: Callable[..., Any]) -> str:
    """The name that a shard is registered under."""
    return f"{function.__module__}.{function.__qualname__}"


class Task(NamedTuple):
    """One call of a shard: arrays and plain values, and the CPU time it is expected to take."""

    args: tuple[Any, ...]
    seconds: float


class Workers(ABC):
    """Runs the shards of one analysis at a time."""

    def __init__(self, limits: Limits | None = None, on_progress: Progress | None = None) -> None:
        self._limits = limits or Limits()
        self._on_progress = on_progress
        self._done = self._total = 0.0

    def admit(self, estimate: Estimate) -> None:
        """Refuse a job past the limits. An analysis calls this once its input has been checked."""
        self._limits.check(estimate)
        self._done, self._total = 0.0, estimate.cpu_seconds

    def share(self, array: Shared) -> Shared:
        """Mark an array that many tasks will take, so that it travels once."""
        return array

    @abstractmethod
    def map(self, shard: Callable[..., Output], tasks: Iterable[Task]) -> Iterator[Output]:
        """Yield each task's result, lazily and in order."""

    def _advance(self, seconds: float) -> None:
        self._done += seconds
        if self._on_progress and self._total:
            self._on_progress(min(self._done / self._total, 1.0))


class Threads(Workers):
    """Workers in this process. `on_progress` gets the share that is done, and may raise to stop."""

    def __init__(
        self, count: int = 0, *, limits: Limits | None = None, on_progress: Progress | None = None
    ) -> None:
        super().__init__(limits, on_progress)
        if isinstance(count, bool) or not isinstance(count, int) or not 0 <= count <= 1024:
            raise InputError(
                f"--workers must be from 1 to 1024, or 0 for every core, but it is {count!r}.",
                "BAD_OPTION",
                option="workers",
                value=count,
            )
        self._count = count or core_count()

    def map(self, shard: Callable[..., Output], tasks: Iterable[Task]) -> Iterator[Output]:
        from threadpoolctl import threadpool_limits

        pool = ThreadPoolExecutor(self._count, thread_name_prefix="regweave")
        pending: deque[tuple[Future[Output], float]] = deque()

        def oldest() -> Output:
            future, seconds = pending.popleft()
            output = future.result()
            self._advance(seconds)
            return output

        try:
            with threadpool_limits(1):
                for task in tasks:
                    pending.append((pool.submit(shard, *task.args), task.seconds))
                    if len(pending) >= 8 * self._count:
                        yield oldest()
                while pending:
                    yield oldest()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using(workers: Workers | int | None) -> Iterator[Workers]:
    """The given workers, or that many threads with a progress bar."""
    if isinstance(workers, Workers):
        yield workers
    else:
        with progress_bar() as show:
            yield Threads(workers or 0, on_progress=show)
