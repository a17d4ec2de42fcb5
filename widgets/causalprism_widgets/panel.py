"""What makes a panel an ipywidget like any other: traits for its state, and a clean end.

State lives in plain attributes and stores. ``@trait`` is a property over them that can also be
observed and linked. Observers hear of a change once it is whole, when the panel is drawn again.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import ipywidgets
import traitlets


class _Turn:
    """One change of state at a time, across threads. Stale panels are drawn once, at its end."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holder: threading.Thread | None = None
        self.stale: dict[Callable[[], None], None] = {}

    @property
    def is_mine(self) -> bool:
        return self._holder is threading.current_thread()

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._lock:
            outer, self._holder = self._holder, threading.current_thread()
            try:
                yield
            finally:
                while self.stale and not outer:
                    draw = next(iter(self.stale))
                    del self.stale[draw]
                    draw()
                self._holder = outer


turn = _Turn()
one_change = turn.taken


class _Trait(traitlets.TraitType[Any, Any]):
    def __init__(self, getter: Callable[[Any], Any]) -> None:
        super().__init__(read_only=True, help=getter.__doc__)
        self._getter = getter

    def setter(self, setter: Callable[[Any, Any], None]) -> _Trait:
        self._setter, self.read_only = setter, False
        return self

    def get(self, obj: traitlets.HasTraits, cls: object = None) -> Any:
        return self._getter(obj)

    def set(self, obj: traitlets.HasTraits, value: Any) -> None:
        # Two linked panels hand a value back, which must not count as a second change.
        if not _is_same(value, self._getter(obj)):
            with one_change():
                self._setter(obj, value)


if TYPE_CHECKING:
    trait = property
else:
    trait = _Trait


def _is_same(one: object, other: object) -> bool:
    try:
        return one is other or (type(one) is type(other) and bool(one == other))
    except ValueError:  # arrays and tables have no one answer
        return False


class Panel(traitlets.HasTraits):
    """The part that a single ``View`` and a ``Group`` of them have in common."""

    group: Group | None = None
    _published: dict[str, Any] | None = None

    @cached_property
    def at_close(self) -> ExitStack:
        """What to undo when the panel is closed."""
        return ExitStack()

    def close(self) -> None:
        self.at_close.close()
        super().close()  # type: ignore[misc]

    def publish(self) -> None:
        """Tell the observers of each trait that has changed since the last call."""
        old = self._published
        names = (name for name, one in self.traits().items() if isinstance(one, _Trait))
        new = self._published = {name: getattr(self, name) for name in names}
        for name, value in new.items():
            if old and not _is_same(old[name], value):
                self._notify_trait(name, old[name], value)
        if self.group:
            self.group.publish()


class Group(Panel, ipywidgets.Box):  # type: ignore[misc]
    """Panels that a style sheet lays out together. They close with it."""

    def __init__(self, panels: Iterable[Any], css_class: str, **widget: Any) -> None:
        super().__init__(children=tuple(panels), **widget)
        for name in css_class.split():
            self.add_class(name)
        self.publish()

    @traitlets.observe("children")
    def _adopt(self, change: Any) -> None:
        for child in change.new:
            if isinstance(child, Panel):
                child.group = self

    def close(self) -> None:
        for child in self.children:
            child.close()
        super().close()
