"""Gene sets, gene pairs and ontologies as tables, from the forms in which people have them.

| kind | columns |
|---|---|
| gene sets | `gene, term`; from GAF also `id, synonyms, evidence, aspect` |
| pairs | `gene_a, gene_b, shared` |
| ontology | `term, relation, value`, with the relations `namespace`, `alt_id` and `obsolete` too |
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regweave.contract.data import ExpressionMatrix, Table
from regweave.contract.errors import InputError, some
from regweave.contract.names import plain

GAF_COLUMNS = ("gene", "term", "id", "synonyms", "evidence", "aspect")
ONTOLOGY_COLUMNS = ("term", "relation", "value")

_TERM_HEADER = re.compile(
    r"(go|goslim|kegg|reactome|gs)?(term|pathway|geneset|set|module|cluster|category|process|"
    r"function|complex|group|annotation|ont|go|gs)s?(id|name|accession)?"
)
_GENE_HEADER = re.compile(
    r"(ensembl|entrez|ncbi|hgnc|external|systematic)?(gene|symbol|orf|locus|probe|protein)s?"
    r"(stable)?(id|name|symbol|tag)?s?"
)
_TERM_ID = re.compile(r"(GO|HP|DOID|MP|PO):\d+|R-[A-Z]{3}-\d+")

Texts = Callable[[Iterable[Any]], list[str]]


def heads_terms(label: str) -> bool:
    """Whether a column's heading says that it holds terms."""
    return _TERM_HEADER.fullmatch(plain(label)) is not None


def heads_genes(label: str) -> bool:
    """Whether a column's heading says that it holds genes."""
    return _GENE_HEADER.fullmatch(plain(label)) is not None


def gene_and_term(labels: Sequence[str], first_row: Sequence[str]) -> tuple[int, int] | None:
    """Which columns hold genes and terms: by heading, by the look of a term's id, or in order."""
    terms = [k for k, cell in enumerate(first_row) if _TERM_ID.match(cell)]
    terms += [k for k, label in enumerate(labels) if heads_terms(label)]
    genes = [k for k, label in enumerate(labels) if heads_genes(label) and k not in terms]
    if len(labels) < 2 or (len(labels) > 2 and not terms):
        return None
    term = terms[0] if terms else 1 - (genes or [0])[0]
    return (genes or [int(term == 0)])[0], term


def categories(cells: Any, texts: Texts = list) -> "pd.Categorical[Any]":
    """Cells as text, with each distinct one held once."""
    column = pd.Series(cells, dtype=getattr(cells, "dtype", object))
    is_coded = isinstance(column.dtype, pd.CategoricalDtype)
    codes, distinct = (column.cat.codes, column.cat.categories) if is_coded else column.factorize()
    again, levels = pd.factorize(np.array([*texts(distinct), ""], object))
    return pd.Categorical.from_codes(again[codes], pd.Index(levels, dtype=object))


def gene_sets(
    columns: Mapping[str, Any], notices: Iterable[str] = (), texts: Texts = list
) -> Table:
    """The table of gene sets, without the rows that lack a gene or a term."""
    table = pd.DataFrame({name: categories(cells, texts) for name, cells in columns.items()})
    if not (whole := (table["gene"] != "") & (table["term"] != "")).all():
        table = table[whole].reset_index(drop=True)
    if table.empty:
        raise InputError("No gene has a term.", "EMPTY_INPUT", input="terms")
    table.attrs["notices"] = list(notices)
    return table


def from_flags(matrix: ExpressionMatrix) -> Table:
    """Gene sets from a 0/1 matrix of genes by terms."""
    if ((matrix.stored != 0) & (matrix.stored != 1)).any():
        values = matrix.to_frame().to_numpy()
        row, column = np.argwhere((values != 0) & (values != 1))[0]
        raise InputError(
            f"A matrix of terms holds only 0 and 1, but {matrix.genes.index[row]} has "
            f"{values[row, column]:g} for {matrix.samples.index[column]}.",
            "NOT_ZERO_OR_ONE",
        )
    columns, rows = (matrix.values.T != 0).nonzero()
    found = {
        "gene": pd.Categorical.from_codes(rows, matrix.genes.index),
        "term": pd.Categorical.from_codes(columns, matrix.samples.index),
    }
    return gene_sets(found, matrix.notes.notices)


