"""Matrices and time courses from delimited text and worksheets."""

from array import array
from collections.abc import Callable

import numpy as np

from regweave.contract.analysis import Kind
from regweave.contract.convert import course_samples
from regweave.contract.data import ExpressionMatrix, Floats, Network, Table, annotations
from regweave.contract.errors import InputError, counted, some
from regweave.contract.options import ReadOptions
from regweave.contract.result import Notes
from regweave.contract.times import parse_times
from regweave.formats._genes import tidy_genes
from regweave.formats._grid import Grid, Row
from regweave.formats._layout import Layout, find_layout
from regweave.formats._numbers import Notation, ambiguous_mark, looks_numeric

_MOST_SHOWN = 5


def read_matrix(grid: Grid, kind: Kind, options: ReadOptions) -> ExpressionMatrix:
    """Read an expression matrix, a time course, or the numbers of an edge matrix."""
    notes = Notes()
    layout = find_layout(grid, kind, options, notes)
    values, rows, lines = _read_body(grid, layout, _notation(grid, layout, options))
    if layout.declared_rows not in (None, len(rows)):
        raise grid.error(
            f"the GCT size line gives {layout.declared_rows} rows, but the table has {len(rows)}."
        )
    if layout.id_column is None:
        notes.say("The samples have no names, so they are numbered from 1.")
    described = {name: [row[k] for k in layout.values] for name, row in layout.column_notes.items()}
    if layout.is_course:
        values, columns = _sort_by_time(grid, values, described, notes)
    else:
        columns = annotations((layout.labels[k] for k in layout.values), described)

    def row_place(row: int) -> str:
        return grid.place(lines[row], layout.id_column)

    def column_place(column: int) -> str:
        return f"column {layout.values[column] + 1}"

    places: tuple[Callable[[int], str], ...]
    if options.samples_in_rows:
        values, genes, samples, places = values.T, columns, rows, (column_place, row_place)
    else:
        genes, samples, places = rows, columns, (row_place, column_place)
    _check_unique(grid, samples, places[1])
    if kind is Kind.NETWORK:
        _check_unique(grid, genes, places[0])
    else:
        values, genes = tidy_genes(grid.source, values, genes, places[0], options, notes)
    return ExpressionMatrix(values, genes, samples, notes)


def read_edge_matrix(grid: Grid, options: ReadOptions) -> Network:
    """Read edge weights, with targets in rows and regulators in columns."""
    weights = read_matrix(grid, Kind.NETWORK, options).to_frame()
    for row, column in np.argwhere(weights.isna().to_numpy())[:1]:
        raise grid.error(
            f"row {weights.index[row]}, column {weights.columns[column]} has no value.",
            "BAD_WEIGHT",
        )
    return Network.from_matrix(weights)


def _check_unique(grid: Grid, axis: Table, place: Callable[[int], str]) -> None:
    for name in axis.index[axis.index.duplicated()][:1]:
        places = some(map(place, np.flatnonzero(axis.index == name).tolist()))
        raise grid.error(f"{name} names more than one: {places}.", "DUPLICATE_NAMES", names=name)


def _notation(grid: Grid, layout: Layout, options: ReadOptions) -> Notation:
    native = "." if grid.delimiter is None else ""  # A worksheet's own numbers have a point.
    if options.decimal:
        if options.decimal == "point":
            return Notation(".", ",")
        return Notation("," + native, None if native else ".")
    body = [row for row in grid.head if row.line >= layout.first_line]
    cells = [cell for row in body for k in layout.values if looks_numeric(cell := row.cells[k])]
    if unclear := ambiguous_mark(cells, ",." if grid.delimiter == ";" else ","):
        line = next(row.line for row in body if unclear in map(str.strip, row.cells))
        raise grid.error(
            f"the mark in {unclear} ({grid.place(line)}) could be a decimal mark or group "
            "thousands. Name the decimal mark with --decimal point or --decimal comma.",
            "AMBIGUOUS_NUMBER",
        )
    commas, points = (sum(mark in cell for cell in cells) for mark in ",.")
    return Notation("," + native if commas > (0 if native else points) else ".")


def _read_body(grid: Grid, layout: Layout, notation: Notation) -> tuple[Floats, Table, list[int]]:
    """The values, the rows' names and annotations, and the line of each row."""
    numbers, lines = array("d"), []
    kept = [k for k in (layout.id_column, *layout.annotations) if k is not None]
    texts: dict[int, list[str]] = {k: [] for k in kept}
    first, last = layout.values[0], layout.values[-1] + 1
    contiguous = last - first == len(layout.values)
    unread: list[str] = []
    for row in grid.rows():
        if row.line < layout.first_line:
            continue
        grid.check_width(row, len(layout.labels), layout.left)
        cells = row.cells[first:last] if contiguous else [row.cells[k] for k in layout.values]
        try:
            numbers.fromlist(notation.parse_all(cells))
        except ValueError:
            unread += _unread_cells(grid, layout, notation, row)
            if len(unread) > _MOST_SHOWN:
                break
        lines.append(row.line)
        for k, column in texts.items():
            column.append(grid.name(row.cells[k]))
    if unread:
        marks = " If thousands are grouped, give --decimal." * any(
            "," in u.split(" on ")[0] for u in unread
        )
        raise grid.error(
            f"{'; '.join(unread[:_MOST_SHOWN])}{'; and more' * (len(unread) > _MOST_SHOWN)}. "
            f"Write numbers there, or NA for a missing value.{marks}",
            "TEXT_IN_VALUES",
        )

    values = np.frombuffer(numbers).reshape(len(lines), -1)
    names = (
        map(str, range(1, len(lines) + 1)) if layout.id_column is None else texts[layout.id_column]
    )
    rows = annotations(
        names, {layout.labels[k] or f"column {k + 1}": texts[k] for k in layout.annotations}
    )
    for at, column in np.argwhere(np.isinf(values))[:1]:
        k = layout.values[column]
        raise grid.error(
            f"column {layout.labels[k]} is infinite on {grid.place(lines[at], k)} "
            f"({rows.index[at]}). If that is the log of zero, give the values before the log.",
            "INFINITE_VALUE",
            line=lines[at],
        )
    for at in np.flatnonzero(rows.index == "")[:1]:
        raise grid.error(f"{grid.place(lines[at])} has values, but no name.", "EMPTY_NAME")
    return values, rows, lines


def _unread_cells(grid: Grid, layout: Layout, notation: Notation, row: Row) -> list[str]:
    name = "" if layout.id_column is None else f" ({some([row.get(layout.id_column)])})"
    unread = []
    for k in layout.values:
        try:
            notation.parse(row.cells[k])
        except ValueError:
            place = grid.place(row.line, k)
            unread.append(f"column {layout.labels[k]} holds {some([row.get(k)])} on {place}{name}")
    return unread


def _sort_by_time(
    grid: Grid, values: Floats, described: dict[str, list[str]], notes: Notes
) -> tuple[Floats, Table]:
    try:
        times = parse_times(described["time"])
    except InputError as error:
        raise grid.error(f"the second header row must be times. {error}", error.reason) from None
    rank = {name: k for k, name in enumerate(dict.fromkeys(described["condition"]))}
    order = np.lexsort((times, [rank[name] for name in described["condition"]]))
    described["time"] = [repr(time).removesuffix(".0") for time in times]
    if repeats := len(times) - len(set(zip(described["condition"], times, strict=True))):
        notes.say(
            f"{counted(repeats, 'column')} repeat a condition and time: these are replicates."
        )
    return values[:, order], course_samples(
        {k: [v[i] for i in order] for k, v in described.items()}
    )
