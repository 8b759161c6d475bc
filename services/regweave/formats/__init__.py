"""Files in and out. One set of readers serves the command, Python and uploads."""

from regweave.formats._read import guess_kind, read
from regweave.formats._results import ResultFolder, safe_names
from regweave.formats._write import write

__all__ = ["ResultFolder", "guess_kind", "read", "safe_names", "write"]
