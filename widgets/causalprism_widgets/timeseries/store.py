"""What the panels of the Time series tab share: the work, its result, and the view of it."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from causalprism.analysis.question import Question
from causalprism.errors import InputError
from causalprism.impact.result import Impacts
from causalprism.progress import Progress
from causalprism.teaching.story import Story
from causalprism_widgets.store import WorkStore
from causalprism_widgets.timeseries.work import Loaded, Work

ViewName = Literal["responses", "steps"]

_QUICK_CAUSES = 150
_QUICK_CELLS = 500_000


def is_quick(causes: int, times: int) -> bool:
    """Whether a solve is too quick to be worth a progress bar."""
    return causes <= _QUICK_CAUSES and max(causes, 20) * times <= _QUICK_CELLS


class SeriesStore(WorkStore[Work]):
    def __init__(self, given: Story | Impacts | None = None) -> None:
        story = given if isinstance(given, Story) else Story()
        super().__init__(Work(story, shows_story=not isinstance(given, Impacts)))
        self.view: ViewName = "responses"
        self._ready = given if isinstance(given, Impacts) else None
        self._answer: tuple[Work, Impacts | None] = self.value, None

    @property
    def story(self) -> Story:
        return self.value.story

    @property
    def loaded(self) -> Loaded | None:
        return self.value.loaded

    @property
    def question(self) -> Question:
        return self.value.question

    @property
    def shows_story(self) -> bool:
        return self.value.shows_story

    @property
    def found(self) -> Impacts | None:
        """The answer to what is on screen, or None while there is none."""
        work, found = self._answer
        return found if work is self.value else None

    def tell(self, story: Story, gesture: Hashable = None) -> None:
        self.edit(lambda work: replace(work, story=story, shows_story=True), gesture=gesture)

    def load(self, loaded: Loaded) -> None:
        self.open(self.value.with_series(loaded), is_edited=True)

    def ask(self, **changes: Any) -> None:
        """Change fields of the question."""
        question = replace(self.question, **changes)
        self.edit(lambda work: replace(work, question=question, shows_story=False))

    def show(self, found: Impacts | None) -> None:
        self._answer = self.value, found
        self.notify()

    def solver(self) -> Callable[[Progress], Impacts]:
        """The solve of the inputs as they are now, which later edits do not reach."""
        story, ready, loaded, question = self.story, self._ready, self.loaded, self.question
        if self.shows_story:
            return lambda _: story.solve()
        if not loaded:
            return (lambda _: ready) if ready else partial(_refuse, InputError("No table yet."))
        if loaded.summary.split and question.subject is None:
            return partial(_refuse, loaded.summary.split)
        logs = [log.content for log in loaded.logs]
        return partial(question.solve, loaded.series.content, logs)

    @property
    def is_quick(self) -> bool:
        if self.shows_story:
            return self.story.days <= 250
        if not self.loaded:
            return True
        question, summary = self.question, self.loaded.summary
        states = {column.name: len(column.states) for column in summary.columns}
        events = sum(max(1, states[name] - 1) for name in question.causes)
        events += sum(len(coding.cuts) for coding in question.codings.values())
        size = max(events * len(question.windows), len(summary.columns))
        return is_quick(size, summary.rows * max(1, len(question.effects) // 2))


def _refuse(refusal: InputError, _: Progress) -> Impacts:
    raise refusal
