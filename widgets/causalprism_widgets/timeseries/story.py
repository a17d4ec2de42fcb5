"""The story's true impacts, each beside what was found."""

from dataclasses import replace
from typing import Any

from causalprism.formats.typed import parse_number, parse_whole_number
from causalprism.timeseries.story import Story
from causalprism_widgets import palette
from causalprism_widgets.rendering import render
from causalprism_widgets.timeseries.store import SeriesStore
from causalprism_widgets.view import View


class StoryEditor(View):
    def __init__(self, store: SeriesStore) -> None:
        self.store = store
        super().__init__("cp-series-setup")
        store.watch(self.refresh)

    def render(self) -> str:
        story, found = self.store.story, self.store.found
        if not self.store.shows_story:
            return ""
        rows = found.to_frame(details=True).to_dict("records") if found else []
        return render(
            "timeseries/story.html",
            story=story,
            found={(row["cause"], row["effect"], row["start"], row["end"]): row for row in rows},
            colours={cause: palette.series(place) for place, cause in enumerate(story.causes)},
        )

    def on_impact(self, cause: str, effect: str, window: tuple[int, int], value: str) -> None:
        start, end = window
        size = parse_number(value)
        self.store.tell(self.store.story.with_impact(cause, effect, (start, end), size))

    def on_setting(self, name: str, value: str) -> None:
        number = parse_whole_number(value) if name == "days" else parse_number(value)
        self._set(**{name: number})

    def on_dose(self, value: bool) -> None:
        self._set(dose_with_every_meal=value)

    def on_redraw(self) -> None:
        self._set(seed=self.store.story.seed + 1)

    def on_reset(self) -> None:
        self.store.tell(Story())

    def _set(self, **changes: Any) -> None:
        self.store.tell(replace(self.store.story, **changes))