def as_gene_sets(value: Any, texts: Texts, as_matrix: Callable[[Any], Any]) -> Table | None:
    """From a table, a 0/1 matrix, a dictionary of each term's genes, or (gene, term) pairs."""
    if isinstance(value, pd.Series):
        value = value.explode().rename_axis("gene").reset_index(name="term")
    elif isinstance(value, Mapping):
        rows = [(gene, term) for term, genes in value.items() for gene in _several(genes)]
        value = pd.DataFrame(rows, columns=["gene", "term"], dtype=object)
    elif isinstance(value, list | tuple | set):
        value = pd.DataFrame(sorted(value, key=str) if isinstance(value, set) else list(value))
    if isinstance(value, pd.DataFrame):
        if value.empty:
            return gene_sets({"gene": [], "term": []})
        if {"gene", "term"} <= set(value.columns):
            columns = {name: value[name] for name in GAF_COLUMNS if name in value}
            return gene_sets(columns, value.attrs.get("notices", ()), texts)
        are_text = [dtype.kind not in "biuf" for dtype in value.dtypes]
        is_named = not pd.api.types.is_integer_dtype(value.index)
        if is_named and are_text == [True]:
            return as_gene_sets(value.iloc[:, 0], texts, as_matrix)
        is_list = any(are_text[1:]) or (len(are_text) == 2 and not is_named)
        if is_list and (found := gene_and_term(texts(value.columns), texts(value.iloc[0]))):
            gene, term = (value.iloc[:, k] for k in found)
            return gene_sets({"gene": gene, "term": term}, (), texts)
        if are_text[0] and not is_named:
            value = value.set_index(value.columns[0])
    matrix = as_matrix(value)
    return None if matrix is None else from_flags(matrix)


def _several(genes: Any) -> Iterable[Any]:
    if isinstance(genes, set | frozenset):
        return sorted(genes, key=str)
    return genes if isinstance(genes, Iterable) and not isinstance(genes, str) else [genes]


def as_pairs(value: Any, texts: Texts = list) -> Table | None:
    """From rows of two genes, and perhaps their number of shared terms."""
    if isinstance(value, list | tuple | set):
        value = pd.DataFrame(sorted(value, key=str) if isinstance(value, set) else list(value))
    if not isinstance(value, pd.DataFrame) or value.shape[1] not in (2, 3) or value.empty:
        return None
    counts = np.ones(len(value))
    if value.shape[1] == 3:
        counts = pd.to_numeric(value.iloc[:, 2], errors="coerce").to_numpy(np.float64)
    table = pd.DataFrame({f"gene_{'ab'[k]}": categories(value.iloc[:, k], texts) for k in (0, 1)})
    with np.errstate(invalid="ignore"):
        fit = (counts >= 0) & (counts <= 1e6) & (counts % 1 == 0) & (table != "").all(axis=1)
    if not fit.all():
        raise InputError(
            "A pair is two genes, and perhaps a whole number of shared terms. This is not: "
            f"{some(value.iloc[int(np.argmin(fit))])}.",
            "BAD_PAIR",
        )
    table["shared"] = counts.astype(np.int64)
    table.attrs["notices"] = list(value.attrs.get("notices", ()))
    return table


def as_ontology(value: Any) -> Table | None:
    """From a table with an ontology's columns."""
    if not isinstance(value, pd.DataFrame) or not set(ONTOLOGY_COLUMNS) <= set(value.columns):
        return None
    return value[list(ONTOLOGY_COLUMNS)].astype(str).astype(object)
