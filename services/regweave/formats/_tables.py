"""Sample sheets, gene lists and id maps."""

import re
from urllib.parse import unquote

import pandas as pd

from regweave.contract.data import Table
from regweave.contract.errors import some
from regweave.contract.names import SYMBOL_COLUMNS, plain
from regweave.contract.options import ReadOptions
from regweave.formats._grid import Grid, Row, load
from regweave.formats._numbers import is_whole, looks_numeric
from regweave.formats._source import Source
from regweave.formats._workbook import is_workbook

GENE_HEADER = re.compile(
    r"x|v1|(gene|probe|ensembl|entrez|hgnc|mgi|locus|agi|tair|external|stable|seed|tf|regulator|"
    r"target|transcriptionfactor|feature|id|name|symbol|list|s(?=$))+s?"
)

_FEATURE = re.compile(r"^(?:[^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[^\t\n]*\t", re.M)
_GTF_GENE = re.compile(r'gene_id "([^"]+)"[^\n]*? gene(?:_name)? "([^"]+)"')
_GFF_GENE = re.compile(r"^[^\t\n]*\t[^\t\n]*\t\w*gene\t(?:[^\t\n]*\t){5}([^\r\n]*)", re.M)


def read_sheet(grid: Grid) -> Table:
    """Read a table of text under one header row."""
    header, *body = list(grid.rows())[grid.titles :] if grid.head else []
    if not body:
        raise grid.error("it has a header and no rows.", "EMPTY_INPUT")
    labels = [grid.name(cell) for cell in header.cells[: header.extent]]
    if all(row.extent > header.extent for row in body):  # R's row names have no header.
        labels.insert(header.filled[0], "")
    for row in body:
        grid.check_width(row, len(labels))
    columns = {}
    for k, label in enumerate(labels):
        cells = [grid.name(row.cells[k]) for row in body]
        if label in columns:
            raise grid.error(f"two columns are named {label}.", "DUPLICATE_NAMES", names=label)
        if label or any(cells):
            columns[label or f"column {k + 1}"] = cells
    if len(columns) < 2:
        raise grid.error(f"a sheet needs at least two columns, and it has only {some(columns)}.")
    return pd.DataFrame(columns, dtype=object)


def read_gene_list(source: Source, options: ReadOptions) -> Table:
    """Read one name a line, one line of names, or the column of names of a table."""
    grid = load(source, options.worksheet)
    if grid.delimiter == " " and len(grid.head) > 1 and not is_whole(grid.head[-1].get(0)):
        grid = load(source, delimiters="\t")  # The spaces are within names.
    rows = [row for row in grid.rows() if not row.get(0).startswith("#")] if grid.head else []
    if len(rows) == 1:
        cells = rows[0].cells
    else:
        rows, column = _gene_column(grid, rows, options)
        cells = [row.get(column) for row in rows]
    names = list(dict.fromkeys(filter(None, map(grid.name, cells))))
    if not names or (len(rows) == 1 and len(names) == 1 and plain(names[0]) in ("gene", "genes")):
        raise grid.error("it lists no genes.", "EMPTY_INPUT")
    for name in names:
        if "\n" in name or "\r" in name:
            raise grid.error(f"the quote before {name.split()[0]} is not closed on its line.")
    return pd.DataFrame({"gene": names}, dtype=object)


def _gene_column(grid: Grid, rows: list[Row], options: ReadOptions) -> tuple[list[Row], int]:
    """The rows that hold names, and the column that they are in."""
    headed = []
    for at, row in enumerate(rows[:5] if options.header != "no" else []):
        headed = [k for k in row.filled if GENE_HEADER.fullmatch(plain(row.get(k))[:60])]
        if headed or not any(" " in row.get(k) for k in row.filled):  # Only a title is passed.
            one_short = all(other.extent > row.extent for other in rows[at + 1 :])
            headed = [k + one_short for k in headed]
            rows = rows[at + 1 :] if headed or options.header == "yes" else rows
            break
    columns = sorted({k for row in rows for k in row.filled})
    worded = [k for k in columns if not all(looks_numeric(row.get(k)) for row in rows[1:] or rows)]
    if len(headed) > 1:
        headed = [k for k in headed if k in worded] or headed
    if not headed and len(worded) > 1:
        raise grid.error(
            "it has several columns of text. Put one gene on each line, or head the column of "
            "genes with the word gene.",
            "AMBIGUOUS_COLUMN",
        )
    column = (headed or worded or columns[-1:] or [0])[0]
    if (
        not headed
        and len(columns) > 1
        and not all(looks_numeric(rows[0].get(k)) for k in columns if k != column)
    ):
        rows = rows[1:]
    return rows, column


def read_id_map(source: Source, options: ReadOptions) -> Table:
    """Read ids with their symbols from a table, GTF or GFF."""
    if not is_workbook(source) and _FEATURE.search(text := source.text(), 0, 1_000_000):
        pairs = _GTF_GENE.findall(text) or [
            pair for line in _GFF_GENE.findall(text) for pair in _gff_names(line)
        ]
    else:
        pairs = _id_pairs(load(source, options.worksheet))
    pairs = [pair for pair in dict.fromkeys(pairs) if all(pair)]
    if not pairs:
        raise source.error("it gives no gene id with a symbol.", "EMPTY_INPUT")
    return pd.DataFrame(pairs, columns=["id", "symbol"], dtype=object)


def _gff_names(attributes: str) -> list[tuple[str, str]]:
    found = {k.strip(): unquote(v) for k, _, v in (a.partition("=") for a in attributes.split(";"))}
    symbol = next((found[k] for k in ("gene_name", "symbol", "Name", "gene") if k in found), "")
    ids = (found[key] for key in ("gene_id", "locus_tag", "ID") if key in found)
    return [(re.sub(r"^gene[:-]", "", identifier), symbol) for identifier in ids]


def _id_pairs(grid: Grid) -> list[tuple[str, str]]:
    rows = list(grid.rows())[grid.titles :]
    first, last = rows[0], rows[-1]
    columns = sorted({k for row in rows[:100] for k in row.filled})
    labels = {k: plain(first.get(k))[:60] for k in columns}
    if len(columns) > 2 and not labels[columns[0]] and is_whole(last.get(columns[0])):
        columns = columns[1:]
    if len(columns) < 2:
        raise grid.error("an id map needs two columns: gene ids, and their symbols.")
    identifier, symbol = columns[:2]
    if any(GENE_HEADER.fullmatch(label) for label in labels.values()):
        named = [k for word in SYMBOL_COLUMNS for k in columns if labels[k] == word]
        symbol = named[0] if named and labels[named[0]] != "gene" else symbol
        identifier, rows = next(k for k in columns if k != symbol), rows[1:]
    return [(grid.name(row.get(identifier)), grid.name(row.get(symbol))) for row in rows]
