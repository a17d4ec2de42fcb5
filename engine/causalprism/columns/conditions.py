"""Splitting a table by its condition column."""

from collections.abc import Sequence

import numpy as np

from causalprism import limits
from causalprism.arrays import Integers
from causalprism.errors import InputError
from causalprism.formats.options import OptionNeededError
from causalprism.formats.spelling import Matcher, folded, identifier, loose
from causalprism.formats.tables.table import Table
from causalprism.phrases import listing

_USUAL_CONTROLS = {"baseline", "control", "ctrl", "untreated", "observational", "unperturbed"}
_NO_CONDITION = {"", "na", "n/a", "#n/a", "nan"}


def condition_rows(table: Table, column: str) -> tuple[dict[str, Integers], list[str]]:
    """The positions of each condition's rows, in order of first occurrence; and notes."""
    positions, texts = table.distinct(column)
    limits.require_within(limits.CONDITIONS, len(texts), f"conditions in column {column}")
    names: dict[str, str] = {}
    notes = []
    for text in dict.fromkeys(map(str.strip, texts)):
        if folded(text) not in _NO_CONDITION and names.setdefault(_key(text), text) != text:
            notes.append(f"Took the condition {text} to be {names[_key(text)]}.")
    codes = {key: code for code, key in enumerate(names)}
    lookup = np.array([*(codes.get(_key(text), -1) for text in texts), -1], dtype=np.int16)
    conditions = lookup[positions]
    order = np.argsort(conditions, kind="stable")
    groups = np.split(order, np.searchsorted(conditions[order], np.arange(len(names))))[1:]
    found = [(name, rows) for name, rows in zip(names.values(), groups, strict=True) if len(rows)]
    if not found:
        raise InputError(f"{table.name} has no values in column {column}.")
    return dict(sorted(found, key=lambda item: item[1][0])), notes


def usual_controls(conditions: Sequence[str]) -> list[str]:
    """The conditions with a name such as "control"."""
    return [name for name in conditions if identifier(name) in _USUAL_CONTROLS]


def control_conditions(
    conditions: Sequence[str], control: str | Sequence[str] | None, *, required: bool
) -> list[str]:
    """The conditions that are the baseline: those named, or the only one with a usual name."""
    if control is None:
        usual = usual_controls(conditions)
        if len(usual) > 1 or (required and not usual):
            raise OptionNeededError(
                f"It is not clear which of {listing(conditions)} is the baseline.",
                "control",
                (usual or conditions)[0],
            )
        return usual
    matcher = Matcher(conditions, [loose])
    chosen = []
    for name in control if isinstance(control, list | tuple | set) else [control]:
        if not (found := matcher.find(str(name))):
            known = listing(conditions, most=15)
            raise InputError(f"No row has the condition {name!r}; the conditions are {known}.")
        chosen.append(conditions[found[0]])
    if required and not chosen:
        raise InputError("At least one condition must be the baseline.")
    return list(dict.fromkeys(chosen))


def _key(condition: str) -> str:
    """Conditions are often labels such as 1.1 and 1.10, so they are not compared as numbers."""
    return folded(condition).removesuffix(".0")
