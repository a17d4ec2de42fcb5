"""From a user's tables to the coded rows that the solvers read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from causalprism.columns.conditions import split_conditions
from causalprism.columns.matching import Matched, code_variables, coding_notes
from causalprism.columns.names import ColumnNames, Names, aliases
from causalprism.columns.normalised import as_raw_counts
from causalprism.columns.roles import Depth, Levels, Reading, assign_roles
from causalprism.columns.samples import Part, TableReading, shared_bins
from causalprism.errors import InputError, OptionNeededError
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.model.graphs import Graph, topological_order
from causalprism.model.network import Network
from causalprism.model.rows import Observations, Rows
from causalprism.model.variables import Variable
from causalprism.phrases import listing

Model = Network | Graph | None


@dataclass(frozen=True)
class Experiment:
    """Tables that are read as variables, ready to solve and to describe."""

    variables: tuple[Variable, ...]
    """The nodes, and then the covariates."""
    graph: Graph | None
    known: Network | None
    """The network whose CPDs are taken as true, where there is no baseline."""
    mixed: Mapping[str, Part]
    """Each condition's rows. Without a condition column, the only key is ""."""
    baseline: Part | None
    notes: tuple[str, ...]
    unlabelled: int = 0
    """How many rows have no condition. They count as left out of each."""

    @cached_property
    def baseline_rows(self) -> Rows | None:
        """The one value that every condition's observations share."""
        return self.baseline.rows() if self.baseline else None

    def notes_on(self, condition: str = "") -> tuple[str, ...]:
        parts = filter(None, [self.baseline, self.mixed[condition]])
        return (*self.notes, *(note for part in parts for note in part.notes()))

    def observations(self, condition: str = "") -> Observations:
        rows = self.mixed[condition].rows()
        rows = replace(rows, left_out=rows.left_out + self.unlabelled)
        notes = self.notes_on(condition)
        return Observations(self.variables, self.graph, rows, self.baseline_rows, self.known, notes)

    def readings(
        self, condition: str | None = None, names: Collection[str] | None = None
    ) -> list[TableReading]:
        """How the baseline, and then one or each condition, was read; of some ``names`` or all."""
        mixed = list(self.mixed.values()) if condition is None else [self.mixed[condition]]
        parts = [*([self.baseline] if self.baseline else []), *mixed]
        variables = [one for one in self.variables if names is None or one.name in names]
        tables = dict.fromkeys(part.coded for part in parts)
        bins = {
            one.name: shared_bins([table.numbers[one.name] for table in tables])
            for one in variables
            if one.kind != "category"
        }
        return [
            part.reading("baseline" if part is self.baseline else "mixed", variables, bins)
            for part in parts
        ]


def observe(
    model: Model, mixed: TableSource, baseline: TableSource | None = None, **options: Any
) -> Observations:
    """``match_tables``, for tables with no condition column."""
    return match_tables(model, mixed, baseline, **options).observations()


def match_tables(
    model: Model,
    mixed: TableSource,
    baseline: TableSource | None = None,
    *,
    condition: str | None = None,
    control: str | Sequence[str] | None = None,
    counts: str | None = None,
    levels: Levels = None,
    columns: ColumnNames | None = None,
    covariates: str | Sequence[str] | None = None,
    depth: Depth = None,
    sheet: str | None = None,
    baseline_sheet: str | None = None,
) -> Experiment:
    """Read the tables as the variables of ``model``, or as their own if that is None.

    Args:
        condition: A column that splits ``mixed`` into samples.
        control: The conditions that are the baseline.
        counts: A column that says how many observations each row stands for.
        levels: Cut numeric columns into so many levels, at the baseline's quantiles.
        columns: A node's column where the names differ, or its name in each table.
        covariates: Columns such as batch or age, which may move any node and are never targets.
        depth: The column of each row's total, which makes the numeric nodes counts. By default
            raw counts are recognised; False says that there are none.
        sheet: The sheet of ``mixed``, if it is a workbook. Likewise ``baseline_sheet``.
    """
    if getattr(model, "cpds", None):  # a pgmpy model is a DiGraph too, but not a bare one
        model = Network.from_pgmpy(model)
    known = model.states if isinstance(model, Network) else {}
    nodes = None if model is None else model_nodes(model)
    if nodes is not None and columns:
        find = Names(nodes, "The graph", "node").require
        columns = {find(node): names for node, names in columns.items()}
    reading = Reading(
        condition=condition,
        counts=counts,
        levels=levels,
        columns=columns or {},
        covariates=[covariates] if isinstance(covariates, str) else list(covariates or ()),
        depth=depth,
    )
    expect = [(aliases(reading.columns, node) or [node])[0] for node in nodes or ()]
    tables = [read_table(mixed, sheet=sheet, name="The mixed table", expect=expect)]
    if baseline is not None:
        tables.append(read_baseline(baseline, baseline_sheet, expect or tables[0].genes))
    split = split_conditions(tables, condition, control, needs_baseline=not known)
    if split.baseline is None and (levels or reading.covariates or depth or not known):
        why = "A graph has no CPDs" if not known else "The network's CPDs are over its own states"
        why = "There is no network" if model is None else why
        raise InputError(f"{why}, so baseline rows are needed to learn what is usual.")
    if depth and levels:
        raise InputError("Counts with a depth are not cut, so give depth or levels, not both.")
    may_be_counts = not (known or levels)
    if may_be_counts and depth is not False:
        tables = [as_raw_counts(table, nodes) for table in tables]
    roles = assign_roles(tables, nodes, reading, split, may_be_counts=may_be_counts)
    matched = [Matched(table, roles, reading) for table in tables]
    if counts is not None and all(table.counts is None for table in matched):
        Names(tables[0].columns, tables[0].name).require(counts)
    codings = code_variables(matched, roles, levels, known, split)
    coded = [t.coded(codings, place, has_graph=bool(nodes)) for place, t in enumerate(matched)]
    notes = coding_notes(codings, known)
    for table in coded:
        if table.unused:
            noun = "columns" if table.unused[1:] else "column"
            notes.append(f"{table.table.name}: did not use the {noun} {listing(table.unused)}.")
    is_one_source = mixed is baseline or tables[0].name == tables[-1].name
    if coded[1:] and coded[0].repeats(coded[1], is_one_source=is_one_source):
        raise InputError(
            f"The baseline has the very same rows as {tables[0].name}, so no intervention could "
            "show. Give the rows that nothing hit as the baseline."
        )
    first = [*(note for table in tables for note in table.notes), *split.notes, *roles.notes]
    return Experiment(
        variables=tuple(one.variable for one in codings),
        graph=model.graph if isinstance(model, Network) else model,
        known=model if isinstance(model, Network) and split.baseline is None else None,
        mixed={name: Part(coded[0], rows, name) for name, rows in split.mixed.items()},
        baseline=None if split.baseline is None else Part(coded[-1], split.baseline, split.control),
        notes=tuple(dict.fromkeys([*first, *notes])),
        unlabelled=split.unlabelled,
    )


def read_baseline(source: TableSource, sheet: str | None, expect: Collection[str]) -> Table:
    try:
        return read_table(source, sheet=sheet, name="The baseline table", expect=expect)
    except OptionNeededError as error:
        answers = [answer._replace(option="baseline_sheet") for answer in error.answers]
        raise OptionNeededError(error.cause, answers) from None


def model_nodes(model: Network | Graph) -> list[str]:
    """The names of the nodes. Refuses what is not a causal graph."""
    if not isinstance(model, Network):
        topological_order(model)
    if not len(model):
        raise InputError("The graph has no nodes.")
    return list(model.names if isinstance(model, Network) else model)
