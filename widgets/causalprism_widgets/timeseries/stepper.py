"""The stepper of the Time series tab: from the windows, through A·α = B, to the links."""

from collections.abc import Callable

import numpy as np

from causalprism.columns.names import find_name
from causalprism.errors import InputError
from causalprism.progress import Progress, silent
from causalprism.timeseries.paper.walkthrough import Step
from causalprism.timeseries.result import Impacts
from causalprism.timeseries.story import Story
from causalprism_widgets.jobs import Job
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.base import Stepper
from causalprism_widgets.timeseries.excerpt import Excerpt
from causalprism_widgets.timeseries.store import SeriesStore, is_quick
from causalprism_widgets.timeseries.views import ImpactViews

_TABLE_ROWS = 150
_UNSORTED_ROWS = 12


class ImpactStepper(Stepper):
    """Steps through the impacts on one effect, of a ``Story`` or of a result of ``cp.impacts``.

    ``step`` counts from 0, and from the end if it is negative.
    """

    def __init__(
        self,
        source: Story | Impacts | SeriesStore | None = None,
        *,
        effect: str | None = None,
        step: int = 0,
    ) -> None:
        self.store = source if isinstance(source, SeriesStore) else SeriesStore(source)
        self.job = Job(self)
        self.views: ImpactViews | None = None
        self.trouble: InputError | None = None
        effects = source.effects if isinstance(source, Impacts) else self.store.story.effects
        self.effect = effect and find_name(effect, effects, "effect")
        self.focus: int | None = None
        self.excerpt = Excerpt()
        self.shows_all_links = self.is_enlarged = False
        self._last_step: Step | None = None
        self._first_place = step
        self._openings = self.store.openings
        super().__init__("cp-stepper")
        self.add_class("cp-impact-steps")
        self.store.watch_inputs(self.on_solve)
        self.on_solve()

    @property
    def count(self) -> int:
        return len(self.views.steps) if self.views else 0

    @property
    def current(self) -> Step | None:
        """The step on screen."""
        return self.views.steps[self.step] if self.views else None

    def render(self) -> str:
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

    def on_solve(self) -> None:
        if self._openings != self.store.openings:
            # Someone who brings a table wants its answer, and the story starts at its start.
            self._openings, self.effect, self.excerpt = self.store.openings, None, Excerpt()
            self._last_step = self.explained = None
            self.views, self._step, self._first_place = None, 0, 0 if self.store.shows_story else -1
        self._show(self.store.solver(), self.store.is_quick)

    def on_cancel(self) -> None:
        self.job.cancel()

    def on_answer(self, option: str, value: str | bool) -> None:
        self.store.ask(**{option: value})

    def on_effect(self, value: str) -> None:
        if found := self.store.found:
            self.effect = find_name(value, found.effects, "effect")
            self._show(lambda _: found, is_quick(*found.design.counts.shape))

    def on_focus(self, cause: int) -> None:
        self.focus, self.explained = None if cause == self.focus else cause, None

    def on_excerpt(self, name: str, value: str | int) -> None:
        self.excerpt = self.excerpt._replace(**{name: int(value)})

    def on_rows(self, value: bool) -> None:
        self.shows_all_links = value

    def on_enlarge(self) -> None:
        self.is_enlarged = not self.is_enlarged

    def _show(self, solve: Callable[[Progress], Impacts], is_quick: bool) -> None:
        story = self.store.story if self.store.shows_story else None
        wanted = self.effect

        def work(progress: Progress) -> tuple[Impacts | None, ImpactViews | InputError]:
            found = None
            try:
                found = solve(progress)
                progress(0.97, "Writing out the steps")
                effect = wanted if wanted in found.effects else _most_telling(found)
                return found, ImpactViews(found, effect, story)
            except InputError as refusal:
                return found, refusal

        self.job.cancel()
        self._last_step = self.current or self._last_step
        self.views, self.trouble, self.is_playing = None, None, False
        self.refresh()
        if is_quick:
            self._arrive(work(silent))
        else:
            self.job.start(work, self._arrive)

    def _arrive(self, outcome: tuple[Impacts | None, ImpactViews | InputError]) -> None:
        found, views = outcome
        if isinstance(views, InputError):
            self.trouble = views
        else:
            self.views, self.effect, self.focus = views, views.effect, None
            self._step = self._first_place % self.count or self._same_place(views)
            self._first_place = 0
        self.store.show(found)
        self.refresh()

    def _same_place(self, views: ImpactViews) -> int:
        """The step that was on screen, though Algorithm 2's steps may have come or gone."""
        kinds = [step.kind for step in views.steps]
        kind = self._last_step.kind if self._last_step else kinds[0]
        if self.step < len(kinds) and kinds[self.step] == kind:
            return self.step
        self.explained = None
        return next((kinds.index(near) for near in (kind, "rank") if near in kinds), 0)


def _most_telling(found: Impacts) -> str:
    """The first effect with a link, or failing that the first that was measured."""
    return found.effects[
        int(np.argmax(found.significant.any(axis=0) * 1 + (found.fit.measured > 0)))
    ]
