"""From the cells of a category's columns to its states, and to a code for each row."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from causalprism import limits
from causalprism.arrays import MISSING, Codes
from causalprism.columns.cells import Cells
from causalprism.errors import InputError
from causalprism.formats.spelling import Matcher, is_missing, number, state_key
from causalprism.phrases import listing

_OFTEN_STATES = {"none", "-"}
_NAN_TO_PANDAS = {"None", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"}
_ORDER = ["false", "true", "no", "yes", "off", "on", "none", "low", "mid", "medium", "avg", "high"]


def own_states(columns: Sequence[Cells]) -> list[str]:
    """The states that the data show, each under its commonest spelling."""
    declared = [text for cells in columns if cells.is_declared for text in cells.texts]
    states = [text for text in dict.fromkeys(declared) if text.strip()]
    matcher = Matcher(states, [state_key])
    texts = {text.strip() for cells in columns for text in cells.texts if not matcher.find(text)}
    words = {text for text in texts if not is_missing(text)}
    among_numbers = bool(words) and all(number(word) is not None for word in words)
    kept = {text for text in texts if not _is_blank(text, among_numbers=among_numbers)}
    if len(kept) + len(states) == 1 and not among_numbers:
        kept |= texts & {"NA"}  # in a column of EU and NA, NA is the other state
    spellings = defaultdict(list)
    for text in sorted(kept):
        spellings[state_key(text)].append(text)
    groups = list(spellings.values())
    if len(groups) == 1 and not states and re.fullmatch(r"(?i)[a-z]|(([a-z])\2)+", groups[0][0]):
        groups = [[text] for text in groups[0]]  # the genotypes AA, Aa and aa differ only by case
    states += sorted((_usual_spelling(group, columns) for group in groups), key=_natural_order)
    limits.require_within(limits.STATES, len(states), f"states in column {columns[0].name}")
    if not states:
        raise InputError(f"{columns[0].table.name} has no values in column {columns[0].name}.")
    return states


def state_codes(cells: Cells, states: Sequence[str]) -> tuple[Codes, list[str]]:
    """Each row's state or ``MISSING``, and notes. A cell that is neither is refused."""
    matcher = Matcher(states, [state_key])
    lookup = np.full(len(cells.texts) + 1, MISSING, dtype=np.uint8)
    are_numbers = all(number(state) is not None for state in states)
    taken = []
    for position, text in enumerate(cells.texts):
        found = matcher.find(text)
        if len(found) == 1:
            lookup[position] = found[0]
            if text.strip() != states[found[0]] and number(text) is None:
                taken.append(f"{text.strip()} as {states[found[0]]}")
        elif found or not _is_blank(text, among_numbers=are_numbers):
            for row in np.flatnonzero(cells.positions == position)[:1]:
                verdict = "could be any" if found else "is none"
                cells.table.refuse(
                    row,
                    f"column {cells.name} holds {text!r}, which {verdict} of the states "
                    f"{listing([states[code] for code in found] or states, most=12)}.",
                )
        elif text.strip():
            taken.append(f"{text.strip()} as blank")
    _refuse_states_lost_to_pandas(cells, states, lookup)
    notes = [f"In column {cells.name}, read {listing(sorted({*taken}))}."] if taken else []
    if np.array_equal(lookup[:-1], np.arange(len(cells.texts))):
        return cells.positions.astype(np.uint8), notes  # -1 wraps round to MISSING
    return lookup.take(cells.positions), notes


def _is_blank(text: str, *, among_numbers: bool) -> bool:
    return is_missing(text) and (among_numbers or text.strip().lower() not in _OFTEN_STATES)


def _usual_spelling(group: list[str], columns: Sequence[Cells]) -> str:
    if number(group[0]) is not None:
        return min((re.sub(r"(?<=\d)[.,]0{1,2}$", "", text) for text in group), key=len)
    uses: Counter[str] = Counter()
    for cells in columns if group[1:] else ():
        for text, count in zip(cells.texts, cells.uses, strict=True):
            uses[text.strip()] += count
    return max(group, key=uses.__getitem__)


def _natural_order(state: str) -> tuple[object, ...]:
    """Numbers by value, then low before high and the like, then a2 before a10."""
    if (value := number(state)) is not None:
        return 0, value
    if state.lower() in _ORDER:
        return 1, _ORDER.index(state.lower())
    return 2, re.sub(r"\d+", lambda digits: digits[0].zfill(20), state.lower()), state


def _refuse_states_lost_to_pandas(cells: Cells, states: Sequence[str], lookup: Codes) -> None:
    lost = [s for code, s in enumerate(states) if s in _NAN_TO_PANDAS and code not in lookup]
    if lost and cells.positions.min() < 0:
        cells.table.refuse(
            int(cells.positions.argmin()),
            f"column {cells.name} has empty cells and never the state {lost[0]!r}, which pandas "
            "reads as empty. Give the file itself, or read it with keep_default_na=False.",
        )
