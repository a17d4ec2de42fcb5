"""Targets, and mixtures of them.

A target sets some nodes to values, and the empty target is "no intervention". A mixture gives each
of its targets a positive weight, and the weights sum to 1.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from causalprism.errors import InputError
from causalprism.model import rounding
from causalprism.model.changes import Change, effect_on
from causalprism.model.network import Network
from causalprism.phrases import assignments, listing

_MOST_SPELLED_OUT = 4


class Target(dict[str, str]):
    """Each node's new state or change, as a dict that cannot be edited and so can be a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Target, (dict(self),)

    def __str__(self) -> str:
        if self.is_hard:
            return f"do({assignments(self)})" if self else "no intervention"
        return self._leading(_MOST_SPELLED_OUT)

    @property
    def is_hard(self) -> bool:
        """Whether it only sets nodes to states, as the paper's do() does."""
        return not any(isinstance(value, Change) for value in self.values())

    def brief(self) -> str:
        """As ``str``, but a long target shows only its ends."""
        if not self.is_hard:
            return self._leading(2)
        if len(self) <= _MOST_SPELLED_OUT:
            return str(self)
        first, *between, last = (assignments({name: state}) for name, state in self.items())
        return f"do({first}, {len(between)} more, {last})"

    def within(self, other: Mapping[str, str]) -> bool:
        """Whether ``other`` gives each of this target's nodes the same value."""
        return self.items() <= other.items()

    def lifted(self, node: str, state: str) -> Target:
        """This target, setting one more node."""
        return Target({**self, node: state})

    def _leading(self, most: int) -> str:
        return listing((effect_on(*pair) for pair in self.items()), most=most)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A Target cannot change; copy it with dict(target).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


class Mixture:
    """Targets with their weights. It iterates as ``(target, weight)``, in the order given.

    A target given twice gets the sum of its weights, and one of weight 0 is dropped.
    """

    def __init__(self, components: Iterable[tuple[Mapping[str, str], float]]) -> None:
        if not isinstance(components, Iterable):
            raise InputError(f"A mixture is a list of (target, weight) pairs; got {components!r}.")
        weights: dict[Target, float] = {}
        for component in components:
            target, weight = checked_component(component)
            if weight:
                weights[target] = weights.get(target, 0.0) + weight
        row = np.array([list(weights.values())])
        if not weights or not rounding.sum_to_one(row)[0]:
            hint = " Give the rest to {}, which is no intervention." if row.sum() < 1 else ""
            raise InputError(f"The weights sum to {row.sum():.6g}, not 1.{hint}")
        self._weights = dict(zip(weights, map(float, rounding.normalised(row)[0]), strict=True))

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(self._weights)

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(self._weights.values())

    def weight(self, target: Mapping[str, str]) -> float:
        """The weight of ``target``, which is 0 if the mixture does not hold it."""
        return self._weights.get(Target(target), 0.0)

    def shares(self) -> dict[tuple[str, str], float]:
        """The share of rows in which each node is set to each state, or raised, or lowered."""
        shares: dict[tuple[str, str], float] = {}
        for target, weight in self:
            for node, value in target.items():
                pair = (
                    node,
                    Change(value.direction, value.direction)
                    if isinstance(value, Change)
                    else value,
                )
                shares[pair] = min(shares.get(pair, 0.0) + weight, 1.0)
        return shares

    def check_against(self, network: Network) -> None:
        """Refuse a target that names a node or a state that ``network`` lacks."""
        for target in self._weights:
            for node, state in target.items():
                network[node].code(state)

    def __iter__(self) -> Iterator[tuple[Target, float]]:
        return iter(self._weights.items())

    def __len__(self) -> int:
        return len(self._weights)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixture) and self._weights == other._weights

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __repr__(self) -> str:
        return f"Mixture({list(self)!r})"

    def __str__(self) -> str:
        return " + ".join(f"{weight:.4g} {target}" for target, weight in self)


def checked_component(component: tuple[Mapping[str, str], float]) -> tuple[Target, float]:
    """A user's pair as a target of text names and a finite weight that is not negative."""
    try:
        values, given = component
        target, weight = Target(values), float(given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"A component is a pair such as ({{'X': 'low'}}, 0.5); got {component!r}."
        ) from None
    if not all(isinstance(name, str) for pair in target.items() for name in pair):
        raise InputError(f"Nodes and states are named by text, but a target is {target!r}.")
    if not (math.isfinite(weight) and weight >= 0):
        raise InputError(f"The weight of {target} is {weight:g}; a weight lies between 0 and 1.")
    return target, weight


NO_INTERVENTION = Mixture([({}, 1.0)])
