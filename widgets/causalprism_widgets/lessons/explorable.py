"""The base of the explorables: a few knobs above some cards, and a sentence on what they show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from causalprism.errors import InputError
from causalprism.phrases import listing
from causalprism_widgets import numerals
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.view import View


@dataclass(frozen=True)
class Knob:
    """A slider that stops at each of ``stops`` or, with ``is_switch``, a button for each."""

    label: str
    stops: Sequence[Any]
    start: Any
    show: Callable[[Any], str] = numerals.plain
    is_switch: bool = False
    colour: str = ""

    def place(self, value: Any) -> int:
        """The stop that is nearest to ``value``."""
        if value in self.stops:
            return self.stops.index(value)
        return min(range(len(self.stops)), key=lambda place: abs(self.stops[place] - value))


def switch(label: str, options: Mapping[Any, str], start: Any = None) -> Knob:
    """``options`` gives the text of each value. It starts at the first, unless told otherwise."""
    stops = list(options)
    return Knob(label, stops, stops[0] if start is None else start, options.__getitem__, True)


def steps(first: float, last: float, step: float) -> list[float]:
    return [round(first + n * step, 10) for n in range(round((last - first) / step) + 1)]


class Explorable(View):
    """``values`` holds the value of each knob. ``template`` extends ``lessons/frame.html``."""

    template: str

    def __init__(self, **given: Any) -> None:
        """Takes the knobs, and what any ipywidget does."""
        self.knobs = {name: knob for name, knob in given.items() if isinstance(knob, Knob)}
        self._values = {name: knob.start for name, knob in self.knobs.items()}
        widget = {name: value for name, value in given.items() if name not in self.knobs}
        super().__init__("cp-explorable", **widget)

    @trait
    def values(self) -> dict[str, Any]:
        return dict(self._values)

    @values.setter
    def values(self, values: Mapping[str, Any]) -> None:
        self.turn(**values)

    def context(self) -> dict[str, Any]:
        """What the template needs."""
        return {}

    def render(self) -> str:
        return render(self.template, panel=self, **self.values | self.context())

    def turn(self, **values: Any) -> None:
        """Set knobs from Python."""
        for name in values.keys() - self.knobs.keys():
            raise InputError(f"There is no knob {name!r}; there are {listing(self.knobs)}.")
        self._values |= values
        self.refresh()

    def on_turn(self, name: str, value: str | int) -> None:
        self.turn(**{name: self.knobs[name].stops[int(value)]})
