"""The work in a tab: one value that never changes in place, with undo, shared by its panels."""

import secrets
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from causalprism_widgets.panel import one_change

T = TypeVar("T")

_STEPS = 200


class Version(NamedTuple, Generic[T]):
    value: T
    work: str
    """Names the piece of work. An edit keeps the name, and an opening takes a new one."""
    is_edited: bool = False


class WorkStore(Generic[T]):
    def __init__(self, value: T) -> None:
        self.present = Version(value, secrets.token_hex(8))
        self.past: list[Version[T]] = []
        self.future: list[Version[T]] = []
        self.openings = 0
        """How many times the value was replaced whole."""
        self._watchers: list[Callable[[], object]] = []
        self._gesture: Hashable = None

    @property
    def value(self) -> T:
        return self.present.value

    @property
    def is_touched(self) -> bool:
        """Whether anything has happened since the store was made."""
        return bool(self.past or self.future or self.openings)

    def watch(self, watcher: Callable[[], object]) -> None:
        """Call ``watcher`` after each change. A panel uses ``View.follow`` instead."""
        self._watchers = [*self._watchers, watcher]

    def unwatch(self, watcher: Callable[[], object]) -> None:
        self._watchers = [other for other in self._watchers if other != watcher]

    def edit(self, change: Callable[[T], T], *, gesture: Hashable = None) -> None:
        """Apply ``change``. If it is refused, nothing changes.

        Edits in a row with one ``gesture``, such as the moves of a slider, each start from the
        value before the first, and are undone together.
        """
        continues = gesture is not None and gesture == self._gesture
        changed = change(self.past[-1].value if continues else self.value)
        if changed != self.value:
            version = Version(changed, self.present.work, is_edited=True)
            self._arrive(version, is_step=not continues, gesture=gesture)

    def open(self, value: T, *, is_edited: bool = False) -> None:
        """Start another piece of work. Undo returns to this one."""
        self.resume(Version(value, secrets.token_hex(8), is_edited), can_undo=value != self.value)

    def resume(self, version: Version[T], *, can_undo: bool) -> None:
        self.openings += 1
        self._arrive(version, is_step=can_undo)

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def notify(self) -> None:
        """Call the watchers, as after a change of what a subclass holds beside the value."""
        with one_change():
            for watcher in self._watchers:
                watcher()

    def _arrive(self, version: Version[T], *, is_step: bool, gesture: Hashable = None) -> None:
        if is_step:
            self.past = [*self.past[1 - _STEPS :], self.present]
        self.present, self.future, self._gesture = version, [], gesture
        self.notify()

    def _travel(self, to: list[Version[T]], away_from: list[Version[T]]) -> None:
        if to:
            away_from.append(self.present)
            self.present, self._gesture = to.pop(), None
            self.notify()
