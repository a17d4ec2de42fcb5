"""How the tables met the graph, arranged for the page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalprism.columns.experiment import Experiment
from causalprism.columns.names import aliases
from causalprism.columns.samples import ColumnReading, TableReading
from causalprism.errors import Answer, InputError
from causalprism.formats.spelling import Matcher, folded, identifier, number
from causalprism_widgets import numerals
from causalprism_widgets.yourdata.inputs import Inputs

_MOST_NODES_LISTED = 30
_MOST_OPTIONS = 3000
_KINDS = {"category": "categories", "measurement": "measurements", "count": "counts"}


class NodeLine(NamedTuple):
    node: str
    column: str
    """Empty if the node has none."""
    options: list[str]
    read: list[ColumnReading]
    """In the baseline, if there is one, and in the mixed rows. Empty if matching failed."""

    @property
    def kind(self) -> str:
        return "covariate" if self.read[0].is_covariate else _KINDS[self.read[0].kind]

    @property
    def histograms(self) -> list[str]:
        """For numbers that were not cut, an SVG path for each sample, on one scale of 100 by 20."""
        shares = [np.divide(one.histogram, sum(one.histogram) or 1) for one in self.read]
        top = max(one.max() for one in shares) or 1
        step = 100 / len(shares[0])
        bars = ("".join(f"V{20 - 20 * s / top:.1f}h{step:.2f}" for s in one) for one in shares)
        return [f"M0 20{outline}V20z" for outline in bars]

    @property
    def span(self) -> tuple[str, str]:
        """The numbers at the two ends of the histograms."""
        low, *_, high = self.read[0].bins
        if low % 1 == high % 1 == 0.5:  # a bin for each whole number
            low, high = low + 0.5, high - 0.5
        return numerals.rounded(low), numerals.rounded(high)

    @property
    def can_be_cut(self) -> bool:
        if not self.read or self.read[0].is_covariate:
            return False
        states = self.read[0].states
        is_numeric = len(states) > 2 and all(number(state) is not None for state in states)
        return is_numeric or self.read[0].kind == "measurement"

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
        self._readings: dict[tuple[str, ...], list[TableReading]] = {}

    @classmethod
    def of(cls, inputs: Inputs) -> "Matching":
        try:
            return cls(inputs, inputs.matched())
        except InputError as refusal:
            return cls(inputs, refusal)

    def serves(self, inputs: Inputs) -> bool:
        own = self.inputs
        is_same = inputs.sketch.model == own.sketch.model and inputs.tables == own.tables
        return is_same and inputs.solving.method == own.solving.method

    @property
    def remedies(self) -> Sequence[Answer]:
        """The choices that would settle the refusal, the likeliest first."""
        return self.refusal.answers if self.refusal else ()

    @property
    def is_all_counts(self) -> bool:
        variables = self.experiment.variables if self.experiment else ()
        return {one.kind for one in variables if not one.is_covariate} == {"count"}

    def nodes(self, sought: str = "") -> list[str]:
        """The nodes and covariates with ``sought`` in their names."""
        experiment = self.experiment
        names = [v.name for v in experiment.variables] if experiment else self.inputs.sketch.graph
        return [name for name in names if folded(sought) in folded(name)]

    def readings(self, condition: str, sought: str = "") -> list[TableReading]:
        """The baseline's, if there is one, and the condition's, of the nodes that are listed."""
        if (experiment := self.experiment) is None:
            return []
        if (condition, sought) not in self._readings:
            listed = self.nodes(sought)[:_MOST_NODES_LISTED]
            self._readings[condition, sought] = experiment.readings(condition, listed)
        return self._readings[condition, sought]

    def lines(self, condition: str, sought: str = "") -> list[NodeLine]:
        """A line for each of the first nodes, those without a column first."""
        inputs, readings = self.inputs, self.readings(condition, sought)
        samples = zip(*(reading.columns for reading in readings), strict=True)
        read = {one[0].node: list(one) for one in samples}
        chosen = {n: read[n][-1].column for n in read} if readings else self._named_columns()
        nodes = [node for node in self.nodes(sought) if node in chosen]
        nodes = sorted(nodes, key=lambda node: bool(chosen[node]))[:_MOST_NODES_LISTED]
        columns = inputs.tables.columns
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
