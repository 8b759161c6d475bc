"""Edge lists: two or more columns, or SIF."""

import math
import re
from dataclasses import replace

from regweave.contract.data import Network
from regweave.contract.errors import counted, some
from regweave.contract.names import plain
from regweave.contract.options import ReadOptions
from regweave.contract.result import Notes
from regweave.formats._grid import Grid, Row, load
from regweave.formats._numbers import is_whole, looks_numeric
from regweave.formats._source import Source

REGULATOR_HEADER = re.compile(
    r"(regulator|source|tf|transcriptionfactor|from|parent|gene1|genea|node1|v1)s?"
    r"(gene)?(id|name|symbol)?"
)
_TARGET_HEADER = re.compile(
    r"(target|to|child|tg|regulated|gene2|geneb|node2|v2|gene)s?(gene)?(id|name|symbol)?"
)
_WEIGHT_HEADERS = ("label", "weight", "probability", "score", "value", "edge", "gold", "v3")
_SIGN_HEADERS = ("sign", "type", "effect", "mode", "mor")
_RELATIONS = ("pd", "pp", "activates", "inhibits", "represses", "regulates", "interacts with")
_SIGNS = {"+": 1, "1": 1, "activation": 1, "-": -1, "-1": -1, "repression": -1}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

_Edge = tuple[str, str, float, int]


def read_edges(source: Source, options: ReadOptions) -> Network:
    """Read directed edges. A repeat counts once, and a label of 0 is no edge."""
    is_sif = source.suffix == ".sif"
    grid = load(source, options.worksheet)
    if is_sif and b"\t" in source.content:
        grid = load(source, delimiters="\t")
    rows = [row for row in grid.rows() if not row.get(0).startswith("#")] if grid.head else []
    nodes: list[str] = []
    if is_sif or (rows and all(row.get(1).lower() in (*_RELATIONS, "") for row in rows)):
        edges = _sif(grid, rows, nodes)
    else:
        edges = _columns(grid, rows[grid.titles :], options)
    stated = [edge for edge in edges if edge[2]]
    if not stated:
        raise grid.error(
            "it has no edges. Each line needs a regulator and a target.", "EMPTY_INPUT"
        )
    regulators, targets, weights, signs = zip(*stated, strict=True)
    network = Network.from_edges(regulators, targets, weights, signs, nodes)

    notes = Notes()
    if repeats := len(stated) - len(network.edges):
        notes.say(f"Counted {counted(repeats, 'repeated edge')} once.")
    if len(edges) > len(stated):
        notes.say(f"Left out {counted(len(edges) - len(stated), 'row')} labelled 0.")
    if loops := dict.fromkeys(a for a, b in zip(regulators, targets, strict=True) if a == b):
        notes.say(f"The edges have self-loops: {some(loops)}.")
    return replace(network, notes=notes)


def _sif(grid: Grid, rows: list[Row], nodes: list[str]) -> list[_Edge]:
    edges = []
    for row in rows:
        cells = (
            row.cells[0].split()
            if grid.delimiter == "\t" and b"\t" not in grid.source.content
            else row.cells
        )
        regulator, *rest = filter(None, map(grid.name, cells))
        if len(rest) == 1:
            raise grid.error(
                f"{grid.place(row.line)} has two fields. In SIF a line is a regulator, a type of "
                "interaction, and its targets.",
                line=row.line,
            )
        nodes += [regulator, *rest[1:]]
        edges += [(regulator, target, 1.0, 0) for target in rest[1:]]
    return edges


def _columns(grid: Grid, rows: list[Row], options: ReadOptions) -> list[_Edge]:
    if not rows:
        return []
    first, last = rows[0], rows[-1]
    columns = sorted({k for row in rows[:100] for k in row.filled})
    one_short = len(rows) > 1 and all(row.extent == first.extent + 1 for row in rows[1:100])
    labels = {k: plain(first.get(k - one_short)) if k >= one_short else "" for k in columns}
    if len(columns) > 2 and not labels[columns[0]] and is_whole(last.get(columns[0])):
        columns = columns[1:]  # R's row numbers.
    if len(columns) < 2:
        raise grid.error("an edge list needs two columns: regulators, and their targets.")

    sources = [k for k in columns if REGULATOR_HEADER.fullmatch(labels[k])]
    sinks = [k for k in columns if _TARGET_HEADER.fullmatch(labels[k])]
    named = bool(sources and sinks) and options.header != "no"
    regulator, target = (sources[0], sinks[0]) if named else columns[:2]
    others = [k for k in columns if k not in (regulator, target)]
    weight = next((k for k in others if labels[k] in _WEIGHT_HEADERS), None)
    sign = next((k for k in others if labels[k] in _SIGN_HEADERS), None)
    if weight is None and sign is None and len(others) == 1:
        weight = others[0]
    if not named and len(others) > 1 and all(looks_numeric(last.get(k)) for k in columns[1:]):
        raise grid.error(
            "it is a matrix, not a list of edges. `regweave threshold` makes a SIF list."
        )
    worded = any(looks_numeric(last.get(k)) and not looks_numeric(first.get(k)) for k in others)
    if named or options.header == "yes" or (worded and options.header is None):
        rows = rows[1:]

    edges = []
    for row in rows:
        ends = grid.name(row.get(regulator)), grid.name(row.get(target))
        if not all(ends) or any("\n" in end for end in ends):
            raise grid.error(
                f"{grid.place(row.line)} lacks a regulator or a target.", line=row.line
            )
        label = "" if weight is None else grid.name(row.get(weight)).lower()
        number = float(label.replace(",", ".").replace("−", "-")) if looks_numeric(label) else None
        value = number if number is not None and math.isfinite(number) else _WORDS.get(label, 1.0)
        marked = grid.name(row.get(sign)).lower() if sign is not None else label * (number is None)
        edges.append((*ends, value, _SIGNS.get(marked, 0)))
    return edges
