"""Tables, matrices and networks as files."""

import csv
import io
import pickle
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np
import pandas as pd

from regweave.contract.data import Data, ExpressionMatrix, Network, Table, split_names
from regweave.contract.errors import InputError
from regweave.contract.times import parse_times
from regweave.formats._layout import CORNER

_FORMULA = re.compile(r"'*[=+\-@]")
_BLOCK_CELLS = 500_000


def write(data: Data, file: IO[bytes], form: str) -> None:
    """Write to an open file as "tsv", "csv" or "xlsx"; a network also as "gml", "graphml" or "sif".

    A network is a matrix in CSV, with targets in rows, and otherwise a list of edges.
    """
    if isinstance(data, Network) and form in ("gml", "graphml"):
        return _write_graph(data, file, form)
    if isinstance(data, Network) and form == "sif":
        return _write_sif(data, file)
    if isinstance(data, pd.DataFrame) and form == "pickle":
        return _write_chains(data, file)
    if form not in ("tsv", "csv", "xlsx"):
        raise InputError(f"This data cannot be written as {form}.", "WRONG_FORMAT", format=form)

    headers: list[Sequence[Any]]
    if isinstance(data, ExpressionMatrix):
        headers, blocks = _matrix_rows(data)
    elif isinstance(data, Network) and form == "csv":
        weights = data.to_matrix()
        headers, blocks = (
            [[CORNER, *weights.columns]],
            _blocks(weights.reset_index(allow_duplicates=True)),
        )
    else:
        table = data.edges if isinstance(data, Network) else data
        headers, blocks = [list(table.columns)], _blocks(table)
    if form == "xlsx":
        return _write_workbook(headers, blocks, file)
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text, delimiter="\t" if form == "tsv" else ",", lineterminator="\n")
    writer.writerows([_guarded(cell) for cell in header] for header in headers)
    for block in blocks:
        writer.writerows(zip(*(_cells(column) for _, column in block.items()), strict=True))
    text.detach()
    return None


def _guarded(cell: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe, which readers remove."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _cells(column: "pd.Series[Any]") -> list[Any]:
    if pd.api.types.is_numeric_dtype(column.dtype):
        return (
            column.astype(object).where(column.notna(), "NA") if column.hasnans else column
        ).tolist()
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    cells: list[Any] = np.array([_guarded(cell) for cell in distinct], dtype=object)[codes].tolist()
    return cells


def _blocks(table: Table) -> Iterable[Table]:
    height = max(1, _BLOCK_CELLS // max(1, table.shape[1]))
    return (table.iloc[start : start + height] for start in range(0, len(table), height))


def _matrix_rows(matrix: ExpressionMatrix) -> tuple[list[Sequence[Any]], Iterable[Table]]:
    genes, samples = matrix.genes.reset_index(names="gene", allow_duplicates=True), matrix.samples
    headers: list[Sequence[Any]] = [[*genes.columns, *samples.index]]
    if list(samples.columns[:2]) == ["condition", "time"] and "@" in samples.index[0]:
        extra = genes.columns[1:]
        headers = [["condition", *extra, *samples["condition"]]]
        headers.append(["time", *[""] * len(extra), *parse_times(samples["time"].tolist())])
        if "replicate" in samples.columns:
            headers.append(["replicate", *[""] * len(extra), *samples["replicate"]])

    def blocks() -> Iterable[Table]:
        start = 0
        for values in matrix.blocks():
            names = genes.iloc[start : start + len(values)].reset_index(drop=True)
            yield pd.concat([names, pd.DataFrame(values)], axis=1)
            start += len(values)

    return headers, blocks()


def _write_workbook(headers: list[Sequence[Any]], blocks: Iterable[Table], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [*headers, *(row for block in blocks for row in block.itertuples(index=False))]:
        cells = [WriteOnlyCell(sheet, None if pd.isna(value) else value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"
        sheet.append(cells)
    book.save(file)


def _write_graph(network: Network, file: IO[bytes], form: str) -> None:
    import networkx

    graph = networkx.DiGraph()
    for name, symbol in network.nodes["symbol"].items():
        graph.add_node(name, **({"symbol": symbol} if symbol else {}))
    # tolist() gives Python floats: networkx writes NumPy's in a form that it cannot read.
    columns = (network.edges[name].tolist() for name in ("regulator", "target", "weight", "sign"))
    for regulator, target, weight, sign in zip(*columns, strict=True):
        signed = {"sign": sign} if sign else {}
        graph.add_edge(regulator, target, weight=weight, interaction="pd", **signed)
    (networkx.write_gml if form == "gml" else networkx.write_graphml_xml)(graph, file)


def _write_sif(network: Network, file: IO[bytes]) -> None:
    names = {name: re.sub(r"[\t\r\n]+", " ", name) for name in network.nodes.index}
    pairs = list(zip(network.edges["regulator"], network.edges["target"], strict=True))
    linked = {name for pair in pairs for name in pair}
    lines = [f"{names[regulator]}\tpd\t{names[target]}\n" for regulator, target in pairs]
    lines += [f"{shown}\n" for name, shown in names.items() if name not in linked]
    file.write("".join(lines).encode())


def _write_chains(table: Table, file: IO[bytes]) -> None:
    """The original hCSI's layout: by target, then by network, a list of (parents, target)."""
    chains = []
    for target, draws in table.groupby("target", sort=False, observed=True):
        networks = []
        for _, column in draws.drop(columns="target").items():
            codes, cells = pd.factorize(column)
            sets = [(split_names(cell), target) for cell in cells]
            networks.append([sets[code] for code in codes.tolist()])
        chains.append(networks)
    pickle.dump(chains, file, protocol=4)
