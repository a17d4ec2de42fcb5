"""The CPDs of all categories as one flat list of cells, and the cell that each row uses.

Only the CPD rows that the mixed rows use have cells, so a huge CPD costs little. The very last
cell stands for every node that is blank, or has a blank parent: nothing says what it should show.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalprism.arrays import MISSING, Booleans, Codes, Floats, Integers
from causalprism.mixtures.likelihood.mechanisms.family import Change, Changes, How, by_node
from causalprism.mixtures.likelihood.sample import Sample, spans
from causalprism.progress import pulse

_REMEMBERED_ROWS = 2**16


@dataclass(frozen=True)
class Discrete:
    """A variable as a table sees it. A numeric parent is put into bins."""

    variable: int
    size: int
    edges: tuple[float, ...] | None = None

    def codes(self, sample: Sample) -> Codes:
        column = sample.columns[self.variable]
        if self.edges is None:
            return np.asarray(column, dtype=np.uint8)
        bins = np.searchsorted(self.edges, column)
        return np.where(np.isnan(column), MISSING, bins).astype(np.uint8)


@dataclass(frozen=True)
class Shape:
    """The axes of one node's CPD."""

    node: Discrete
    parents: tuple[Discrete, ...]

    @property
    def parent_sizes(self) -> tuple[int, ...]:
        return tuple(parent.size for parent in self.parents)

    @property
    def rows(self) -> int:
        return math.prod(self.parent_sizes)

    def settings(self, sample: Sample) -> Integers:
        """Each row's CPD row, or one past the last where a parent is blank."""
        settings, is_blank = np.zeros(len(sample), dtype=np.int32), None
        for parent in self.parents:
            codes = parent.codes(sample)
            settings *= parent.size
            settings += codes
            if codes.max() == MISSING:
                is_blank = (codes == MISSING) | (False if is_blank is None else is_blank)
        return settings if is_blank is None else np.where(is_blank, self.rows, settings)

    def cells(self, sample: Sample) -> Integers:
        """Each row's cell in the whole CPD, or one past the last where there is a blank."""
        size, codes = self.node.size, self.node.codes(sample)
        cells = np.minimum(self.settings(sample) * size + codes, self.rows * size)
        return (
            np.where(codes == MISSING, self.rows * size, cells) if codes.max() == MISSING else cells
        )

    def counts(self, sample: Sample, weights: Floats | None = None) -> Floats:
        """How often each state meets each setting of the parents."""
        weights = sample.counts if weights is None else weights
        counts = np.bincount(self.cells(sample), weights, self.rows * self.node.size + 1)
        return counts[:-1].reshape(self.rows, -1).astype(float)


class Cells:
    """The numbering of the cells. A node's ``place`` is its position among the categories."""

    def __init__(self, shapes: Sequence[Shape], sample: Sample) -> None:
        self.shapes = shapes
        self.place = {shape.node.variable: place for place, shape in enumerate(shapes)}
        self.used: list[Integers] = []
        """For each node, the rows of its CPD that have cells."""
        for shape in shapes:
            pulse()
            uses = np.bincount(shape.settings(sample), minlength=shape.rows)
            used = np.flatnonzero(uses[: shape.rows])
            self.used.append(used if len(used) else np.zeros(1, dtype=np.intp))
        self.sizes = np.array([shape.node.size for shape in shapes])
        self.first_value = np.cumsum([0, *self.sizes])
        self.values = [
            Change(shape.node.variable, How.STATE, (code,))
            for shape in shapes
            for code in range(shape.node.size)
        ]
        heights = [*(len(used) for used in self.used), 1]
        width = np.repeat([*self.sizes, 1], heights)
        self.first_cell = np.cumsum([0, *(self.sizes * heights[:-1])])
        self.starts = np.cumsum(width) - width
        """For each CPD row, its first cell."""
        self.setting = np.repeat(np.arange(len(width)), width)
        self.node = np.repeat(np.arange(len(heights)), heights)[self.setting]
        self.value = self.first_value[self.node] + np.arange(len(self)) - self.starts[self.setting]
        """For each cell, the numbers of its CPD row, its node's place and its (node, state)."""
        self._changed: dict[Changes, Floats] = {}

    def __len__(self) -> int:
        return len(self.setting)

    def of_node(self, node: int) -> slice:
        place = self.place[node]
        return slice(self.first_cell[place], self.first_cell[place + 1])

    def table(self, node: int, cells: Floats) -> Floats:
        """One node's part of a number for each cell, as rows × states."""
        return cells[self.of_node(node)].reshape(-1, self.sizes[self.place[node]])

    def totals(self, counts: Floats) -> Floats:
        """For each cell, the sum of ``counts`` over its CPD row."""
        return np.add.reduceat(counts, self.starts)[self.setting]

    def by_value(self, cells: Floats) -> Floats:
        return np.bincount(self.value, cells)[:-1].astype(float)

    def places(self, changes: Sequence[Change]) -> list[int]:
        return [self.place[change.node] for change in changes]

    def changed_by(self, target: Changes) -> Floats:
        """For each place, 1 if ``target`` changes that node."""
        if target not in self._changed:
            nodes = by_node(target)
            self._changed[target] = np.array([node in nodes for node in self.place], dtype=float)
        return self._changed[target]


