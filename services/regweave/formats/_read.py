"""The one way in for files."""

import os
from pathlib import Path
from typing import Any

from regweave.contract.analysis import Kind
from regweave.contract.data import Data
from regweave.contract.errors import InputError, some
from regweave.contract.names import plain
from regweave.contract.options import ReadOptions
from regweave.contract.samples import SAMPLE_COLUMNS
from regweave.formats._edges import REGULATOR_HEADER, read_edges
from regweave.formats._grid import load
from regweave.formats._layout import CORNER
from regweave.formats._matrix import read_edge_matrix, read_matrix
from regweave.formats._numbers import is_whole, looks_numeric
from regweave.formats._single_cell import is_h5ad, read_10x, read_h5ad
from regweave.formats._source import Source
from regweave.formats._tables import read_gene_list, read_id_map, read_sheet


def read(
    path: str | os.PathLike[str],
    kind: Kind | str = Kind.EXPRESSION,
    *,
    name: str = "",
    **options: Any,
) -> Any:
    """Read a file as people save it: any delimiter, encoding or compression, or a workbook.

    Args:
        path: The file, or a 10x folder. "book.xlsx#Counts" names a worksheet.
        kind: What it holds: "expression" (a matrix or a time course), "matrix", "time-course",
            "sheet", "id-map", "gene-list", "edges", or "network" (a matrix of edge weights).
        name: What messages call the file. By default, its path.
        **options: The fields of `regweave.contract.options.ReadOptions`, such as `duplicates`.

    Returns:
        An `ExpressionMatrix` for the first three kinds, a `Network` for the last two, and
        otherwise a DataFrame of text.

    Raises:
        InputError: The file cannot be read, or could be read in two ways. The message says where,
            and which option settles it.
    """
    if kind not in list(Kind):
        raise InputError(
            f"The kind must be one of {some(Kind, 10)}, but it is {kind!r}.", "BAD_OPTION"
        )
    source, settings = _open(path, name, options)
    try:
        return _read(source, Kind(kind), settings)
    except InputError as error:
        if "file" in error.details:
            raise
        raise source.error(str(error), error.reason, **error.details) from None


def _open(
    path: str | os.PathLike[str], name: str, options: dict[str, Any]
) -> tuple[Source, ReadOptions]:
    text = os.fspath(path)
    book, _, worksheet = text.rpartition("#")
    if book and not os.path.lexists(text) and os.path.isfile(book):
        text, options = book, options | {"worksheet": worksheet}
    return Source(Path(text), name or text), ReadOptions.of(options)


def _read(source: Source, kind: Kind, options: ReadOptions) -> Data:
    match kind:
        case Kind.SHEET:
            return read_sheet(load(source, options.worksheet))
        case Kind.GENE_LIST:
            return read_gene_list(source, options)
        case Kind.ID_MAP:
            return read_id_map(source, options)
        case Kind.EDGES:
            return read_edges(source, options)
        case Kind.NETWORK:
            return read_edge_matrix(load(source, options.worksheet), options)
    if os.path.isdir(source.path):
        return read_10x(source, options)
    if is_h5ad(source):
        return read_h5ad(source, options)
    return read_matrix(load(source, options.worksheet), kind, options)


def guess_kind(path: str | os.PathLike[str], worksheet: str | None = None) -> Kind:
    """What a file seems to hold. An analysis never guesses: it knows what it asked for."""
    source, options = _open(path, "", {"worksheet": worksheet})
    by_suffix = {".sif": Kind.EDGES, ".gtf": Kind.ID_MAP, ".gff": Kind.ID_MAP, ".gff3": Kind.ID_MAP}
    if source.suffix in by_suffix:
        return by_suffix[source.suffix]
    if source.suffix in (".gmt", ".gaf", ".fcs"):
        raise source.error(f"no analysis reads {source.suffix} files.", "WRONG_KIND")
    if os.path.isdir(source.path) or is_h5ad(source):
        return Kind.EXPRESSION
    grid = load(source, options.worksheet)
    header, last = grid.head[grid.titles], grid.head[-1]
    labels = [plain(header.get(k)) for k in header.filled]
    cells = [last.get(k) for k in last.filled]
    words = [not looks_numeric(cell) for cell in cells]
    if header.get(0) == CORNER:
        return Kind.NETWORK
    if len(header.filled) == len(cells) == 1 or (words == [False, True] and is_whole(cells[0])):
        return Kind.GENE_LIST
    if ({*SAMPLE_COLUMNS, "time"} & set(labels) and "condition" in labels) or (
        labels[0] == "sample" and any(words[1:])
    ):
        return Kind.SHEET
    is_pairs = len(cells) <= 3 and len(header.filled) <= 3 and all(words[:2])
    return (
        Kind.EDGES
        if is_pairs or (any(map(REGULATOR_HEADER.fullmatch, labels[:2])) and sum(words) > 1)
        else Kind.EXPRESSION
    )
