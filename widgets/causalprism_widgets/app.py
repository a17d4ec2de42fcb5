"""The app: a header, and tabs that are built when they are first opened."""

from collections.abc import Callable
from typing import Any

import causalprism_widgets as panels
from causalprism.errors import InputError
from causalprism.phrases import listing
from causalprism_widgets import links, notebooks
from causalprism_widgets.panel import trait
from causalprism_widgets.rendering import render
from causalprism_widgets.view import View
from causalprism_widgets.workbench.store import ProblemGroup, Store

# Each is called with the store that holds the Workbench's problem.
TABS: dict[str, Callable[[Store], Any]] = {
    "Workbench": lambda store: panels.Workbench(store, keep_draft=True),
    "Your data": lambda _: panels.YourData(keep_draft=True),
    "Time series": lambda _: panels.TimeSeries(keep_draft=True),
    "Study": lambda store: panels.Study(store, keep_draft=True),
}
_FIRST, *_OTHERS = TABS
# The tab is in the page's address, so that a reload returns to it.
_HASHES = {_FIRST: "", **{name: "#" + name.lower().replace(" ", "-") for name in _OTHERS}}


class App(ProblemGroup):
    def __init__(self, **widget: Any) -> None:
        self.store = Store.of(None)
        self.tabs: dict[str, Any] = {}
        self.header = _Header(self.show_tab)
        super().__init__([self.header], "cp-app", **widget)
        self.show_tab(_FIRST)

    @trait
    def tab(self) -> str:
        """The name of the tab on screen."""
        return self.header.current

    @tab.setter
    def tab(self, name: str) -> None:
        self.show_tab(name)

    def show_tab(self, name: str) -> None:
        if name not in TABS:
            raise InputError(f"There is no tab {name!r}; there are {listing(TABS)}.")
        if name not in self.tabs:
            self.tabs[name] = TABS[name](self.store)
            self.tabs[name].add_class("cp-tab")
            self.children = [self.header, *self.tabs.values()]
        for other, tab in self.tabs.items():
            tab.layout.display = None if other == name else "none"
        self.header.current = name
        self.header.refresh()


class _Header(View):
    def __init__(self, open_tab: Callable[[str], None]) -> None:
        self.current = _FIRST
        self._open_tab = open_tab
        self._lessons = notebooks.lessons()
        super().__init__("cp-header")

    def render(self) -> str:
        return render("header.html", tabs=_HASHES, current=self.current, lessons=self._lessons)

    def on_tab(self, name: str) -> None:
        self._open_tab(name)

    def on_address(self, value: str) -> None:
        wanted = "" if value.startswith(links.PROBLEM) else value
        self._open_tab(next((name for name in TABS if _HASHES[name] == wanted), self.current))
