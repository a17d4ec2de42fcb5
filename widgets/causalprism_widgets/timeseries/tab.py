"""The whole Time series tab: a story or a table, and the stepper on it."""

import ipywidgets

from causalprism.formats.tables.reading import TableSource
from causalprism.timeseries.result import Impacts
from causalprism.timeseries.story import Story
from causalprism_widgets.timeseries.stepper import ImpactStepper
from causalprism_widgets.timeseries.store import Loaded, SeriesStore
from causalprism_widgets.timeseries.story import StoryEditor
from causalprism_widgets.timeseries.table import TableEditor
from causalprism_widgets.timeseries.toolbar import SeriesToolbar


class TimeSeries(ipywidgets.Box):  # type: ignore[misc]
    """Find the impacts in a ``Story``, or in a DataFrame or file. ``found`` is the result.

    ``story_only`` leaves out the uploads and downloads, as for a lesson. ``effect`` and ``step``
    say where the stepper starts on a story.
    """

    def __init__(
        self,
        source: Story | TableSource | None = None,
        *,
        story_only: bool = False,
        effect: str | None = None,
        step: int = 0,
    ) -> None:
        self.store = SeriesStore(source if isinstance(source, Story) else None)
        self.toolbar = SeriesToolbar(self.store)
        self.story_editor = StoryEditor(self.store)
        self.table_editor = TableEditor(self.store)
        self.stepper = ImpactStepper(self.store, effect=effect, step=step)
        if source is not None and not isinstance(source, Story):
            self.store.load(Loaded.read(source))
        panels = [self.toolbar, self.table_editor, self.story_editor, self.stepper]
        classes = ["cp-workbench", "cp-series", "cp-scope", *["story-only"] * story_only]
        super().__init__(panels[2 * story_only :], _dom_classes=classes)

    @property
    def found(self) -> Impacts | None:
        """The result on screen. It waits for a solve that is running."""
        self.toolbar.job.wait()
        self.stepper.job.wait()
        return self.store.found

    @property
    def story(self) -> Story:
        return self.store.story

    @story.setter
    def story(self, story: Story) -> None:
        self.store.tell(story)
