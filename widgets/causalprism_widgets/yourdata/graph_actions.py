"""Opening a graph, and drawing one over the columns."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from causalprism.columns.suggestions import likely_nodes
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.model.graphs import Graph
from causalprism.problems import sketch as sketch_edits
from causalprism.problems.network_files import network_text
from causalprism.problems.sketch import DRAWN_NAME, Sketch
from causalprism_widgets.graph_editor import GraphEditor
from causalprism_widgets.reports.mixture_graph import GraphView
from causalprism_widgets.view import Download
from causalprism_widgets.yourdata.base import InputsPanel
from causalprism_widgets.yourdata.inputs import Inputs


class GraphActions(InputsPanel, GraphEditor[Sketch]):
    edits = sketch_edits
    _ends = ("", "")

    @property
    def sketch(self) -> Sketch:
        return self.inputs.sketch

    @property
    def used_graph(self) -> GraphView | None:
        """The graph of the result on screen, while the inputs are still the result's."""
        raise NotImplementedError

    @property
    def edge_options(self) -> list[str]:
        return [*self.sketch.graph, *self.inputs.spare_columns]

    @property
    def ends(self) -> list[str]:
        """The cause and the effect that are chosen for a new edge."""
        options = self.edge_options
        return [name if name in options else "" for name in self._ends]

    def canvas(self) -> dict[str, Any]:
        sketch, used = self.sketch, self.used_graph
        edges = dict(used.edges) if used else {edge: {} for edge in sketch.graph.edges}
        nodes, work = dict(used.nodes) if used else {}, self.store.present.work
        return self.drawing(sketch.positions, nodes, edges, work, edgesTakeFocus=True)

    def edit_graph(self, change: Callable[[Sketch], Sketch], gesture: Hashable = None) -> None:
        had_cpds = self.sketch.has_cpds
        self.store.edit(lambda old: replace(old, sketch=change(old.sketch)), gesture=gesture)
        if had_cpds and not self.sketch.has_cpds:
            self.tell(
                "The file's CPDs do not fit the edited graph, so they will be estimated from "
                "baseline rows. Undo brings them back."
            )

    def new_node(self) -> str | None:
        if not self.is_large:  # a stray click on the small canvas must not change the model
            self.tell("To add columns by clicking, enlarge the canvas.")
        elif not self.inputs.tables.present:
            self.tell("Add a table to get more nodes.")
        elif not (spare := self._likely_nodes() or self.inputs.spare_columns):
            self.tell("Every column is in use.")
        else:
            return spare[0]
        return None

    def start_from(self, inputs: Inputs, *, is_edited: bool = False) -> None:
        """Begin another piece of work, so that the browser keeps this one beside it."""
        if self.sketch.graph and self.sketch.file_name is None:
            ways = "Undo or Recent" if self.keeps_draft else "Undo"
            self.tell(f"This replaced the graph that you drew. {ways} brings it back.")
        self.store.open(inputs, is_edited=is_edited)

    def on_open_graph(self, file: Upload) -> None:
        sketch, tables = Sketch.read(file), self.inputs.tables
        mixed, baseline = (s and s.expecting(sketch.graph) for s in (tables.mixed, tables.baseline))
        tables = replace(tables, mixed=mixed, baseline=baseline)
        if tables.reading.condition in sketch.graph:
            tables = tables.choosing(condition=None, control=())
        self.start_from(replace(self.inputs, sketch=sketch, tables=tables), is_edited=True)

    def on_draw(self) -> None:
        """Make a node of each column that may be one."""
        if not self.inputs.tables.present:
            raise InputError("Add a table first: its columns are the nodes to connect.")
        self.edit_graph(lambda sketch: sketch_edits.add_nodes(sketch, self._likely_nodes()))
        self.is_large = True

    def on_remove_graph(self) -> None:
        self.is_large = False
        self.start_from(replace(self.inputs, sketch=Sketch()), is_edited=True)

    def on_adopt_graph(self) -> None:
        """Make the graph that was learned the one that is drawn."""
        if used := self.used_graph:
            graph = Graph()
            graph.add_nodes_from(used.graph)
            graph.add_edges_from(used.graph.edges)
            self.edit(sketch=Sketch.of(graph))
            self.is_large = True

    def on_remove_edge(self, source: str, target: str) -> None:
        used, edge = self.used_graph, (source, target)
        if used and edge in used.edges and edge not in self.sketch.graph.edges:
            raise InputError(
                f"{source} → {target} is not in your graph. It was added because the baseline "
                "shows the link, and leaving it out would invent targets."
            )
        super().on_remove_edge(source, target)

    def on_choose_end(self, end: int, value: str) -> None:
        self._ends = (self._ends[0], value) if end else (value, self._ends[1])

    def on_connect(self) -> None:
        if not all(self.ends):
            raise InputError("Choose a cause and an effect for the edge.")
        self.on_add_edge(*self.ends)

    def on_select(self, name: str) -> None:
        self.on_choose_end(0, name)

    def on_save_graph(self) -> Download:
        return graph_file(self.sketch)

    def _likely_nodes(self) -> list[str]:
        spare, table = (
            set(self.inputs.spare_columns),
            next(iter(self.inputs.tables.present.values())),
        )
        return [name for name in likely_nodes(table) if name in spare]


def graph_file(sketch: Sketch) -> Download:
    return Download(DRAWN_NAME, network_text(sketch.graph, ".dagitty").encode())