class Uses:
    """The states and the cells of one sample's rows."""

    def __init__(self, cells: Cells, sample: Sample) -> None:
        self.layout, self.sample = cells, sample
        self.codes = np.array([shape.node.codes(sample) for shape in cells.shapes])
        """Nodes × rows."""
        lines = np.empty(self.codes.shape, dtype=np.int32)
        for place, (shape, used) in enumerate(zip(cells.shapes, cells.used, strict=True)):
            pulse()
            row, settings = np.zeros(shape.rows + 1, dtype=np.int32), shape.settings(sample)
            row[used] = np.arange(len(used))
            first = (row * shape.node.size + cells.first_cell[place]).astype(np.int32)
            np.add(first.take(settings), self.codes[place], out=lines[place])
            self.codes[place, settings == shape.rows] = MISSING
        self.has_blanks = bool(self.codes.max() == MISSING)
        if self.has_blanks:
            lines[self.codes == MISSING] = len(cells) - 1
        self.cells = np.empty(lines.T.shape, dtype=np.int32)
        """Rows × nodes."""
        for span in sample.spans(len(lines)):
            self.cells[span] = lines[:, span].T
        self._agreeing: dict[tuple[Change, ...], Integers] = {}

    def contradicts(self, changes: Sequence[Change], rows: slice | Integers) -> Booleans:
        """Changes × rows: whether the row shows another state than the one that is set."""
        places = self.layout.places(changes)
        if isinstance(rows, slice):
            shown = self.codes[places, rows]
        else:
            shown = np.array([self.codes[place].take(rows) for place in places])
        differs = shown != np.array([change.start for change in changes], dtype=np.uint8)
        return np.asarray(differs & (shown != MISSING) if self.has_blanks else differs)

    def agreeing(self, changes: Sequence[Change]) -> Integers:
        """The rows that contradict none of the hard ``changes``."""
        if (key := tuple(changes)) in self._agreeing:
            return self._agreeing[key]
        parts = [self.contradicts(changes, span).any(axis=0) for span in self.sample.spans(1)]
        rows = np.flatnonzero(~np.concatenate(parts))
        if len(self.sample) <= _REMEMBERED_ROWS:
            self._agreeing[key] = rows
        return rows

    def tally(self, rows: Integers, amounts: Floats) -> Floats:
        """For each cell, the sum of the ``amounts`` of the ``rows`` that use it."""
        tally = np.zeros(len(self.layout))
        for span in spans(len(rows), len(self.codes)):
            used = self.cells.take(rows[span], axis=0)
            np.add.at(tally, used.ravel(), amounts[span].repeat(len(self.codes)))
        return tally

    @cached_property
    def shown(self) -> Floats:
        """The tally of all rows."""
        return self.tally(self.sample.everything, self.sample.counts)
