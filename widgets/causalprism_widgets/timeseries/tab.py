"""The whole Time series tab: a story or a table, its responses, and the paper's steps."""

from collections.abc import Sequence
from typing import Any

from causalprism.formats.tables.reading import TableSource
from causalprism.impact.result import Impacts
from causalprism.teaching.story import Story
from causalprism_widgets.panel import Group, trait
from causalprism_widgets.stepper.base import WithStepper
from causalprism_widgets.timeseries.stepper import ImpactStepper
from causalprism_widgets.timeseries.store import SeriesStore, ViewName
from causalprism_widgets.timeseries.story import StoryEditor
from causalprism_widgets.timeseries.table import TableEditor
from causalprism_widgets.timeseries.toolbar import SeriesToolbar
from causalprism_widgets.timeseries.work import File, Loaded


class TimeSeries(WithStepper, Group):
    """Find the impacts in a ``Story``, or in a DataFrame or file with any logs of ``events``.

    ``story_only`` leaves out the uploads and downloads, as for a lesson. ``effect`` says which
    effect is shown first. With a ``step``, the tab opens there among the paper's steps.
    """

    def __init__(
        self,
        source: Story | TableSource | None = None,
        *,
        events: Sequence[TableSource] = (),
        story_only: bool = False,
        effect: str | None = None,
        step: int | None = None,
        keep_draft: bool = False,
        **widget: Any,
    ) -> None:
        self.store = SeriesStore(source if isinstance(source, Story) else None)
        self.toolbar = SeriesToolbar(self.store, keep_draft=keep_draft)
        self.story_editor = StoryEditor(self.store)
        self.table_editor = TableEditor(self.store)
        view: ViewName = "responses" if step is None else "steps"
        self.stepper: ImpactStepper = ImpactStepper(
            self.store, effect=effect, step=step or 0, view=view
        )
        if source is not None and not isinstance(source, Story):
            logs: Any = events if isinstance(events, list | tuple) else [events]
            self.store.load(Loaded.of(File.read(source), tuple(map(File.read, logs))))
        panels = [self.toolbar, self.table_editor, self.story_editor, self.stepper]
        classes = "cp-workbench cp-series cp-scope" + " story-only" * story_only
        super().__init__(panels[2 * story_only :], classes, **widget)
        for panel in panels[: 2 * story_only]:
            self.at_close.callback(panel.close)

    @trait
    def found(self) -> Impacts | None:
        """The default method's result, of which ``paper`` is the paper's. It waits for a solve."""
        self.toolbar.job.wait()
        self.stepper.job.wait()
        return self.store.found

    @trait
    def story(self) -> Story:
        return self.store.story

    @story.setter
    def story(self, story: Story) -> None:
        self.store.tell(story)
