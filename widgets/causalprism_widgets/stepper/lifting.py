"""The stepper of the Workbench. Any edit solves the problem again, and keeps the place."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_number, parse_whole_number
from causalprism.mixtures.lifting.loop import Detour
from causalprism.mixtures.lifting.steps import Finish, Lift, Start, Step
from causalprism.mixtures.result import Result
from causalprism.mixtures.solve import solve
from causalprism.problems.walkthrough import Walkthrough, walk
from causalprism.progress import Progress
from causalprism_widgets.jobs import Job
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.base import Stepper
from causalprism_widgets.stepper.prediction import Prediction
from causalprism_widgets.stepper.views import StepViews
from causalprism_widgets.workbench.store import ProblemTraits, Shown, Store

# Up to these sizes a solve is too quick to be worth a progress bar.
_QUICK_NODES = 80
_QUICK_CELLS = 10**6


class LiftingStepper(ProblemTraits, Stepper):
    """Steps through the recovery of a problem's mixture.

    ``predict`` hides each solution until the student has guessed it. ``detour`` makes exact
    lifting take a wrong order or setting. ``with_modes=False`` leaves out the exact/sampled switch,
    and the field for the story.
    """

    def __init__(
        self,
        problem: Shown = None,
        *,
        step: int = 0,
        predict: bool = False,
        detour: Detour | None = None,
        with_modes: bool = True,
        **widget: Any,
    ) -> None:
        self.store = Store.of(problem)
        self.walkthrough: Walkthrough | None = None
        self.estimate: Result | None = None
        """In sampled mode, once the last step is reached: the default estimator's answer."""
        self.job = Job(self)
        self.prediction = Prediction(predict)
        self.with_modes = with_modes
        self._detour = detour
        self._turn = 30.0
        self._trouble = ""
        self._last_step: Step = Start()
        self._solved: object = None
        self._openings = self.store.openings
        super().__init__("cp-stepper", **widget)
        self.follow(self.store, self._solve)
        self._solve()
        self.go(step % max(self.count, 1))

    @trait
    def result(self) -> Finish | None:
        """The last step, with the recovered ``mixture`` and the ``verdict``, once it is solved."""
        return self.walkthrough.finish if self.walkthrough else None

    @property
    def count(self) -> int:
        return len(self.walkthrough.steps) if self.walkthrough else 0

    @property
    def current(self) -> Step | None:
        """The step on screen."""
        return self.walkthrough.steps[self.step] if self.walkthrough else None

    def take_detour(self, detour: Detour | None) -> None:
        self._detour = detour
        self._solve()

    def go(self, step: int) -> None:
        super().go(step)
        self.is_playing &= not self._is_hidden()
        observations = self.walkthrough.observations if self.walkthrough else None
        is_due = isinstance(self.current, Finish) and not (self.estimate or self.job.is_running)
        if observations and is_due:
            self.job.start(
                lambda progress: solve(observations, progress=progress), self._add_estimate
            )

    def render(self) -> str:
        body: Markup | str = ""
        if self.walkthrough:
            is_hidden = self._is_hidden()
            views = StepViews(self.walkthrough, self.problem)
            body = views.render(
                self.step,
                explained=self.explained,
                is_live=True,
                is_editable=self.with_modes,
                is_hidden=is_hidden,
                turn=self._turn,
                estimate=self.estimate,
                aside=render("stepper/aside.html", stepper=self, is_hidden=is_hidden),
            )
        return render("stepper/lifting.html", stepper=self, body=body, trouble=self._trouble)

    def on_mode(self, value: str) -> None:
        self._set(sampled=value == "sampled")

    def on_setting(self, name: str, value: str) -> None:
        if name == "delta" and not value.strip():
            self._set(delta=None)
        else:
            parse = parse_whole_number if name in ("rows", "seed") else parse_number
            self._set(**{name: parse(value)})

    def on_story(self, value: str) -> None:
        self.store.edit(lambda problem: replace(problem, story=value.strip()))

    def on_redraw(self) -> None:
        self._set(seed=self.problem.settings.seed + 1)

    def on_turn(self, value: str) -> None:
        self._turn = float(value)

    def on_predict(self, value: bool) -> None:
        self.prediction = Prediction(value)
        self.explained = None

    def on_guess(self, row: int, value: str) -> None:
        self.prediction.guess(self.step, row, value)

    def on_reveal(self) -> None:
        if isinstance(self.current, Lift):
            self.prediction.reveal(self.step)

    def on_cancel(self) -> None:
        self.job.cancel()

    def on_solve(self) -> None:
        self._solved = None
        self._solve()

    def _set(self, **changes: object) -> None:
        settings = replace(self.problem.settings, **changes)  # type: ignore[arg-type]
        self.store.edit(lambda problem: replace(problem, settings=settings))

    def _is_hidden(self) -> bool:
        return isinstance(self.current, Lift) and self.prediction.hides(self.step)

    def _solve(self) -> None:
        problem, detour = self.problem, self._detour
        question = (problem.network, problem.mixture, problem.settings, detour)
        self.refresh()
        is_new, self._openings = self.store.openings != self._openings, self.store.openings
        if question == self._solved:
            return
        self._solved = question
        self._last_step = Start() if is_new else self.current or self._last_step
        self.walkthrough, self.estimate, self._trouble = None, None, ""
        self.prediction = Prediction(self.prediction.is_on)
        if self.prediction.is_on:
            self.explained = None

        def work(progress: Progress) -> Walkthrough | InputError:
            try:
                return walk(problem, detour=detour, progress=progress)
            except InputError as refusal:
                return refusal

        cells = len(problem.network) * problem.settings.rows * problem.settings.sampled
        is_quick = len(problem.network) <= _QUICK_NODES and cells <= _QUICK_CELLS
        self.job.start(work, self._show, is_quick=is_quick)

    def _show(self, outcome: Walkthrough | InputError) -> None:
        if isinstance(outcome, InputError):
            self._trouble = str(outcome)
        else:
            self.walkthrough = outcome
            self.go(outcome.counterpart(self._last_step))

    def _add_estimate(self, estimate: Result) -> None:
        self.estimate = estimate
