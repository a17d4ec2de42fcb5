"""The explorable on impacts: events whose windows overlap and add up."""

from collections.abc import Iterable
from typing import Any

from causalprism.teaching.overlaps import Diary
from causalprism_widgets import palette
from causalprism_widgets.lessons.explorable import Explorable, Knob

_CAUSES = ("meal", "dose")
_COLOURS = (palette.SERIES[0], palette.SERIES[1])


class Overlaps(Explorable):
    """Click to place meals and doses. ``show`` adds the "averages", or the "system" A·α = B."""

    template = "lessons/overlaps.html"

    def __init__(self, meals: Iterable[int], doses: Iterable[int], *, show: str = "") -> None:
        self.events = [frozenset(meals), frozenset(doses)]
        self._first, self._show = list(self.events), show
        sizes, signed = range(-40, 41, 5), lambda size: f"{size:+}".replace("-", "−")
        super().__init__(
            meal=Knob("Impact of a meal", sizes, 40, signed, colour=_COLOURS[0]),
            dose=Knob("Impact of a dose", sizes, -20, signed, colour=_COLOURS[1]),
            width=Knob("Window", range(1, 7), 4, "1 to {}".format),
        )

    @property
    def diary(self) -> Diary:
        impacts = [self.values[cause] for cause in _CAUSES]
        return Diary(self.events, impacts, self.values["width"])

    def context(self) -> dict[str, Any]:
        return {"diary": self.diary, "causes": _CAUSES, "colours": _COLOURS, "show": self._show}

    def on_toggle(self, cause: int, time: int) -> None:
        self.events[cause] ^= {time}

    def on_reset(self) -> None:
        self.events = list(self._first)
