"""The genes that can be analysed, and their values without gaps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from regweave.contract.benchmarking import BenchmarkOptions
from regweave.contract.data import ExpressionMatrix, Floats, Indices, Mask, Table
from regweave.contract.errors import InputError, counted, some
from regweave.contract.names import Genes
from regweave.contract.result import Notes
from regweave.contract.samples import join_sheet, keep_where
from regweave.contract.scale import LogMatrix, on_log_scale

_FEWEST = 3


def is_constant(values: Floats) -> Mask:
    """Which rows have one value, to within rounding, or none."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    constant: Mask = ~(high - low > 1e-14 * np.maximum(np.abs(low), np.abs(high)))
    return constant


def by_name(genes: Table, rows: Indices) -> Indices:
    """Rows in order of their names."""
    return rows[np.argsort(genes.index[rows])]


def drop(genes: Table, rows: Indices, unfit: Mask, reason: str, notes: Notes) -> Indices:
    """The rows that are fit. The others are recorded, and too few are refused."""
    if unfit.any():
        notes.say(f"Dropped {counted(int(unfit.sum()), 'gene')}: {reason}.")
        notes.drop(genes.index[rows[unfit]], reason)
    if (left := int((~unfit).sum())) < _FEWEST:
        cause = f", once {int(unfit.sum()):,} are dropped ({reason})" if unfit.any() else ""
        raise InputError(
            f"Mutual ranks need at least {_FEWEST} genes, but the matrix has {left}{cause}.",
            "TOO_FEW_GENES",
        )
    return rows[~unfit]


@dataclass(frozen=True)
class Expression:
    """Log values, which are read from the user's matrix as they are needed."""

    logs: LogMatrix
    fill: str
    has_gaps: bool = True

    @property
    def samples(self) -> Table:
        """The samples that are used."""
        return self.logs.matrix.samples

    @property
    def untouched(self) -> Floats | None:
        """The user's own array, if its values need no change."""
        matrix = self.logs.matrix
        is_plain = not (matrix.sparse or self.has_gaps) and self.logs.scale == "log"
        return matrix.stored if is_plain and matrix.stored.flags.forc else None

    def plus_one(self) -> "Expression":
        """With log2(x + 1) as the way from counts or linear values to logs."""
        return replace(self, logs=replace(self.logs, offset=1.0))

    def blocks(self, rows: Indices) -> Iterator[Floats]:
        """Some genes' values, a few rows at a time."""
        for block in self.logs.blocks(rows, np.arange(len(self.samples))):
            if self.has_gaps and (gapped := np.isnan(block).any(axis=1)).any():
                part = block[gapped]
                centre = np.nanmedian if self.fill == "median" else np.nanmean
                block[gapped] = np.where(np.isnan(part), centre(part, axis=1)[:, None], part)
            yield block

    def read(self, rows: Indices) -> Floats:
        """Some genes' values as a new array."""
        values, start = np.empty((len(rows), len(self.samples))), 0
        for block in self.blocks(rows):
            values[start : (start := start + len(block))] = block
        return values


def read_expression(
    matrix: ExpressionMatrix, sheet: Table | None, options: BenchmarkOptions, notes: Notes
) -> tuple[Expression, Indices]:
    """The values, and the rows of the genes that vary and have enough values, in order of name."""
    samples = matrix.samples if sheet is None else join_sheet(matrix, sheet, notes)[0]
    samples = keep_where(samples, options.where, notes)
    # K-means depends on the order of the samples, which a sheet must not change.
    matrix = matrix.with_samples(samples.loc[matrix.samples.index.intersection(samples.index)])
    if len(samples) < _FEWEST:
        raise InputError(
            f"Co-expression needs at least {_FEWEST} samples, but the matrix has {len(samples)}.",
            "TOO_FEW_SAMPLES",
        )
    if _is_square(matrix) and len(samples) > _FEWEST:
        raise InputError(
            "The expression matrix has the same names in rows and columns. Give a matrix of "
            "associations as --association.",
            "WRONG_KIND",
        )
    logs = on_log_scale(matrix, options.input_scale, notes)
    rows = by_name(matrix.genes, logs.expressed)
    surveys = [
        (np.isnan(block).sum(axis=1), is_constant(block))
        for block in logs.blocks(rows, np.arange(len(samples)))
    ]
    gaps, constant = map(np.concatenate, zip(*surveys, strict=True))
    sparse = (gaps > options.max_missing * len(samples) + 1e-9) | (gaps == len(samples))
    reason = f"missing values: over {100 * options.max_missing:.3g}% of them"
    rows = drop(matrix.genes, rows, sparse, reason, notes)
    rows = drop(matrix.genes, rows, constant[~sparse], "constant", notes)
    if filled := int(gaps[~sparse & ~constant].sum()):
        notes.say(f"Filled {counted(filled, 'missing value')} with the gene's {options.fill}.")
    return Expression(logs, options.fill, bool(filled)), rows


