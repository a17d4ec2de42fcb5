"""Explorables on finite samples: ε, δ, more nodes, and the default estimator."""

from functools import lru_cache
from typing import Any

from causalprism.mixtures.metrics import score
from causalprism.mixtures.solve import solve
from causalprism.model.mixture import Mixture
from causalprism.problems.problem import Problem
from causalprism.problems.walkthrough import Walkthrough, walk
from causalprism.teaching import samples
from causalprism_widgets import numerals
from causalprism_widgets.figures.comparison import true_against_found
from causalprism_widgets.lessons import figures
from causalprism_widgets.lessons.explorable import Explorable, Knob
from causalprism_widgets.palette import Colours

_EPSILONS = (0, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
_NODES = range(3, 13)


def _rows(*stops: int) -> Knob:
    return Knob("Rows", stops, 10_000, "{:,}".format)


def _answer(walkthrough: Walkthrough) -> Mixture:
    assert walkthrough.finish.mixture  # with samples there always is one
    return walkthrough.finish.mixture


class Drawn(Explorable):
    """An explorable whose rows can be drawn again."""

    seed = 0

    def on_redraw(self) -> None:
        self.seed += 1


class Pruning(Drawn):
    """The paper's algorithm on the same rows, at each ε."""

    template = "lessons/pruning.html"

    def __init__(self, problem: Problem, **widget: Any) -> None:
        self.problem = problem
        super().__init__(
            epsilon=Knob("Prune below ε", _EPSILONS, 0.001),
            rows=_rows(1000, 10_000, 100_000),
            **widget,
        )

    def context(self) -> dict[str, Any]:
        true, chosen = self.problem.mixture, self.knobs["epsilon"].place(self.values["epsilon"])
        answers = _at_each_epsilon(self.problem, self.values["rows"], self.seed)
        tallies = [samples.tally(true, answer) for answer in answers]
        found = {"the paper's": answers[chosen]}
        return {
            "tally": tallies[chosen],
            "misplaced": score(true, answers[chosen]).misplaced_weight,
            "curve": figures.errors_against([*map(numerals.plain, _EPSILONS)], tallies, chosen),
            "weights": true_against_found(true, found, Colours.of_problem(self.problem)),
        }


@lru_cache(maxsize=8)
def _at_each_epsilon(problem: Problem, rows: int, seed: int) -> list[Mixture]:
    observations = walk(samples.sampled(problem, rows=rows, seed=seed)).observations
    assert observations
    return [solve(observations, method="lifting", epsilon=e).mixture for e in _EPSILONS]


class Mending(Explorable):
    """A value so rare that the baseline may never show it, and what δ then decides."""

    template = "lessons/mending.html"
    rows = 100

    def __init__(self, **widget: Any) -> None:
        super().__init__(
            delta=Knob("Mend zeros with δ", (0.001, 0.005, 0.01, 0.02, 0.05, 0.1), 0.01),
            in_baseline=Knob("Rings in the baseline", range(11), 0),
            in_mixed=Knob("Rings in the mixed rows", range(11), 1),
            **widget,
        )

    def context(self) -> dict[str, Any]:
        result = samples.rare_value(self.rows, **self.values)
        return {"mixture": result.mixture, "used": result.network["Alarm"].cpd[0, 1]}


class _OfAnySize(Drawn):
    def __init__(self, nodes: int = 4, **widget: Any) -> None:
        super().__init__(
            nodes=Knob("Nodes", _NODES, nodes), rows=_rows(1000, 10_000, 100_000), **widget
        )

    @property
    def walkthrough(self) -> Walkthrough:
        problem = samples.problem_of_size(self.values["nodes"], self.seed)
        return walk(samples.sampled(problem, rows=self.values["rows"], seed=self.seed))


class RunningDry(_OfAnySize):
    """How many rows each of the paper's systems has to go on."""

    template = "lessons/dry.html"

    def context(self) -> dict[str, Any]:
        walkthrough = self.walkthrough
        systems, true = samples.rows_read(walkthrough), walkthrough.problem.mixture
        last = systems[systems["stage"] == self.values["nodes"]]
        return {
            "dots": figures.rows_by_stage(systems, self.values["rows"], _NODES[-1]),
            "typical": round(last["rows"].median()),
            "tally": samples.tally(true, _answer(walkthrough)),
            "misplaced": score(true, _answer(walkthrough)).misplaced_weight,
        }


class BothEstimators(_OfAnySize):
    """The paper's algorithm and the default estimator on the same rows."""

    template = "lessons/both.html"

    def context(self) -> dict[str, Any]:
        walkthrough = self.walkthrough
        assert walkthrough.observations
        true = walkthrough.problem.mixture
        answers = {
            "The paper's algorithm": _answer(walkthrough),
            "The default": solve(walkthrough.observations).mixture,
        }
        return {
            "sides": [
                {
                    "name": name,
                    "weights": true_against_found(true, {"found": answer}),
                    "tally": samples.tally(true, answer),
                    "misplaced": score(true, answer).misplaced_weight,
                }
                for name, answer in answers.items()
            ]
        }
