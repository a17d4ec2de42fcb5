"""The mixed rows as the search reads them: each distinct row once, with its count."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from causalprism.arrays import Codes, Floats, Integers
from causalprism.mixtures.likelihood.values import Coded, Values
from causalprism.model.network import Network
from causalprism.model.rows import Rows

Pulse = Callable[[], object]
"""Called between short pieces of work, so that a progress callback gets its chance to cancel."""

_SPAN_CELLS = 2**16
_SMALL = 2**16
_LARGE = 2**22
_MOST_KEYS = 2**22


def unwatched() -> None:
    """The pulse of work that nobody can cancel."""


def spans(rows: int, width: int, pulse: Pulse) -> Iterator[slice]:
    """Slices of a tall table, each small enough to stay in the processor's cache."""
    step = max(_SPAN_CELLS // max(width, 1), 256)
    for start in range(0, rows, step):
        pulse()
        yield slice(start, start + step)


def distinct(network: Network, rows: Rows, pulse: Pulse) -> Rows:
    """``rows`` without those of count 0, and with equal rows merged where many can be equal."""
    sizes = [len(node.states) for node in network]
    counts = np.ones(len(rows)) if rows.counts is None else rows.counts
    if np.log2(sizes).sum() <= np.log2(min(_MOST_KEYS, 64 * len(rows))):
        keys = np.zeros(len(rows), dtype=np.int32)
        for name, size in zip(network.names, sizes, strict=True):
            pulse()
            keys *= size
            keys += rows.codes[name]
        counts = np.bincount(keys, counts).astype(float)
        kept = np.flatnonzero(counts)
        codes, rest = {}, kept.astype(np.int32)
        for name, size in zip(network.names[::-1], sizes[::-1], strict=True):
            rest, code = np.divmod(rest, size)
            codes[name] = code.astype(np.uint8)
    elif counts.all():
        return replace(rows, counts=counts)
    else:
        kept = np.flatnonzero(counts)
        codes = {name: rows.codes[name][kept] for name in network.names}
    return Rows(codes, rows.labels[: len(kept)], counts[kept])


@dataclass(frozen=True)
class Sample:
    values: Values
    codes: Codes
    """A line for each node, a column for each row."""
    cells: Integers
    """For each row and node, the number of the CPD entry that applies."""
    counts: Floats
    pulse: Pulse
    _agreeing: dict[Coded, Integers] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def is_small(self) -> bool:
        """Whether there is room to remember the rows of every target that gets tried."""
        return len(self) <= _SMALL

    def spans(self, width: int | None = None) -> Iterator[slice]:
        return spans(len(self), width or len(self.codes), self.pulse)

    def blank(self) -> Floats:
        """Room for a number for each row and node, in single precision where memory counts."""
        return np.empty(self.cells.shape, np.float32 if self.cells.size > _LARGE else np.float64)

    def agreeing(self, target: Coded) -> Integers:
        """The rows that show every value of ``target``."""
        if target in self._agreeing:
            return self._agreeing[target]
        nodes, codes = self.values.split(target)
        agrees = np.empty(len(self), dtype=bool)
        for span in self.spans(1):
            agrees[span] = (self.codes[nodes, span] == codes[:, None]).all(axis=0)
        rows = np.flatnonzero(agrees)
        if self.is_small:
            self._agreeing[target] = rows
        return rows

    def tally(self, rows: Integers, amounts: Floats, cells: int) -> Floats:
        """For each of the ``cells``, the sum of the ``amounts`` of the ``rows`` that use it."""
        tally = np.zeros(cells)
        for span in spans(len(rows), len(self.codes), self.pulse):
            used = self.cells.take(rows[span], axis=0)
            np.add.at(tally, used.ravel(), amounts[span].repeat(len(self.codes)))
        return tally

    def thinned(self, rows: int, rng: np.random.Generator) -> Sample:
        counts = thinned_counts(self.counts, rows, rng)
        kept = np.flatnonzero(counts)
        codes, cells = self.codes.take(kept, axis=1), self.cells.take(kept, axis=0)
        return Sample(self.values, codes, cells, counts[kept], self.pulse)


def thinned_counts(counts: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """The counts of a random part that has ``rows`` of the observations."""
    ends = np.cumsum(counts)
    # One observation from each stride: less noisy than independent draws, and as quick.
    picks = (np.arange(rows) + rng.random(rows)) / rows * ends[-1]
    thinned = np.bincount(ends[:-1].searchsorted(picks, side="right"), minlength=len(counts))
    return np.asarray(thinned * min(ends[-1] / rows, 1.0))
