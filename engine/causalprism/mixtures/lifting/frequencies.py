"""P̂_mix: the share of rows that match a setting of the first few nodes."""

import math
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Codes, Floats, Integers
from causalprism.model.network import Network
from causalprism.model.rows import Rows


class _Block(NamedTuple):
    """Consecutive nodes. A row's key is its rank in the block before, then its codes as digits."""

    start: int
    sizes: list[int]
    keys: Integers
    rows_before: Floats


class RowFrequencies:
    """Answers queries by binary search, as rows that share a prefix sort next to each other."""

    def __init__(self, network: Network, rows: Rows) -> None:
        self._total = rows.total
        self._blocks: list[_Block] = []
        keys = np.zeros(len(rows), dtype=np.int64)
        start, span = 0, 1
        sizes: list[int] = []
        for number, name in enumerate(network.order):
            size = len(network[name].states)
            if span * size >= 2**62:
                distinct, keys = np.unique(keys, return_inverse=True)
                self._add(start, sizes, distinct, np.bincount(keys, rows.counts))
                start, span, sizes = number, len(distinct), []
            keys *= size
            keys += rows.codes[name]
            span *= size
            sizes.append(size)
        if rows.counts is None:
            self._add(start, sizes, *np.unique(keys, return_counts=True))
        else:
            distinct, ranks = np.unique(keys, return_inverse=True)
            self._add(start, sizes, distinct, np.bincount(ranks, rows.counts))

    def _add(self, start: int, sizes: list[int], keys: Integers, counts: Integers | Floats) -> None:
        self._blocks.append(_Block(start, sizes, keys, np.append(0.0, counts.cumsum())))

    def __call__(self, settings: Codes) -> Floats:
        first = np.zeros(len(settings), dtype=np.int64)
        counts = np.full(len(settings), self._total)
        for block in self._blocks:
            digits = settings[:, block.start : block.start + len(block.sizes)]
            if not digits.shape[1]:
                break
            for size, digit in zip(block.sizes, digits.T, strict=False):
                first = first * size + digit
            width = math.prod(block.sizes[digits.shape[1] :])
            first, last = np.searchsorted(block.keys, [first * width, (first + 1) * width])
            counts = np.where(counts > 0, block.rows_before[last] - block.rows_before[first], 0)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(counts / self._total))
