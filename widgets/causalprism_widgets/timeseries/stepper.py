"""The result of the Time series tab: the responses, and the paper's steps through A·α = B."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from causalprism.columns.names import find_name
from causalprism.errors import InputError
from causalprism.impact.paper.walkthrough import Step
from causalprism.impact.result import Impacts
from causalprism.progress import Progress
from causalprism.teaching.story import Story
from causalprism_widgets.jobs import Job
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.base import Stepper
from causalprism_widgets.timeseries.answer import Answer
from causalprism_widgets.timeseries.excerpt import Excerpt
from causalprism_widgets.timeseries.store import SeriesStore, ViewName, is_quick
from causalprism_widgets.timeseries.views import ImpactViews
from causalprism_widgets.timeseries.work import Work

_TABLE_ROWS = 150
_UNSORTED_ROWS = 12


class _Outcome(NamedTuple):
    """The paper's method may be refused where the default has an answer."""

    answer: Answer | None = None
    views: ImpactViews | None = None
    trouble: InputError | None = None


class ImpactStepper(Stepper):
    """Steps through the paper's method on one effect, of a ``Story`` or of a ``cp.impacts`` result.

    ``step`` counts from 0, and from the end if it is negative. With ``view="responses"`` it opens
    on the response curves instead.
    """

    def __init__(
        self,
        source: Story | Impacts | SeriesStore | None = None,
        *,
        effect: str | None = None,
        step: int = 0,
        view: ViewName = "steps",
        **widget: Any,
    ) -> None:
        self.store = source if isinstance(source, SeriesStore) else SeriesStore(source)
        self.store.view = view
        self.job = Job(self)
        self.answer, self.views, self.trouble = _Outcome()
        effects = source.effects if isinstance(source, Impacts) else self.store.story.effects
        self._effect = effect and find_name(effect, effects, "effect")
        self.picture = "curves"
        self.focus: int | None = None
        self.excerpt = Excerpt()
        self.shows_all_links = self.is_enlarged = False
        self._last_step: Step | None = None
        self._first_place = step
        self._work: Work = self.store.value
        super().__init__("cp-stepper cp-impact-steps", **widget)
        self.follow(self.store, self._notice_change)
        self.on_solve()

    @property
    def count(self) -> int:
        return len(self.views.steps) if self.views else 0

    @property
    def current(self) -> Step | None:
        """The step on screen."""
        return self.views.steps[self.step] if self.views else None

    @trait
    def effect(self) -> str | None:
        """The effect on screen."""
        return self._effect

    @effect.setter
    def effect(self, effect: str) -> None:
        self.on_effect(effect)

    @trait
    def view(self) -> ViewName:
        """Whether the "responses" or the paper's "steps" are on screen."""
        return self.store.view

    @view.setter
    def view(self, view: ViewName) -> None:
        self.on_view(view)

    def render(self) -> str:
        if self.answer and self.view == "responses":
            return render(
                "timeseries/answer.html", stepper=self, store=self.store, answer=self.answer
            )
        if not (self.views and self.current):
            return render("timeseries/waiting.html", stepper=self, store=self.store)
        views, step = self.views, self.current
        shown = views.shown(step, self.focus)
        rows = views.rows
        if step.kind == "links" and self.shows_all_links:
            rows = views.found.links()
        if step.kind == "links" and len(rows) > _UNSORTED_ROWS:
            rows = rows.sort_values("p_value", kind="stable").head(_TABLE_ROWS)
        template = {"rank": "system", "solve": "system"}.get(step.kind, step.kind)
        marked = (self.focus, step.cause, *views.shown(step, None, most=1))
        return render(
            f"timeseries/{template}.html",
            stepper=self,
            store=self.store,
            views=views,
            step=step,
            shown=shown,
            rows=rows,
            marked=next((c for c in marked if c is not None), None),
            lines=views.derive(self.explained or (), shown),
        )

    def go(self, step: int) -> None:
        self.on_view("steps")
        super().go(step)

    def on_solve(self) -> None:
        self._show(self.store.solver(), self.store.is_quick)

    def on_cancel(self) -> None:
        self.job.cancel()

    def on_answer(self, option: str, value: str | bool) -> None:
        self.store.ask(**{option: value})

    def on_view(self, value: ViewName) -> None:
        if value not in ("responses", "steps"):
            raise InputError(f"The view is 'responses' or 'steps', not {value!r}.")
        if value != self.store.view:
            self.store.view, self.is_playing = value, False
            self.store.notify()

    def on_picture(self, value: str) -> None:
        self.picture = value
        if value == "subjects" and (found := self.store.found):
            self._show(lambda _: found, is_quick=False)

    def on_effect(self, value: str) -> None:
        if found := self.store.found:
            self._effect = find_name(value, found.effects, "effect")
            self._show(lambda _: found, is_quick(len(found.causes), len(found.design.timeline)))

    def on_focus(self, cause: int) -> None:
        self.focus, self.explained = None if cause == self.focus else cause, None

    def on_excerpt(self, name: str, value: str | int) -> None:
        self.excerpt = self.excerpt._replace(**{name: int(value)})

    def on_rows(self, value: bool) -> None:
        self.shows_all_links = value

    def on_enlarge(self) -> None:
        self.is_enlarged = not self.is_enlarged

    def _notice_change(self) -> None:
        old, new = self._work, self.store.value
        self._work = new
        self.refresh()
        if _series_of(old) is not _series_of(new):
            self._effect, self.excerpt, self.picture = None, Excerpt(), "curves"
            self._last_step = self.explained = self.views = None
            self._step, self.store.view = 0, "responses"
        if old is not new:
            self.on_solve()

    def _show(self, solve: Callable[[Progress], Impacts], is_quick: bool) -> None:
        story = self.store.story if self.store.shows_story else None
        wanted, by_subject = self._effect, self.picture == "subjects"

        def work(progress: Progress) -> _Outcome:
            answer = None
            try:
                found = solve(progress)
                progress(0.97, "Adding the paper's method")
                answer = Answer(
                    found, wanted if wanted in found.effects else _most_telling(found), story
                )
                if by_subject and answer.has_subjects:
                    progress(0.98, "Fitting each subject")
                    found.by_subject()
                return _Outcome(answer, ImpactViews(found.paper, answer.effect, story))
            except InputError as refusal:
                return _Outcome(answer, None, refusal)

        self._last_step, self.is_playing = self.current or self._last_step, False
        self.answer, self.views, self.trouble = _Outcome()
        self.refresh()
        self.job.start(work, self._arrive, is_quick=is_quick)

    def _arrive(self, outcome: _Outcome) -> None:
        self.answer, self.views, self.trouble = outcome
        if self.answer:
            self._effect, self.focus = self.answer.effect, None
        if self.views:
            self._step = self._first_place % self.count or self._same_place(self.views)
            self._first_place = 0
        self.store.show(self.answer.found if self.answer else None)

    def _same_place(self, views: ImpactViews) -> int:
        """The step that was on screen, though Algorithm 2's steps may have come or gone."""
        kinds = [step.kind for step in views.steps]
        kind = self._last_step.kind if self._last_step else kinds[0]
        if self.step < len(kinds) and kinds[self.step] == kind:
            return self.step
        self.explained = None
        return next((kinds.index(near) for near in (kind, "rank") if near in kinds), 0)


def _series_of(work: Work) -> object:
    return Story if work.shows_story else work.loaded and work.loaded.series


def _most_telling(found: Impacts) -> str:
    """The first effect with a link, or failing that the first that was measured."""
    is_measured = found.estimates.measured > 0
    return found.effects[int(np.argmax(found.significant.any(axis=0) * 1 + is_measured))]
