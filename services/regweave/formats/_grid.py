"""Delimited text or a worksheet, as rows of cells that are still text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from regweave.contract.errors import InputError, some
from regweave.formats._numbers import looks_numeric
from regweave.formats._source import Source
from regweave.formats._workbook import is_workbook, read_worksheet

_HEAD_ROWS = 1000
_HEAD_CELLS = 200_000
_SNIFFED_ROWS = 60
_COMMENT = re.compile(r'\s*"?(?:[#!]|```|sep=.\s*$)')
_END_MARKERS = ("!series_matrix_table_end", "```")
_GUARDED = re.compile(r"'+[=+\-@]")

csv.field_size_limit(1 << 24)


class Row(NamedTuple):
    """A row that is not blank, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        """The positions of the cells that are not blank."""
        return [k for k, cell in enumerate(self.cells) if cell.strip()]

    @property
    def extent(self) -> int:
        """The number of cells up to the last that is not blank."""
        return next(k for k in range(len(self.cells), 0, -1) if self.cells[k - 1].strip())

    def get(self, column: int) -> str:
        """A cell without its spaces, or empty text past the row's end."""
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class Grid:
    """The rows of a file, which can be gone through more than once."""

    source: Source
    rows: Callable[[], Iterator[Row]]
    comments: list[Row]
    """The lines that start with # or ! before the first row."""
    delimiter: str | None
    """None for a worksheet."""
    other_worksheets: Sequence[str] = field(default_factory=list)

    @cached_property
    def head(self) -> list[Row]:
        """Enough of the first rows to tell the layout. Never empty."""
        rows, cells = [], 0
        for row in islice(self.rows(), _HEAD_ROWS):
            rows.append(row)
            cells += len(row.cells)
            if cells > _HEAD_CELLS and len(rows) >= 20:
                break
        if not rows:
            raise self.error("it has no data.", "EMPTY_INPUT")
        return rows

    @cached_property
    def titles(self) -> int:
        """How many rows stand above the table: those with a cell or two, where it has more."""
        widths = Counter(len(row.filled) for row in self.head)
        width = max(widths, key=lambda cells: cells * widths[cells])
        most = 2 if width > 3 else min(1, width - 1)
        return next(k for k, row in enumerate(self.head) if len(row.filled) > most)

    def name(self, cell: str) -> str:
        """A cell as a name: trimmed, and without an apostrophe that guards it in spreadsheets."""
        cell = cell.strip().strip("\0\u200b\ufeff")
        if self.delimiter is not None and cell.startswith("'") and _GUARDED.match(cell):
            cell = cell[1:]
        return cell if cell.isascii() else unicodedata.normalize("NFC", cell)

    def place(self, line: int, column: int | None = None) -> str:
        """Where something is, in the terms of the program that shows the file."""
        if self.delimiter is not None:
            return f"line {line}"
        if column is None:
            return f"row {line}"
        from openpyxl.utils import get_column_letter

        return f"cell {get_column_letter(column + 1)}{line}"

    def error(self, message: str, reason: str = "BAD_FILE", /, **details: object) -> InputError:
        """A refusal of this file."""
        if self.other_worksheets:
            other = self.other_worksheets[0]
            message += (
                f" If the table is on another worksheet ({some(self.other_worksheets)}), "
                f"name that, as in '{self.source.name}#{other}'."
            )
        return self.source.error(message, reason, **details)

    def check_width(self, row: Row, width: int, left: int = 0) -> None:
        """Refuse a row that stops short of the table's columns, or has cells outside them."""
        cells = row.cells
        if len(cells) == width and not left:
            return
        if len(cells) < width or "".join(cells[width:] + cells[:left]).strip():
            count = len(cells) if len(cells) < width else row.extent
            cause = "The file may be cut short" if count < width else "Check its separators"
            raise self.error(
                f"{self.place(row.line)} ({some([row.get(left)])}) has {count} fields where the "
                f"table has {width}. {cause}.",
                "RAGGED_ROW",
                line=row.line,
            )


def load(source: Source, worksheet: str | None = None, delimiters: str = "\t;, ") -> Grid:
    """Open a file as a grid, whatever its name says it is."""
    if is_workbook(source):
        cells, others = read_worksheet(source, worksheet)
        rows = [Row(k, row) for k, row in enumerate(cells, 1) if any(map(str.strip, row))]
        skip = next((k for k, r in enumerate(rows) if not _COMMENT.match(r.cells[0])), len(rows))
        body = [row for row in rows[skip:] if not row.cells[0].startswith(_END_MARKERS)]
        return Grid(source, lambda: iter(body), rows[:skip], None, others)

    content = source.text().encode()

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")

    preamble = []
    for line in lines():
        if line.strip(" \t,;\r\n") and not _COMMENT.match(line):
            break
        preamble.append(line)

    def parse(delimiter: str) -> Iterator[Row]:
        text = islice(lines(), len(preamble), None)
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        line = len(preamble) + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)) and not cells[0].startswith(_END_MARKERS):
                    yield Row(line, cells)
                line = len(preamble) + reader.line_num + 1
        except csv.Error:
            raise source.error(f"line {line} has an unclosed quote or a huge cell.") from None

    delimiter = _choose({d: list(islice(parse(d), _SNIFFED_ROWS)) for d in delimiters})
    comments = [
        Row(k, next(csv.reader([line[: 1 << 24].strip("\r\n")], delimiter=delimiter)))
        for k, line in enumerate(preamble, 1)
        if _COMMENT.match(line)
    ]
    return Grid(source, lambda: parse(delimiter), comments, delimiter)


def _choose(readings: dict[str, list[Row]]) -> str:
    """The delimiter that splits most rows and gives the most numbers. The earlier wins a tie."""
    scores = {}
    for delimiter, rows in readings.items():
        split = [row for row in rows if len(row.cells) > 1]
        if not split or 2 * len(split) < len(rows):
            continue
        if delimiter == "\t":
            return delimiter
        cells = [cell for row in split for cell in row.cells[:200] if cell]
        numbers = sum(map(looks_numeric, cells))
        if delimiter != " " or not scores or 2 * numbers > len(cells):
            scores[delimiter] = (numbers, len(split))
    return max(scores, key=scores.__getitem__, default="\t")
