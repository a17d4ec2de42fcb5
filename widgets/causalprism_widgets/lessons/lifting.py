"""Explorables on exact lifting: the line of solutions, the settings, wrong turns and zeros."""

from typing import Any

from causalprism.mixtures.lifting import narration
from causalprism.mixtures.lifting.loop import Detour
from causalprism.mixtures.lifting.steps import Lift
from causalprism.model.mixture import Target
from causalprism.model.probability import probability
from causalprism.phrases import assignments
from causalprism.problems.problem import Problem
from causalprism.problems.walkthrough import walk
from causalprism.teaching.line import SolutionLine
from causalprism.teaching.zeros import readers, with_entry
from causalprism_widgets import graphs
from causalprism_widgets.figures import comparison, geometry
from causalprism_widgets.lessons.explorable import Explorable, Knob, steps, switch
from causalprism_widgets.lessons.figures import line_of_solutions
from causalprism_widgets.palette import Colours
from causalprism_widgets.panel import Group, one_change, trait
from causalprism_widgets.stepper.lifting import LiftingStepper


class LineOfSolutions(Explorable):
    """Lemma 4.1 with sliders, for lifting ``target`` at a ``node`` whose values are 0 and 1."""

    template = "lessons/line.html"

    def __init__(
        self,
        node: str,
        *,
        alone: float,
        mixed: float,
        target: dict[str, str] | None = None,
        **widget: Any,
    ) -> None:
        self.node, self.target = node, Target(target or {})
        super().__init__(
            along=Knob("λ, along the line", steps(0, 1, 0.05), 0.0),
            alone=Knob(f"Chance of {node}=0 if left alone", steps(0.05, 0.95, 0.05), alone),
            mixed=Knob(f"Chance of {node}=0 in the mixture", steps(0, 1, 0.05), mixed),
            **widget,
        )

    @property
    def line(self) -> SolutionLine:
        return SolutionLine(self.values["alone"], self.values["mixed"])

    def context(self) -> dict[str, Any]:
        line, along = self.line, self.values["along"]
        lifts = [self.target.lifted(self.node, state) for state in "01"]
        return {
            "line": line,
            "shares": [(self.target, 1 - along), *zip(lifts, line.at(along), strict=True)],
            "picture": line_of_solutions(line, along),
        }

    def on_corner(self) -> None:
        self.turn(along=float(self.line.corner.sum()))


class WhoVanishes(Explorable):
    """The targets that wait to be lifted at the last node, at each setting of the earlier ones."""

    template = "lessons/vanishes.html"

    def __init__(self, problem: Problem, **widget: Any) -> None:
        self.problem = problem
        self.stage = [step for step in walk(problem).steps if isinstance(step, Lift)][-1].stage
        super().__init__(
            **{
                f"value{place}": switch(name, {s: s for s in problem.network[name].states})
                for place, name in enumerate(self.stage.earlier)
            },
            **widget,
        )

    def context(self) -> dict[str, Any]:
        setting = dict(zip(self.stage.earlier, self.values.values(), strict=True))
        network, colours = self.problem.network, Colours.of_problem(self.problem)
        rows = [
            (target, colours(target), weight, probability(network, setting, target))
            for target, weight in self.stage.shares
        ]
        present = [target for target, _, _, chance in rows if chance]
        marks = {name: {"kind": "lifted", "value": state} for name, state in setting.items()}
        marks[self.stage.node.name] = {"kind": "current"}
        return {
            "graph": graphs.drawing(self.problem.positions, network.edges, marks),
            "setting": setting,
            "where": assignments(setting),
            "rows": rows,
            "present": present,
        }


class WrongTurns(Group):
    """A stepper, under switches for the order of lifting and the value that fills ``node``."""

    def __init__(self, problem: Problem, node: str, **widget: Any) -> None:
        self.stepper = LiftingStepper(problem, with_modes=False)
        self.choices = _Choices(self.stepper, node)
        super().__init__([self.choices, self.stepper], "cp-group cp-stack", **widget)


class _Choices(Explorable):
    template = "lessons/choices.html"

    def __init__(self, stepper: LiftingStepper, node: str) -> None:
        self._stepper, self._node = stepper, node
        excluded = self._lifts()[-1].stage.excluded[node]
        values = {
            state: f"{node}={state}, {'excluded' if state == excluded else 'in use'}"
            for state in stepper.problem.network[node].states
        }
        self._show_last_stage()
        super().__init__(
            supersets_first=switch("Order", {False: "subsets first", True: "supersets first"}),
            fill=switch("Fill the setting with", values, excluded),
        )

    def turn(self, **values: Any) -> None:
        with one_change():
            super().turn(**values)
            fill = {self._node: self.values["fill"]}
            self._stepper.take_detour(Detour(self.values["supersets_first"], fill))
            self._show_last_stage()

    def context(self) -> dict[str, Any]:
        assert self._stepper.walkthrough
        return {"finish": self._stepper.walkthrough.finish}

    def _lifts(self) -> list[Lift]:
        assert self._stepper.walkthrough
        return [step for step in self._stepper.walkthrough.steps if isinstance(step, Lift)]

    def _show_last_stage(self) -> None:
        assert self._stepper.walkthrough
        lifts = self._lifts()
        first = next(lift for lift in lifts if lift.stage is lifts[-1].stage)
        self._stepper.on_go(self._stepper.walkthrough.steps.index(first))


class MovingZero(Explorable):
    """One CPD entry, which the reader picks, is made small or 0. ``at`` is node, row and column."""

    template = "lessons/zero.html"

    def __init__(self, problem: Problem, at: tuple[str, int, int], **widget: Any) -> None:
        self._positive, self.at = problem, at
        stops = [0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5]
        super().__init__(entry=Knob("The marked entry", stops, 0), **widget)

    @trait
    def problem(self) -> Problem:
        return with_entry(self._positive, *self.at, self.values["entry"])

    def context(self) -> dict[str, Any]:
        problem = self.problem
        walkthrough = walk(problem)
        finish, read = walkthrough.finish, readers(walkthrough)
        lift = read.get(self.at[:2])
        found = {"recovered": finish.mixture} if finish.mixture else {}
        colours = Colours.of_problem(problem)
        return {
            "network": problem.network,
            "read": read,
            "picture": geometry.lemma(lift) if lift else None,
            "finish": finish,
            "heading": narration.heading(finish),
            "weights": comparison.true_against_found(problem.mixture, found, colours),
        }

    def on_mark(self, name: str, row: int, column: int) -> None:
        self.at = (name, row, column)
        self.turn(entry=0)
