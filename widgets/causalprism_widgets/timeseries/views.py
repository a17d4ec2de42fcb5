"""What each step shows of one effect's walkthrough."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from causalprism.derivation import Derivation
from causalprism.impact.paper.result import PaperImpacts
from causalprism.impact.paper.walkthrough import Step
from causalprism.phrases import listing
from causalprism.teaching.story import Story
from causalprism_widgets.figures import impacts as figures
from causalprism_widgets.figures.series import series_with_windows
from causalprism_widgets.figures.style import Figure
from causalprism_widgets.timeseries.links import link_graph

SHOWN_CAUSES = 6
_LANES = 3
_SHADED_CAUSES = 36
_LISTED = 200
_NODES_IN_A_CARD = 10
_IN_COLOUR = 80


class ImpactViews:
    """A cause is given by its place in ``equations.causes``, and numbered from 1 on screen."""

    def __init__(self, found: PaperImpacts, effect: str, story: Story | None) -> None:
        self.found, self.effect, self.story = found, effect, story
        self.steps = found.steps(effect)
        self.equations = self.steps.equations
        self.colours = figures.event_colours(found.causes)
        self.rows = found.impacts_on(effect)
        p_values = dict(zip(found.causes, self.rows["p_value"].fillna(2), strict=True))
        causes = self.equations.causes
        self._by_clarity = sorted(range(len(causes)), key=lambda c: p_values[causes[c]])
        found.fitted(effect)  # kept by the result, so that no later step has to wait for it

    @cached_property
    def graph(self) -> dict[str, Any]:
        return link_graph(self.found, self.effect)

    @cached_property
    def small_graph(self) -> dict[str, Any]:
        """The whole graph if a small card can hold it, or else the part around the effect."""
        if len(self.graph["nodes"]) <= _NODES_IN_A_CARD:
            return self.graph
        return link_graph(self.found, self.effect, near=True)

    def shown(self, step: Step, focus: int | None, most: int = SHOWN_CAUSES) -> list[int]:
        """The causes that there is room for: the one in focus, the step's own, and the clearest."""
        wanted = dict.fromkeys([focus, step.cause, *step.stand_ins, *self._by_clarity])
        is_solved = step.kind in ("solve", "expectations")
        left_out = np.isnan(self.equations.alpha) & is_solved
        return sorted([c for c in wanted if c is not None and not left_out[c]][:most])

    def listed(self, step: Step) -> list[int]:
        """The causes to pick from. Of many, those that are shown anyway come first."""
        first = self.shown(step, None) if len(self._by_clarity) > SHOWN_CAUSES else []
        return list(dict.fromkeys([*first, *sorted(self._by_clarity[:_LISTED])]))

    def numbers(self, places: Sequence[int]) -> str:
        return listing((place + 1 for place in places), most=4)

    def verdicts(self, place: int) -> dict[int, Step]:
        """What Algorithm 2 has decided up to a step."""
        made = (step for step in self.steps[: place + 1] if step.kind == "choice")
        return {step.cause: step for step in made if step.cause is not None}

    def queue(self, step: Step) -> Sequence[int]:
        """The part of Algorithm 2's order that lies around a step's cause."""
        order = self.steps.order
        start = order.index(step.cause) - SHOWN_CAUSES // 2
        return order[max(0, min(start, len(order) - SHOWN_CAUSES)) :][:SHOWN_CAUSES]

    def system(self, step: Step, shown: list[int]) -> dict[str, Any]:
        """The arguments of the shared ``system`` macro. One more cause makes it draw the dots."""
        equations, is_solved = self.equations, step.kind == "solve"
        size = len(self.steps.kept if is_solved else equations.causes)
        return {
            "matrix": (equations.matrix[np.ix_(shown, shown)].round(3) + 0).tolist(),
            "unknowns": [("α", str(c + 1)) for c in shown] + [("α", "")] * (size > len(shown)),
            "right": equations.right_side[shown].tolist(),
            "solution": _rounded(equations.alpha[shown]) if is_solved else None,
            "most": len(shown),
        }

    def derive(self, key: tuple[Any, ...], shown: list[int]) -> list[Derivation]:
        """Where the number with that key came from. Its rows count along ``shown``."""
        equations = self.equations
        explain: dict[str, Any] = {
            "A": equations.explain_matrix,
            "b": equations.explain_right_side,
            "x": equations.explain_alpha,
            "alone": equations.explain_alone,
            "baseline": equations.explain_baseline,
        }
        if not key or any(row >= len(shown) for row in key[1:]):
            return []
        return list(explain[key[0]](*(shown[row] for row in key[1:])))

    def series(self, step: Step, shaded: int | None, points: range) -> Figure:
        causes = self.equations.causes
        ranked = self._by_clarity if shaded is None else [shaded, *self._by_clarity]
        lanes = list(dict.fromkeys(causes[c].event for c in ranked))[:_LANES]
        return series_with_windows(
            self.found,
            self.effect,
            [cause for cause in causes if cause.event in lanes][:_SHADED_CAUSES] or None,
            points=points,
            shaded=None if shaded is None else causes[shaded],
            with_fit=step.kind in ("solve", "expectations"),
        )

    def picture(self, place: int, focus: int | None) -> Figure:
        step, equations = self.steps[place], self.equations
        shown = self.shown(step, focus)
        match step.kind:
            case "averages" | "expectations":
                is_alone = step.kind == "expectations"
                return figures.averages(equations, shown, self.colours, alone=is_alone)
            case "system" | "rank":
                return figures.overlaps(equations, self.shown(step, focus, _IN_COLOUR))
            case "choice":
                kept = {c for c, verdict in self.verdicts(place).items() if verdict.is_kept}
                places = self.shown(step, focus, _IN_COLOUR)
                faded = [c for c in places if c not in kept and c != step.cause]
                return figures.overlaps(equations, places, faded=faded)
            case "solve":
                apparent = {equations.causes[c]: float(equations.right_side[c]) for c in shown}
                return figures.forest(
                    self.found, self.effect, story=self.story, apparent=apparent, causes=[*apparent]
                )
        return figures.forest(self.found, self.effect, story=self.story)


def _rounded(values: Any) -> list[float]:
    """Without the float error that would show a true 0 as 10⁻¹⁵."""
    return list(np.where(np.abs(values) < 1e-10 * np.abs(values).max(), 0, values).tolist())
