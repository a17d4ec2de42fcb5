"""All that a user puts into the Time series tab, as one value, and as a draft in the browser."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import pandas as pd

from causalprism.analysis.question import Question, first_question
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.formats.tables.reading import Table, TableSource, read_table
from causalprism.teaching.story import Story
from causalprism.timeseries.columns import open_series
from causalprism.timeseries.events import Coding
from causalprism.timeseries.summary import SeriesSummary, describe_series
from causalprism_widgets.keeping import Draft


@dataclass(frozen=True, eq=False)
class File:
    """A table, with what it takes to read it again after a reload."""

    source: TableSource
    sheet: str | None
    table: Table

    @classmethod
    def read(cls, source: TableSource, sheet: str | None = None) -> "File":
        if isinstance(source, pd.DataFrame):
            return cls(source.copy(), None, open_series(source))
        return cls(source, sheet, read_table(source, sheet=sheet))

    @property
    def content(self) -> Table | pd.DataFrame:
        """A DataFrame is used as it is, since its index may show gaps."""
        return self.source if isinstance(self.source, pd.DataFrame) else self.table


@dataclass(frozen=True, eq=False)
class Loaded:
    """A series and its logs, and how they are read."""

    series: File
    logs: tuple[File, ...]
    summary: SeriesSummary

    @classmethod
    def of(cls, series: File, logs: tuple[File, ...] = ()) -> "Loaded":
        summary = describe_series(series.content, events=[log.content for log in logs])
        if not any(column.can_be_effect or column.fault for column in summary.columns):
            name = series.table.name
            raise InputError(f"{name} has no column of numbers that could be an effect.")
        return cls(series, logs, summary)

    @property
    def table(self) -> Table:
        return self.series.table

    @property
    def own_columns(self) -> list[tuple[str, str]]:
        return [(column.name, column.kind) for column in self.summary.columns if not column.log]


@dataclass(frozen=True)
class Work:
    """The story and the table each keep their settings while the other is shown."""

    story: Story = field(default_factory=Story)
    loaded: Loaded | None = None
    question: Question = field(default_factory=Question)
    shows_story: bool = True
    earlier: "Work | None" = None
    """The last table about which the user chose something, in case this one is a mistake."""

    def with_series(self, loaded: Loaded) -> "Work":
        """A table with a recent one's columns is asked the same. How it is read starts afresh."""
        question = first_question(loaded.summary)
        for work in (self.earlier, self):
            if work and work.loaded and work.loaded.own_columns == loaded.own_columns:
                kept = work._moved_to(loaded)
                question = replace(kept, step=None, day_first=None, timezone=None, fill_gaps=False)
        has_choices = self.loaded and self.question != first_question(self.loaded.summary)
        earlier = replace(self, earlier=None) if has_choices else self.earlier
        return Work(self.story, loaded, question, shows_story=False, earlier=earlier)

    def with_logs(self, loaded: Loaded) -> "Work":
        return replace(self, loaded=loaded, question=self._moved_to(loaded), shows_story=False)

    def _moved_to(self, loaded: Loaded) -> Question:
        """What the user chose stays, and what was a default follows the new defaults."""
        assert self.loaded
        question = self.question
        old, new = first_question(self.loaded.summary), first_question(loaded.summary)
        names = [column.name for column in loaded.summary.columns]
        causes = {*question.causes} - {*old.causes} | {*new.causes} - {*old.causes}
        causes |= {*question.causes} & {*new.causes}
        return replace(
            question,
            windows=new.windows if question.windows == old.windows else question.windows,
            causes=tuple(name for name in names if name in causes),
            effects=new.effects if question.effects == old.effects else question.effects,
        )


class _Kept(msgspec.Struct):
    """A field that is added here, or to its parts, needs a default for the drafts without it."""

    story: Story
    question: dict[str, Any]
    shows_story: bool
    sheets: dict[str, str | None]


def draft_of(work: Work) -> Draft:
    read = {}
    if work.loaded:
        logs = {f"log{place}": log for place, log in enumerate(work.loaded.logs)}
        read = {"series": work.loaded.series, **logs}
    files = {role: file.source for role, file in read.items() if isinstance(file.source, Upload)}
    sheets = {role: file.sheet for role, file in read.items()}
    kept = _Kept(work.story, vars(work.question), work.shows_story, sheets)
    title = work.loaded.table.name if work.loaded else "The story"
    return Draft(title, msgspec.json.encode(kept).decode(), files)


def work_of(text: str, files: Mapping[str, Upload]) -> Work:
    try:
        kept = msgspec.json.decode(text, type=_Kept)
        codings = msgspec.convert(kept.question["codings"], dict[str, Coding])
        windows = msgspec.convert(kept.question["windows"], tuple[tuple[str, str], ...])
        names: dict[str, Any] = {role: tuple(kept.question[role]) for role in ("causes", "effects")}
        question = replace(Question(**kept.question | names), codings=codings, windows=windows)
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise InputError(f"It is damaged: {error}.") from error
    if "series" not in files:
        return Work(kept.story, shows_story=kept.shows_story)
    read = {role: File.read(files[role], at) for role, at in kept.sheets.items() if role in files}
    loaded = Loaded.of(read.pop("series"), tuple(read.values()))
    known = {column.name for column in loaded.summary.columns}
    question = replace(question, causes=tuple(name for name in question.causes if name in known))
    return Work(kept.story, loaded, question, kept.shows_story)
