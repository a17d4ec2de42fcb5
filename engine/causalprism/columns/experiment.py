"""From a user's tables to the coded rows that the solvers read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalprism.arrays import Integers
from causalprism.columns.coding import Baseline, code_node, coding_notes
from causalprism.columns.conditions import condition_rows, control_conditions
from causalprism.columns.counts import read_counts, refuse_overlooked_counts
from causalprism.columns.levels import Levels, checked_levels
from causalprism.columns.matched import Coding, MatchedTable, Part, TableReading
from causalprism.columns.names import find_name, match_columns, require_name
from causalprism.errors import InputError
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.formats.threads import each
from causalprism.model.graphs import Graph, topological_order
from causalprism.model.network import Network
from causalprism.model.rows import Observations
from causalprism.phrases import listing, plural


@dataclass(frozen=True)
class Experiment:
    """Tables that are matched to a network, ready to solve and to describe."""

    network: Network
    mixed: Mapping[str, Part]
    """Each condition's rows. Without a condition column, the only key is ""."""
    baseline: Part | None
    codings: Mapping[str, Coding]
    notes: tuple[str, ...]
    unlabelled: int = 0
    """How many rows have no condition. They count as left out of each."""

    def observations(self, condition: str = "") -> Observations:
        mixed, baseline = self.mixed[condition], self.baseline
        notes = (*self.notes, *(baseline.notes() if baseline else ()), *mixed.notes())
        rows = replace(mixed.rows, left_out=mixed.rows.left_out + self.unlabelled)
        observations = Observations.of(self.network, rows, baseline.rows if baseline else None)
        return replace(observations, notes=notes)

    def readings(self) -> list[TableReading]:
        """How the baseline, and then each condition, was read."""
        first = [self.baseline.reading("baseline", self.codings)] if self.baseline else []
        return [*first, *(part.reading("mixed", self.codings) for part in self.mixed.values())]


def observe(
    model: Network | Graph,
    mixed: TableSource,
    baseline: TableSource | None = None,
    *,
    counts: str | None = None,
    levels: Levels = None,
    columns: Mapping[str, str] | None = None,
) -> Observations:
    """Match the tables to the nodes and states of ``model``. See ``match_tables``."""
    experiment = match_tables(model, mixed, baseline, counts=counts, levels=levels, columns=columns)
    return experiment.observations()


