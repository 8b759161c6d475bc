"""Where the parts of a matrix are: its header rows, its names, its annotations and its values."""

import re
from dataclasses import dataclass, field
from itertools import count

from regweave.contract.analysis import Kind
from regweave.contract.errors import InputError, counted, some
from regweave.contract.names import SYMBOL_COLUMNS, plain
from regweave.contract.options import ReadOptions
from regweave.contract.result import Notes
from regweave.contract.times import TIME_WORDS, parse_times
from regweave.formats._grid import Grid, Row
from regweave.formats._numbers import MISSING, is_text_column, is_whole, looks_numeric

CORNER = "target\\regulator"
"""The first cell of an edge matrix, which says which axis is which."""
SUMMARY_ROWS = ("__", "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")

_ID_HEADER = re.compile(
    r"(gene|probe|probeset|feature|transcript|tracking|target|locus|protein|sample|row|ensembl|"
    r"entrez|ncbi|orf|agi|tair)*s?(id|ids|idref|name|names|symbol|tag|regulator)?"
)
_COUNTER_HEADERS = ("", "unnamed0", "x", "1", "index", "no", "row")
_GENE_ANNOTATION = re.compile(
    r"chr|chrom|chromosome(name)?|seqnames?|strand|(gene)?(start|end|stop)(position)?|width|"
    r"(gene|effective)?length|(ncbi|entrez)(gene)?(id)?|geneid|description|(gene)?biotype"
)
_SAMPLE_ANNOTATION = re.compile(r"condition|treatment|time|timepoint|hours?|days?|replicate|batch")
_CONDITION_CORNERS = ("condition", "conditions", "treatment", "treatments")
_CLEAR_TIME_WORDS = {word for word in TIME_WORDS if len(word) > 3 and word != "mins"}


@dataclass
class Layout:
    """A matrix's layout. Columns are counted from the file's first, even if that is empty."""

    labels: list[str]
    """The header cell of each column."""
    first_line: int
    """Rows from this line on are data."""
    left: int
    """How many empty columns come first."""
    column_notes: dict[str, list[str]] = field(default_factory=dict)
    """Further header rows: a time course's, or those that a GCT file declares."""
    declared_rows: int | None = None
    id_column: int | None = None
    annotations: list[int] = field(default_factory=list)
    values: list[int] = field(default_factory=list)
    is_course: bool = False


def find_layout(grid: Grid, kind: Kind, options: ReadOptions, notes: Notes) -> Layout:
    """Work out the layout from the first rows."""
    if grid.comments and grid.comments[0].get(0) in ("#1.2", "#1.3"):
        layout = _gct(grid)
    else:
        layout = _headers(grid, kind, options, notes)
    body = [row for row in grid.head if row.line >= layout.first_line]
    if not body:
        is_geo = any(row.get(0).startswith("!Series") for row in grid.comments)
        raise grid.error(
            f"the table has {counted(len(layout.labels) - layout.left - 1, 'sample')} and no rows."
            + " That is usual for a GEO sequencing series: the counts are in its supplementary "
            "files." * is_geo,
            "EMPTY_INPUT",
        )
    for row in body:
        grid.check_width(row, len(layout.labels), layout.left)
    _assign_columns(grid, layout, body, kind, options, notes)
    return layout


def _labels(grid: Grid, row: Row, width: int) -> list[str]:
    return [grid.name(row.get(k)) for k in range(width)]


def _gct(grid: Grid) -> Layout:
    sizes = [grid.head[0].get(k) for k in grid.head[0].filled]
    if len(sizes) not in (2, 4) or not all(map(is_whole, sizes)) or len(grid.head) < 2:
        raise grid.error("line 2 of a GCT file must give its numbers of rows and columns.")
    rows, samples, columns, extra = map(int, [*sizes, "1", "0"][:4])
    header, *described = grid.head[1 : 2 + max(extra, 0)]
    if header.extent != 1 + columns + samples:
        raise grid.error(
            f"the GCT size line gives {samples} samples, but the header has "
            f"{header.extent - 1 - columns}."
        )
    return Layout(
        labels=_labels(grid, header, header.extent),
        first_line=[header, *described][-1].line + 1,
        left=0,
        column_notes={row.get(0): _labels(grid, row, header.extent) for row in described},
        declared_rows=rows,
        annotations=list(range(1, 1 + columns)),
    )


