"""Opening a graph, and drawing one over the columns."""

from dataclasses import replace
from typing import Any

from causalprism.columns.suggestions import likely_nodes
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.model.graphs import CycleError
from causalprism.problems.network_files import network_text, read_model
from causalprism_widgets import graphs
from causalprism_widgets.view import Download
from causalprism_widgets.yourdata.base import InputsPanel
from causalprism_widgets.yourdata.sketch import DRAWN_NAME, Sketch


class GraphActions(InputsPanel):
    is_drawing = False
    """Whether the canvas is enlarged."""
    _ends = ("", "")

    @property
    def sketch(self) -> Sketch:
        return self.inputs.sketch

    @property
    def edge_options(self) -> list[str]:
        return [*self.sketch.graph, *self.inputs.spare_columns]

    @property
    def ends(self) -> list[str]:
        """The cause and the effect that are chosen for a new edge."""
        options = self.edge_options
        return [name if name in options else "" for name in self._ends]

    def drawing(self) -> dict[str, Any]:
        nodes: dict[str, dict[str, Any]] = {}
        edges: dict[tuple[str, str], dict[str, Any]] = {e: {} for e in self.sketch.graph.edges}
        graphs.mark_cycle(self.cycle, nodes, edges)
        return graphs.drawing(
            self.sketch.positions, edges, nodes, edges, view=self.fittings, edgesTakeFocus=True
        )

    def on_open_graph(self, file: Upload) -> None:
        sketch, tables = Sketch.of(read_model(file), file.name), self.inputs.tables
        mixed, baseline = (s and s.expecting(sketch.graph) for s in (tables.mixed, tables.baseline))
        reading = tables.reading
        if reading.condition in sketch.graph:
            reading = replace(reading, condition=None, control=())
        self.say_how_to_undo()
        self.fittings += 1
        self.edit(
            sketch=sketch, tables=replace(tables, mixed=mixed, baseline=baseline, reading=reading)
        )

    def on_draw(self) -> None:
        """Make a node of each column that may be one."""
        if not (tables := self.inputs.tables.present):
            raise InputError("Add a table first: its columns are the nodes to connect.")
        spare = set(self.inputs.spare_columns)
        columns = [name for name in likely_nodes(next(iter(tables.values()))) if name in spare]
        self._redraw(self.sketch.with_nodes(columns))
        self.is_drawing = True

    def on_add_node(self, x: float, y: float) -> None:
        if not self.is_drawing:  # a stray click on the small canvas must not change the model
            self.tell("To add columns by clicking, enlarge the canvas.")
            return
        if not (spare := self.inputs.spare_columns):
            has_table = self.inputs.tables.present
            self.tell("Every column is in use." if has_table else "Add a table to get more nodes.")
            return
        likely = set(likely_nodes(next(iter(self.inputs.tables.present.values()))))
        name = min(spare, key=lambda column: column not in likely)
        self._redraw(self.sketch.with_nodes([name], (x, y)))

    def on_move_node(self, name: str, x: float, y: float) -> None:
        self.edit(sketch=self.sketch.moved(name, (x, y)))

    def on_rename_node(self, name: str, value: str) -> None:
        self._redraw(self.sketch.renamed(name, value.strip()))

    def on_remove_node(self, name: str) -> None:
        self._redraw(self.sketch.without_node(name))

    def on_add_edge(self, source: str, target: str) -> None:
        if source == target:
            raise InputError(f"{source} cannot be its own cause.")
        try:
            self._redraw(self.sketch.with_edge(source, target))
        except CycleError as refusal:
            self.cycle = refusal.cycle
            raise

    def on_remove_edge(self, source: str, target: str) -> None:
        self._redraw(self.sketch.without_edge(source, target))

    def on_choose_end(self, end: int, value: str) -> None:
        self._ends = (self._ends[0], value) if end else (value, self._ends[1])

    def on_connect(self) -> None:
        if not all(self.ends):
            raise InputError("Choose a cause and an effect for the edge.")
        self.on_add_edge(*self.ends)

    def on_select(self, name: str) -> None:
        self.on_choose_end(0, name)

    def on_deselect(self) -> None:
        self.cycle = []

    def on_lay_out(self) -> None:
        self.fittings += 1
        self.edit(sketch=self.sketch.laid_out())

    def on_resize(self) -> None:
        self.is_drawing = not self.is_drawing

    def on_save_graph(self) -> Download:
        return Download(DRAWN_NAME, network_text(self.sketch.graph, ".dagitty").encode())

    def say_how_to_undo(self) -> None:
        """Call it before replacing the graph."""
        if self.sketch.graph and self.sketch.file_name is None:
            self.tell("This replaced the graph that you drew. Undo brings it back.")

    def _redraw(self, sketch: Sketch) -> None:
        if self.sketch.has_cpds and not sketch.has_cpds:
            self.tell(
                "The file's CPDs do not fit the edited graph, so they will be estimated from "
                "baseline rows. Undo brings them back."
            )
        self.edit(sketch=sketch)
