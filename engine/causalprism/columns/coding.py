"""Deciding a node's states from the network and from every table at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.columns import levels as cutting
from causalprism.columns.matched import Coding, MatchedTable
from causalprism.columns.states import Cells, looks_measured, own_states, shares_states, state_codes
from causalprism.errors import InputError
from causalprism.formats.spelling import MISSING_WORDS, loose
from causalprism.phrases import listing


@dataclass(frozen=True)
class Baseline:
    """Where the baseline rows are: in the last table, at these positions or else everywhere."""

    positions: Integers | None = None


def code_node(
    node: str,
    known: Sequence[str],
    tables: Sequence[MatchedTable],
    baseline: Baseline | None,
    levels: cutting.Levels,
) -> Coding:
    """The ``known`` states hold, unless there is a baseline and the data show none of them."""
    if baseline is not None and (coding := _cut(node, known, tables, baseline, levels)):
        return coding
    columns = [Cells.of(matched.table, matched.columns[node]) for matched in tables]
    merged: list[str] = []
    if baseline is not None and not (known and shares_states(columns, known)):
        counted = any(matched.counts is not None for matched in tables)
        known, merged = own_states(columns, counted=counted)
        _refuse_different_vocabularies(columns)
    return Coding(tuple(known), [state_codes(cells, known) for cells in columns], merged=merged)


def coding_notes(codings: Mapping[str, Coding], known: Mapping[str, Sequence[str]]) -> list[str]:
    notes = [
        f"{node} was cut at {listing(f'{cut:.6g}' for cut in coding.cuts)} "
        f"into {listing(coding.states)}."
        for node, coding in codings.items()
        if coding.cuts
    ]
    if own := [n for n in known if codings[n].states != known[n] and not codings[n].cuts]:
        notes.append(
            f"The data show none of the network's states for {listing(own)}, "
            "so their own values are the states."
        )
    notes += [f"In {node}, {listing(c.merged)}." for node, c in codings.items() if c.merged]
    return notes


def _cut(
    node: str,
    known: Sequence[str],
    tables: Sequence[MatchedTable],
    baseline: Baseline,
    levels: cutting.Levels,
) -> Coding | None:
    count = levels.get(node) if isinstance(levels, Mapping) else levels
    if count is None:
        return None
    is_named = isinstance(levels, Mapping)
    if not is_named and not any(looks_measured(m.table, m.columns[node]) for m in tables):
        return None
    columns = [matched.table.numbers(matched.columns[node]) for matched in tables]
    if not is_named and not cutting.needs_cutting(columns, count, known):
        return None
    values, counts = _baseline_values(columns[-1], tables[-1].counts, baseline)
    if not len(values):
        raise InputError(f"The baseline has no numbers in column {tables[-1].columns[node]}.")
    cuts = cutting.quantile_cuts(values, counts, count)
    codes = [cutting.level_codes(column, cuts) for column in columns]
    return Coding(cutting.level_names(cuts), codes, cuts)


def _baseline_values(
    values: Floats, counts: Floats | None, baseline: Baseline
) -> tuple[Floats, Floats | None]:
    rows = np.arange(len(values)) if baseline.positions is None else baseline.positions
    rows = rows[~np.isnan(values[rows])]
    if counts is None:
        return values[rows], None
    rows = rows[counts[rows] > 0]
    return values[rows], counts[rows]


def _refuse_different_vocabularies(columns: Sequence[Cells]) -> None:
    """Tables that say 0 and 1 in one and no and yes in the other would look wholly perturbed."""
    shown = [
        [t for t in cells.texts if t.strip().lower() not in MISSING_WORDS] for cells in columns
    ]
    if len(shown) == 2 and min(map(len, shown)) > 1:
        mixed, baseline = ({loose(text) for text in texts} for texts in shown)
        if not mixed & baseline:
            raise InputError(
                f"Column {columns[0].column} holds {listing(shown[0])} in {columns[0].table.name}, "
                f"but {listing(shown[1])} in {columns[1].table.name}. Use the same names in both."
            )
