"""Splitting tables into the baseline and the conditions to solve."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalprism import limits
from causalprism.arrays import Integers
from causalprism.columns.names import Names
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import folded, identifier
from causalprism.formats.tables.table import Table
from causalprism.phrases import listing, plural

_USUAL_CONTROLS = {"baseline", "control", "ctrl", "untreated", "observational", "unperturbed"}
_USUAL_CONTROLS |= {"nt", "ntc", "nontargeting", "non-targeting"}
# These are only ever suggested, as each may also be a treatment.
_LIKELY_CONTROL = re.compile(
    r"control|ctrl|dmso|vehicle|placebo|mock|sham|scrambl|saline|wild.?type|untreat|unstim"
    r"|(?<![a-z])(wt|pbs|veh|none|nt)(?![a-z])",
    re.IGNORECASE,
)
_NO_CONDITION = {"", "na", "n/a", "#n/a", "nan"}


@dataclass(frozen=True)
class Split:
    """Each sample's rows: the mixed ones in the first table, and the baseline in the last."""

    mixed: dict[str, Integers]
    baseline: Integers | None
    samples: list[list[Integers]]
    """For each table, the rows of each of its conditions."""
    control: str = ""
    unlabelled: int = 0
    notes: Sequence[str] = ()


def split_conditions(
    tables: Sequence[Table],
    condition: str | None,
    control: str | Sequence[str] | None,
    *,
    needs_baseline: bool,
) -> Split:
    table = tables[0]
    samples: list[list[Integers]] = [[np.arange(len(one))] for one in tables]
    baseline = samples[1][0] if tables[1:] else None
    if control is not None and (condition is None or baseline is not None):
        raise InputError(
            "A control needs a condition column, and takes the place of a baseline table."
        )
    if condition is None:
        return Split({"": samples[0][0]}, baseline, samples)
    groups, notes = condition_rows(table, Names(table.columns, table.name).require(condition))
    controls = [] if tables[1:] else _controls(list(groups), control, required=needs_baseline)
    if len(controls) == len(groups):
        raise InputError(f"All of {table.name} is baseline, so there is nothing to solve.")
    if controls:
        baseline = np.sort(np.concatenate([groups[name] for name in controls]))
        noun = "conditions" if controls[1:] else "condition"
        notes.append(f"The baseline is the rows of the {noun} {listing(controls)}.")
    if unlabelled := len(table) - sum(map(len, groups.values())):
        notes.append(f"{table.name}: left out {plural(unlabelled, 'row')} without a condition.")
    mixed = {name: rows for name, rows in groups.items() if name not in controls}
    samples[0] = list(groups.values())
    return Split(mixed, baseline, samples, listing(controls), unlabelled, notes)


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


def _controls(
    conditions: Sequence[str], control: str | Sequence[str] | None, *, required: bool
) -> list[str]:
    """The conditions that are the baseline: those named, or the only one with a usual name."""
    if control is None:
        usual = usual_controls(conditions)
        if len(usual) > 1 or (required and not usual):
            likely = usual or list(filter(_LIKELY_CONTROL.search, conditions)) or conditions
            answers = [Answer(f"Take {n} as the baseline", "control", n) for n in likely[:4]]
            if len(guides := _control_guides(conditions)) > 1:
                label = f"Pool {listing(guides, most=3)} as the baseline"
                answers = [Answer(label, "control", guides)]
            raise OptionNeededError(
                f"It is not clear which of {listing(conditions)} is the baseline.", answers
            )
        return usual
    named = [control] if isinstance(control, str) or not np.iterable(control) else list(control)
    if required and not named:
        raise InputError("At least one condition must be the baseline.")
    return list(dict.fromkeys(map(Names(conditions, "The table", "condition").require, named)))


def _control_guides(conditions: Sequence[str]) -> list[str]:
    """A screen numbers its controls, as in NTg1 and non-targeting_2."""
    stems = (re.sub(r"(?i)(s?g|guide)?[\W_]?\d{1,6}$", "", name) for name in conditions)
    pairs = zip(conditions, stems, strict=True)
    return [name for name, stem in pairs if stem != name and usual_controls([stem])]


def _key(condition: str) -> str:
    """Conditions are often labels such as 1.1 and 1.10, so they are not compared as numbers."""
    return folded(condition).removesuffix(".0")
