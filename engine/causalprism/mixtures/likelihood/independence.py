"""Whether baseline rows keep the independences that the graph implies.

Given its parents, a node is independent of every earlier node. So what its parents leave
unexplained is uncorrelated with what an earlier node's parents leave unexplained. Testing those
correlations pools all settings of the parents, and so works where each has only a row or two.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalprism.mixtures.likelihood.sample import Pulse, thinned_counts
from causalprism.model.network import Network
from causalprism.model.rows import Rows, family_counts

_LEVEL = 0.01
_MOST_ROWS = 2**15
_MOST_CELLS = 2**22
_FEW_SETTINGS = 9

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Dependence:
    node: str
    other: str
    z: float


def dependences(
    network: Network, baseline: Rows, rng: np.random.Generator, pulse: Pulse
) -> list[Dependence]:
    """The pairs that break the graph, worst first. A right graph gives none 99 times in 100."""
    sizes = np.array([len(network[name].states) for name in network.order])
    starts = np.cumsum(sizes) - sizes
    rows = _some(baseline, max(min(_MOST_ROWS, _MOST_CELLS // int(sizes.sum())), 100), rng)
    counts = np.asarray(rows.counts, dtype=np.float32)
    # For each state and row: the residual, its square, and the square that the CPD expects.
    moments = np.empty((3, sizes.sum(), len(rows)), dtype=np.float32)
    scores, tests = [], 0
    for index, (name, start) in enumerate(zip(network.order, starts, strict=True)):
        pulse()
        table, settings = family_counts(network, name, rows), network.cpd_rows(name, rows.codes)
        shares = (table / (table.sum(axis=1, keepdims=True) + 1e-300)).T.astype(np.float32)
        expected = shares.take(settings, axis=1)
        residual = (np.arange(sizes[index])[:, None] == rows.codes[name]) - expected
        own = moments[:, start : start + sizes[index]]
        own[:] = residual, residual**2, expected * (1 - expected)
        earlier = enumerate(network.order[:index])
        others = [(i, other) for i, other in earlier if other not in network[name].parents]
        if not others:
            continue
        sums = [(own * counts) @ moments[:, :start].transpose(0, 2, 1)]
        if 1 < len(table) <= _FEW_SETTINGS:
            # An effect may change its sign from one setting to the next, and cancel when pooled.
            parts = [np.flatnonzero(settings == setting) for setting in range(len(table))]
            sums = [_products(own, moments[:, :start], counts, part) for part in parts]
            sums.append(np.sum(sums, axis=0))
        total, seen, promised = np.concatenate(sums, axis=1)
        # With rare states either variance alone can be far too small.
        z = np.abs(total) / np.sqrt(np.maximum(seen, promised) + 0.25)
        worst = np.maximum.reduceat(z.max(axis=0), starts[:index])
        scores += [(float(worst[i]), name, other) for i, other in others]
        tests += len(z) * sum(int(sizes[i]) for i, _ in others)
    broken = [score for score in scores if math.erfc(score[0] / math.sqrt(2)) * tests < _LEVEL]
    return [Dependence(name, other, z) for z, name, other in sorted(broken, reverse=True)]


def _products(own: Singles, earlier: Singles, counts: Singles, part: NDArray[np.intp]) -> Singles:
    counted = own.take(part, axis=2) * counts[part]
    return np.asarray(counted @ earlier[:, :, part].transpose(0, 2, 1))


def _some(rows: Rows, most: int, rng: np.random.Generator) -> Rows:
    """At most about ``most`` distinct rows, as a fair sample of the observations."""
    assert rows.counts is not None
    if len(rows) <= most:
        return rows
    counts = thinned_counts(rows.counts, most, rng)
    kept = np.flatnonzero(counts)
    codes = {name: column[kept] for name, column in rows.codes.items()}
    return Rows(codes, rows.labels[: len(kept)], counts[kept])
