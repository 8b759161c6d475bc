"""The header of a plain matrix or a GCT file."""

from dataclasses import dataclass, field, replace

from regweave.contract.errors import some
from regweave.contract.names import plain
from regweave.contract.options import ReadOptions
from regweave.contract.result import Notes
from regweave.formats._grid import Grid, Row, is_one_short
from regweave.formats._numbers import is_text_column, is_value, is_whole
from regweave.formats._words import SAMPLE_ROW, SUMMARY_ROWS, heads_names, heads_times


@dataclass(frozen=True)
class Header:
    """What stands above a matrix's rows. Columns count from the file's first, even if empty."""

    labels: list[str]
    """The header cell of each column."""
    first_line: int
    """Rows from this line on are data."""
    left: int
    """How many empty columns come first."""
    column_notes: dict[str, list[str]] = field(default_factory=dict)
    """Further header rows: a time course's, or those that a GCT file declares."""
    is_course: bool = False
    declared_rows: int | None = None
    declared_annotations: int | None = None


def left_margin(grid: Grid) -> int:
    """How many empty columns come before the table."""
    rows = grid.head[grid.titles :]
    return min(row.margin for row in rows) if len(rows) > 1 else 0


def gct_header(grid: Grid) -> Header | None:
    """The header of a GCT file, if the file is one."""
    if not grid.comments or grid.comments[0].texts not in (["1.2"], ["1.3"]):
        return None
    sizes = grid.head[0].texts
    are_sizes = all(is_whole(size) and int(size) >= 0 for size in sizes)
    if len(sizes) not in (2, 4) or not are_sizes or len(grid.head) < 2:
        raise grid.error("line 2 of a GCT file must give its numbers of rows and columns.")
    rows, samples, annotations, described = map(int, [*sizes, "1", "0"][:4])
    names, *others = above = grid.head[1 : 2 + described]
    if names.extent != 1 + annotations + samples:
        raise grid.error(
            f"the GCT size line gives {samples} samples, but the header has "
            f"{names.extent - 1 - annotations}."
        )
    return Header(
        labels=grid.names(names, names.extent),
        first_line=above[-1].line + 1,
        left=0,
        column_notes={row.get(0): grid.names(row, names.extent) for row in others},
        declared_rows=rows,
        declared_annotations=annotations,
    )


def plain_header(grid: Grid, options: ReadOptions, notes: Notes) -> Header:
    """One row of sample names, or none."""
    titles, rows = grid.head[: grid.titles], grid.head[grid.titles :]
    left = left_margin(grid)
    if titles and options.header != "no" and _names_one_sample(titles[-1], rows[0], left):
        rows.insert(0, titles.pop())
    if titles:
        notes.say(f"Skipped the text above the table: {some(row.texts[0] for row in titles)}.")

    first, body = rows[0], rows[1:]
    width = max(row.extent for row in rows)
    if options.header != "no":
        if is_one_short(first, body):
            first = first.shifted(left)
        if options.header == "yes" or not _could_be_data(first, body, left):
            header = Header(grid.names(first, first.extent), first.line + 1, left)
            return header if options.samples_in_rows else _with_notes(grid, header, body, notes)
        if commented := grid.commented_rows(width):
            return Header(grid.names(commented[-1], width), first.line, left)
        _check_headless(grid, first, left)
    notes.say("There is no header, so the columns are numbered from 1.")
    return Header([""] * width, first.line, left)


def _with_notes(grid: Grid, header: Header, body: list[Row], notes: Notes) -> Header:
    """Take rows that describe the samples, as CYCLOPS has below its header, out of the data."""
    left, described = header.left, dict[str, list[str]]()
    if not any(map(heads_names, header.labels[left + 1 : left + 2])):
        return header  # Beside a single column of names, any word may be a gene.
    for row in body[:-1]:
        label = row.get(left) or row.get(left + 1) or row.get(left + 2)
        if label and not SAMPLE_ROW.fullmatch(label):
            break
        described[label or f"row {row.line}"] = grid.names(row, len(header.labels))
        header = replace(header, first_line=row.line + 1, column_notes=described)
    if described:
        notes.say(f"Took these rows as notes on the samples, not as genes: {some(described)}.")
    return header


def _names_one_sample(title: Row, first: Row, left: int) -> bool:
    """Whether what looks like a title is the header of a single column of values."""
    is_data = first.extent == left + 2 and _could_be_data(first, [], left)
    return is_data and len(title.filled) == 1 and title.extent <= first.extent


def _could_be_data(row: Row, body: list[Row], left: int) -> bool:
    """Whether a row has a gene's name, and numbers wherever the rows below it do."""
    corner = row.get(left)
    if plain(corner) in ("", "unnamed0", "x") or heads_names(corner) or heads_times(corner):
        return False
    words = [k for k in range(left + 1, row.extent) if not is_value(row.get(k))]
    if len(words) == row.extent - left - 1:
        return bool(body) and not words and len(row.cells) > left + 1
    if any(heads_names(row.get(k)) for k in words):
        return False
    return all(is_text_column(other.get(k) for other in body) for k in words)


def _check_headless(grid: Grid, first: Row, left: int) -> None:
    """Refuse a first row of numbers, unless summary rows show that a read counter wrote it."""
    if first.get(left) == "N_unmapped" and len(first.texts) == 4 and len(set(first.texts)) == 2:
        raise grid.error(
            "it is STAR's table for one sample, counted in three ways by strand. Join the right "
            "column of each sample into one matrix. If these are three samples, give --header no.",
            "ONE_SAMPLE",
        )
    if not any(row.get(left).startswith(SUMMARY_ROWS) for row in grid.rows()):
        raise grid.error(
            f"{grid.place(first.line)} ({some(first.texts, 3)}) could be a header of "
            "numbers, or the first row of data. Say which with --header yes or --header no.",
            "AMBIGUOUS_HEADER",
        )
