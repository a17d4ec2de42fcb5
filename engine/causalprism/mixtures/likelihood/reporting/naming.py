"""The components in the user's own terms: nodes by name, and sizes in their columns' units."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from causalprism.mixtures.likelihood.mechanisms.family import Change as Coded
from causalprism.mixtures.likelihood.mechanisms.family import Changes, Size
from causalprism.mixtures.likelihood.reporting.components import Component
from causalprism.model.changes import Change, Direction
from causalprism.model.mixture import Target
from causalprism.model.variables import Variable

_FAINT = 0.2
"""A change in the mean, in deviations of the noise, below which it is the spread that changed."""


def named(target: Changes, variables: Sequence[Variable]) -> Target:
    """A target of hard changes."""
    pairs = ((variables[change.node], int(change.start[0])) for change in sorted(target))
    return Target((variable.name, variable.states[code]) for variable, code in pairs)


def target_of(component: Component, variables: Sequence[Variable]) -> Target:
    """A do() lists its nodes in their own order. Any other target has its leading change first."""
    if not any(change.how for change in component.sizes):
        return named(frozenset(component.sizes), variables)
    pairs = ((variables[change.node], size) for change, size in component.sizes.items())
    return Target((variable.name, _value(variable, size)) for variable, size in pairs)


def change_lines(
    sizes: Iterable[Mapping[Coded, Size]], variables: Sequence[Variable]
) -> list[dict[str, Any]]:
    return [
        {
            "component": place,
            "node": variables[change.node].name,
            "kind": size.kind,
            "size": float(size.size),
            "low": float(size.low),
            "high": float(size.high),
            "value": _state(variables[change.node], size) or size.value,
            "strength": float(size.nats),
        }
        for place, own in enumerate(sizes)
        for change, size in own.items()
    ]


def _state(variable: Variable, size: Size) -> str | None:
    if size.value is None or not variable.states:
        return None
    is_cut = variable.kind != "category"
    return variable.states[
        int(np.searchsorted(variable.cuts, size.value) if is_cut else size.value)
    ]


def _value(variable: Variable, size: Size) -> str:
    if state := _state(variable, size):
        return state if size.kind == "set" else Change(f"towards {state}")
    direction: Direction = "raised" if size.effect > 0 else "lowered"
    if size.kind == "multiplied":
        return Change(f"×{_number(size.size, 2)}", direction)
    direction = direction if abs(size.effect) > _FAINT else "changed"
    if size.value is not None:
        return Change(f"≈{_number(size.value, 3)}", direction)
    if direction == "changed" and size.low < 0 < size.high:
        return Change("reshaped")
    return Change("+" * (size.size > 0) + _number(size.size, 3), direction)


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}".replace("-", "−")
