"""Networks, heat maps and dot plots as SVG. Names stay text, in whatever script."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regweave.contract.data import Table
from regweave.report._page import render

_LONGEST_LABEL = 26
_WIDTH = 1100
_SIGN_COLOURS = {1: "#0072b2", -1: "#d55e00", 0: "#555555"}
_SERIES_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#999999",
)
_RAMP = np.array([[255, 255, 255], [158, 202, 225], [49, 130, 189], [8, 48, 107]])


def _short(text: str, most: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _room(labels: Sequence[str], font: float) -> float:
    """The width to allow for text."""
    wide = (sum(1.0 if ord(c) > 0x2E7F else 0.66 for c in _short(label)) for label in labels)
    return font * max(wide, default=1) + 8


def _grid(count: int, width: float, height: float) -> dict[str, Any]:
    """Panels of one size in rows that are about as wide as the page."""
    columns = max(1, min(count, int(_WIDTH / width + 0.2)))
    columns = math.ceil(count / math.ceil(count / columns))
    return {
        "corners": [
            (round(k % columns * width), round(k // columns * height)) for k in range(count)
        ],
        "width": max(round(columns * width), 440),
        "height": round(math.ceil(count / columns) * height),
    }


def circle_order(edges: Table, genes: Sequence[str]) -> list[str]:
    """Order genes around a circle so that the edges that come first join neighbours."""
    chains = {gene: [gene] for gene in genes}
    for a, b in zip(edges["regulator"], edges["target"], strict=True):
        left, right = chains[a], chains[b]
        if left is not right:
            left = left if 2 * left.index(a) >= len(left) - 1 else left[::-1]
            right = right if 2 * right.index(b) <= len(right) - 1 else right[::-1]
            chains |= dict.fromkeys(joined := left + right, joined)
    return list(dict.fromkeys(gene for chain in chains.values() for gene in chain))


def networks(edges: Mapping[str, Table], labels: Mapping[str, str], solid_from: float) -> str:
    """One panel for each network, with the genes of `labels` in the same places in all."""
    radius = max(120.0, 4.0 * len(labels))
    font = 11 if len(labels) <= 30 else 10
    half = radius + _room(list(labels.values()), font) + 10
    angles = {gene: 2 * math.pi * k / len(labels) - math.pi / 2 for k, gene in enumerate(labels)}
    places = {gene: radius * complex(math.cos(a), math.sin(a)) for gene, a in angles.items()}
    nodes = [
        {
            "label": _short(labels[gene]),
            "name": labels[gene],
            "at": _point(places[gene]),
            "turn": round(math.degrees(angle) + 180 * (flipped := math.cos(angle) < -1e-9), 1),
            "offset": round((-1 if flipped else 1) * (radius + 9), 1),
        }
        for gene, angle in angles.items()
    ]
    panels = [
        {
            "title": _short(name, 40),
            "edges": [
                _arrow(places[regulator], places[target], radius, weight, sign)
                | {
                    "tip": f"{labels[regulator]} → {labels[target]}: {weight:.2f}"[:200],
                    "dashed": weight < solid_from,
                }
                for regulator, target, weight, sign in table.iloc[::-1].itertuples(index=False)
            ],
        }
        for name, table in edges.items()
    ]
    signed = any(table["sign"].any() for table in edges.values())
    layout = _grid(len(panels), 2 * half, 2 * half + 24)
    return render(
        "networks.svg", panels=panels, nodes=nodes, half=round(half), font=font,
        colours=_SIGN_COLOURS, signed=signed, solid_from=solid_from, **layout,
    )  # fmt: skip


def _point(z: complex) -> str:
    return f"{z.real:.1f},{z.imag:.1f}"


def _arrow(start: complex, end: complex, radius: float, weight: float, sign: int) -> dict[str, Any]:
    """A curve that bows inwards, and to one side so that opposite edges do not coincide."""
    span = end - start
    bend = (start + end) / 2 * (0.68 - 0.28 * abs(span) / radius) + 0.06j * span
    heading = (end - bend) / abs(end - bend)
    tip = end - 5 * heading
    base = tip - 7 * heading
    head = [tip, base + 3.2j * heading, base - 3.2j * heading]
    if sign < 0:
        base = tip - 2 * heading
        head = [
            corner + side * 4.5j * heading
            for corner, side in ((tip, 1), (tip, -1), (base, -1), (base, 1))
        ]
    return {
        "path": f"M{_point(start)}Q{_point(bend)} {_point(base)}",
        "head": " ".join(map(_point, head)),
        "colour": _SIGN_COLOURS[int(np.sign(sign))],
        "stroke": round(0.6 + 1.8 * weight, 1),
        "opacity": round(0.5 + 0.5 * weight, 2),
    }


def _shade(share: float) -> str:
    stops = np.linspace(0, 1, len(_RAMP))
    return "#" + "".join(f"{round(np.interp(share, stops, channel)):02x}" for channel in _RAMP.T)


def heat_maps(matrices: Mapping[str, pd.DataFrame], top: float) -> str:
    """One panel for each matrix, all with the same axes, coloured from 0 to `top`."""
    first = next(iter(matrices.values()))
    cell = 16 if max(first.shape) <= 20 else 10
    font = 10 if cell > 10 else 8.5
    left, above = _room(list(first.index), font) + 20, _room(list(first.columns), font) + 42
    shades = [_shade(level / 25) for level in range(26)]
    panels = []
    for name, matrix in matrices.items():
        levels = np.rint(matrix.to_numpy() / top * 25).astype(int)
        # One path for each shade keeps the file small.
        paths = [
            (
                shades[level],
                "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(levels == level).tolist()),
            )
            for level in np.unique(levels[levels > 0])
        ]
        panels.append({"title": _short(name, 40), "paths": paths})
    rows, columns = first.shape
    layout = _grid(len(panels), max(left + cell * columns + 24, 200), above + cell * rows + 20)
    return render(
        "heat_maps.svg", panels=panels, cell=cell, font=font, left=round(left), above=round(above),
        rows=list(map(_short, first.index)), columns=list(map(_short, first.columns)),
        shades=shades, top=top, **layout,
    )  # fmt: skip


def dot_plot(values: pd.DataFrame, axis: str) -> str:
    """One line for each row, with a dot from 0 to 1 for each column. The extremes are named."""
    labels = [_short(label, 56) for label in values.index]
    names = [_short(name, 18) for name in values.columns]
    colours = [_SERIES_COLOURS[k % len(_SERIES_COLOURS)] for k in range(len(names))]
    rows = [
        {"label": label, "values": row.round(3).tolist(), "low": row.argmin(), "high": row.argmax()}
        for label, row in zip(labels, values.to_numpy(), strict=True)
    ]
    margin = _room(names, 10) + 8
    left = 7.2 * max(map(len, labels)) + 10
    return render(
        "dot_plot.svg",
        rows=rows,
        names=names,
        colours=colours,
        left=round(left),
        margin=round(margin),
        axis=axis,
    )
