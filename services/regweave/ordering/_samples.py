"""What the sheet says about the samples: which to use, and their known hours."""

from dataclasses import dataclass

import numpy as np

from regweave.contract.data import ExpressionMatrix, Floats, Indices, Table
from regweave.contract.ordering import PhaseOptions
from regweave.contract.result import Notes
from regweave.contract.samples import find_column, join_sheet, keep_where
from regweave.ordering._hours import read_hours


@dataclass(frozen=True)
class Samples:
    """The samples that are used. Work is done in order of name, so that no order can matter."""

    matrix: ExpressionMatrix
    """With just these samples, in the user's order."""
    columns: Indices
    """The matrix's columns in order of name."""
    sheet: Table
    """The annotations in order of name."""
    hours: Floats
    """In order of name, and NaN where none is known."""

    @classmethod
    def choose(
        cls, matrix: ExpressionMatrix, sheet: Table | None, options: PhaseOptions, notes: Notes
    ) -> "Samples":
        """Join the sheet, and apply --where."""
        table, key = (matrix.samples, "") if sheet is None else join_sheet(matrix, sheet, notes)
        kept = keep_where(table, options.where, notes).drop(columns=key, errors="ignore")
        matrix = matrix.with_samples(kept.loc[matrix.samples.index.intersection(kept.index)])
        columns = np.argsort(matrix.samples.index.to_numpy())
        by_name, hours = matrix.samples.iloc[columns], np.full(len(columns), np.nan)
        if options.hours:
            hours = read_hours(by_name[find_column(by_name, options.hours)])
        return cls(matrix, columns, by_name, hours)

    def in_given_order(self, table: Table) -> Table:
        """Rows that are in order of name, as the matrix has them and with their names first."""
        named = table.set_axis(self.sheet.index).iloc[np.argsort(self.columns)]
        label = "sample" if "sample" not in named else "sample (in the matrix)"
        return named.reset_index(names=label).astype({label: object})
