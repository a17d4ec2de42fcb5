"""The app: a header, and tabs that are built when they are first opened."""

from collections.abc import Callable
from typing import Any

import ipywidgets

import causalprism_widgets as panels
from causalprism_widgets import assets, notebooks
from causalprism_widgets.rendering import render
from causalprism_widgets.view import View
from causalprism_widgets.workbench.store import Store

# Each is called with the store that holds the Workbench's problem.
TABS: dict[str, Callable[[Store], Any]] = {
    "Workbench": lambda store: panels.Workbench(store, keep_draft=True),
    "Your data": lambda _: panels.YourData(keep_draft=True),
    "Time series": lambda _: panels.TimeSeries(),
    "Study": lambda store: panels.Study(store),
}


class App(ipywidgets.Box):  # type: ignore[misc]
    def __init__(self) -> None:
        self.store = Store.of(None)
        self.tabs: dict[str, Any] = {}
        self.header = _Header(self.show_tab)
        super().__init__([self.header], _dom_classes=["cp-app"])
        self.show_tab("Workbench")
        # A preheated kernel has time for this before any page asks.
        assets.zipped_plotly_script()

    def show_tab(self, name: str) -> None:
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
        self.current = "Workbench"
        self._open_tab = open_tab
        self._lessons = notebooks.lessons()
        super().__init__("cp-header")

    def render(self) -> str:
        return render("header.html", tabs=TABS, current=self.current, lessons=self._lessons)

    def on_tab(self, name: str) -> None:
        self._open_tab(name)
