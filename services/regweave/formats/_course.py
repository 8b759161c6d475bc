"""The header of a time course: a row of conditions, a row of times, and perhaps replicates."""

import re
from collections import defaultdict

import numpy as np

from regweave.contract.analysis import Kind
from regweave.contract.convert import course_samples
from regweave.contract.data import Floats, Table
from regweave.contract.errors import InputError, counted
from regweave.contract.names import plain
from regweave.contract.options import ReadOptions
from regweave.contract.result import Notes
from regweave.contract.times import TIME_WORDS, parse_times
from regweave.formats._grid import Grid, Row
from regweave.formats._header import Header, left_margin
from regweave.formats._numbers import looks_numeric
from regweave.formats._words import heads_conditions, heads_names, heads_times

_REPLICATE_WORDS = ("replicate", "replicates", "rep")
_PREFIX = re.compile(r"[a-z]*")


def course_header(grid: Grid, kind: Kind, options: ReadOptions) -> Header | None:
    """The header of a time course, if the file is one."""
    left = left_margin(grid)
    for rows, from_title in _candidates(grid, left):
        replicates = [row for row in rows[1:3] if plain(row.get(left)) in _REPLICATE_WORDS][:1]
        rows = [row for row in rows if row not in replicates]
        if len(rows) < 2:
            continue
        conditions, times = _arranged(rows[0], rows[1], left)
        if _is_course(grid, conditions, times, left, from_title, options):
            return _header(grid, conditions, times, replicates, left)
    if kind is Kind.TIME_COURSE:
        raise grid.error(
            "a time course starts with a row of conditions and a row of times, but each column "
            "here has a name of its own. Give such a matrix with a sample sheet.",
            "NOT_A_TIME_COURSE",
        )
    return None


def _candidates(grid: Grid, left: int) -> list[tuple[list[Row], bool]]:
    """The rows that a header could start with, and whether the first passes for a title."""
    rows = grid.head[grid.titles : grid.titles + 3]
    candidates = [(rows, False)]
    if grid.titles and grid.head[grid.titles - 1].extent > left + 1:
        candidates.insert(0, ([grid.head[grid.titles - 1], *rows], True))
    elif commented := grid.commented_rows(max(row.extent for row in rows)):
        whole = [*commented, *rows]
        if any(heads_times(row.get(left)) for row in whole[: len(commented) + 1]):
            candidates.insert(0, (whole, True))
    return candidates


def _arranged(first: Row, second: Row, left: int) -> tuple[Row, Row]:
    """The conditions and the times, each over its columns."""
    if heads_conditions(second.get(left)) and plain(first.get(left)) in TIME_WORDS:
        return second, first
    corner = first.get(left)
    is_one_short = len(first.texts) == first.extent - left == second.extent - left - 1
    if is_one_short and not (heads_conditions(corner) or heads_names(corner)):
        return first.shifted(left), second
    return first, second


def _is_time(cell: str) -> bool:
    """Whether a cell is a time. A name that ends in a number, such as s1, is not."""
    prefix = _PREFIX.findall(cell.lower())[0]
    try:
        return prefix in ("", "d", *TIME_WORDS) and bool(parse_times([cell]))
    except InputError:
        return False


def _is_course(
    grid: Grid, conditions: Row, times: Row, left: int, from_title: bool, options: ReadOptions
) -> bool:
    """Whether two rows are conditions and times. Refuses where that cannot be told."""
    columns = [k for k in times.filled if k > left]
    names = [name for k in columns if (name := conditions.get(k))]
    corner = times.get(left)
    repeated, merged = len(set(names)) < len(names), len(names) < len(columns)
    if not names:
        return False
    if heads_times(corner):
        if repeated or merged or heads_conditions(conditions.get(left)):
            return True
        _check_not_times(grid, times, columns, options)
        return False
    if not repeated and not merged:
        return False
    first = conditions.get(left)
    is_gene = bool(first) and not heads_conditions(first) and not heads_names(first)
    if is_gene and all(map(looks_numeric, names)):
        return False  # There is no header, and the first gene has equal values.

    columns = [k for k in columns if _is_time(times.get(k))]
    stamps = [times.get(k) for k in columns]
    has_units = not all(map(looks_numeric, stamps))
    if stamps and (not corner or heads_names(corner)):
        return repeated or has_units or not corner or len(set(stamps)) < len(stamps)
    is_clear = has_units or heads_conditions(conditions.get(left))
    if stamps and plain(corner) in TIME_WORDS and is_clear:
        return True
    if stamps and _has_schedule(_spread(conditions.cells, times, left), times, columns):
        return True
    if repeated and not from_title:
        raise grid.error(
            f"the names in {grid.place(conditions.line)} repeat, as conditions do, but "
            f"{grid.place(times.line)} ({corner}) does not look like times. Add a row "
            "that starts with 'time'; or give each sample its own name, and a sample sheet.",
            "NOT_A_TIME_COURSE",
        )
    return False


