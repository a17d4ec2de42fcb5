"""From a column to a variable: events, each against a reference state, or a number as it is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Floats, Integers
from causalprism.columns.kinds import TRUTH, Column
from causalprism.columns.names import Names
from causalprism.errors import InputError
from causalprism.timeseries.placement import Placement
from causalprism.timeseries.variable import (
    BLANK,
    PER_UNIT,
    Variable,
    band_names,
    median_cut,
)

_MOST_CODES = 9
_BLANKS_PER_NO = 4
"""With this many blanks for each "no", the few that were written are strays."""


@dataclass(frozen=True)
class Coding:
    """How a column becomes events. What is left out gets its default."""

    cuts: tuple[float, ...] = ()
    """The levels at which numbers are cut. A value equal to a level falls below it."""
    reference: str | None = None
    categories: bool | None = None
    """Whether numbers are codes, each an event of its own, or else amounts."""


CodingLike = Coding | str | float | Sequence[float] | None
"""A reference state, one or more levels to cut at, or None for the default."""


class States(NamedTuple):
    """A column's rows as states."""

    names: tuple[str, ...]
    reference: str
    cuts: tuple[float, ...]
    codes: Integers
    """A position in ``names`` for each row, or -1 where it is not known."""


def measurements(column: Column, placement: Placement) -> Floats:
    """A numeric column's mean at each point, or NaN."""
    return placement.mean(_finite(column))


def _finite(column: Column) -> Floats:
    values: Floats = column.values.to_numpy()
    if np.isinf(values).any():
        raise InputError(f"Column {column.name!r} holds an infinite value.")
    return values


def as_number(column: Column, placement: Placement, *, is_amount: bool) -> Variable:
    """A cause whose impact is per unit. Amounts add up within a step, and measurements do not."""
    values = _finite(column)
    if is_amount and placement.logged is None and not writes_zeros(values):
        values = np.nan_to_num(values)
    values = placement.total(values) if is_amount else placement.mean(values)
    kind: Literal["amount", "measurement"] = "amount" if is_amount else "measurement"
    is_logged = placement.logged is not None
    return Variable(column.name, (PER_UNIT,), "", (), (values,), ~np.isnan(values), kind, is_logged)


def as_states(column: Column, coding: Coding, placement: Placement) -> Variable:
    """A cause whose impact is per occurrence. A measurement is cut by its mean over each step."""
    is_log = placement.logged is not None
    is_cut = column.kind == "number" and not (_is_coded(column, coding) or is_log)
    if is_cut and not placement.is_one_to_one:
        column = replace(column, values=pd.Series(measurements(column, placement)))
        placement = Placement(np.arange(placement.size), np.arange(placement.size), placement.size)
    names, reference, cuts, codes = find_states(column, coding, is_log=is_log)
    counts = tuple(
        placement.count(codes == at) for at, name in enumerate(names) if name != reference
    )
    known = placement.is_known(codes >= 0)
    return Variable(column.name, names, reference, cuts, counts, known, "states", is_log)


