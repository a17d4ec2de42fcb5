"""Counts that were divided by each cell's depth, and perhaps logged, turned back into counts.

As measurements they mislead: most are 0, and the rest follow the depth. But a cell's smallest
value above 0 stands for one molecule, so its other values are whole multiples of that.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd

from causalprism.arrays import Floats
from causalprism.columns.cells import Cells
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.tables.screens import TOTAL
from causalprism.formats.tables.table import Table, column_names

_FEWEST_GENES = 10
_MANY_GENES = 100
_FIRST_ROWS = 300
_FEWEST_MULTIPLES = 50
_MOST_ERROR = 0.02
_LARGEST_LOG = 40

Undo = Callable[[Floats], Floats]


def _unlogged(values: Floats, base: float) -> Floats:
    return np.asarray(np.expm1(np.minimum(values, _LARGEST_LOG) * np.log(base)))


_UNDOINGS: list[Undo] = [*(partial(_unlogged, base=base) for base in (np.e, 2, 10)), np.asarray]


def as_raw_counts(table: Table, nodes: Sequence[str] | None) -> Table:
    """The table with its normalised genes as counts, or as it is if it has none."""
    if table.depth or len(table.columns) < _FEWEST_GENES:
        return table
    firsts = dict(_fractional(table))
    ties = {name: (values == np.nanmin(values)).mean() for name, values in firsts.items()}
    sparse = [firsts[name] for name in firsts if ties[name] > 0.1]
    # Among fewer genes, a cell's smallest count is often more than 1.
    if sparse and np.median((np.array(sparse) > 0).sum(axis=0)) >= _FEWEST_GENES:
        error, undo = min(((_error(sparse, undo), undo) for undo in _UNDOINGS), key=itemgetter(0))
        units, fitting = _units(sparse, undo), firsts.items() if error < _MOST_ERROR else ()
        genes = [name for name, values in fitting if _are_whole(undo(values) / units, error)]
        if 2 * len(genes) > len(firsts):
            return _counted(table, table.genes or genes, undo)
    piled = sum(ties[name] > 0.5 and (firsts[name] % 1 > 0).any() for name in firsts)
    if piled >= _MANY_GENES and (nodes is None or len(nodes) >= _MANY_GENES):
        raise OptionNeededError(
            f"{table.name} seems to hold counts that were scaled or corrected, as {piled:,} "
            "columns have most values at their lowest. As measurements, they are slow to solve "
            "and give unreliable shares. Give the raw counts, in an AnnData as the layer 'counts'.",
            [Answer("Read them as measurements anyway", "depth", False)],
        )
    return table


def _fractional(table: Table) -> Iterator[tuple[str, Floats]]:
    """The first rows of each column of numbers that are not all whole, or are all 0."""
    head = table.take(slice(_FIRST_ROWS))
    for name in table.genes or table.columns:
        with suppress(InputError):  # which is told later, if the column is used
            cells = Cells(head, name)
            if cells.is_declared or not cells.is_numeric:
                continue
            telling = cells if cells.numbers.any() else Cells(table, name)
            if not (telling.is_whole and telling.numbers.any()):
                yield name, cells.numbers.astype(float)


def _error(sparse: Sequence[Floats], undo: Undo) -> float:
    """How far nine in ten of the small multiples are from whole, at most, as a share of each."""
    ratios = undo(np.array(sparse)) / _units(sparse, undo)
    small = ratios[(ratios > 1.001) & (ratios < 10.5)]
    if len(small) < _FEWEST_MULTIPLES or np.median(small) < 1.5:
        return 1.0
    return float(np.quantile(np.abs(small.round() / small - 1), 0.9))


def _are_whole(ratios: Floats, error: float) -> bool:
    """A large count shows more of the rounding of the values that were written."""
    is_off = np.abs(ratios - ratios.round()) > 0.02 + 3 * error * ratios
    return not (ratios < 0).any() and bool(5 * is_off.sum() <= (ratios > 0).sum())


def _units(columns: Iterable[Floats], undo: Undo) -> Floats:
    """What one molecule counts for in each row. Infinite, in a row of zeros."""
    least = np.array(np.inf)
    for values in columns:
        least = np.minimum(least, np.where(values > 0, values, np.inf))
    return np.where(np.isinf(least), np.inf, undo(least.astype(float)))


def _counted(table: Table, genes: Sequence[str], undo: Undo) -> Table:
    units, totals = _units(map(table.numbers, genes), undo), np.zeros(len(table))
    columns = dict(table.frame.items())
    for gene in genes:
        counts = (undo(table.numbers(gene)) / units).round()
        totals += np.fmax(counts, 0)
        columns[gene] = pd.Series(pd.to_numeric(counts, downcast="unsigned"), table.frame.index)
    # The units also tell of the genes that were counted and then left out of the table.
    usual = np.median(totals[totals > 0] * units[totals > 0])
    depth = column_names([*table.columns, TOTAL])[0][-1]
    frame = pd.DataFrame(columns | {depth: usual / units}, copy=False)
    note = (
        f"{table.name}: {len(genes):,} columns are normalised counts, as each row's values are "
        "multiples of its smallest. They were turned back into raw counts."
    )
    return replace(table, frame=frame, genes=tuple(genes), depth=depth, notes=(*table.notes, note))
