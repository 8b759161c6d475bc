"""A server's log: one JSON object a line, with ids and causes, and never a token or data."""

import json
import logging
import traceback
from datetime import UTC, datetime

_LOGGER = logging.getLogger("regweave")


def event(
    message: str, *, level: int = logging.INFO, error: BaseException | None = None, **fields: object
) -> None:
    """Log that something happened."""
    _LOGGER.log(level, message, exc_info=error, extra={"fields": fields})


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().partition("\n")[0],
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            # An exception's text may quote a user's data, so only its type and place are logged.
            error = record.exc_info[1]
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["trace"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        return json.dumps(line, default=str)


def configure() -> None:
    """Send this process's log, and the engine's warnings, to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    for name, level in (
        ("", logging.WARNING),
        ("regweave", logging.INFO),
        ("dbos", logging.WARNING),
    ):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