def _check_not_times(grid: Grid, row: Row, columns: list[int], options: ReadOptions) -> None:
    """Refuse a row called "time" under distinct sample names, unless it is plainly a gene."""
    cells = [row.get(k) for k in columns]
    if options.header == "yes" or not all(map(_is_time, cells)):
        return
    if all(map(looks_numeric, cells)):
        numbers = [parse_times([cell])[0] for cell in cells]
        are_round = all((2 * number).is_integer() for number in numbers)
        is_regular = numbers == sorted(numbers) or len(set(numbers)) < len(numbers)
        if not (are_round and is_regular):
            return
    raise grid.error(
        f"{grid.place(row.line)} ({row.texts[0]}) could be a gene, or the times of the samples. "
        "For a gene, give --header yes. For times, write each column's condition above them, "
        "or move them to a sample sheet.",
        "AMBIGUOUS_HEADER",
    )


def _has_schedule(conditions: list[str], times: Row, columns: list[int]) -> bool:
    """Whether the second row is the same in all conditions, or a long rise within each."""
    runs = defaultdict(list)
    for k in columns:
        runs[conditions[k]].append(parse_times([times.get(k)])[0])
    if any(len(set(run)) < 3 for run in runs.values()):
        return False
    if len(runs) > 1 and len({frozenset(run) for run in runs.values()}) == 1:
        return True
    return all(run == sorted(run) and len(run) > 5 for run in runs.values())


def _spread(cells: list[str], times: Row, left: int) -> list[str]:
    """The condition of each column, where each is written once, as merged cells leave it."""
    labels = [cell.strip() for cell in cells] + [""] * (times.extent - len(cells))
    named = [label for label in labels[left + 1 :] if label]
    if len(set(named)) < len(named):
        return labels
    current = ""
    for k in range(left + 1, times.extent):
        if times.get(k):
            labels[k] = current = labels[k] or current
    return labels


def _header(grid: Grid, conditions: Row, times: Row, replicates: list[Row], left: int) -> Header:
    width = max(conditions.extent, times.extent)
    labels = list(map(grid.name, _spread(conditions.cells, times, left)[:width]))
    described = {"condition": labels, "time": grid.names(times, width)}
    last = max(row.line for row in (conditions, times, *replicates))
    if replicates:
        described["replicate"] = grid.names(replicates[0], width)
    # Annotations may be headed in either row.
    stamps = described["time"]
    headings = list(labels)
    for k, stamp in enumerate(stamps):
        is_heading = not any(map(str.isdigit, stamp)) and not conditions.get(k)
        if stamp and (is_heading or (k == left and heads_names(stamp))):
            headings[k], stamps[k] = stamp, ""
    return Header(headings, last + 1, left, described, is_course=True)


def sort_by_time(
    grid: Grid, values: Floats, described: dict[str, list[str]], notes: Notes
) -> tuple[Floats, Table]:
    """The values and their samples, in order of time within each condition."""
    try:
        times = parse_times(described["time"])
    except InputError as error:
        raise grid.error(f"the second header row must be times. {error}", error.reason) from None
    conditions = described["condition"]
    rank = {name: k for k, name in enumerate(dict.fromkeys(conditions))}
    order = np.lexsort((times, [rank[name] for name in conditions]))
    if repeats := len(times) - len(set(zip(conditions, times, strict=True))):
        notes.say(
            f"Found {counted(repeats, 'column')} with the condition and time of another: "
            "these are replicates."
        )
    described = described | {"time": [repr(time).removesuffix(".0") for time in times]}
    ordered = {role: [cells[k] for k in order] for role, cells in described.items()}
    return values[:, order], course_samples(ordered)
