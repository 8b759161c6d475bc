"""Rows that are not one gene each: summaries, names that became dates, and repeated names."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from regweave.contract.data import Mask, Table
from regweave.contract.errors import counted, some
from regweave.contract.options import ReadOptions
from regweave.contract.result import Notes
from regweave.formats._source import Source
from regweave.formats._words import SUMMARY_ROWS

_MONTH = "(?:Jan|Feb|Mar|Mrz|Apr|May|Jun|Jul|Aug|Sept?|Oct|Okt|Nov|Dec|Dez)"
# Oct-4 and sep-1 are real names. A spreadsheet writes 4-Oct or Sep-01.
_DATE = re.compile(
    rf"\d{{1,2}}(?:[-/ ]|\. ?)(?i:{_MONTH})\.?(?:[-/ ]\d{{2,4}})?|{_MONTH}-\d\d"
    r"|\d{4}-\d\d-\d\d(?: [\d:]+)?|\d{1,2}[/.]\d{1,2}[/.](?:19|20)\d\d"
)
_DATE_SERIAL = re.compile(r"(?:3[6-9]|4\d)\d{3}")


def tidy_genes(
    source: Source,
    values: Any,
    genes: Table,
    place: Callable[[int], str],
    options: ReadOptions,
    notes: Notes,
) -> tuple[Any, Table]:
    """Return one row for each gene, or refuse. `place` says where a row is in the file."""
    names: list[str] = genes.index.tolist()
    summary = np.array([name.startswith(SUMMARY_ROWS) for name in names])
    if summary.any():
        notes.say(f"Dropped summary rows: {some(genes.index[summary])}.")
        notes.drop(genes.index[summary], "summary row")

    dates = _dates(names)
    if dates.any():
        if not options.drop_dates:
            found = some(f"{names[row]} ({place(row)})" for row in np.flatnonzero(dates).tolist())
            raise source.error(
                f"a spreadsheet turned gene names into dates: {found}. The names cannot be "
                "recovered (1-Mar was MARCH1 or MARC1). Correct them, or give --drop-dates.",
                "DATES_AS_NAMES",
            )
        notes.say(f"Dropped {counted(int(dates.sum()), 'row')} named by a date.")
        notes.drop(genes.index[dates], "name turned into a date")

    rows = np.flatnonzero(~summary & ~dates)
    if not len(rows):
        raise source.error("no row is a gene.", "EMPTY_INPUT")
    if len(rows) < len(names):
        values, genes = values[rows], genes.iloc[rows]
    if not genes.index.has_duplicates:
        return values, genes
    return _merge_repeats(source, values, genes, lambda k: place(rows[k]), options, notes)


def _merge_repeats(
    source: Source,
    values: Any,
    genes: Table,
    place: Callable[[int], str],
    options: ReadOptions,
    notes: Notes,
) -> tuple[Any, Table]:
    repeats = genes.index.duplicated()
    repeated = genes.index[repeats].unique()
    if options.duplicates is None:
        found = "; ".join(
            f"{name} is on {some(map(place, np.flatnonzero(genes.index == name).tolist()))}"
            for name in repeated[:5]
        )
        others = f", or --id-column with one of {some(genes.columns)}" if genes.shape[1] else ""
        raise source.error(
            f"found {counted(len(repeated), 'repeated gene name')}: {found}. "
            f"Choose --duplicates sum, mean or first{others}.",
            "DUPLICATE_NAMES",
            names=some(repeated),
        )
    notes.say(
        f"Merged the rows of {counted(len(repeated), 'repeated name')}: {options.duplicates}."
    )
    notes.drop(genes.index[repeats], f"merged: {options.duplicates} of the rows with this name")
    if options.duplicates == "first":
        return values[np.flatnonzero(~repeats)], genes[~repeats]
    return _merge(values, genes.index.factorize()[0], options.duplicates), genes[~repeats]


def _dates(names: list[str]) -> Mask:
    dates = np.array([_DATE.fullmatch(name) is not None for name in names])
    if 20 * sum(map(str.isdigit, names)) < len(names):  # Among symbols, 44986 is a date's number.
        dates |= [_DATE_SERIAL.fullmatch(name) is not None for name in names]
    return dates


def _merge(values: Any, groups: Any, rule: str) -> Any:
    if isinstance(values, np.ndarray):
        grouped = pd.DataFrame(values).groupby(groups)
        if rule == "mean":
            return grouped.mean().to_numpy()
        # A sum with a missing part is missing: that part is not 0.
        complete = grouped.count().to_numpy() == np.bincount(groups)[:, None]
        return np.where(complete, grouped.sum().to_numpy(), np.nan)
    from scipy.sparse import csr_array

    weights = 1 / np.bincount(groups)[groups] if rule == "mean" else np.ones(len(groups))
    return (csr_array((weights, (groups, np.arange(len(groups))))) @ values).sorted_indices()
