"""A mixture solver's results, arranged for the templates of the report and of the tab."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.result import Result
from causalprism.model.mixture import Target
from causalprism.phrases import plural
from causalprism_widgets import palette
from causalprism_widgets.figures import profiles, shares, targets
from causalprism_widgets.figures.bars import MOST_ROWS, percent
from causalprism_widgets.figures.style import Figure
from causalprism_widgets.palette import Colours
from causalprism_widgets.reports import mixture_overview as overview
from causalprism_widgets.reports import mixture_words as words
from causalprism_widgets.reports.mixture_graph import GraphView

_MOST_PROFILES = 6
_MOST_SOFT_SHARES = 12
_ROUGH = (
    "From sampled rows, lifting gives no intervals, and most of its light targets are noise. "
    "The likelihood method tells the real ones from the rest."
)


class Line(NamedTuple):
    """A row of the table, in which a number that does not exist is empty."""

    target: Target
    colour: str
    weight: str
    interval: str
    stability: str
    changes: list[words.ChangeLine]
    responses: list[words.ChangeLine]


class Finding(NamedTuple):
    tone: str
    sentence: str


class ResultView:
    def __init__(self, result: Result, colours: Colours, notes: tuple[str, ...]) -> None:
        self.result, self._colours = result, colours
        self.notes = notes
        self.graph = GraphView(result, colours)
        self.headline = words.headline(result)

    @cached_property
    def matrix(self) -> Figure:
        return targets.target_matrix(self.result, self._colours)

    @cached_property
    def shares(self) -> Figure | None:
        """It adds to the table only where several targets could share a node."""
        found = words.heaviest_targets(self.result)
        most = MOST_ROWS if all(one.is_hard for one in found) else _MOST_SOFT_SHARES
        return shares.node_shares(self.result, self._colours, most=most) if found[1:] else None

    @cached_property
    def profiles(self) -> dict[str, Figure]:
        """A figure for each node, so that the page can put as many abreast as fit."""
        result = self.result
        return {
            one.node: profiles.changed_nodes(result, self._colours, nodes=[one.node], legend=False)
            for one in (result.profiles[:_MOST_PROFILES] if isinstance(result, Estimate) else ())
        }

    @property
    def profile_legend(self) -> dict[str, str]:
        """The colour of each sample in the ``profiles``."""
        result = self.result
        assert isinstance(result, Estimate)
        places = {
            p for one in result.profiles[:_MOST_PROFILES] for p in profiles.drawn_components(one)
        }
        drawn = (result.mixture.targets[place] for place in sorted(places))
        usual = {profiles.usual_name(result): palette.NO_INTERVENTION}
        return usual | {target.brief(): self._colours(target) for target in drawn}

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
        changes = words.change_lines(result) if isinstance(result, Estimate) else {}
        responses = words.response_lines(result) if isinstance(result, Estimate) else {}
        return [
            Line(
                components[place][0],
                self._colours(components[place][0]),
                percent(components[place][1]),
                " – ".join(map(percent, result.intervals[place])) if result.intervals else "",
                f"{stability[place]:.0%}" if stability else "",
                changes.get(place, []),
                responses.get(place, []),
            )
            for place in targets.heaviest_first(result)
        ]

    @cached_property
    def doubts(self) -> list[Finding]:
        """What could change what the user does, warnings first."""
        result = self.result
        if not isinstance(result, Estimate):
            remarks = [Finding("info", one) for one in result.remarks() if one not in result.notes]
            return [Finding("warn", _ROUGH)] if words.is_rough(result) else remarks
        checks = [one for one in result.checks if one.is_news or not one.passed]
        ambiguities = [one for one in result.ambiguities if not (one.passed and one.alternatives)]
        found = [Finding("info" if c.passed else "warn", c.sentence) for c in checks]
        found += [Finding("info" if one.passed else "warn", one.sentence) for one in ambiguities]
        return sorted(found, key=lambda finding: finding.tone != "warn")

    @property
    def passed(self) -> list[str]:
        checks = self.result.checks if isinstance(self.result, Estimate) else ()
        return [one.sentence for one in checks if one.passed and not one.is_news]

    @property
    def warnings(self) -> int:
        return sum(finding.tone == "warn" for finding in self.doubts)


class ResultsView:
    """The results of all conditions, in which a target has one colour. "" names a lone result."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self.results = results
        first, *others = results.values()
        self.notes = tuple(n for n in first.notes if all(n in other.notes for other in others))
        """The notes that hold for every condition."""
        self._colours = colours = Colours.of_mixtures(result.mixture for result in results.values())
        self.conditions = {
            name: ResultView(result, colours, tuple(n for n in result.notes if n not in self.notes))
            for name, result in results.items()
        }
        self.graph = GraphView(first, None)
        """What is drawn while no one condition is shown."""

    @cached_property
    def headline(self) -> str:
        return overview.headline(self.results)

    @cached_property
    def overview(self) -> Markup:
        """As the text of an attribute, which is escaped once and not at each redraw."""
        warnings = {name: shown.warnings for name, shown in self.conditions.items()}
        table = overview.table(self.results, self._colours, warnings)
        return Markup.escape(json.dumps(table, ensure_ascii=False, separators=(",", ":")))
