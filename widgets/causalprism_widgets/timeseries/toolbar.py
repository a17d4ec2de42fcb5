"""The choice between the story and a table, the upload, and the downloads."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.formats.tables.reading import TABLE_SUFFIXES
from causalprism.formats.tables.writing import table_to_csv, table_to_xlsx
from causalprism.progress import Progress
from causalprism.timeseries.result import Impacts
from causalprism_widgets.jobs import Job
from causalprism_widgets.rendering import render
from causalprism_widgets.reports.impacts import impact_report
from causalprism_widgets.timeseries.store import Loaded, SeriesStore
from causalprism_widgets.view import Download, View, file_name

_QUICK_BYTES = 200_000


class SeriesToolbar(View):
    def __init__(self, store: SeriesStore) -> None:
        self.store = store
        self.job, self.saving = Job(self), Job(self)
        super().__init__("cp-toolbar")
        store.watch(self.refresh)

    def render(self) -> str:
        accept = ",".join(TABLE_SUFFIXES)
        job = self.saving if self.saving.is_running else self.job
        return render("timeseries/toolbar.html", store=self.store, job=job, accept=accept)

    def on_source(self, value: bool) -> None:
        self.store.switch(shows_story=value)

    def on_upload(self, file: Upload) -> None:
        self.job.cancel()
        if len(file.data) <= _QUICK_BYTES:
            self.store.load(Loaded.read(file))
        else:
            self.job.start(lambda progress: Loaded.read(file, progress), self.store.load)

    def on_cancel(self) -> None:
        self.job.cancel()
        self.saving.cancel()

    def on_table(self, suffix: str) -> Download | None:
        found, write = self._found(), table_to_csv if suffix == ".csv" else table_to_xlsx
        return self._save(suffix, lambda: write(found.to_frame(details=True)))

    def on_diary(self) -> Download:
        diary = self.store.story.simulate().round(dict.fromkeys(self.store.story.effects, 1))
        return Download("diary.csv", table_to_csv(diary))

    def on_report(self) -> Download | None:
        found, story = self._found(), self.store.story if self.store.shows_story else None
        inputs = {"Series": story.description() if story else self._name()}
        write = partial(impact_report, found, inputs, found.settings(), story=story)
        return self._save(".html", lambda: write().encode())

    def _found(self) -> Impacts:
        if self.store.found is None:
            raise InputError("There is no result to save yet.")
        return self.store.found

    def _name(self) -> str:
        loaded = None if self.store.shows_story else self.store.loaded
        return loaded.table.name if loaded else "story"

    def _save(self, suffix: str, write: Callable[[], bytes]) -> Download | None:
        name = file_name(f"{PurePath(self._name().removesuffix('.gz')).stem} impacts", suffix)
        if self.store.is_quick:
            return Download(name, write())

        def work(progress: Progress) -> Download:
            progress(0.5, f"Writing {name}")
            return Download(name, write())

        self.saving.start(work, self.offer)
        return None
