"""What answers the gestures of ``<cp-graph-editor>``, whatever value holds the graph."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, Protocol, TypeVar

from causalprism.model.graphs import CycleError
from causalprism.problems.layout import Point
from causalprism_widgets import graphs
from causalprism_widgets.view import View

G = TypeVar("G")


class GraphEdits(Protocol[G]):
    """A module of the engine whose functions each give a new value, or refuse."""

    def add_node(self, value: G, name: str, at: Point | None, /) -> G: ...
    def move_node(self, value: G, name: str, to: Point, /) -> G: ...
    def rename_node(self, value: G, old: str, new: str, /) -> G: ...
    def remove_node(self, value: G, name: str, /) -> G: ...
    def add_edge(self, value: G, source: str, target: str, /) -> G: ...
    def remove_edge(self, value: G, source: str, target: str, /) -> G: ...
    def lay_out(self, value: G, /) -> G: ...


class GraphEditor(View, Generic[G]):
    """Its template calls ``parts.canvas_tools(panel)``, and draws what ``drawing`` gives."""

    edits: GraphEdits[G]
    is_large = False
    _layouts = 0
    _cycle: tuple[str, ...] = ()

    def edit_graph(self, change: Callable[[G], G], gesture: Hashable = None) -> None:
        raise NotImplementedError

    def new_node(self) -> str | None:
        """The name of the node that a click adds, if it adds one."""
        raise NotImplementedError

    def on_select(self, name: str) -> None:
        raise NotImplementedError

    def drawing(
        self,
        positions: Mapping[str, Point],
        nodes: dict[str, dict[str, Any]],
        edges: dict[tuple[str, str], dict[str, Any]],
        work: str,
        **options: object,
    ) -> dict[str, Any]:
        """Each node and edge has its marks. The canvas zooms to fit each new piece of ``work``."""
        graphs.mark_cycle(list(self._cycle), nodes, edges)
        view = f"{work} {self._layouts}"
        return graphs.drawing(positions, edges, nodes, edges, view=view, **options)

    def forget_cycle(self) -> None:
        """Call it when anything changes, as the marks of a refused edge are then out of date."""
        self._cycle = ()

    def on_add_node(self, x: float | None = None, y: float | None = None) -> None:
        if name := self.new_node():
            at = None if x is None or y is None else (x, y)
            self.edit_graph(lambda value: self.edits.add_node(value, name, at))
            self.on_select(name)

    def on_move_node(self, name: str, x: float, y: float) -> None:
        self.edit_graph(lambda value: self.edits.move_node(value, name, (x, y)), ("move", name))

    def on_rename_node(self, name: str, value: str) -> None:
        self.edit_graph(lambda old: self.edits.rename_node(old, name, value.strip()))
        self.on_select(value.strip())

    def on_remove_node(self, name: str) -> None:
        self.edit_graph(lambda value: self.edits.remove_node(value, name))

    def on_add_edge(self, source: str, target: str) -> None:
        try:
            self.edit_graph(lambda value: self.edits.add_edge(value, source, target))
        except CycleError as refusal:
            self._cycle = tuple(refusal.cycle)
            raise

    def on_remove_edge(self, source: str, target: str) -> None:
        self.edit_graph(lambda value: self.edits.remove_edge(value, source, target))

    def on_deselect(self) -> None:
        self.forget_cycle()

    def on_lay_out(self) -> None:
        self._layouts += 1
        self.edit_graph(self.edits.lay_out)

    def on_resize(self) -> None:
        self.is_large = not self.is_large
