"""Columns of counts: how many observations a row stands for, and genes with their depth."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from causalprism.arrays import Floats, Integers
from causalprism.columns.cells import Cells
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.numbers import GROUPED
from causalprism.formats.spelling import identifier

_USUAL_COUNTS = {"count", "counts", "n", "freq", "frequency", "cells", "ncells", "cellcount"}
_USUAL_DEPTHS = {"depth", "total", "totalcounts", "ncounts", "ncountrna", "libsize", "librarysize"}
_USUAL_DEPTHS |= {"umi", "umis", "numi", "numis", "totalumis", "umicount", "reads", "totalreads"}
_LARGEST = 1e15
_MANY_GENES = 10
_CLIFF = 20


def read_counts(cells: Cells) -> Floats:
    """A column of weights or depths, with NaN where one is missing."""
    counts = cells.numbers.astype(float)
    for row in np.flatnonzero((counts < 0) | (counts > _LARGEST))[:1]:
        cells.table.refuse(row, f"column {cells.name} holds {counts[row]:g}, which is no count.")
    if "%" in cells.unit:
        raise InputError(
            f"{cells.table.name}: column {cells.name} holds percentages, which do not say how "
            "many there are."
        )
    written = cells.series.take(fractions := cells.not_whole())
    if len(written) and all(isinstance(c, str) and GROUPED.fullmatch(c) for c in written):
        cells.table.refuse(
            fractions[0],
            f"the count {written.iloc[0].strip()} may have decimals or thousands. "
            "Save the counts with no thousands separator.",
        )
    return counts


def refuse_overlooked_counts(spare: Sequence[Cells], keys: Sequence[Integers]) -> None:
    """Refuse a frequency table whose counts were not named, since each row would count once.

    It shows by a ``spare`` column of numbers, beside more different rows than chance would give,
    or beside every setting equally often, as with replicates.
    """
    rows, settings = len(keys[0]), math.prod(len(pd.unique(key[:100_000])) for key in keys)
    for cells in sorted(spare, key=lambda cells: identifier(cells.name) not in _USUAL_COUNTS):
        is_named = identifier(cells.name) in _USUAL_COUNTS
        repeats = rows // settings if is_named and settings > 3 and rows % settings == 0 else 1
        # Rows that were drawn one by one all differ with a chance under exp(-rows²/2 settings).
        is_telling = rows**2 >= (8 if is_named else 24) * settings or 2 * rows > settings
        if rows <= repeats * settings and is_telling and cells.is_numeric:
            uses = pd.DataFrame(dict(enumerate(keys))).value_counts()
            if (uses == repeats).all() and not (cells.numbers < 0).any():
                raise OptionNeededError(
                    f"{cells.table.name} lists each setting "
                    f"{f'{repeats} times' if repeats > 1 else 'once'}, so column {cells.name} "
                    "seems to count its rows. If it does not, remove it.",
                    [Answer(f"Count rows by {cells.name}", "counts", cells.name)],
                )


def find_genes(
    columns: Sequence[Cells], nodes: Collection[str], depth: str | None
) -> tuple[list[str], str | None, list[str]]:
    """The columns of counts; the one of their ``depth``, if there is one; and notes."""
    whole = [cells for cells in columns if cells.is_whole]
    if depth is not None:
        if not any(cells.name in nodes for cells in whole):
            raise InputError("A depth is a total of counts, but no node holds whole numbers.")
        return [cells.name for cells in whole], depth, []
    depth = _total_of(whole)
    whole = [cells for cells in whole if cells.name != depth]
    if 2 * len(whole) <= len(columns) or not _are_raw(whole, nodes, bool(depth)):
        return [], None, []
    note = (
        f"{len(whole):,} columns look like raw counts, so they are read as such, "
        f"with {f'column {depth}' if depth else 'their total'} as each row's depth."
    )
    return [cells.name for cells in whole], depth, [note]


def _total_of(whole: Sequence[Cells]) -> str | None:
    """Among columns of whole numbers, the one that is each row's total of the others."""
    if len(whole) < 4:
        return None
    sums = row_totals(whole)
    for cells in sorted(whole, key=lambda cells: -np.nansum(cells.numbers))[:3]:
        # Some of the genes that a named total counts may have been left out of the table.
        excess = 2.0 * cells.numbers - sums
        is_named = identifier(cells.name) in _USUAL_DEPTHS
        if not (excess < 0).any() and (is_named or not (excess > 0).any()):
            return cells.name
    named = (cells.name for cells in whole if identifier(cells.name) in _USUAL_DEPTHS)
    return next(named, None) if len(whole) > _MANY_GENES else None


def _are_raw(whole: Sequence[Cells], nodes: Collection[str], has_total: bool) -> bool:
    """Whether columns of whole numbers are counts, and not numbered states or rounded amounts.

    Counts tail off, and without a total they must show zeros. Sparse columns could be either.
    """
    columns = [np.nan_to_num(cells.numbers) for cells in whole if cells.name in nodes]
    tails = sum(map(_tails_off, columns))
    sparse = sum(values.max() < 4 and (values > 0).mean() < 0.3 for values in columns)
    zeros = sum(not cells.numbers.all() for cells in whole)
    is_plain = has_total or (len(whole) >= _MANY_GENES and 4 * zeros >= len(whole))
    return is_plain and 3 * tails >= max(len(columns) - sparse, len(columns) / 5, 1)


def _tails_off(values: Floats) -> bool:
    """Whether the largest value is rare, and is no stray beyond a few common states."""
    top, common = values.max(), np.quantile(values, 0.95, method="higher")
    has_cliff = common > 0 and _CLIFF * (values > common).sum() < (values == common).sum()
    return bool(top >= 4 and (values == top).sum() <= 1 + len(values) / 500 and not has_cliff)


def row_totals(columns: Sequence[Cells]) -> Floats:
    totals = np.zeros(len(columns[0].table))
    for cells in columns:
        totals += np.fmax(cells.numbers, 0)  # a blank adds nothing
    return totals