def match_tables(
    model: Network | Graph,
    mixed: TableSource,
    baseline: TableSource | None = None,
    *,
    condition: str | None = None,
    control: str | Sequence[str] | None = None,
    counts: str | None = None,
    levels: Levels = None,
    columns: Mapping[str, str] | None = None,
) -> Experiment:
    """Match the tables to the nodes and states of ``model``.

    ``condition`` names a column that splits ``mixed``, and ``control`` the conditions in it that
    are the baseline. ``counts`` names a column that weights the rows. ``levels`` cuts numeric
    columns at the baseline's quantiles. ``columns`` gives a node's column where the names differ.
    """
    if getattr(model, "cpds", None):  # a pgmpy model is a DiGraph too, but not a bare one
        model = Network.from_pgmpy(model)
    known = model.states if isinstance(model, Network) else {}
    nodes = model_nodes(model)
    given = {
        require_name(nodes, n, "The graph", "node"): str(c) for n, c in (columns or {}).items()
    }
    levels = checked_levels(levels, nodes)
    if control is not None and (condition is None or baseline is not None):
        raise InputError(
            "A control needs a condition column, and takes the place of a baseline table."
        )

    expect = [given.get(node, node) for node in nodes]
    tables = [read_table(mixed, name="The mixed table", expect=expect)]
    if baseline is not None:
        tables.append(read_table(baseline, name="The baseline table", expect=expect))
    notes = [note for table in tables for note in table.notes]
    groups: dict[str, Integers] = {}
    controls: list[str] = []
    unlabelled = 0
    if condition is not None:
        condition = require_name(tables[0].columns, condition, tables[0].name)
        groups, merges = condition_rows(tables[0], condition)
        if baseline is None:
            controls = control_conditions(list(groups), control, required=not known)
        if len(controls) == len(groups):
            raise InputError(f"All of {tables[0].name} is baseline, so there is nothing to solve.")
        unlabelled = len(tables[0]) - sum(map(len, groups.values()))
        notes += merges + _condition_notes(tables[0], controls, unlabelled)
    where = Baseline() if baseline is not None else None
    if controls:
        where = Baseline(np.sort(np.concatenate([groups[name] for name in controls])))
    if where is None and not known:
        raise InputError("A graph has no CPDs, so baseline rows are needed to estimate them.")
    if where is None and levels:
        raise InputError("Levels are cut at the baseline's quantiles, so baseline rows are needed.")

    if counts is not None and not any(find_name(t.columns, counts, t.name) for t in tables):
        require_name(tables[0].columns, counts, tables[0].name)
    matched = [_matched(table, nodes, given, counts, condition) for table in tables]
    coded = each(
        lambda node: code_node(node, known.get(node, ()), matched, where, levels),
        nodes,
        rows=sum(map(len, tables)),
    )
    codings = dict(zip(nodes, coded, strict=True))
    codes = [{n: coding.codes[i] for n, coding in codings.items()} for i in range(len(tables))]
    for own, table in zip(codes, matched, strict=True):
        if table.counts is None and table.unused:
            split = [table.table.distinct(condition)[0]] if condition in table.table.columns else []
            refuse_overlooked_counts(table.table, table.unused, [*own.values(), *split])
        if table.unused:
            noun = "columns" if table.unused[1:] else "column"
            notes.append(f"{table.table.name}: did not use the {noun} {listing(table.unused)}.")

    parts = {n: Part(matched[0], codes[0], groups[n], n) for n in groups if n not in controls}
    return Experiment(
        network=_network(model, {node: coding.states for node, coding in codings.items()}),
        mixed=parts or {"": Part(matched[0], codes[0])},
        baseline=Part(matched[-1], codes[-1], where.positions, listing(controls))
        if where
        else None,
        codings=codings,
        notes=tuple(dict.fromkeys([*notes, *coding_notes(codings, known)])),
        unlabelled=unlabelled,
    )


def model_nodes(model: Network | Graph) -> list[str]:
    """The names of the nodes. Refuses what is not a causal graph."""
    if not isinstance(model, Network):
        topological_order(model)
    if not len(model):
        raise InputError("The graph has no nodes.")
    return list(model.names if isinstance(model, Network) else model)


def _network(model: Network | Graph, states: Mapping[str, tuple[str, ...]]) -> Network:
    if not isinstance(model, Network):
        return Network.from_graph(model, states)
    return model if model.states == states else Network.from_graph(model.graph, states)


def _matched(
    table: Table,
    nodes: Sequence[str],
    given: Mapping[str, str],
    counts: str | None,
    condition: str | None,
) -> MatchedTable:
    counted, split = (
        name and find_name(table.columns, name, table.name) for name in (counts, condition)
    )
    reserved = {name for name in (counted, split) if name}
    columns = match_columns(table, nodes, given, reserved)
    used = {*columns.values(), *reserved}
    unused = tuple(name for name in table.columns if name not in used)
    if counts is not None and not counted and any(map(table.is_numeric, unused)):
        # One table may go without counts, unless it could be holding them under another name.
        require_name(table.columns, counts, table.name)
    return MatchedTable(table, columns, unused, read_counts(table, counted) if counted else None)


def _condition_notes(table: Table, controls: list[str], unlabelled: int) -> list[str]:
    notes = [f"The baseline is the rows of the condition {listing(controls)}."] if controls else []
    if unlabelled:
        notes.append(f"{table.name}: left out {plural(unlabelled, 'row')} without a condition.")
    return notes
