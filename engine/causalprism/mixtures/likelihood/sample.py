"""Rows as the search reads them: each distinct row once, with its count."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import default_rng

from causalprism.arrays import MISSING, Booleans, Codes, Floats, Integers
from causalprism.model.rows import Rows
from causalprism.model.variables import Variable
from causalprism.progress import pulse

_SPAN_CELLS = 2**16
_MOST_KEYS = 2**22
_TELLING_ROWS = 8
_NO_ACCIDENT = 12
"""In nats: how unlikely a common factor of all counts must be, to be taken for copying."""


def spans(rows: int, width: int) -> Iterator[slice]:
    """Slices of a tall table, each small enough to stay in the processor's cache."""
    step = max(_SPAN_CELLS // max(width, 1), 256)
    for start in range(0, rows, step):
        pulse()
        yield slice(start, start + step)


@dataclass(frozen=True, eq=False)
class Sample:
    columns: Sequence[Codes | Floats]
    """For each variable, the codes of a category or else its numbers."""
    counts: Floats
    depth: Floats | None = None

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def everything(self) -> Integers:
        return np.arange(len(self))

    def is_blank(self, variable: int) -> Booleans:
        column = self.columns[variable]
        return np.isnan(column) if column.dtype.kind == "f" else column == MISSING

    def spans(self, width: int) -> Iterator[slice]:
        return spans(len(self), width)

    def recounted(self, counts: Floats) -> Sample:
        """With other counts, and without the rows that then have none."""
        kept = np.flatnonzero(counts)
        depth = None if self.depth is None else self.depth[kept]
        return Sample([column[kept] for column in self.columns], counts[kept], depth)

    def thinned(self, rows: int, rng: np.random.Generator) -> Sample:
        return self.recounted(thinned_counts(self.counts, rows, rng))

    def at_most(self, rows: int, counts: Floats | None = None) -> Sample:
        """A fair part of a large sample, the same each time; perhaps under other ``counts``."""
        if len(self) > rows:
            counts = thinned_counts(self.counts if counts is None else counts, rows, default_rng(0))
        return self if counts is None else self.recounted(counts)


def thinned_counts(counts: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """The counts of a random part that has ``rows`` of the observations."""
    ends = np.cumsum(counts)
    # One observation from each stride: less noisy than independent draws, and as quick.
    picks = (np.arange(rows) + rng.random(rows)) / rows * ends[-1]
    thinned = np.bincount(ends[:-1].searchsorted(picks, side="right"), minlength=len(counts))
    return np.asarray(thinned * min(ends[-1] / rows, 1.0))


@dataclass(frozen=True, eq=False)
class Distinct:
    sample: Sample
    places: Integers
    """For each of the user's rows, its place in the sample."""
    copies: int
    """How many times every row was repeated. The copies tell nothing new, so they count once."""

    @classmethod
    def of(cls, rows: Rows, variables: Sequence[Variable]) -> Distinct:
        columns = [
            rows.codes[one.name] if one.kind == "category" else rows.numbers[one.name]
            for one in variables
        ]
        places = _places(columns, variables, rows.depth)
        counts = np.bincount(places, rows.counts).astype(float)
        sample = Sample(columns, counts, rows.depth)
        if len(counts) < len(rows):
            examples = np.empty(len(counts), dtype=np.intp)
            examples[places] = np.arange(len(rows))
            depth = None if rows.depth is None else rows.depth[examples]
            sample = Sample([column[examples] for column in columns], counts, depth)
        else:
            places, sample = sample.everything, replace(sample, counts=counts[places])
        copies = 1
        if rows.counts is None and len(counts) >= _TELLING_ROWS and counts.min() > 1:
            factor = int(np.gcd.reduce(counts.astype(int)))
            copies = factor if (len(counts) - 1) * np.log(factor) > _NO_ACCIDENT else 1
        return cls(replace(sample, counts=sample.counts / copies), places, copies)


def _places(
    columns: Sequence[Codes | Floats],
    variables: Sequence[Variable],
    depth: Floats | None,
) -> Integers:
    """For each row, a number from 0 up that only equal rows share."""
    keys, room = np.zeros(len(columns[0]), dtype=np.int64), 1
    named = [*zip(columns, variables, strict=True), *([] if depth is None else [(depth, None)])]
    for column, variable in named:
        pulse()
        if variable and variable.kind == "category":
            size = len(variable.states) + int(column.max() == MISSING)
            codes = np.minimum(column, size - 1)
        else:
            codes, values = pd.factorize(column, use_na_sentinel=False)
            size = len(values)
        keys *= size
        keys += codes
        room *= size
        if room > 2**31:
            keys, seen = pd.factorize(keys)
            if (room := len(seen)) == len(keys):
                return keys
    if room > min(_MOST_KEYS, 64 * len(keys)):
        return pd.factorize(keys)[0]
    return (np.cumsum(np.bincount(keys) > 0) - 1).take(keys)
