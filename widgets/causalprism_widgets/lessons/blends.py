"""Explorables on what a mixture is: one target, a blend of several, and two that look alike."""

from typing import Any

from causalprism.model.assumptions import exclusion_faults
from causalprism.model.mixture import Mixture, Target
from causalprism.model.probability import probability
from causalprism.phrases import listing
from causalprism.problems import mixture_edits as edits
from causalprism.problems.problem import Problem
from causalprism.teaching.blends import contributions, hit_rows, look_alike, seen_on
from causalprism_widgets import graphs, palette
from causalprism_widgets.lessons.explorable import Explorable, Knob, steps, switch
from causalprism_widgets.lessons.figures import stacked
from causalprism_widgets.palette import Colours

_ROWS = 40


class OneTarget(Explorable):
    """Each target of a problem by itself: the edges it cuts, and the factors it drops."""

    template = "lessons/one-target.html"

    def __init__(self, problem: Problem, **widget: Any) -> None:
        self.problem = problem
        targets = [Target(), *(component.target for component in problem.components)]
        super().__init__(
            target=switch("Target", {target: str(target) for target in targets}), **widget
        )

    def context(self) -> dict[str, Any]:
        problem, network, target = self.problem, self.problem.network, self.values["target"]
        colours, alone = Colours.of_problem(problem), Mixture([(target, 1.0)])
        parts = contributions(network, alone)
        marks = {name: {"colour": colours(target), "value": v} for name, v in target.items()}
        cut = {edge: {"kind": "cut"} for edge in network.edges if edge[1] in target}
        settings = [dict(zip(network.order, states, strict=True)) for states in parts.index]
        return {
            "network": network,
            "graph": graphs.drawing(problem.positions, network.edges, marks, cut),
            "settings": [(setting, probability(network, setting, target)) for setting in settings],
            "bars": stacked(parts, alone, colours, top=1),
        }


class Blend(Explorable):
    """A slider for each weight, and what each target adds to the distribution.

    ``with_rows`` shows some rows too. ``with_sums`` lets the reader sum out the last nodes.
    """

    template = "lessons/blend.html"

    def __init__(
        self, problem: Problem, *, with_rows: bool = False, with_sums: bool = False, **widget: Any
    ) -> None:
        self.problem = problem
        knobs = {
            f"weight{place}": Knob(
                str(target), steps(0, 1, 0.05), weight, colour=palette.series(colour)
            )
            for place, (target, weight, colour) in enumerate(problem.components)
        }
        if with_rows:
            knobs["labelled"] = switch("Targets", {True: "shown", False: "hidden"})
        if with_sums:
            order = problem.network.order
            firsts = {count: ", ".join(order[:count]) for count in range(1, len(order) + 1)}
            knobs["nodes"] = switch("Look at", firsts, len(order))
        super().__init__(**knobs, **widget)

    def turn(self, **values: Any) -> None:
        for place in range(len(self.problem.components)):
            if (weight := values.get(f"weight{place}")) is not None:
                self.problem = edits.set_weight(self.problem, place, weight)
        weights = {f"weight{n}": c.weight for n, c in enumerate(self.problem.components)}
        super().turn(**values | weights)

    def context(self) -> dict[str, Any]:
        network, nodes = self.problem.network, self.values.get("nodes")
        colours, shown = Colours.of_problem(self.problem), network.order[:nodes]
        mixture = seen_on(self.problem.mixture, shown)
        marks = {name: {"kind": "waiting"} for name in network.order if name not in shown}
        faded = {edge: marks[edge[1]] for edge in network.edges if edge[1] in marks}
        parts = contributions(network, mixture, nodes)
        is_labelled = self.values.get("labelled", True)
        bars = stacked(parts, mixture, colours if is_labelled else None, top=0.6)
        return {
            "mixture": mixture,
            "colours": colours,
            "bars": bars,
            "shown": listing(shown),
            "graph": graphs.drawing(self.problem.positions, network.edges, marks, faded),
            "rows": hit_rows(network, mixture, _ROWS) if "labelled" in self.knobs else None,
        }


class Twins(Explorable):
    """Two mixtures with one distribution. The first is the problem's own."""

    template = "lessons/twins.html"

    def __init__(self, problem: Problem, **widget: Any) -> None:
        self.problem = problem
        stops = steps(0, problem.rest, 0.05)
        label = "Weight moved out of “no intervention”"
        super().__init__(moved=Knob(label, stops, stops[len(stops) // 2]), **widget)

    @property
    def twin(self) -> Mixture:
        return look_alike(self.problem.network, self.problem.mixture, self.values["moved"])

    def context(self) -> dict[str, Any]:
        network, first = self.problem.network, self.problem.mixture
        colours = Colours.of_targets(look_alike(network, first, self.problem.rest).targets)
        sides = [
            {
                "mixture": mixture,
                "bars": stacked(contributions(network, mixture), mixture, colours),
                "faults": exclusion_faults(network, mixture),
            }
            for mixture in (first, self.twin)
        ]
        return {"sides": sides, "colours": colours}
