"""Undo and redo, for any value that never changes."""

from typing import Generic, TypeVar

T = TypeVar("T")

_STEPS = 200


class History(Generic[T]):
    def __init__(self, present: T) -> None:
        self.present = present
        self.past: list[T] = []
        self.future: list[T] = []

    def record(self, value: T) -> None:
        self.past = [*self.past[1 - _STEPS :], self.present]
        self.amend(value)

    def amend(self, value: T) -> None:
        """Replace the present, without a step to undo."""
        self.present, self.future = value, []

    def undo(self) -> None:
        if self.past:
            self.future.append(self.present)
            self.present = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self.present)
            self.present = self.future.pop()
