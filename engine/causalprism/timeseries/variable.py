"""A cause along a timeline: how often each of its events occurs at each point, or how much."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers

BLANK = "(blank)"
UNKNOWN = "(unknown)"
PER_UNIT = "per unit"


@dataclass(frozen=True, eq=False)
class Variable:
    """A column along a timeline."""

    name: str
    states: tuple[str, ...]
    reference: str
    cuts: tuple[float, ...]
    counts: tuple[Integers | Floats, ...]
    """For each of ``events``, how often it occurs at each point, or how much of it."""
    known: Booleans
    kind: Literal["states", "amount", "measurement"] = "states"
    is_logged: bool = False

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(state for state in self.states if state != self.reference)

    def event_name(self, state: str) -> str:
        """``meal``, ``dose=high``, ``glucose > 110`` or ``carbs per unit``."""
        if state in ("1", "true") and {*self.states} - {BLANK} in ({"0", "1"}, {"false", "true"}):
            return self.name
        return f"{self.name}{' ' if self.cuts or state == PER_UNIT else '='}{state}"

    def occurs(self, state: str) -> Booleans:
        counts = self.counts[self.events.index(state)]
        if self.kind == "measurement":
            return np.asarray(counts > median_cut(counts.astype(float)))
        return np.asarray(self.known & (counts != 0))

    def with_blank_state(self) -> "Variable":
        counts, known = (*self.counts, (~self.known).view(np.uint8)), np.ones_like(self.known)
        state = UNKNOWN if BLANK in self.states else BLANK
        return replace(self, states=(*self.states, state), counts=counts, known=known)

    def as_events(self) -> tuple["Variable", float]:
        """What the paper's method can take, and how many units one of its events stands for."""
        if self.kind == "states":
            return self, 1
        occurs, values = self.occurs(PER_UNIT), self.counts[0]
        means = [values[at].mean() if at.any() else 0 for at in (occurs, self.known & ~occurs)]
        cuts = (median_cut(values.astype(float)) if self.kind == "measurement" else 0.0,)
        low, high = band_names(cuts)
        events = Variable(self.name, (low, high), low, cuts, (occurs.view(np.uint8),), self.known)
        return events, float(means[0] - means[1]) or np.nan


def median_cut(values: Floats) -> float:
    """The median or, where nothing lies above it, the next value down."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0.0
    middle = (len(known) - 1) // 2
    known.partition(middle)
    median = known[middle] if len(known) % 2 else (known[middle] + known[middle + 1 :].min()) / 2
    if median == known[middle:].max() and known.min() < median:
        median = known[known < median].max()
    return float(median)


def band_names(cuts: tuple[float, ...]) -> tuple[str, ...]:
    for digits in (6, 17):
        levels = [f"{cut:.{digits}g}" for cut in cuts]
        if len(set(levels)) == len(levels):
            break
    between = (f"{low} to {high}" for low, high in pairwise(levels))
    return (f"<= {levels[0]}", *between, f"> {levels[-1]}")
