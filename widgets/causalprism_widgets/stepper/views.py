"""What one step of a lifting run shows, for the stepper and for the handout."""

import itertools
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from causalprism.derivation import Derivation
from causalprism.mixtures.lifting import diagnosis, narration
from causalprism.mixtures.lifting.derivations import Derivations
from causalprism.mixtures.lifting.steps import Exclude, Finish, Lift, Start, Step
from causalprism.mixtures.metrics import score
from causalprism.mixtures.result import Result
from causalprism.problems.problem import Problem
from causalprism.problems.walkthrough import Walkthrough
from causalprism_widgets import graphs, numerals
from causalprism_widgets.figures import comparison, flows, geometry
from causalprism_widgets.palette import Colours
from causalprism_widgets.rendering import render

_LETTERS_OF_CHIPS = 60
_MOST_TARGETS = 40
_BESIDE_IT = " Beside it, with 95% intervals, is the default estimator, which uses every row."


class StepViews:
    """Renders the steps of ``walkthrough``. ``problem`` may differ from its own in looks only."""

    def __init__(self, walkthrough: Walkthrough, problem: Problem) -> None:
        self.walkthrough, self.problem = walkthrough, problem
        self.colours = Colours.of_problem(problem)
        entries = itertools.chain.from_iterable(node.cpd.flat for node in problem.network)
        self.fractions = not problem.settings.sampled and numerals.suits_fractions(
            itertools.chain(problem.mixture.weights, itertools.islice(entries, 200))
        )

    def render(
        self,
        place: int,
        *,
        explained: tuple[Any, ...] | None = None,
        is_live: bool = False,
        is_editable: bool = False,
        is_hidden: bool = False,
        turn: float = 30,
        estimate: Result | None = None,
        aside: Markup | str = "",
    ) -> Markup:
        """``is_hidden`` keeps a system's solution back. ``aside`` goes in the step's main card."""
        step = self.walkthrough.steps[place]
        is_exact = not self.problem.settings.sampled
        contradiction = is_exact and isinstance(step, Lift) and diagnosis.contradiction(step)
        is_hidden = is_hidden or bool(contradiction)
        stages = self.walkthrough.flows(place - is_hidden)
        match step:
            case Start():
                name, context = "start", self._start()
            case Lift():
                name, context = "lift", self._lift(step, explained, is_live, is_hidden, turn)
            case Exclude():
                name, context = "exclude", {"lifted": [*step.stage.earlier, step.stage.node.name]}
            case Finish():
                name, context = "finish", self._finish(step, estimate)
        return render(
            f"stepper/{name}.html",
            step=step,
            problem=self.problem,
            heading=narration.heading(step),
            sentence=narration.sentence(step)
            + (_BESIDE_IT if name == "finish" and estimate else ""),
            graph=self._graph(step),
            sankey=flows.sankey(stages, self.colours),
            colours=self.colours,
            fractions=self.fractions,
            is_live=is_live,
            is_editable=is_editable,
            is_hidden=is_hidden,
            contradiction=contradiction,
            most_targets=_MOST_TARGETS,
            aside=aside,
            **context,
        )

    def _start(self) -> dict[str, Any]:
        table = self.walkthrough.distributions[["mixture", "no intervention"]]
        return {"distributions": comparison.distributions(table)}

    def _lift(
        self,
        lift: Lift,
        explained: tuple[Any, ...] | None,
        is_live: bool,
        is_hidden: bool,
        turn: float,
    ) -> dict[str, Any]:
        observations = self.walkthrough.observations
        numbers = Derivations(lift, observations.mixed.total if observations else None)
        key = explained or ("b", 0)
        keys = [key] if is_live else [("A", 0, 0), *(("b", row) for row in range(len(lift.x)))]
        lines = {line.result: line for key in keys for line in _explanation(numbers, key)}
        # Values that no target mentions are the least informative, so they are left out first.
        mentioned = {name for target, _ in lift.stage.shares for name in target}
        setting, parents = lift.setting, lift.stage.node.parents
        ranked = sorted(
            setting, key=lambda n: (n not in lift.target, n not in mentioned, n not in parents)
        )
        lengths = itertools.accumulate(len(name) + len(setting[name]) + 3 for name in ranked)
        chips = ranked[: max(1, sum(length <= _LETTERS_OF_CHIPS for length in lengths))]
        return {
            "numbers": numbers,
            "explained": key if is_live else None,
            "derivations": list(lines.values()),
            "chips": {n: state for n, state in setting.items() if n in chips},
            "first_target": lift.position - 1 if lift.position > 3 else 0,
            "lemma": None if is_hidden else geometry.lemma(lift, turn=turn, legend=False),
            "turn": turn,
        }

    def _finish(self, finish: Finish, estimate: Result | None) -> dict[str, Any]:
        true = self.problem.mixture
        name = "the paper's" if self.problem.settings.sampled else "recovered"
        found = {name: finish.mixture} if finish.mixture else {}
        if estimate:
            found["the default"] = estimate.mixture
        table = self.walkthrough.distributions
        other = "rebuilt" if finish.mixture else "no intervention"
        bounds = (
            zip(estimate.mixture.targets, estimate.intervals or (), strict=True) if estimate else ()
        )
        return {
            "truth": true,
            "found": found,
            "intervals": dict(bounds),
            "scores": {name: score(true, mixture) for name, mixture in found.items()},
            "false_targets": comparison.false_targets(true, *found.values()),
            "weights": comparison.true_against_found(true, found, self.colours),
            "distributions": comparison.distributions(table[["mixture", other]]),
        }

    def _graph(self, step: Step) -> dict[str, Any]:
        network = self.problem.network
        marks: dict[str, dict[str, str]] = {name: {"kind": "lifted"} for name in network.names}
        cut: Mapping[str, str] = {}
        if isinstance(step, Start):
            marks = {name: {"kind": "waiting"} for name in network.names}
        elif isinstance(step, Finish):
            if step.at_fault:
                marks[step.at_fault] = {"kind": "fault"}
        else:
            marks |= {name: {"kind": "waiting"} for name in network.order[step.stage.number :]}
            marks[step.stage.node.name] = {"kind": "current"}
            if isinstance(step, Lift):
                cut = step.target
                colour = self.colours.on_the_way(step.target, step.stage.earlier)
                for name, state in cut.items():
                    marks[name] |= {"colour": colour, "value": state}
        edge_marks = {
            (parent, child): {"kind": "cut" if child in cut else marks[child]["kind"]}
            for parent, child in network.edges
            if child in cut or marks[child]["kind"] == "waiting"
        }
        return graphs.drawing(self.problem.positions, network.edges, marks, edge_marks)


def _explanation(numbers: Derivations, key: tuple[Any, ...]) -> list[Derivation]:
    """A key that no longer fits, because the system changed after the click, is passed over."""
    states = len(numbers.a)
    match key:
        case ("A", row, column) if max(row, column) < states:
            return numbers.of_matrix(row, column)
        case ("x", row) if row < states:
            return numbers.of_x(row)
        case ("b", row) if row < states:
            return numbers.of_b(row)
        case ("kept",):
            return numbers.of_kept()
    return numbers.of_b(0)
