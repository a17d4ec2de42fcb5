"""All that the user has given the tab, as one value that cannot change."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from causalprism.analysis.script import Reading, Script, Solving
from causalprism.columns.conditions import condition_rows, usual_controls
from causalprism.columns.experiment import Experiment, match_tables
from causalprism.columns.names import aliases
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.mixtures.categories import complete_categories
from causalprism.model.graphs import Graph
from causalprism.problems.sketch import DRAWN_NAME, Sketch


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table, with the source that it was read from."""

    source: TableSource
    table: Table
    name: str | None = None
    """Which sheet of a workbook, if the user had to choose."""

    @classmethod
    def read(
        cls, source: TableSource, role: str, nodes: Collection[str], name: str | None = None
    ) -> Sheet:
        return cls(source, read_table(source, sheet=name, name=f"{role}.csv", expect=nodes), name)

    def expecting(self, nodes: Collection[str]) -> Sheet:
        """The names of the nodes may show that the header is another row than it seemed."""
        if {*map(identifier, nodes)} <= {*map(identifier, self.table.columns)}:
            return self
        table = read_table(self.source, sheet=self.name, name=self.table.name, expect=nodes)
        return replace(self, table=table)


@dataclass(frozen=True)
class Tables:
    mixed: Sheet | None = None
    baseline: Sheet | None = None
    reading: Reading = field(default_factory=Reading)
    chosen: Reading = field(default_factory=Reading)
    """What the user last chose, which outlasts a table that it does not fit."""

    def choosing(self, **changes: Any) -> Tables:
        """``condition=""`` chooses to have none, where None leaves it to be guessed."""
        reading = replace(self.reading, **changes)
        reading = replace(reading, condition=reading.condition or None)
        return replace(self, reading=reading, chosen=replace(self.chosen, **changes))

    @property
    def sheets(self) -> dict[str, Sheet]:
        sheets = {"mixed": self.mixed, "baseline": self.baseline}
        return {role: sheet for role, sheet in sheets.items() if sheet}

    @property
    def present(self) -> dict[str, Table]:
        return {role: sheet.table for role, sheet in self.sheets.items()}

    @property
    def cells(self) -> int:
        return sum(table.frame.size for table in self.present.values())

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(c for table in self.present.values() for c in table.columns))

    @cached_property
    def other_columns(self) -> list[str]:
        """Those that are not an AnnData's genes, and so may be given another use."""
        genes = {gene for table in self.present.values() for gene in table.genes}
        return [column for column in self.columns if column not in genes]

    @cached_property
    def conditions(self) -> list[str]:
        """The values of the condition column. If it cannot serve, matching says why."""
        if self.mixed is None or self.reading.condition is None:
            return []
        try:
            return list(condition_rows(self.mixed.table, self.reading.condition)[0])
        except InputError:
            return []

    @property
    def usual_control(self) -> str | None:
        """The condition that is the baseline unless another is chosen."""
        usual = usual_controls(self.conditions)
        return usual[0] if len(usual) == 1 else None


@dataclass(frozen=True)
class Inputs:
    sketch: Sketch = field(default_factory=Sketch)
    tables: Tables = field(default_factory=Tables)
    solving: Solving = field(default_factory=Solving)

    @property
    def question(self) -> tuple[object, ...]:
        """All that a result depends on, which leaves out where the nodes are drawn."""
        return self.sketch.model, self.sketch.file_name, self.tables, self.solving

    @property
    def reading(self) -> Reading:
        """The options that apply. The others are kept for when their node or table is back."""
        given = self.tables.reading
        nodes = self.sketch.graph or self.tables.columns
        levels = given.levels
        if isinstance(levels, Mapping):
            levels = {node: count for node, count in levels.items() if node in nodes} or None
        return replace(
            given,
            control=() if self.tables.baseline else given.control,
            levels=levels,
            columns={n: column for n, column in given.columns.items() if n in self.sketch.graph},
        )

    @property
    def spare_columns(self) -> list[str]:
        """The columns that could still become nodes."""
        reading = self.reading
        used = [n for node in self.sketch.graph for n in aliases(reading.columns, node) or [node]]
        used += filter(None, [reading.condition, reading.counts, reading.depth or None])
        taken = {identifier(name) for name in [*used, *reading.covariates]}
        return [column for column in self.tables.columns if identifier(column) not in taken]

    @property
    def covariate_options(self) -> list[str]:
        """The spare columns, and the drawn nodes that no edge touches."""
        graph = Graph() if self.sketch.file_name else self.sketch.graph
        free = {*self.spare_columns, *(node for node in graph if not graph.degree[node])}
        return [column for column in self.tables.other_columns if column in free]

    @property
    def lack(self) -> str | None:
        """What is still needed before the tables can be matched to the graph."""
        if self.tables.mixed is None:
            return "Add the mixed rows: those that interventions may have hit."
        if not self.sketch.graph and self.solving.method == "lifting":
            return "Lifting needs a graph. Open or draw one, or let the likelihood method learn it."
        if not (self.sketch.has_cpds or self.tables.baseline or self.reading.condition):
            return "Add baseline rows, or choose the condition column that marks them."
        return None

    def matched(self) -> Experiment:
        if lack := self.lack:
            raise InputError(lack)
        tables = self.tables.present
        options = self.reading.options()
        model = self.sketch.model if self.sketch.graph else None
        found = match_tables(model, tables["mixed"], tables.get("baseline"), **options)
        is_coded = all(one.states and not one.is_covariate for one in found.variables)
        if self.solving.method == "lifting" and not is_coded:
            # Lifting's own refusal, ahead of the run, so that the page can offer its remedy.
            complete_categories(found.observations(next(iter(found.mixed))))
        return found

    def script(self) -> Script:
        names = {role: table.name for role, table in self.tables.present.items()}
        # Uploads lose their folders, so two different files may come with one name.
        sources = [sheet.source for sheet in self.tables.sheets.values()]
        is_one_upload = (
            all(isinstance(one, Upload) for one in sources) and sources[0] == sources[-1]
        )
        if names["mixed"] == names.get("baseline") and not is_one_upload:
            names = {role: f"{role}/{name}" for role, name in names.items()}
        network = (self.sketch.file_name or DRAWN_NAME) if self.sketch.graph else None
        return Script(network, names["mixed"], names.get("baseline"), self.reading, self.solving)
