"""What a server holds for a user: jobs, each one run of an analysis, and artifacts."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from regweave.contract.errors import CancelledError, RegweaveError, StateError


class State(StrEnum):
    """Where a job stands."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def finished(self) -> bool:
        """Whether the state is final."""
        return self not in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class Job:
    """A job as it stood when it was fetched."""

    id: str
    analysis: str
    description: str
    user: str
    state: State
    progress: float
    """From 0 to 1."""
    created: datetime
    finished: datetime | None
    error: RegweaveError | None

    def check(self) -> None:
        """Raise the reason why the job has no result, unless it has succeeded."""
        if self.error:
            raise self.error
        if self.state is State.CANCELLED:
            raise CancelledError(f"Job {self.id} was cancelled.")
        if not self.state.finished:
            raise StateError(f"Job {self.id} is still {self.state}.", "JOB_NOT_ENDED")


@dataclass(frozen=True)
class Artifact:
    """Data that a server holds. A client takes one in place of any input."""

    digest: str
