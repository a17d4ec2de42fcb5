"""From the cells of a node's columns to its states, and to a code for each row."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Codes, Integers
from causalprism.errors import InputError
from causalprism.formats.options import OptionNeededError
from causalprism.formats.spelling import MISSING_WORDS, Matcher, loose, number
from causalprism.formats.tables.table import Table
from causalprism.model.rows import MISSING
from causalprism.phrases import listing

_OFTEN_STATES = {"none", "-"}
_NAN_TO_PANDAS = {"None", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"}
_MOST_NUMERIC_STATES = 20
_ORDER = ["false", "true", "no", "yes", "off", "on", "none", "low", "mid", "medium", "avg", "high"]


@dataclass(frozen=True)
class Cells:
    """One column as its distinct ``texts``, and each row's position among them or -1."""

    table: Table
    column: str
    positions: Integers
    texts: list[str]

    @classmethod
    def of(cls, table: Table, column: str) -> "Cells":
        return cls(table, column, *table.distinct(column))

    @property
    def is_declared(self) -> bool:
        """Whether the column is categorical, so that its texts are states as they stand."""
        return isinstance(self.table.frame[self.column].dtype, pd.CategoricalDtype)


def looks_measured(table: Table, column: str) -> bool:
    """Whether a column is numbers, or so many numbers that any text among them is a slip."""
    head = table.take(np.arange(min(len(table), 200))).distinct(column)[1]
    numbers = sum(number(text) is not None for text in head)
    return numbers >= max(8, len(head) / 3) or table.is_numeric(column)


def shares_states(columns: Sequence[Cells], states: Sequence[str]) -> bool:
    matcher = Matcher(states, [loose])
    return any(matcher.find(text) for cells in columns for text in cells.texts[:1000])


def state_codes(cells: Cells, states: Sequence[str]) -> Codes:
    """Each row's state, or ``MISSING``. A cell that is neither is refused."""
    matcher = Matcher(states, [loose])
    lookup = np.full(len(cells.texts) + 1, MISSING, dtype=np.uint8)
    are_numbers = all(number(state) is not None for state in states)
    for position, text in enumerate(cells.texts):
        found = matcher.find(text)
        if len(found) == 1:
            lookup[position] = found[0]
        elif found or not _is_missing(text, among_numbers=are_numbers):
            for row in np.flatnonzero(cells.positions == position)[:1]:
                verdict = "could be any" if found else "is none"
                cells.table.refuse(
                    row,
                    f"column {cells.column} holds {text!r}, which {verdict} of the states "
                    f"{listing([states[code] for code in found] or states, most=12)}.",
                )
    _refuse_states_lost_to_pandas(cells, states, lookup)
    if len(lookup) < 128 and np.array_equal(lookup[:-1], np.arange(len(cells.texts))):
        return cells.positions.astype(np.uint8)  # -1 wraps round to MISSING
    return lookup.take(cells.positions)


def own_states(columns: Sequence[Cells], *, counted: bool) -> tuple[list[str], list[str]]:
    """The states that the data show, and the spellings that were taken as one of them."""
    for cells in columns:
        _refuse_measurements_and_identifiers(cells, counted=counted)
    declared = [text for cells in columns if cells.is_declared for text in cells.texts]
    states = [text for text in dict.fromkeys(declared) if text.strip()]
    matcher = Matcher(states, [loose])
    texts = {text.strip() for cells in columns for text in cells.texts if not matcher.find(text)}
    words = {text for text in texts if text.lower() not in MISSING_WORDS}
    among_numbers = bool(words) and all(number(word) is not None for word in words)
    kept = {text for text in texts if not _is_missing(text, among_numbers=among_numbers)}
    if len(kept) + len(states) == 1 and not among_numbers:
        kept = texts - {""}  # in a column of EU and NA, NA is the other state
    spellings = defaultdict(list)
    for text in sorted(kept):
        spellings[loose(text)].append(text)
    groups = list(spellings.values())
    if len(groups) == 1 and not states and not among_numbers:
        groups = [[text] for text in groups[0]]  # AA, Aa and aa differ by nothing but case
    states += sorted((_usual_spelling(group, columns) for group in groups), key=_natural_order)
    limits.require_within(limits.STATES, len(states), f"states in column {columns[0].column}")
    if not states:
        raise InputError(f"{columns[0].table.name} has no values in column {columns[0].column}.")
    return states, [" = ".join(group) for group in groups if group[1:] and not among_numbers]


def _is_missing(text: str, *, among_numbers: bool) -> bool:
    word = text.strip().lower()
    return word in MISSING_WORDS and (among_numbers or word not in _OFTEN_STATES)


def _usual_spelling(group: list[str], columns: Sequence[Cells]) -> str:
    if number(group[0]) is not None:
        return min((re.sub(r"(?<=\d)[.,]0{1,2}$", "", text) for text in group), key=len)
    uses: Counter[str] = Counter()
    for cells in columns if group[1:] else ():
        counts = np.bincount(cells.positions + 1, minlength=len(cells.texts) + 1)[1:]
        for text, count in zip(cells.texts, counts, strict=True):
            uses[text.strip()] += count
    return max(group, key=uses.__getitem__)


def _natural_order(state: str) -> tuple[object, ...]:
    """Numbers by value, then low before high and the like, then a2 before a10."""
    if (value := number(state)) is not None:
        return 0, value
    if state.lower() in _ORDER:
        return 1, _ORDER.index(state.lower())
    return 2, re.sub(r"\d+", lambda digits: digits[0].zfill(20), state.lower()), state


def _refuse_measurements_and_identifiers(cells: Cells, *, counted: bool) -> None:
    distinct = len(cells.texts)
    if distinct < 8 or (cells.is_declared and distinct <= limits.STATES):
        return
    if distinct <= limits.STATES:
        distinct = len({loose(text) for text in cells.texts})
    rarely_repeats = not counted and distinct >= 8 and 4 * distinct > 3 * len(cells.table)
    what = f"{cells.table.name}: column {cells.column} has {distinct:,} different"
    if (rarely_repeats or distinct > _MOST_NUMERIC_STATES) and looks_measured(
        cells.table, cells.column
    ):
        raise OptionNeededError(f"{what} numbers, which need cutting into levels.", "levels", 3)
    if rarely_repeats or distinct > limits.STATES:
        raise InputError(
            f"{what} values in {len(cells.table):,} rows, such as {cells.texts[0][:40]!r}, so it "
            f"looks like an identifier. A node has at most {limits.STATES} states, which repeat."
        )


def _refuse_states_lost_to_pandas(cells: Cells, states: Sequence[str], lookup: Codes) -> None:
    lost = [s for code, s in enumerate(states) if s in _NAN_TO_PANDAS and code not in lookup]
    if lost and cells.positions.min() < 0:
        cells.table.refuse(
            int(cells.positions.argmin()),
            f"column {cells.column} has empty cells and never the state {lost[0]!r}, which pandas "
            "reads as empty. Give the file itself, or read it with keep_default_na=False.",
        )
