"""One node of a causal network: its states, its parents and its CPD."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from causalprism import limits
from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.phrases import listing


@dataclass(frozen=True, eq=False, init=False)
class Node:
    """A discrete variable with its conditional probability table.

    ``cpd`` has a column for each state and a row for each setting of the parents, the last parent
    changing fastest. The ``Network`` checks its numbers, since only it can name the rows.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    cpd: Floats

    def __init__(
        self, name: str, states: Iterable[str], parents: Iterable[str] = (), *, cpd: ArrayLike
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A node needs a name, as text; got {name!r}.")
        try:
            table = np.array(cpd, dtype=float, ndmin=2, order="C")
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The CPD of {name} is not a table of numbers: {error}") from error
        table.flags.writeable = False
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "states", distinct_names(states, "state", f"Node {name}"))
        object.__setattr__(self, "parents", distinct_names(parents, "parent", f"Node {name}"))
        object.__setattr__(self, "cpd", table)
        if not self.states:
            raise InputError(f"Node {name} has no states.")
        limits.require_within(limits.STATES, len(self.states), f"states in node {name}")

    def code(self, state: str) -> int:
        """The position of ``state`` among this node's states."""
        if state not in self.states:
            raise InputError(
                f"Node {self.name} has no state {state!r}; its states are {listing(self.states)}."
            )
        return self.states.index(state)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Node)
            and (self.name, self.states, self.parents) == (other.name, other.states, other.parents)
            and np.array_equal(self.cpd, other.cpd)
        )

    def __hash__(self) -> int:
        return hash((self.name, self.states, self.parents))


def distinct_names(names: Iterable[str], kind: str, owner: str) -> tuple[str, ...]:
    """``names`` as a tuple, once each is known to be text that is neither blank nor repeated."""
    if isinstance(names, str):
        raise InputError(f"{owner} needs a list of {kind}s, not the single text {names!r}.")
    listed = tuple(names)
    for name in listed:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"{owner} has a {kind} named {name!r}; a name is text, and not blank.")
    for name, count in Counter(listed).items():
        if count > 1:
            raise InputError(f"{owner} has the {kind} {name} more than once.")
    return listed
