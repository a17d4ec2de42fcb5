"""The choice between the story and a table, the upload, and the downloads."""

from pathlib import PurePath

from causalprism.errors import InputError
from causalprism.files.sources import Upload
from causalprism.files.spreadsheets import table_to_csv, table_to_xlsx
from causalprism.files.tables import TABLE_SUFFIXES
from causalprism.timeseries.result import Impacts
from causalprism_widgets.jobs import Job
from causalprism_widgets.rendering import render
from causalprism_widgets.reports.impacts import impact_report
from causalprism_widgets.timeseries.store import Loaded, SeriesStore
from causalprism_widgets.view import Download, View, file_name

_QUICK_BYTES = 10**6


class SeriesToolbar(View):
    def __init__(self, store: SeriesStore) -> None:
        self.store = store
        self.job = Job(self)
        super().__init__("cp-toolbar")
        store.watch(self.refresh)

    def render(self) -> str:
        accept = ",".join(TABLE_SUFFIXES)
        return render("timeseries/toolbar.html", store=self.store, job=self.job, accept=accept)

    def on_source(self, value: bool) -> None:
        self.store.switch(shows_story=value)

    def on_upload(self, file: Upload) -> None:
        self.job.cancel()
        if len(file.data) <= _QUICK_BYTES and not file.name.endswith((".gz", ".parquet")):
            self.store.load(Loaded.read(file))
        else:
            self.job.start(lambda progress: Loaded.read(file, progress), self.store.load)

    def on_cancel(self) -> None:
        self.job.cancel()

    def on_table(self, suffix: str) -> Download:
        write = table_to_csv if suffix == ".csv" else table_to_xlsx
        return self._download(suffix, write(self._found().to_frame(details=True)))

    def on_diary(self) -> Download:
        diary = self.store.story.simulate().round({"glucose": 1, "pulse": 1})
        return Download("diary.csv", table_to_csv(diary))

    def on_report(self) -> Download:
        found, story = self._found(), self.store.story if self.store.shows_story else None
        name = story.description() if story else self._name()
        report = impact_report(found, {"Series": name}, found.settings(), story=story)
        return self._download(".html", report.encode())

    def _found(self) -> Impacts:
        if self.store.found is None:
            raise InputError("There is no result to save yet.")
        return self.store.found

    def _name(self) -> str:
        loaded = None if self.store.shows_story else self.store.loaded
        return loaded.table.name if loaded else "story"

    def _download(self, suffix: str, data: bytes) -> Download:
        return Download(file_name(f"{PurePath(self._name()).stem} impacts", suffix), data)
