"""What every stepper shares: a place among some steps, and a number that is being explained."""

from typing import Any

from causalprism_widgets.view import View


class Stepper(View):
    """Its template calls ``controls(stepper)`` and ``system(...)`` of ``stepper/parts.html``."""

    place = 0
    is_playing = False
    explained: tuple[Any, ...] | None = None
    """The key of the number that was clicked."""

    @property
    def count(self) -> int:
        """The number of steps."""
        raise NotImplementedError

    def go(self, place: int) -> None:
        """Show one step, counted from 0."""
        place = max(0, min(self.count - 1, place))
        if place != self.place:
            self.place, self.explained = place, None
        self.is_playing &= place < self.count - 1
        self.refresh()

    def on_go(self, value: str | int) -> None:
        self.is_playing = False
        self.go(int(value))

    def on_move(self, by: int) -> None:
        self.on_go(self.place + by)

    def on_play(self) -> None:
        self.is_playing = not self.is_playing
        if self.is_playing:
            self.go(self.place + 1 if self.place < self.count - 1 else 0)

    def on_tick(self) -> None:
        if self.is_playing:
            self.go(self.place + 1)

    def on_explain(self, key: list[Any]) -> None:
        self.is_playing = False
        self.explained = tuple(key)
