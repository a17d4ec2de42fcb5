"""How far the baseline itself departs from the curves that were fitted to it.

Real rows come in kinds, and their noise depends on their parents. Soft changes can imitate that,
and would gain from it in any sample of the same population. So it is measured once, in the
baseline, and a change on such a node must gain that much more.

Under the right curves, a node's residual is independent of its parents and of every other
residual. The misfit is the largest mutual information with any of them, in nats a row.
"""

import numpy as np
from scipy.special import xlogy

from causalprism.arrays import Floats, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms.curve import Curve
from causalprism.mixtures.likelihood.mechanisms.curves import Curves
from causalprism.progress import pulse

_EDGES = np.array([0.04, 0.15, 0.35, 0.65, 0.85, 0.96])
_MOST_PARTNERS = 100
_BINS = len(_EDGES) + 1
_FREEDOM = (_BINS - 1) ** 2
_CHANCE = _FREEDOM / 2 + 4.5 * np.sqrt(_FREEDOM / 2)
"""In nats. Independent columns give more than this about once in 5,000 pairs."""


def misfits(family: Curves) -> dict[int, float]:
    """``family`` holds the baseline's curves, on the baseline's rows."""
    curves, counts = family.curves, family.design.sample.counts.astype(np.float32)
    bins = {node: _residual_bins(curve) for node, curve in curves.items()}
    residuals, found = np.concatenate(list(bins.values())[:_MOST_PARTNERS]), {}
    for place, (node, curve) in enumerate(curves.items()):
        pulse()
        weighted = bins[node] * counts
        parents = [_parent_bins(family, parent) for parent in curve.baseline.parents]
        tables = np.concatenate([others @ weighted.T for others in (residuals, *parents)])
        itself = [place] if place < _MOST_PARTNERS else []
        tables = np.delete(tables.reshape(-1, _BINS, _BINS), itself, axis=0).astype(float)
        nats = (
            _plenty(tables, (1, 2))
            - _plenty(tables.sum(axis=1), 1)
            - _plenty(tables.sum(axis=2), 1)
        )
        nats += _plenty(tables.sum(axis=(1, 2))[:, None], 1)
        most = nats.max(initial=0.0)
        found[node] = float((most - _FREEDOM / 2) / (weighted.sum() + 1)) if most > _CHANCE else 0.0
    return found


def _residual_bins(curve: Curve) -> Singles:
    """A value at a limit is shared out among the bins beyond it."""
    if (sides := curve.sides) is None:
        return _bins(curve.residuals, curve.usable)
    rank = np.exp(curve.baseline.noise.read(curve.z, np.full(len(sides), -1))[0]).clip(0, 1 - 1e-6)
    low, high = np.where(sides < 0, 0, rank), np.where(sides > 0, 1, rank)
    under = ((_EDGES[:, None] - low) / (high - low + 1e-9)).clip(0, 1)
    return np.asarray(np.diff(under, axis=0, prepend=0, append=1) * curve.usable, dtype=np.float32)


def _parent_bins(family: Curves, parent: int) -> Singles:
    column = family.design.sample.columns[parent]
    if family.design.features.variables[parent].kind == "category":
        return np.asarray(
            np.minimum(column, _BINS - 1) == np.arange(_BINS)[:, None], dtype=np.float32
        )
    return _bins(np.nan_to_num(column).astype(float), np.isfinite(column).astype(float))


def _bins(values: Reals, usable: Reals) -> Singles:
    """Bins × rows: 1 where the row lies in the bin."""
    known = np.sort(np.append(values[usable > 0], 0))
    places = known[(_EDGES * len(known)).astype(int)].searchsorted(values)
    return np.asarray((places == np.arange(_BINS)[:, None]) * usable, dtype=np.float32)


def _plenty(counts: Floats, axis: int | tuple[int, int]) -> Floats:
    return np.asarray(xlogy(counts, counts).sum(axis=axis))
