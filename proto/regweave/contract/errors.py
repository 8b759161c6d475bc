"""The errors that regweave raises on purpose."""

from collections.abc import Iterable
from itertools import islice


class RegweaveError(Exception):
    """A failure with a message for people, and a stable reason and details for programs."""

    default_reason = "FAILED"

    def __init__(self, message: str, reason: str = "", /, **details: object) -> None:
        super().__init__(message)
        self.reason = reason or self.default_reason
        self.details = {key: str(value) for key, value in details.items()}


class InputError(RegweaveError, ValueError):
    """The data or the options cannot be used as they are."""

    default_reason = "BAD_INPUT"


class NotFoundError(RegweaveError):
    """The caller has no such job or artifact."""

    default_reason = "NOT_FOUND"


class AccessError(RegweaveError):
    """The token is missing or wrong."""

    default_reason = "BAD_TOKEN"


class ForbiddenError(RegweaveError):
    """The call needs an operator's token."""

    default_reason = "NOT_AN_OPERATOR"


class ExhaustedError(RegweaveError):
    """A quota is used up, or a disk is full."""

    default_reason = "QUOTA"


class DamagedError(RegweaveError):
    """Stored data is not what was written."""

    default_reason = "DAMAGED_DATA"


class StateError(RegweaveError):
    """The request is sound, but its subject is not in a state that allows it."""

    default_reason = "WRONG_STATE"


class UnavailableError(RegweaveError):
    """A server, database or store cannot be reached now. Trying again may work."""

    default_reason = "UNAVAILABLE"


class CancelledError(RegweaveError):
    """The work was stopped on request."""

    default_reason = "CANCELLED"


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items for a message, and count the rest."""
    remaining = iter(items)
    shown = [str(item) for item in islice(remaining, most)]
    text = ", ".join(item if len(item) <= 80 else item[:77] + "..." for item in shown)
    rest = sum(1 for _ in remaining)
    return f"{text} and {rest:,} more" if rest else text


def counted(number: int, noun: str) -> str:
    """Write "1 gene" or "2,000 genes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_failure(error: Exception) -> RegweaveError:
    """What a server tells its user about an exception."""
    if isinstance(error, RegweaveError):
        return error
    if isinstance(error, MemoryError):
        return RegweaveError("The server ran out of memory. Make the job smaller.", "OUT_OF_MEMORY")
    if isinstance(error, ModuleNotFoundError):
        return StateError(f"This server lacks {error.name}, which that needs.", "LIBRARY_MISSING")
    return RegweaveError(
        f"The server failed with {type(error).__name__}. Its log says where.", "INTERNAL"
    )
