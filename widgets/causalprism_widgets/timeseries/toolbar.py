"""The choice between the story and a table, the uploads, and the downloads."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.formats.tables.reading import TABLE_SUFFIXES
from causalprism.formats.tables.writing import table_to_csv, table_to_xlsx
from causalprism.impact.result import Impacts
from causalprism.progress import Progress
from causalprism_widgets.jobs import Job
from causalprism_widgets.keeping import Draft, KeepingView
from causalprism_widgets.rendering import render
from causalprism_widgets.reports.impacts import impact_report
from causalprism_widgets.timeseries.store import SeriesStore
from causalprism_widgets.timeseries.work import File, Loaded, Work, draft_of, work_of
from causalprism_widgets.view import Download, file_name
from causalprism_widgets.workbooks import Workbook, read_or_ask

_QUICK_BYTES = 200_000


class SeriesToolbar(KeepingView[Work]):
    store: SeriesStore
    kept_as = "series"

    def __init__(self, store: SeriesStore, *, keep_draft: bool = False, **widget: Any) -> None:
        self.store, self.keeps_draft = store, keep_draft
        self.job, self.saving = Job(self), Job(self)
        self.workbook: Workbook | None = None
        self._workbook_is_log = False
        super().__init__("cp-toolbar", **widget)
        self.follow(store)

    def render(self) -> str:
        accept = ",".join(TABLE_SUFFIXES)
        job = self.saving if self.saving.is_running else self.job
        return render(
            "timeseries/toolbar.html", panel=self, store=self.store, job=job, accept=accept
        )

    def draft(self) -> Draft:
        return draft_of(self.store.value)

    def restored(self, text: str, files: Mapping[str, Upload]) -> Work:
        return work_of(text, files)

    def on_source(self, value: bool) -> None:
        self.store.edit(lambda work: replace(work, shows_story=value))

    def on_upload(self, file: Upload, is_log: bool = False, sheet: str | None = None) -> None:
        loaded = self.store.loaded
        if is_log and not loaded:
            raise InputError("Upload the table of measurements first, and then its logs.")

        def read(progress: Progress) -> Loaded | Workbook:
            new = read_or_ask(file, lambda: File.read(file, sheet), progress)
            if isinstance(new, Workbook):
                return new
            progress(0.6, "Looking at its columns")
            if not (is_log and loaded):
                return Loaded.of(new)
            # A log that is uploaded again replaces its earlier self, and is not counted twice.
            others = (
                log for log in loaded.logs if (log.table.name, log.sheet) != (file.name, sheet)
            )
            return Loaded.of(loaded.series, (*others, new))

        def arrive(read: Loaded | Workbook) -> None:
            self.workbook = read if isinstance(read, Workbook) else None
            self._workbook_is_log = is_log
            if isinstance(read, Loaded):
                if is_log:
                    self.store.edit(lambda work: work.with_logs(read))
                else:
                    self.store.load(read)

        is_quick = len(file.data) <= _QUICK_BYTES and (self.store.is_quick or not is_log)
        self.job.start(read, arrive, is_quick=is_quick)

    def on_sheet(self, value: str) -> None:
        if self.workbook and value:
            self.on_upload(self.workbook.file, self._workbook_is_log, value)

    def on_cancel(self) -> None:
        self.job.cancel()
        self.saving.cancel()
        self.workbook = None

    def on_table(self, suffix: str, of: str = "impacts") -> Download | None:
        found, write = self._found(), table_to_csv if suffix == ".csv" else table_to_xlsx
        frames = {"responses": found.responses, "subjects": found.by_subject}
        frame = frames.get(of, partial(found.to_frame, details=True))
        return self._save(of, suffix, lambda: write(frame()))

    def on_diary(self) -> Download:
        diary = self.store.story.simulate().round(dict.fromkeys(self.store.story.effects, 1))
        return Download("diary.csv", table_to_csv(diary))

    def on_report(self) -> Download | None:
        found, story = self._found(), self.store.story if self.store.shows_story else None
        inputs = {"Series": story.description() if story else self._name()}
        write = partial(impact_report, found, inputs, story=story)
        return self._save("impacts", ".html", lambda: write().encode())

    def _found(self) -> Impacts:
        if self.store.found is None:
            raise InputError("There is no result to save yet.")
        return self.store.found

    def _name(self) -> str:
        loaded = None if self.store.shows_story else self.store.loaded
        return loaded.table.name if loaded else "story"

    def _save(self, what: str, suffix: str, write: Callable[[], bytes]) -> Download | None:
        name = file_name(f"{PurePath(self._name().removesuffix('.gz')).stem} {what}", suffix)
        if self.store.is_quick and what != "subjects":
            return Download(name, write())
        self.saving.start(lambda _: Download(name, write()), self.offer, doing=f"Writing {name}")
        return None
