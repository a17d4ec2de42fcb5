"""Deciding what kind of variable a column is, from the network and from every table at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from causalprism import limits
from causalprism.arrays import MISSING, Codes, Floats
from causalprism.columns.cells import Cells, Numbers
from causalprism.columns.states import own_states, state_codes
from causalprism.errors import InputError
from causalprism.formats.spelling import Matcher, is_missing, number, state_key
from causalprism.model.variables import Variable
from causalprism.phrases import listing

_LEVEL_NAMES = {2: ("low", "high"), 3: ("low", "mid", "high")}


@dataclass(frozen=True)
class Coded:
    """A variable, with its codes or numbers or both in each table."""

    variable: Variable
    codes: Sequence[Codes] = ()
    numbers: Sequence[Numbers] = ()
    notes: Sequence[str] = ()


def as_states(name: str, columns: Sequence[Cells], states: Sequence[str]) -> Coded:
    codes, notes = zip(*(state_codes(cells, states) for cells in columns), strict=True)
    return Coded(Variable(name, states=tuple(states)), codes, notes=[*chain(*notes)])


def as_counts(name: str, columns: Sequence[Cells]) -> Coded:
    for cells in columns:
        for row in cells.not_whole()[:1]:
            value = cells.numbers[row]
            cells.table.refuse(row, f"column {cells.name} holds {value:g}, which is no count.")
    return Coded(Variable(name, "count"), numbers=[cells.numbers for cells in columns])


def as_found(
    name: str, columns: Sequence[Cells], known: Sequence[str], *, is_weighted: bool = False
) -> Coded:
    """A measurement or a category. The ``known`` states hold, unless the data show others."""
    is_measured = any(cells.is_measured(is_weighted=is_weighted) for cells in columns)
    matcher = Matcher(known, [state_key])
    shown = (matcher.find(t) for cells in columns for t in cells.first_texts) if known else ()
    if known and (all(shown) if is_measured else any(shown)):
        return as_states(name, columns, known)
    if is_measured:
        return as_measurement(name, columns)
    for cells in columns:
        is_varied = not (is_weighted or cells.is_declared) and cells.rarely_repeats()
        if is_varied or cells.variety > limits.STATES:
            raise InputError(
                f"{cells.table.name}: column {cells.name} has {len(cells.texts):,} different "
                f"values in {len(cells.table):,} rows, such as {cells.texts[0][:40]!r}, so it "
                f"looks like an identifier. A node has at most {limits.STATES} states."
            )
    return as_states(name, columns, own_states(columns))


def as_measurement(name: str, columns: Sequence[Cells]) -> Coded:
    numbers = [cells.numbers for cells in columns]
    notes = [cells.note for cells in columns if cells.note]
    for cells in columns:
        if not cells.is_numeric:
            raise InputError(f"{cells.table.name} has no numbers in column {cells.name}.")
    if len({cells.unit for cells in columns}) > 1:
        units = (f"{cells.unit or 'no unit'} in {cells.table.name}" for cells in columns)
        raise InputError(f"Column {name} has {listing(units)}. Give it the same unit in both.")
    if any(np.isinf(values).any() for values in numbers):  # as the logarithm of 0 is
        finite = np.concatenate([values[np.isfinite(values)] for values in numbers])
        ends = (finite.min(), finite.max()) if len(finite) else (0, 0)
        numbers = [values.clip(*ends) for values in numbers]
        notes.append(f"In {name}, infinity counts as the lowest or highest finite number.")
    return Coded(Variable(name, "measurement"), numbers=numbers, notes=notes)


def needs_cutting(columns: Sequence[Cells], levels: int, states: Sequence[str]) -> bool:
    """Whether there are more than ``levels`` numbers, and they are not the node's own states."""
    if not any(cells.holds_numbers for cells in columns):
        return False
    known = {float(value) for value in map(number, states) if value is not None}
    for rows in (1000, None):  # the first rows nearly always settle it
        values = np.unique(np.concatenate([cells.numbers[:rows] for cells in columns]))
        values = values[~np.isnan(values)]
        if len(values) > levels and not known.issuperset(values):
            return True
    return False


def cut(measured: Coded, levels: int, baseline: Floats) -> Coded:
    """Levels at the quantiles of the last table's rows, which weigh as ``baseline`` says.

    Equal values stay together, so there may be fewer levels than were asked for.
    """
    name, values = measured.variable.name, measured.numbers[-1]
    used = (baseline > 0) & ~np.isnan(values)
    if not used.any():
        raise InputError(f"The baseline has no numbers for {name}.")
    values, weights = values[used], None if (baseline[used] == 1).all() else baseline[used]
    tops = np.quantile(
        values, np.arange(1, levels) / levels, weights=weights, method="inverted_cdf"
    )
    below_top = values[values < values.max()]  # a cut at the top would leave the last level empty
    cuts = np.unique(np.minimum(tops, below_top.max()) if len(below_top) else tops).tolist()
    states = _LEVEL_NAMES.get(len(cuts) + 1) or tuple(f"q{k + 1}" for k in range(len(cuts) + 1))
    codes = [
        sum((column > top for top in cuts), np.isnan(column) * np.uint8(MISSING))
        for column in measured.numbers
    ]
    note = f"{name} was cut at {listing(f'{top:.6g}' for top in cuts)} into {listing(states)}."
    variable = Variable(name, "measurement", states, tuple(cuts))
    return Coded(variable, codes, measured.numbers, [*measured.notes, note])


def refuse_strange_states(mixed: Cells, baseline: Cells) -> None:
    """Refuse words that would pass for an intervention only because the baseline lacks them."""
    if mixed.is_declared and baseline.is_declared and mixed.texts == baseline.texts:
        return
    new, usual = ([t for t in cells.texts if not is_missing(t)] for cells in (mixed, baseline))
    if min(len(new), len(usual)) > 1 and not {*map(state_key, new)} & {*map(state_key, usual)}:
        raise InputError(
            f"Column {mixed.name} holds {listing(new)} in {mixed.table.name}, "
            f"but {listing(usual)} in {baseline.table.name}. Use the same names in both."
        )
    words = [text for text in new if not any(map(str.isdigit, text))]
    if (
        words
        and not mixed.is_declared
        and len(usual) > 1
        and all(number(text) is not None for text in usual)
    ):
        mixed.table.refuse(
            int(np.argmax(mixed.positions == mixed.texts.index(words[0]))),
            f"column {mixed.name} holds {words[0]!r}, where the baseline has only numbers. "
            "Leave the cell blank if it has no value, or give the state a number.",
        )