def _headers(grid: Grid, kind: Kind, options: ReadOptions, notes: Notes) -> Layout:
    titles, rows = grid.head[: grid.titles], grid.head[grid.titles :]
    left = min(row.filled[0] for row in rows) if len(rows) > 1 else 0
    if kind in (Kind.EXPRESSION, Kind.TIME_COURSE) and not options.samples_in_rows:
        course = _course(grid, [*titles[-1:], *rows], bool(titles), left, kind)
        if course:
            return course
    if titles:
        notes.say(f"Skipped the text above the table: {some(t.get(t.filled[0]) for t in titles)}.")

    header, body = rows[0], rows[1:]
    corner = header.get(left)
    is_data = all(
        looks_numeric(c) or c.strip().lower() in MISSING for c in header.cells[left + 1 :]
    )
    named_corner = _ID_HEADER.fullmatch(plain(corner)) or plain(corner) in _CLEAR_TIME_WORDS
    longer = sum(row.extent == header.extent + 1 for row in body)
    if options.header != "no" and body and 2 * longer >= len(body) and not named_corner:
        labels = _labels(grid, header, header.extent)
        return Layout([*labels[:left], "", *labels[left:]], header.line + 1, left)
    if options.header == "no" or (options.header is None and is_data and not named_corner):
        width = max(row.extent for row in rows)
        commented = [row for row in grid.comments[-1:] if row.filled and row.extent == width]
        if commented and options.header is None:
            labels = _labels(grid, commented[0], width)
            return Layout([labels[0].lstrip("# "), *labels[1:]], header.line, left)
        if options.header is None and not any(
            r.get(left).startswith(SUMMARY_ROWS) for r in grid.rows()
        ):
            raise grid.error(
                f"{grid.place(header.line)} ({some(header.cells[left:], 3)}) could be a header of "
                "numbers, or the first row of data. Say which with --header yes or --header no.",
                "AMBIGUOUS_HEADER",
            )
        notes.say("There is no header, so the columns are numbered from 1.")
        return Layout([""] * width, header.line, left)
    return Layout(_labels(grid, header, header.extent), header.line + 1, left)


def _course(grid: Grid, rows: list[Row], has_title: bool, left: int, kind: Kind) -> Layout | None:
    """The layout of a time course, if the file is one."""

    def values(row: Row) -> list[str]:
        return [row.get(k) for k in row.filled if k > left]

    def repeats(row: Row) -> bool:
        return len(set(values(row))) < len(values(row))

    # A row of merged condition cells looks like a title, but stands over columns of values.
    if has_title and not (values(rows[0]) and _are_times(values(rows[1]))):
        rows, has_title = rows[1:], False
    if len(rows) < 2:
        return None
    conditions, times, *body = rows
    if plain(times.get(left)) in _CONDITION_CORNERS and plain(conditions.get(left)) in TIME_WORDS:
        conditions, times = times, conditions
    corner = plain(times.get(left))
    labelled = corner in _CLEAR_TIME_WORDS or (corner.startswith("time") and corner != "timeless")
    merged = conditions.extent < times.extent and (not corner or corner in TIME_WORDS)
    if not (labelled or merged or repeats(times if has_title else conditions)):
        if kind is Kind.TIME_COURSE:
            raise grid.error(
                "a time course starts with a row of conditions and a row of times, but each column "
                "here has a name of its own. Give such a matrix with a sample sheet.",
                "NOT_A_TIME_COURSE",
            )
        return None

    width = times.extent
    grid.check_width(Row(conditions.line, conditions.cells + [""] * width), width)
    labels, stamps = _labels(grid, conditions, width), _labels(grid, times, width)
    named = [label for label in labels[left + 1 :] if label]
    if len(set(named)) == len(named):  # Each is written once, over its first column.
        for k in range(left + 2, width):
            labels[k] = labels[k] or labels[k - 1] * bool(stamps[k])
    if not (labelled or not corner or corner in TIME_WORDS or _has_schedule(labels, stamps, left)):
        raise grid.error(
            f"the names in {grid.place(conditions.line)} repeat, as conditions do, but "
            f"{grid.place(times.line)} ({times.get(left)}) does not look like times. Add a row "
            "that starts with 'time'; or give each sample its own name, and a sample sheet.",
            "NOT_A_TIME_COURSE",
        )
    described = {"condition": labels, "time": stamps}
    last = max(conditions.line, times.line)
    if body and plain(body[0].get(left)) in ("replicate", "replicates"):
        described["replicate"], last = _labels(grid, body[0], width), body[0].line
    return Layout(labels, last + 1, left, described, is_course=True)


def _are_times(cells: list[str]) -> bool:
    try:
        return bool(parse_times(cells))
    except InputError:
        return False


