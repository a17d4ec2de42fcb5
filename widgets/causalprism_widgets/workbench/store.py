"""The problem that several panels show, with its history and what is selected in it."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable

from causalprism.errors import InputError
from causalprism.problems.examples import example
from causalprism.problems.problem import Problem
from causalprism_widgets.history import History
from causalprism_widgets.view import View, one_change

_GESTURE_SECONDS = 1.5


class Store:
    """Panels that share a store stay in step. Set ``problem`` to change them all from Python."""

    def __init__(self, problem: Problem) -> None:
        self._history = History(problem)
        self._watchers: list[Callable[[], object]] = []
        self._gesture: tuple[Hashable, float] = (None, 0.0)
        self._node: str | None = None
        self._component: int | None = None
        self.openings = 0
        """How many times the problem was replaced whole."""

    @classmethod
    def of(cls, given: Problem | Store | None) -> Store:
        if isinstance(given, Store):
            return given
        if given is not None and not isinstance(given, Problem):
            raise InputError(f"A panel shows a Problem, not a {type(given).__name__}.")
        return cls(given or example("C.2"))

    @property
    def problem(self) -> Problem:
        return self._history.present

    @problem.setter
    def problem(self, problem: Problem) -> None:
        self.open(problem)

    @property
    def node(self) -> str | None:
        """The selected node. Unless the network is empty, there always is one."""
        network = self.problem.network
        return self._node if self._node in network else next(reversed(network.order), None)

    @property
    def component(self) -> int | None:
        """The place of the component whose values are being picked."""
        index = self._component
        return index if index is not None and index < len(self.problem.components) else None

    @property
    def can_undo(self) -> bool:
        return bool(self._history.past)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.future)

    def watch(self, watcher: Callable[[], object]) -> None:
        """Call ``watcher`` after each change."""
        self._watchers.append(watcher)

    def edit(self, change: Callable[[Problem], Problem], *, gesture: Hashable = None) -> None:
        """Apply ``change``. If it is refused, nothing changes.

        Quick edits with the same ``gesture``, such as the moves of a slider, replace each other.
        """
        last, at = self._gesture
        continues = gesture and gesture == last and time.monotonic() - at < _GESTURE_SECONDS
        changed = change(self._history.past[-1] if continues else self.problem)
        if changed != self.problem:
            (self._history.amend if continues else self._history.record)(changed)
            self._announce(gesture)

    def open(self, problem: Problem, *, can_undo: bool = True) -> None:
        """Replace the problem whole."""
        is_step = can_undo and problem != self.problem
        (self._history.record if is_step else self._history.amend)(problem)
        self._node = self._component = None
        self.openings += 1
        self._announce()

    def undo(self) -> None:
        self._history.undo()
        self._announce()

    def redo(self) -> None:
        self._history.redo()
        self._announce()

    def select_node(self, name: str) -> None:
        self._node = name
        self._notify()

    def select_component(self, index: int | None) -> None:
        self._component = index
        self._notify()

    def _announce(self, gesture: Hashable = None) -> None:
        self._gesture = (gesture, time.monotonic())
        self._component = self.component
        self._notify()

    def _notify(self) -> None:
        with one_change():
            for watcher in self._watchers:
                watcher()


class ProblemPanel(View):
    """A view of a problem, which it hands back to Python as ``problem``."""

    def __init__(self, problem: Problem | Store | None, css_class: str) -> None:
        self.store = Store.of(problem)
        super().__init__(css_class)
        self.store.watch(self.refresh)

    @property
    def problem(self) -> Problem:
        return self.store.problem
