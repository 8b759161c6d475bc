"""Columns of the sheet as the rows of a design matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regweave.contract.data import Floats, Indices, Table
from regweave.contract.errors import InputError, counted, some
from regweave.contract.result import Notes
from regweave.contract.samples import as_numbers, find_column, is_blank

_MOST_CODES = 12
_MOST_TERMS = 500


@dataclass(frozen=True)
class Term:
    """A covariate's number, or one of its categories."""

    column: str
    level: str | None = None


def choose_terms(sheet: Table, covariates: Sequence[str], notes: Notes) -> list[Term]:
    """The terms of the covariates that the user named, with every category of each."""
    terms: list[Term] = []
    for covariate in dict.fromkeys(covariates):
        name, _, kind = covariate.rpartition(":")
        if covariate in sheet or kind not in ("category", "number"):
            name, kind = covariate, ""
        cells = _complete(sheet, column := find_column(sheet, name))
        levels = sorted(set(cells))
        if len(levels) == 1:
            notes.say(f"Every sample has the same {column}, so it is no covariate here.")
        elif kind == "number" or (not kind and _is_quantity(cells)):
            notes.say(f"Took {column} as a number. For groups, give --covariate {column}:category.")
            terms.append(Term(column))
        else:
            _check_categories(cells, levels)
            notes.say(f"Took {column} as {len(levels):,} categories: {some(levels)}.")
            if (cells.map(cells.value_counts()) == 2).mean() > 0.5:
                notes.say(
                    f"Most samples share their {column} with just one other. A pair's own effect "
                    "hides where it lies on the circle, so expect no cycle: try without it."
                )
            terms += [Term(column, level) for level in levels]
    if len(terms) > _MOST_TERMS:
        raise InputError(
            f"The covariates have {len(terms):,} categories, and the limit is {_MOST_TERMS}.",
            "JOB_TOO_LARGE",
        )
    return terms


def _complete(sheet: Table, column: str) -> "pd.Series[str]":
    cells = sheet[column]
    if (blank := is_blank(cells)).any():
        raise InputError(
            f"The covariate {column} is missing for {counted(int(blank.sum()), 'sample')}: "
            f"{some(sheet.index[blank])}. Fill it in, or leave them out of the sheet.",
            "MISSING_COVARIATE",
            column=column,
        )
    return cells


def _is_quantity(cells: "pd.Series[str]") -> bool:
    """Whether cells are numbers that measure something, and not codes such as batch 1, 2, 3."""
    numbers = as_numbers(cells)
    if np.isnan(numbers).any():
        if len(distinct := np.unique(numbers[~np.isnan(numbers)])) > max(
            _MOST_CODES, np.isnan(numbers).sum()
        ):
            raise _not_numbers(cells, numbers, f", or give --covariate {cells.name}:category")
        return False
    distinct = np.unique(numbers)
    counts_up = distinct[0] in (0, 1) and distinct[-1] - distinct[0] < len(distinct)
    is_few = 2 * len(distinct) <= len(numbers) and (len(distinct) <= _MOST_CODES or counts_up)
    return not (is_few and (distinct % 1 == 0).all())


def _not_numbers(cells: "pd.Series[str]", numbers: Floats, advice: str = "") -> InputError:
    return InputError(
        f"The covariate {cells.name} has text among its numbers: "
        f"{some(map(repr, cells[np.isnan(numbers)].unique()))}. Make them numbers{advice}.",
        "BAD_COVARIATE",
        column=cells.name,
    )


def _check_categories(cells: "pd.Series[str]", levels: list[str]) -> None:
    folded = pd.Index([level.casefold() for level in levels])
    alone = cells[~cells.duplicated(keep=False)]
    if twins := np.array(levels)[folded.duplicated(keep=False)].tolist():
        cause = f"differ only in letter case: {some(twins)}. Spell them alike, or plainly unlike"
    elif len(alone):
        cause = (
            f"have one sample: {some(f'{level!r} ({name})' for name, level in alone.items())}. "
            "Its effect would leave nothing to place that sample by. Correct, merge or drop them"
        )
    else:
        return
    raise InputError(
        f"The covariate {cells.name} has categories that {cause}.",
        "BAD_COVARIATE",
        column=cells.name,
    )


def design_of(sheet: Table, terms: Sequence[Term]) -> Floats:
    """A row of ones, and then each term's value in each sample."""
    rows = [np.ones(len(sheet))]
    for column in dict.fromkeys(term.column for term in terms):
        cells = _complete(sheet, find_column(sheet, column))
        levels = [term.level for term in terms if term.column == column]
        if levels == [None]:
            rows.append(as_numbers(cells))
            if np.isnan(rows[-1]).any():
                raise _not_numbers(cells, rows[-1])
        elif unknown := sorted(set(cells) - set(levels)):
            raise InputError(
                f"The model knows no {column} {some(unknown)}, so it cannot take its effect off. "
                f"It knows {some(levels, 12)}. Run order on old and new samples together.",
                "BAD_COVARIATE",
                column=column,
            )
        else:
            rows += [np.asarray(cells == level, dtype=np.float64) for level in levels]
    return np.array(rows)


def independent_rows(design: Floats, terms: Sequence[Term]) -> Indices:
    """The rows of a design without each covariate's first category. Refuses collinear ones."""
    columns = ["", *(term.column for term in terms)]
    rows = [0] + [
        k for k, term in enumerate(terms, 1) if term.level is None or columns[k - 1] == term.column
    ]
    if (count := design.shape[1]) - len(rows) + 1 < 8:
        raise InputError(
            f"{counted(count, 'sample')} are too few for {counted(len(rows) - 1, 'term')} of "
            "covariates: there must be 8 more samples than terms.",
            "TOO_FEW_SAMPLES",
        )
    centred = design[rows[1:]] - design[rows[1:]].mean(axis=1, keepdims=True)
    own = np.abs(np.diag(np.linalg.qr(centred.T, mode="r"))) if len(centred) else ()
    for k, row, left in zip(rows[1:], centred, own, strict=True):
        if left <= 1e-7 * math.hypot(*row):
            raise InputError(
                f"The covariate {columns[k]} is collinear with "
                f"{some(sorted(set(columns[1:k]) - {columns[k]})) or 'a constant'}: "
                "one follows from the other. Leave out the coarser one.",
                "COLLINEAR_COVARIATES",
                column=columns[k],
            )
    return np.array(rows)
