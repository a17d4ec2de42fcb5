"""A mixture solver's results, arranged for the templates of the report and of the tab."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.result import Result
from causalprism.model.mixture import Target
from causalprism.phrases import plural
from causalprism_widgets.figures import targets
from causalprism_widgets.figures.style import Figure
from causalprism_widgets.figures.targets import percent
from causalprism_widgets.palette import Colours


class Line(NamedTuple):
    """A row of the table, in which a number that does not exist is empty."""

    target: Target
    colour: str
    weight: str
    interval: str
    stability: str


class Finding(NamedTuple):
    tone: str
    sentence: str


class ResultView:
    def __init__(self, result: Result, colours: Colours, notes: tuple[str, ...]) -> None:
        self.result, self._colours = result, colours
        self.notes = notes

    @cached_property
    def matrix(self) -> Figure:
        return targets.target_matrix(self.result, self._colours)

    @cached_property
    def shares(self) -> Figure:
        return targets.node_shares(self.result, self._colours)

    @property
    def headline(self) -> str:
        mixture = self.result.mixture
        if not (count := sum(map(bool, mixture.targets))):
            return "No intervention was found"
        return f"{plural(count, 'intervention')} hit {percent(1 - mixture.weight({}))} of the rows"

    @property
    def basis(self) -> str:
        """What the result rests on."""
        result = self.result
        rows = [f"From {plural(round(result.rows), 'row')}"] if result.rows else ["Exact"]
        if result.baseline_rows:
            rows.append(f"against {plural(round(result.baseline_rows), 'baseline row')}")
        else:
            rows.append("with the network's own CPDs")
        if result.rows_left_out:
            rows.append(f"leaving out {plural(result.rows_left_out, 'incomplete row')}")
        return ", ".join(rows) + "."

    @cached_property
    def lines(self) -> list[Line]:
        result, components = self.result, list(self.result.mixture)
        stability = result.stability if isinstance(result, Estimate) else None
        return [
            Line(
                components[place][0],
                self._colours(components[place][0]),
                percent(components[place][1]),
                " – ".join(map(percent, result.intervals[place])) if result.intervals else "",
                f"{stability[place]:.0%}" if stability else "",
            )
            for place in targets.heaviest_first(result)
        ]

    @cached_property
    def checks(self) -> list[Finding]:
        """Warnings first."""
        result = self.result
        if not isinstance(result, Estimate):
            return [Finding("info", text) for text in result.remarks() if text not in result.notes]
        checks = sorted(result.checks, key=lambda check: check.passed)
        return [Finding("good" if check.passed else "warn", check.sentence) for check in checks]

    @cached_property
    def ambiguities(self) -> list[Finding]:
        found = self.result.ambiguities if isinstance(self.result, Estimate) else ()
        return [Finding("info" if one.passed else "warn", one.sentence) for one in found]

    @property
    def warnings(self) -> int:
        return sum(finding.tone == "warn" for finding in [*self.checks, *self.ambiguities])


class ResultsView:
    """The results of all conditions, in which a target has one colour. "" names a lone result."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self.results = results
        first, *others = results.values()
        self.notes = tuple(n for n in first.notes if all(n in other.notes for other in others))
        """The notes that hold for every condition."""
        colours = Colours.of_mixtures(result.mixture for result in results.values())
        self.conditions = {
            name: ResultView(result, colours, tuple(n for n in result.notes if n not in self.notes))
            for name, result in results.items()
        }

    @cached_property
    def overview(self) -> Figure:
        return targets.condition_shares(self.results)
