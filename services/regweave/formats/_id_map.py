"""Gene ids with their symbols, from a table, GTF or GFF."""

import re
from urllib.parse import unquote

import pandas as pd

from regweave.contract.data import Table
from regweave.contract.names import SYMBOL_COLUMNS
from regweave.contract.options import ReadOptions
from regweave.formats._grid import Grid, Row
from regweave.formats._load import load
from regweave.formats._records import content_rows, read_records
from regweave.formats._source import Source
from regweave.formats._words import heads_names
from regweave.formats._workbook import is_workbook

_FEATURE = re.compile(r"^(?:[^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[^\t\n]*\t", re.M)
_GTF_GENE = re.compile(r'^(?=.*?\bgene_id "([^"\n]+)").*?\bgene(?:_name)? "([^"\n]+)"', re.M)
_GFF_GENE = re.compile(r"^[^\t\n]*\t[^\t\n]*\t\w*gene\t(?:[^\t\n]*\t){5}([^\r\n]*)", re.M)
# "na" and "nan" are genes of the fly.
_NO_NAME = frozenset({"", "NA", "<NA>", "N/A", "#N/A", "NaN", "NULL", "-", "---"})

_Pair = tuple[str, str]


def read_id_map(source: Source, options: ReadOptions) -> Table:
    """Read the distinct pairs of an id and a symbol."""
    text = "" if is_workbook(source) else source.text()
    if _FEATURE.search(text, 0, 1_000_000):
        pairs = _GTF_GENE.findall(text) or _gff_pairs(text)
    else:
        pairs = _table_pairs(load(source, options.worksheet), options)
    pairs = [pair for pair in dict.fromkeys(pairs) if _NO_NAME.isdisjoint(pair)]
    if not pairs:
        raise source.error("it gives no gene id with a symbol.", "EMPTY_INPUT")
    return pd.DataFrame(pairs, columns=["id", "symbol"], dtype=object)


def _gff_pairs(text: str) -> list[_Pair]:
    pairs = []
    for attributes in _GFF_GENE.findall(text):
        parts = (attribute.partition("=") for attribute in attributes.split(";"))
        found = {key.strip(): unquote(value) for key, _, value in parts}
        symbols = [found[key] for key in ("gene_name", "symbol", "Name", "gene") if key in found]
        ids = [found[key] for key in ("gene_id", "locus_tag", "ID") if key in found]
        if symbols:
            pairs += [(re.sub(r"^gene[:-]", "", each), symbols[0]) for each in ids]
    return pairs


def _is_header(row: Row) -> bool:
    return any(heads_names(cell) or cell in ("V1", "x") for cell in row.texts)


def _table_pairs(grid: Grid, options: ReadOptions) -> list[_Pair]:
    records = read_records(grid, content_rows(grid), _is_header, options.header)
    columns = records.without_row_numbers(2)
    if len(columns) < 2:
        raise grid.error("an id map needs two columns: gene ids, and their symbols.")
    # A column called "gene" may hold either.
    named = [c for word in SYMBOL_COLUMNS if word != "gene" for c in columns if c.word == word]
    symbols = named[0] if named else columns[1]
    others = [column for column in columns if column is not symbols]
    ids = next((column for column in others if heads_names(column.label)), others[0])
    return list(zip(ids.cells, symbols.cells, strict=True))
