"""How the tables met the graph, arranged for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from causalprism.columns.experiment import Experiment
from causalprism.columns.names import aliases
from causalprism.columns.samples import ColumnReading, TableReading
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import Matcher, folded, identifier, number
from causalprism_widgets.yourdata.inputs import Inputs

MOST_NODES_LISTED = 200
_MOST_OPTIONS = 4000


class NodeLine(NamedTuple):
    node: str
    column: str
    """Empty if the node has none."""
    options: list[str]
    read: list[ColumnReading]
    """In the baseline, if there is one, and in the mixed rows. Empty if matching failed."""

    @property
    def can_be_cut(self) -> bool:
        states = self.read[0].states if self.read else {}
        is_numeric = len(states) > 2 and all(number(state) is not None for state in states)
        return is_numeric or bool(self.read and self.read[0].kind == "measurement")

    @property
    def shades(self) -> list[float]:
        """The strength of each state's colour. Hues belong to targets, so these share one."""
        count = len(self.read[0].states)
        steps = min(count, 6)
        return [0.14 + 0.4 * (place % steps) / max(steps - 1, 1) for place in range(count)]


class Matching:
    """The ``experiment`` that the inputs give, or the ``refusal`` of them, or neither as yet."""

    def __init__(self, inputs: Inputs, outcome: Experiment | InputError | None = None) -> None:
        self.inputs = inputs
        self.experiment = outcome if isinstance(outcome, Experiment) else None
        self.refusal = outcome if isinstance(outcome, InputError) else None
        self._readings: dict[str, list[TableReading]] = {}

    @classmethod
    def of(cls, inputs: Inputs) -> "Matching":
        try:
            return cls(inputs, inputs.matched())
        except InputError as refusal:
            return cls(inputs, refusal)

    def serves(self, inputs: Inputs) -> bool:
        own = self.inputs
        return inputs.sketch.model == own.sketch.model and inputs.tables == own.tables

    @property
    def cause(self) -> str:
        refusal = self.refusal
        return refusal.cause if isinstance(refusal, OptionNeededError) else str(refusal or "")

    @property
    def remedies(self) -> Sequence[Answer]:
        """The choices that would settle the refusal, the likeliest first."""
        return self.refusal.answers if isinstance(self.refusal, OptionNeededError) else ()

    def readings(self, condition: str) -> list[TableReading]:
        """The baseline's, if there is one, and the condition's."""
        if (experiment := self.experiment) is None:
            return []
        if condition not in self._readings:
            self._readings[condition] = experiment.readings(condition)
        return self._readings[condition]

    def lines(self, condition: str) -> list[NodeLine]:
        """A line for each node, those without a column first."""
        inputs, readings = self.inputs, self.readings(condition)
        nodes, columns = list(inputs.sketch.graph), inputs.tables.columns
        if readings:
            read = {
                one[0].node: list(one) for one in zip(*(r.columns for r in readings), strict=True)
            }
            chosen = {node: read[node][-1].column for node in nodes}
        else:
            read, chosen = {}, self._named_columns()
        nodes = sorted(nodes, key=lambda node: bool(chosen[node]))[:MOST_NODES_LISTED]
        if len(nodes) * len(columns) > _MOST_OPTIONS:
            columns = inputs.spare_columns[: _MOST_OPTIONS // len(nodes)]
        offered = {n: [c for c in dict.fromkeys([*columns, chosen[n]]) if c] for n in nodes}
        return [NodeLine(n, chosen[n], offered[n], read.get(n, [])) for n in nodes]

    def _named_columns(self) -> dict[str, str]:
        """Each node's column, if every table has it."""
        given, tables = self.inputs.reading.columns, self.inputs.tables.present.values()
        matchers = [
            (table.columns, Matcher(table.columns, [folded, identifier])) for table in tables
        ]
        named = {}
        for node in self.inputs.sketch.graph:
            found = [
                [
                    names[place]
                    for place in next(
                        filter(None, map(matcher.find, [*aliases(given, node), node])), ()
                    )
                ]
                for names, matcher in matchers
            ]
            named[node] = found[0][0] if found and all(found) else ""
        return named