def _is_square(matrix: ExpressionMatrix) -> bool:
    genes, samples = matrix.genes.index, matrix.samples.index
    return len(genes) == len(samples) and bool(genes.isin(samples).all() and not genes[0].isdigit())


def check_association(name: str, matrix: ExpressionMatrix, notes: Notes) -> None:
    """Refuse an association matrix whose rows and columns are not the same genes."""
    rows, columns = matrix.genes.index, matrix.samples.index
    if len(rows) != len(columns):
        raise InputError(
            f"The association matrix {name} is not square: it has {counted(len(rows), 'row')} and "
            f"{counted(len(columns), 'column')}.",
            "NOT_SQUARE",
        )
    if not rows.isin(columns).all():
        raise InputError(
            f"The rows and columns of the association matrix {name} have different names. Only "
            f"rows have {some(rows.difference(columns), 3)}; only columns have "
            f"{some(columns.difference(rows), 3)}.",
            "NAMES_DIFFER",
        )
    if _is_triangle(matrix):
        notes.say(
            f"The association matrix {name} has values on only one side of its diagonal. Each gene "
            "ranks its own row, so fill in the other side if the measure is symmetric."
        )


def _is_triangle(matrix: ExpressionMatrix) -> bool:
    """Whether one side of the diagonal has values, and the other only zeros and blanks."""
    columns = matrix.samples.index.get_indexer(matrix.genes.index).astype(np.int64)
    above, below, start = False, False, 0
    for block in matrix.blocks(np.arange(len(columns)), columns):
        filled = np.abs(block) > 0
        above |= bool(np.triu(filled, start + 1).any())
        below |= bool(np.tril(filled, start - 1).any())
        if above and below:
            break
        start += len(block)
    return above != below


def join_associations(
    matrices: Mapping[str, ExpressionMatrix],
    base: ExpressionMatrix,
    genes: Genes,
    rows: Indices,
    notes: Notes,
) -> tuple[Indices, dict[str, Indices]]:
    """The rows of `base` that vary in every matrix; and for each matrix, where those rows are."""
    places = {}
    for name, matrix in matrices.items():
        place = places[name] = matrix.genes.index.get_indexer(base.genes.index).astype(np.int64)
        names, source = matrix.genes.index.tolist(), f"the association matrix {name}"
        if not matrix.genes.index.isin(base.genes.index).all():
            found = genes.find(names, source, base.samples)
            for row, gene in enumerate(names):
                if len(at := found.get(gene, [])) == 1 and place[at[0]] < 0:
                    place[at[0]] = row
        rows = drop(base.genes, rows, place[rows] < 0, f"not in {source}", notes)
        constant, start = np.empty(len(rows), bool), 0
        columns = matrix.samples.index.get_indexer(matrix.genes.index[place[rows]])
        for block in matrix.blocks(place[rows], columns.astype(np.int64)):
            np.fill_diagonal(block[:, start:], np.nan)
            constant[start : (start := start + len(block))] = is_constant(block)
        rows = drop(base.genes, rows, constant, f"constant in {source}", notes)
    return rows, places