def _has_schedule(conditions: list[str], stamps: list[str], left: int) -> bool:
    """Whether the second row rises within each condition, or is the same in all."""
    points = [(c, t) for c, t in zip(conditions[left + 1 :], stamps[left + 1 :], strict=True) if t]
    if not _are_times([t for _, t in points]):
        return False
    runs: dict[str, list[float]] = {}
    for (condition, _), time in zip(points, parse_times([t for _, t in points]), strict=True):
        runs.setdefault(condition, []).append(time)
    if any(len(set(run)) < 3 for run in runs.values()):
        return False
    shared = len(runs) > 1 and len({frozenset(run) for run in runs.values()}) == 1
    return shared or all(run == sorted(run) and len(run) > 5 for run in runs.values())


def _assign_columns(
    grid: Grid, layout: Layout, body: list[Row], kind: Kind, options: ReadOptions, notes: Notes
) -> None:
    labels, headless = layout.labels, not any(layout.labels)
    cells = {k: [row.get(k) for row in body] for k in range(layout.left, len(labels))}
    cells = {k: column for k, column in cells.items() if labels[k] or any(column)}
    text = [k for k, column in cells.items() if is_text_column(column)]
    layout.id_column, counter = _id_column(grid, layout, cells, text, kind, options)

    def is_annotation(k: int) -> bool:
        label = plain(labels[k])
        if kind is Kind.NETWORK:
            return False
        if layout.is_course:
            return not layout.column_notes["time"][k] and (k in text or bool(label))
        if options.samples_in_rows:
            return k in text or bool(_SAMPLE_ANNOTATION.fullmatch(label))
        return k in text or label in SYMBOL_COLUMNS or bool(_GENE_ANNOTATION.fullmatch(label))

    rest = [k for k in cells if k not in (layout.id_column, counter)]
    if layout.declared_rows is not None:
        layout.annotations = [k for k in [0, *layout.annotations] if k != layout.id_column]
    else:
        named_first = layout.left in rest and _ID_HEADER.fullmatch(plain(labels[layout.left]))
        layout.annotations = [
            k for k in rest if is_annotation(k) or (named_first and k == layout.left)
        ]
    layout.values = sorted(set(rest) - set(layout.annotations))
    if headless:
        for number, k in enumerate(layout.values, 1):
            labels[k] = str(number)
    if not layout.values:
        raise grid.error(
            f"no column holds numbers. The columns are: {some(labels[layout.left :])}.", "NO_VALUES"
        )
    needed = [labels, *([layout.column_notes["time"]] if layout.is_course else [])]
    if unnamed := [k + 1 for k in layout.values if not all(row[k] for row in needed)]:
        what = "condition or no time" if layout.is_course else "name"
        raise grid.error(f"column {some(unnamed)} has values, but no {what}.", "EMPTY_NAME")
    if layout.annotations:
        names = some((labels[k] or f"column {k + 1}" for k in layout.annotations), 12)
        notes.say(f"Set aside as annotation: {names}.")


def _id_column(
    grid: Grid,
    layout: Layout,
    cells: dict[int, list[str]],
    text: list[int],
    kind: Kind,
    options: ReadOptions,
) -> tuple[int | None, int | None]:
    """The column of row names, if there is one; and a column that only counts rows."""
    first = layout.left
    header, column = plain(layout.labels[first]), cells.get(first, [])
    counts = any(
        all(cell == str(n) for cell, n in zip(column, count(start), strict=False))
        for start in (0, 1)
    )
    counter = first if counts and header in _COUNTER_HEADERS and first + 1 in text else None
    if options.id_column is not None:
        wanted = options.id_column
        for same in (lambda label: label == wanted, lambda label: plain(label) == plain(wanted)):
            if found := [k for k in cells if same(layout.labels[k])]:
                return found[0], counter
        others = some((layout.labels[k] for k in dict.fromkeys([first, *text])), 12)
        raise grid.error(f"there is no column {wanted!r}. Try one of: {others}.", "NO_SUCH_COLUMN")
    if counter is not None:
        return first + 1, counter
    is_named = _ID_HEADER.fullmatch(header) or kind is Kind.NETWORK or layout.is_course
    measured = all(looks_numeric(cell) or cell.lower() in MISSING for cell in column)
    if options.samples_in_rows:
        unnamed = _SAMPLE_ANNOTATION.fullmatch(header) or (measured and not is_named)
        return (None if unnamed else first), None
    if not measured or (is_named and (header or all(map(is_whole, column)))):
        return first, None
    if text:
        return text[0], None
    raise grid.error(
        f"the first column ({layout.labels[first]}) holds measurements, not gene names. If the "
        "genes are across the header, give --samples-in-rows. If those numbers are ids, give "
        "--id-column with the column's name.",
        "NO_GENE_NAMES",
    )
