"""What the panels of the Time series tab share: a story, a table with its question, the result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from causalprism.errors import InputError
from causalprism.formats.tables.reading import Table, TableSource
from causalprism.progress import Progress, silent
from causalprism.timeseries.columns import open_series
from causalprism.timeseries.question import Question, first_question
from causalprism.timeseries.result import Impacts
from causalprism.timeseries.roles import SeriesSummary, describe_series
from causalprism.timeseries.story import Story
from causalprism_widgets.panel import one_change

_QUICK_CAUSES = 150
_QUICK_CELLS = 10**6


def is_quick(causes: int, times: int) -> bool:
    """Whether a solve is too quick to be worth a progress bar."""
    return causes <= _QUICK_CAUSES and max(causes, 20) * times <= _QUICK_CELLS


class Loaded(NamedTuple):
    """A table, and how it was read."""

    series: Table | pd.DataFrame
    """A DataFrame is kept as it is, since its index may show gaps."""
    table: Table
    summary: SeriesSummary

    @classmethod
    def read(cls, source: TableSource, progress: Progress = silent) -> "Loaded":
        progress(0.1, "Reading the file")
        table = open_series(source)
        series = source.copy() if isinstance(source, pd.DataFrame) else table
        progress(0.6, "Looking at its columns")
        summary = describe_series(series)
        if not any(column.can_be_effect or column.fault for column in summary.columns):
            raise InputError(f"{table.name} has no column of numbers that could be an effect.")
        return cls(series, table, summary)


class SeriesStore:
    """The story and the table each keep their settings while the other is shown."""

    def __init__(self, given: Story | Impacts | None = None) -> None:
        self.story = given if isinstance(given, Story) else Story()
        self.loaded: Loaded | None = None
        self.question = Question()
        self.shows_story = not isinstance(given, Impacts)
        self.found: Impacts | None = None
        """The answer to what is on screen, or None while there is none."""
        self.openings = 0
        """How often another series has been put on screen."""
        self._ready = given if isinstance(given, Impacts) else None
        self._solvers: list[Callable[[], None]] = []
        self._viewers: list[Callable[[], None]] = []

    def watch_inputs(self, solve: Callable[[], None]) -> None:
        self._solvers.append(solve)

    def watch(self, refresh: Callable[[], None]) -> None:
        self._viewers.append(refresh)

    def tell(self, story: Story) -> None:
        self.story = story
        self._change(shows_story=True)

    def load(self, loaded: Loaded) -> None:
        """A table with the same columns as the last one keeps the question."""
        question = first_question(loaded.summary)
        if self.loaded and _kinds(self.loaded) == _kinds(loaded):
            # The order of one file's dates says nothing of another's.
            question = replace(self.question, day_first=None)
        self.loaded, self.question = loaded, question
        self.openings += 1
        self._change(shows_story=False)

    def ask(self, **changes: Any) -> None:
        """Change fields of the question."""
        self.question = replace(self.question, **changes)
        self._change(shows_story=False)

    def switch(self, shows_story: bool) -> None:
        if shows_story != self.shows_story:
            self._change(shows_story)

    def show(self, found: Impacts | None) -> None:
        self.found = found
        for refresh in self._viewers:
            refresh()

    def solver(self) -> Callable[[Progress], Impacts]:
        """The solve of the inputs as they are now, which later edits do not reach."""
        story, ready = self.story, self._ready
        if self.shows_story:
            return lambda _: story.solve()
        if self.loaded:
            return partial(self.question.solve, self.loaded.series)
        return (lambda _: ready) if ready else _no_table

    @property
    def is_quick(self) -> bool:
        if self.shows_story:
            return self.story.days <= 500
        if not self.loaded:
            return True
        question, summary = self.question, self.loaded.summary
        states = {column.name: len(column.states) for column in summary.columns}
        events = sum(max(1, states[name] - 1) for name in question.causes)
        events += sum(len(coding.cuts) for coding in question.codings.values())
        size = max(events * len(question.windows), len(summary.columns))
        return is_quick(size, summary.rows)

    def _change(self, shows_story: bool) -> None:
        with one_change():
            self.openings += shows_story != self.shows_story
            self.shows_story = shows_story
            self.show(None)
            for solve in self._solvers:
                solve()


def _kinds(loaded: Loaded) -> list[tuple[str, str]]:
    return [(column.name, column.kind) for column in loaded.summary.columns]


def _no_table(_: Progress) -> Impacts:
    raise InputError("There is no table yet.")
