"""What every stepper shares: a place among some steps, and a number that is being explained."""

from typing import Any

from causalprism_widgets.panel import trait
from causalprism_widgets.view import View


class Stepper(View):
    """Its template calls ``controls(stepper)`` and ``system(...)`` of ``stepper/parts.html``."""

    _step = 0
    is_playing = False
    explained: tuple[Any, ...] | None = None
    """The key of the number that was clicked."""

    @property
    def count(self) -> int:
        """The number of steps."""
        raise NotImplementedError

    @trait
    def step(self) -> int:
        """The step on screen, counted from 0."""
        return self._step

    @step.setter
    def step(self, step: int) -> None:
        self.on_go(step)

    def go(self, step: int) -> None:
        """Show the step that is nearest to ``step``."""
        step = max(0, min(self.count - 1, step))
        if step != self._step:
            self._step, self.explained = step, None
        self.is_playing &= step < self.count - 1
        self.refresh()

    def on_go(self, value: str | int) -> None:
        self.is_playing = False
        self.go(int(value))

    def on_move(self, by: int) -> None:
        self.on_go(self.step + by)

    def on_play(self) -> None:
        self.is_playing = not self.is_playing
        if self.is_playing:
            self.go(self.step + 1 if self.step < self.count - 1 else 0)

    def on_tick(self) -> None:
        if self.is_playing:
            self.go(self.step + 1)

    def on_explain(self, key: list[Any]) -> None:
        self.is_playing = False
        self.explained = tuple(key)


class WithStepper:
    """For a group of panels, whose ``step`` is that of its stepper."""

    stepper: Stepper

    @trait
    def step(self) -> int:
        """The step on screen, counted from 0."""
        return self.stepper.step

    @step.setter
    def step(self, step: int) -> None:
        self.stepper.step = step
