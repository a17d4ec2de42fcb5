"""A soft change: what a target does to a node when it does not set it to a state."""

from typing import Any, Literal, Self

Direction = Literal["raised", "lowered", "changed"]


class Change(str):
    """The value of a node in a target, as short text such as ``−1.2``, ``≈3.4`` or ``×0.25``.

    It is text so that a target can always be printed and saved. ``result.changes()`` has the
    numbers.
    """

    direction: Direction

    def __new__(cls, text: str, direction: Direction = "changed") -> Self:
        change = super().__new__(cls, text)
        change.direction = direction
        return change

    def __reduce__(self) -> tuple[Any, ...]:
        return Change, (str(self), self.direction)


def effect_on(node: str, value: str) -> str:
    """``A=a0`` for a state, and ``Mek −1.2`` for a change."""
    return f"{node} {value}" if isinstance(value, Change) else f"{node}={value}"
