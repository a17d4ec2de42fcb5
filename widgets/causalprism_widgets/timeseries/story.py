"""The story's true impacts, each beside what was found."""

from dataclasses import replace
from typing import Any

from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_number, parse_per_cent, parse_whole_number
from causalprism.teaching.story import Story
from causalprism_widgets import palette
from causalprism_widgets.rendering import render
from causalprism_widgets.timeseries.store import SeriesStore
from causalprism_widgets.view import View


class StoryEditor(View):
    def __init__(self, store: SeriesStore, **widget: Any) -> None:
        self.store = store
        super().__init__("cp-series-setup", **widget)
        self.follow(store)

    def render(self) -> str:
        story, found = self.store.story, self.store.found
        if not self.store.shows_story:
            return ""
        is_paper = self.store.view == "steps"
        found = found.paper if found and is_paper else found
        rows = found.to_frame(details=True).to_dict("records") if found else []
        return render(
            "timeseries/story.html",
            story=story,
            is_paper=is_paper,
            found={(row["cause"], row["effect"], row["start"], row["end"]): row for row in rows},
            colours={cause: palette.series(place) for place, cause in enumerate(story.causes)},
        )

    def on_impact(self, cause: str, effect: str, window: tuple[int, int], value: str) -> None:
        start, end = window
        size = parse_number(value)
        self.store.tell(
            self.store.story.with_impact(cause, effect, (start, end), size), (cause, effect, start)
        )

    def on_setting(self, name: str, value: str) -> None:
        if name == "missing":
            number = parse_per_cent(value)
            if not 0 <= number < 1:
                raise InputError("The share of missing readings must be from 0% to below 100%.")
        else:
            number = parse_whole_number(value) if name == "days" else parse_number(value)
        self._set(**{name: number})

    def on_switch(self, name: str, value: bool) -> None:
        self._set(**{name: value})

    def on_redraw(self) -> None:
        self._set(seed=self.store.story.seed + 1)

    def on_reset(self) -> None:
        self.store.tell(Story())

    def _set(self, **changes: Any) -> None:
        self.store.tell(replace(self.store.story, **changes))