def find_states(column: Column, coding: Coding, *, is_log: bool = False) -> States:
    name, cuts = column.name, coding.cuts
    states: tuple[str, ...]
    if column.kind in ("flag", "number"):
        values = _finite(column)
        if column.kind == "flag" and not cuts:
            states = ("0", "1") if column.is_numeric else ("false", "true")
            codes = _band(values, (0.5,))
        elif _is_coded(column, coding):
            codes, found = pd.factorize(values, sort=True)
            states = tuple(f"{value:.15g}" for value in found)
        else:
            cuts = cuts or (0.0 if is_log else median_cut(values),)
            states, codes = band_names(cuts), _band(values, cuts)
        reference = "0" if "0" in states else states[0]
    elif column.kind == "category" and not cuts:
        states, codes = tuple(column.values.cat.categories), column.values.cat.codes.to_numpy()
        reference = states[np.bincount(codes[codes >= 0]).argmax()]
    else:
        if column.fault:
            raise InputError(column.fault)
        if column.kind == "text":
            limits.require_within(
                limits.STATES, column.values.nunique(), f"states in column {name!r}"
            )
        what = "cut at levels" if cuts else "a cause"
        raise InputError(f"Column {name!r} cannot be {what}: it holds {_HOLDS[column.kind]}.")
    limits.require_within(limits.STATES, len(states), f"states in column {name!r}")

    codes = codes.astype(np.int16, copy=False)
    if is_log and (column.kind == "category" or (not cuts and reference not in ("0", "false"))):
        # Each row of a log is an event, and what it is measured against is no row.
        states, reference = (*states, BLANK), BLANK
    elif coding.reference == BLANK or (not is_log and _is_filled_at_events(column, states, codes)):
        if column.kind == "flag" and not cuts:
            codes = np.maximum(codes, 0)
        else:
            codes = np.where(codes < 0, len(states), codes)
            states, reference = (*states, BLANK), BLANK
    if (wanted := coding.reference) is not None:
        if column.kind == "flag" and not cuts and wanted.lower() in (*TRUTH, BLANK):
            wanted = states[TRUTH.get(wanted.lower(), 0)]
        reference = Names(states, name, "state").require(wanted)
    return States(states, reference, cuts, codes)


_HOLDS = {
    "date": "dates",
    "clock": "times of day",
    "category": "no numbers",
    "text": "free text",
    "empty": "nothing",
}


def read_coding(name: str, wish: CodingLike) -> Coding:
    if wish is None or isinstance(wish, str | bool):
        return Coding(reference=None if wish is None else str(wish))
    coding = wish if isinstance(wish, Coding) else Coding()
    levels = wish.cuts if isinstance(wish, Coding) else wish
    try:
        cuts = sorted(set(map(float, levels if isinstance(levels, Iterable) else [levels])))
    except (TypeError, ValueError):
        cuts = [np.nan]
    if not np.isfinite(cuts).all():
        raise InputError(f"The levels at which to cut {name!r} must be numbers, not {levels!r}.")
    return replace(coding, cuts=tuple(cuts))


def is_per_unit(column: Column, coding: Coding) -> bool:
    """Whether the default method takes the column as a number."""
    is_named = coding.categories or coding.reference not in (None, BLANK)
    return column.kind == "number" and not (coding.cuts or is_named)


def could_be_codes(column: Column) -> bool:
    """Whether the numbers are just 1, 2, … k, and perhaps 0: trial types as well as tablets."""
    if column.kind != "number" or (column.values.iloc[:100] % 1 > 0).any():
        return False
    found = {*column.values.dropna().unique().tolist()} - {0}
    return len(found) <= _MOST_CODES and found == set(range(1, len(found) + 1))


def writes_zeros(values: Floats) -> bool:
    """Whether "none" is written down as 0, so that a blank is something else."""
    return bool(_BLANKS_PER_NO * np.count_nonzero(values == 0) > np.count_nonzero(np.isnan(values)))


def _is_coded(column: Column, coding: Coding) -> bool:
    """Whether each number is a state. One mark among blanks leaves nothing to cut."""
    values = column.values.to_numpy()
    is_one_mark = np.isnan(values.sum()) and np.fmin.reduce(values) == np.fmax.reduce(values)
    is_named = coding.categories or coding.reference not in (None, BLANK)
    return not coding.cuts and bool(is_named or is_one_mark)


def _is_filled_at_events(column: Column, states: tuple[str, ...], codes: Integers) -> bool:
    """Whether the column is filled in only when something happens."""
    blanks = int(np.count_nonzero(codes < 0))
    if blanks and states in (("0", "1"), ("false", "true")):
        return not writes_zeros(column.values.to_numpy())
    return blanks > 0 and (2 * blanks > len(codes) or len(states) == 1)


def _band(values: Floats, cuts: tuple[float, ...]) -> Integers:
    codes = -np.isnan(values).astype(np.int16)
    for cut in cuts:
        codes += values > cut
    return codes
