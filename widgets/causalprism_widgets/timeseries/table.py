"""The question about a table: how its times are read, its windows, causes and effects."""

from typing import Any

from causalprism.analysis.question import first_question
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_numbers, parse_per_cent
from causalprism.timeseries.events import Coding
from causalprism.timeseries.summary import ColumnSummary, SeriesSummary
from causalprism.timeseries.variable import Variable
from causalprism_widgets.rendering import render
from causalprism_widgets.timeseries.store import SeriesStore
from causalprism_widgets.timeseries.work import Loaded
from causalprism_widgets.view import View

_LISTED_COLUMNS = 60


class TableEditor(View):
    def __init__(self, store: SeriesStore, **widget: Any) -> None:
        self.store = store
        self.sought = ""
        super().__init__("cp-series-setup", **widget)
        self.follow(store)

    def render(self) -> str:
        store = self.store
        if store.shows_story:
            return ""
        if not store.loaded:
            return render("timeseries/no-table.html")
        summary, question = store.loaded.summary, store.question
        taken = (question.time, question.subject)
        columns = [column for column in summary.columns if column.name not in taken]
        is_long = len(columns) > _LISTED_COLUMNS
        matching = [c for c in columns if not is_long or self.sought.lower() in c.name.lower()]
        first = first_question(summary)
        return render(
            "timeseries/table.html",
            editor=self,
            loaded=store.loaded,
            question=question,
            found=store.found,
            columns=matching[:_LISTED_COLUMNS],
            unlisted=len(matching[_LISTED_COLUMNS:]),
            is_long=is_long,
            lasting=store.found and next(iter(store.found.lasting_events()), None),
            variables=self._variables(),
            is_diary=question.causes == first.causes and not {*first.causes} & {*first.effects},
        )

    def on_column(self, role: str, value: str) -> None:
        """Choose the time or the subject."""
        self.store.ask(**{role: value or False})

    def on_text(self, name: str, value: str) -> None:
        """Set the step or the time zone."""
        self.store.ask(**{name: value.strip() or None})

    def on_flag(self, name: str, value: bool) -> None:
        self.store.ask(**{name: value})

    def on_dates(self, value: str) -> None:
        self.store.ask(day_first={"day": True, "month": False}.get(value))

    def on_rate(self, value: str) -> None:
        rate = parse_per_cent(value)
        if not 0 < rate < 1:
            raise InputError("The false discovery rate must lie between 0% and 100%.")
        self.store.ask(false_discovery_rate=rate)

    def on_lag(self, index: int, side: int, value: str) -> None:
        """A blank makes the window a single lag, and a single lag moves with its start."""
        windows = list(self.store.question.windows)
        start, end = windows[index]
        start, end = (start, value.strip()) if side else (value.strip(), end * (end != start))
        if not start + end:
            raise InputError("A window needs a start, such as 1 or 30min.")
        windows[index] = (start or end, end or start)
        self.store.ask(windows=tuple(windows))

    def on_add_window(self) -> None:
        """The new window follows the others, and is as wide as the last."""
        windows, found = self.store.question.windows, self.store.found
        end, width = len(windows), 1
        if found:
            last = max(found.design.windows, key=lambda window: window.end)
            end, width = last.end, last.width
        self.store.ask(windows=(*windows, (str(end + 1), str(end + width))))

    def on_remove_window(self, index: int) -> None:
        windows = self.store.question.windows
        self.store.ask(windows=windows[:index] + windows[index + 1 :] or windows)

    def on_role(self, role: str, name: str, value: bool) -> None:
        """``role`` is "causes" or "effects"."""
        chosen = {*getattr(self.store.question, role)} - {name} | ({name} if value else set())
        self.store.ask(**{role: tuple(c.name for c in self._summary.columns if c.name in chosen)})

    def on_all(self, role: str) -> None:
        """Choose every column that can play the role or, if they all do, none."""
        question = self.store.question
        able = (c for c in self._summary.columns if getattr(c, f"can_be_{role[:-1]}"))
        usual = tuple(column.name for column in able)
        is_all = {*usual} - {question.time, question.subject} <= {*getattr(question, role)}
        self.store.ask(**{role: () if is_all else usual})

    def on_reference(self, name: str, value: str) -> None:
        cuts = self.store.question.codings.get(name, Coding()).cuts
        cuts = cuts or self._variables().get(name, self._column(name)).cuts
        self._code(name, Coding(cuts, value))

    def on_cuts(self, name: str, value: str) -> None:
        self._code(name, Coding(tuple(sorted(set(parse_numbers(value))))))

    def on_categories(self, name: str, value: str | bool) -> None:
        """Settle whether whole numbers are codes."""
        self._code(name, Coding(categories=value in (True, "categories")))

    def on_remove_log(self, index: int) -> None:
        if loaded := self.store.loaded:
            fewer = Loaded.of(loaded.series, loaded.logs[:index] + loaded.logs[index + 1 :])
            self.store.edit(lambda work: work.with_logs(fewer))

    def on_seek(self, value: str) -> None:
        self.sought = value.strip()

    def _code(self, name: str, coding: Coding) -> None:
        self.store.ask(codings={**self.store.question.codings, name: coding})

    def _variables(self) -> dict[str, Variable]:
        found = self.store.found
        return {variable.name: variable for variable in found.design.variables} if found else {}

    def _column(self, name: str) -> ColumnSummary:
        return next(column for column in self._summary.columns if column.name == name)

    @property
    def _summary(self) -> SeriesSummary:
        if not self.store.loaded:
            raise InputError("There is no table yet.")
        return self.store.loaded.summary
