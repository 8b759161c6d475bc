"""Cells as numbers, with either decimal mark."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

MISSING = frozenset({"", "na", "nan", "#n/a", "n/a", "null", "<na>"})

_NUMBER = re.compile(r"\s*[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+−]?\d+)?\s*")
_NEARLY_NUMBER = re.compile(
    r"[<>≤≥~#].*|[-+−(]?[\d.,\s']*\d[\d.,\s']*[-)%]?|[-+]?inf(inity)?", re.I
)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}\xa0\u202f]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in (",.", ".,")
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = re.compile(r"[-+]?\d+")


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number with one decimal mark or the other."""
    return _NUMBER.fullmatch(cell) is not None


def is_whole(cell: str) -> bool:
    """Whether a cell is written as a whole number."""
    return _WHOLE.fullmatch(cell) is not None


def is_text_column(cells: Iterable[str]) -> bool:
    """Whether a column describes rows. One of values, however badly written, does not."""
    present = [cell for cell in map(str.strip, cells) if cell.lower() not in MISSING]
    values = 0
    for cell in present:
        values += looks_numeric(cell) or _NEARLY_NUMBER.fullmatch(cell) is not None
        if 10 * values >= len(present):
            return False
    return bool(present)


def ambiguous_mark(cells: list[str], marks: str) -> str | None:
    """A cell such as 1,234, where all with that mark are like it and others are whole numbers."""
    for mark in marks:
        marked = [cell.strip() for cell in cells if mark in cell]
        if marked and all(map(_THOUSANDS.fullmatch, marked)) and any(map(is_whole, cells)):
            return marked[0]
    return None


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    marks: str
    """The decimal marks in use."""
    grouping: str | None = None
    """The mark between thousands, if the user has said that there is one."""

    def parse(self, cell: str) -> float:
        """A cell's value, or NaN if it is missing. Raises ValueError for text."""
        text = cell.strip().replace("−", "-")
        if text.lower() in MISSING:
            return math.nan
        if self.grouping and _GROUPED[self.grouping].fullmatch(text):
            text = re.sub(rf"[{self.grouping}\xa0\u202f]", "", text)
        if "_" in text or ("." in text and "." not in self.marks):
            raise ValueError(cell)
        return float(text.replace(",", ".") if "," in self.marks else text)

    def parse_all(self, cells: list[str]) -> list[float]:
        """`parse` for a row, by a faster way where that gives the same."""
        joined = "\0".join(cells)
        if "_" not in joined and ("." in self.marks or "." not in joined):
            plain = joined.replace(",", ".").split("\0") if self.marks == "," else cells
            try:
                if len(plain) == len(cells):
                    return list(map(float, plain))
            except ValueError:
                pass
        return list(map(self.parse, cells))
