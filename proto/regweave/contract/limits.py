"""What a job is expected to cost, and how much it may."""

from dataclasses import dataclass

from regweave.contract.errors import InputError
from regweave.contract.options import Options, option


@dataclass(frozen=True)
class Estimate:
    """A job's expected cost, from the shapes of its inputs."""

    cpu_seconds: float
    memory_bytes: float
    advice: str = ""
    """What would make the job smaller."""
    disk_bytes: float = 0
    """The working files that a server would store for it."""


@dataclass(frozen=True, kw_only=True)
class Limits(Options):
    """The largest job that is started."""

    max_cpu_hours: float = option(
        10.0, "Refuse a job estimated to need more CPU time.", bounds=(0, 1_000_000)
    )
    max_memory_gb: float = option(
        8.0, "Refuse a job estimated to need more memory.", bounds=(0, 1_000_000)
    )
    max_disk_gb: float = option(
        100.0, "Refuse a job estimated to need more working files.", bounds=(0, 1_000_000)
    )

    def check(self, estimate: Estimate) -> None:
        """Refuse a job that is past a limit."""
        for name, unit, need, limit in (
            ("max_cpu_hours", "CPU-hours", estimate.cpu_seconds / 3600, self.max_cpu_hours),
            ("max_memory_gb", "GB of memory", estimate.memory_bytes / 1e9, self.max_memory_gb),
            ("max_disk_gb", "GB of disk", estimate.disk_bytes / 1e9, self.max_disk_gb),
        ):
            if need > limit:
                amount = f"{need:,.0f}" if need >= 100 else f"{need:.2g}"
                raise InputError(
                    f"This job would need about {amount} {unit}, and the limit "
                    f"({name.replace('_', '-')}) is {limit:g}. {estimate.advice}".strip(),
                    "JOB_TOO_LARGE",
                    limit=name,
                    allowed=limit,
                    estimate=need,
                )
