"""Giving each variable its column in every table, and coding them together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from causalprism import limits
from causalprism.arrays import Codes, Floats
from causalprism.columns import coding
from causalprism.columns.cells import Cells
from causalprism.columns.coding import Coded
from causalprism.columns.conditions import Split
from causalprism.columns.counts import read_counts, refuse_overlooked_counts, row_totals
from causalprism.columns.names import Names, match_columns
from causalprism.columns.roles import Levels, Reading, Roles
from causalprism.columns.samples import CodedTable
from causalprism.columns.suggestions import is_identifier
from causalprism.errors import InputError
from causalprism.formats.numbers import MANY_NUMBERS
from causalprism.formats.tables.table import Table
from causalprism.formats.threads import each
from causalprism.phrases import listing


class Matched:
    """A table, with the column of each variable and of its counts and depth."""

    def __init__(self, table: Table, roles: Roles, reading: Reading) -> None:
        self.table, names = table, Names(table.columns, table.name)
        counts, self.condition = (n and names.find(n) for n in (reading.counts, reading.condition))
        depth = roles.depth and names.require(roles.depth)
        covariates = {name: names.require(name) for name in roles.covariates}
        reserved = {name for name in (counts, self.condition, depth, *covariates.values()) if name}
        self.columns = match_columns(table, roles.nodes, reading.columns, reserved) | covariates
        used = {*self.columns.values(), *reserved}
        self.unused = tuple(name for name in table.columns if name not in used)
        self.cells = {name: Cells(table, column) for name, column in self.columns.items()}
        if reading.counts and not counts and any(cells.is_numeric for cells in self._spare()):
            # One table may go without counts, unless it could be holding them under another name.
            names.require(reading.counts)
        self.counts = read_counts(Cells(table, counts)) if counts else None
        self.depth = read_counts(Cells(table, depth)) if depth else None
        if roles.genes and not depth:
            own = {cells.name: cells for cells in self.cells.values()}
            genes = map(names.find, roles.genes)
            self.depth = row_totals([own.get(g) or Cells(table, g) for g in genes if g])

    def coded(self, codings: Sequence[Coded], place: int, *, has_graph: bool) -> CodedTable:
        codes = {one.variable.name: one.codes[place] for one in codings if one.codes}
        numbers = {one.variable.name: one.numbers[place] for one in codings if one.numbers}
        nodes = [one.variable.name for one in codings if not one.variable.is_covariate]
        if self.counts is None and self.depth is None:
            self._refuse_frequencies(codes, has_graph=has_graph)
        return CodedTable(
            self.table, self.columns, self.unused, codes, numbers, self.counts, self.depth, nodes
        )

    def _refuse_frequencies(self, codes: Mapping[str, Codes], *, has_graph: bool) -> None:
        spare, names = self._spare(), list(self.cells)
        if not has_graph and names[1:]:  # the counts would have passed for the most varied node
            likely = max(names, key=lambda name: self.cells[name].variety)
            if self.cells[likely].variety > 2 and not self.cells[likely].is_declared:
                spare.append(self.cells[likely])
                names.remove(likely)
        if spare and all(name in codes for name in names):
            split = [self.table.distinct(self.condition)[0]] if self.condition else []
            refuse_overlooked_counts(spare, [*(codes[name] for name in names), *split])

    def _spare(self) -> list[Cells]:
        """The unused columns that could be counts. A long table shows enough in its first rows."""
        head = self.table.take(slice(2000))
        spare = (Cells(head, name) for name in self.unused[:50] if name not in head.repeated)
        return [cells for cells in spare if not is_identifier(cells)]


def code_variables(
    tables: Sequence[Matched],
    roles: Roles,
    levels: Levels,
    known: Mapping[str, Sequence[str]],
    split: Split,
) -> list[Coded]:
    """Each node and then each covariate. The ``known`` states are final if there is no baseline."""
    genes, is_weighted = set(roles.genes), any(table.counts is not None for table in tables)
    is_named, wishes = isinstance(levels, Mapping), _levels_by_node(levels, roles.nodes)
    weights = _baseline_weights(tables[-1], split) if wishes else np.empty(0)

    def code(name: str) -> Coded:
        columns, states = [table.cells[name] for table in tables], known.get(name, ())
        if split.baseline is None:
            return coding.as_states(name, columns, states)
        if columns[0].name in genes:
            return coding.as_counts(name, columns)
        if name in wishes and (is_named or coding.needs_cutting(columns, wishes[name], states)):
            return coding.cut(coding.as_measurement(name, columns), wishes[name], weights)
        if columns[0].name in tables[0].table.genes and not states:
            return coding.as_measurement(name, columns)
        found = coding.as_found(name, columns, states, is_weighted=is_weighted)
        if name in roles.covariates:
            return replace(found, variable=replace(found.variable, is_covariate=True))
        if found.codes and found.variable.states != states and columns[1:]:
            coding.refuse_strange_states(*columns)
        return found

    def as_rounded(one: Coded) -> Coded:
        name, states = one.variable.name, one.variable.states
        columns = [table.cells[name] for table in tables]
        is_free = name not in known and not any(cells.is_declared for cells in columns)
        is_many = len(states) >= (3 if any("." in state for state in states) else MANY_NUMBERS)
        if is_free and is_many and all(cells.is_numeric for cells in columns):
            return coding.as_measurement(name, columns)
        return one

    found = each(code, [*roles.nodes, *roles.covariates], rows=sum(len(t.table) for t in tables))
    nodes = found[: len(roles.nodes)]
    if not wishes and any(one.variable.kind == "measurement" for one in nodes):
        found[: len(nodes)] = map(as_rounded, nodes)  # beside measurements, many numbers are one
    return found


def coding_notes(codings: Sequence[Coded], known: Mapping[str, Sequence[str]]) -> list[str]:
    notes = [note for one in codings for note in one.notes]
    variables = (one.variable for one in codings)
    if own := [v.name for v in variables if known.get(v.name, v.states) != v.states and not v.cuts]:
        notes.append(
            f"The data do not show the network's states for {listing(own)}, "
            "so their own values are used."
        )
    return notes


def _baseline_weights(table: Matched, split: Split) -> Floats:
    weights = np.zeros(len(table.table))
    weights[split.baseline] = 1 if table.counts is None else table.counts[split.baseline]
    return weights


def _levels_by_node(levels: Levels, nodes: Sequence[str]) -> dict[str, int]:
    if not isinstance(levels, Mapping):
        levels = {} if levels is None else dict.fromkeys(nodes, levels)
    for count in levels.values():
        if not isinstance(count, int | np.integer) or not 2 <= count <= limits.STATES:
            raise InputError(f"The number of levels is from 2 to {limits.STATES}; got {count!r}.")
    find = Names(nodes, "The graph", "node").require
    return {find(node): int(count) for node, count in levels.items()}
