"""The mechanisms of all measurements, as the search sees them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from causalprism.arrays import Floats, Integers, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms.curve import BaselineCurve, Curve, Numbers
from causalprism.mixtures.likelihood.mechanisms.curve_sizes import size_of
from causalprism.mixtures.likelihood.mechanisms.family import (
    WORTH_OFFERING,
    Change,
    Changes,
    How,
    Offer,
    Size,
    by_node,
    users,
)
from causalprism.mixtures.likelihood.mechanisms.features import Design
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.progress import pulse

_SHIFT_SEEDS = np.array([0.004, 0.06, 0.94, 0.996])
_SET_SEEDS = np.array([0.04, 0.25, 0.5, 0.75, 0.96])
"""The quantiles of the residuals and of the values at which new changes start."""
_SEED_SPREAD = 0.4
_FEWEST_ROWS = 3
_LIMIT_STEPS = 2


@dataclass(frozen=True, eq=False)
class Curves:
    design: Design
    curves: Mapping[int, Curve]

    @classmethod
    def start(cls, baselines: Sequence[BaselineCurve], design: Design) -> Curves:
        return cls(design, {one.node: Curve.start(one, design) for one in baselines})

    @cached_property
    def nodes(self) -> frozenset[int]:
        return frozenset(self.curves)

    @cached_property
    def evidence(self) -> float:
        return sum(curve.evidence for curve in self.curves.values())

    def on(self, sample: Sample) -> Curves:
        design = Design(self.design.features, sample)
        return Curves(design, {node: curve.on(design) for node, curve in self.curves.items()})

    def refitted(self, held: Floats, targets: Sequence[Changes]) -> Curves:
        rows: dict[int, dict[Change, Floats]] = {node: {} for node in self.curves}
        for change, places in users(targets).items():
            if change.node in rows:
                rows[change.node][change] = held[places].sum(axis=0)
        curves = {}
        for node, curve in self.curves.items():
            pulse()
            curves[node] = curve.refitted(rows[node])
        return Curves(self.design, curves)

    def log_ratio(self, changes: Sequence[Change], rows: Integers) -> Floats:
        logs = np.zeros(len(self.design.sample))
        for change in changes:
            logs += self.curves[change.node].log_ratio(change)
        return logs if len(rows) == len(logs) else logs[rows]

    @cached_property
    def seeds(self) -> Sequence[Change]:
        seeds = []
        for node, curve in self.curves.items():
            rows = np.flatnonzero(curve.usable)
            if len(rows := rows[:: 1 + len(rows) // 4096]):
                shifts = np.sort(curve.residuals[rows])[(_SHIFT_SEEDS * len(rows)).astype(int)]
                levels = np.sort(curve.y[rows])[(_SET_SEEDS * len(rows)).astype(int)]
                spread = max(_SEED_SPREAD, curve.baseline.least_spread)
                seeds += [Change(node, How.SHIFTED, (a, 1.0, 1.0)) for a in shifts.tolist()]
                seeds += [Change(node, How.SET, (a, 0.0, spread)) for a in levels.tolist()]
        return seeds

    def factors(self, rows: Integers) -> Singles:
        factors = np.empty((len(self.seeds), len(rows)), dtype=np.float32)
        for line, change in zip(factors, self.seeds, strict=True):
            curve = self.curves[change.node]
            logs = curve.under(change.how, Numbers(*change.start), rows)[1]
            line[:] = logs * curve.usable[rows] - curve.log_p[rows]
        return np.exp(factors.clip(-18, 12, out=factors), out=factors).T

    def offers(self, held: Floats, targets: Sequence[Changes]) -> Iterator[Offer]:
        present = [by_node(target) for target in targets]
        rows = [np.flatnonzero(line > 1e-3 * line.max()) for line in held]
        singles = held.astype(np.float32)
        for node, curve in self.curves.items():
            pulse()
            yield from _offers(curve, held, singles, rows, [own.get(node) for own in present])

    def drift_evidence(self, held: Floats, targets: Sequence[Changes]) -> Floats:
        return np.array([curve.drift_evidence() for curve in self.curves.values()])

    def with_drift(self, drift: float) -> Curves:
        curves = {n: replace(c, drift=drift, is_plain=False) for n, c in self.curves.items()}
        return Curves(self.design, curves)

    def scores(self, changes: Sequence[Change], rows: Integers) -> tuple[Floats, Integers]:
        parts = [self.curves[change.node].scores(change, rows) for change in changes]
        places = [self._parameters[key] for part in parts for key in part]
        slopes = [line for part in parts for line in part.values()]
        by_row = np.array(slopes, dtype=float).reshape(len(places), len(rows)).T
        return by_row, np.array(places, dtype=np.intp)

    def constraints(self) -> sparse.csr_array:
        return sparse.csr_array((0, len(self._parameters)))

    def sizes_of(
        self, changes: Sequence[Change], held: Floats, error: Callable[[Reals], float]
    ) -> Iterator[Size]:
        return (size_of(self.curves[change.node], change, held, error) for change in changes)

    @cached_property
    def _parameters(self) -> dict[object, int]:
        owners = [owner for node, curve in self.curves.items() for owner in (node, *curve.numbers)]
        return {key: place for place, key in enumerate(itertools.product(owners, "abs"))}


def _offers(
    curve: Curve,
    held: Floats,
    singles: Singles,
    rows: Sequence[Integers],
    present: list[Change | None],
) -> Iterator[Offer]:
    """Sums over each target's rows give every way's gain, but for the noise's exact shape."""
    r, sigma, noise = curve.residuals, curve.sigma, curve.baseline.noise
    y = curve.y if curve.sides is None else (curve.expected + r) * curve.usable
    columns = np.array([curve.usable, r, r * r, y, y * y, y * r, curve.log_p, curve.pulls])
    sums = (columns @ singles.T).astype(float)
    size = sums[0] + 1e-9
    shift, mean = sums[1] / size, sums[3] / size
    rr, yy = np.maximum(sums[[2, 4]] - size * np.array([shift, mean]) ** 2, 0)
    yr = sums[5] - size * shift * mean
    ee, ey = yy - 2 * yr + rr + 1e-6 * size, yy - yr
    slope, alone = ey / ee, sums[6]
    is_changed = np.array([change is not None for change in present])
    pulled = sums[7] ** 2 / (2 * size * noise.information)
    plain = size * (shift / sigma) ** 2 / 2
    following = np.zeros(len(size))
    if is_changed.any() or pulled.max() * (1 + curve.most_leverage) > WORTH_OFFERING:
        # The baseline's curve gives way towards rows that it is fitted to, or would be.
        leverage = size * noise.information / sigma**2 * curve.doubt(singles * curve.usable)
        boost = np.where(is_changed, 1 / (1 + leverage), 1 / np.maximum(1 - leverage, 1e-3))
        following = (boost - 1) * np.where(is_changed, np.maximum(plain, pulled), pulled)

    def gaussian(squares: Floats) -> tuple[Floats, Floats]:
        spread = curve.spread(np.maximum(squares, 0), size)
        logs = -size * np.log(np.sqrt(2 * np.pi) * spread * sigma)
        return spread, logs - squares / (2 * (spread * sigma) ** 2) - alone + following

    stretch, _ = gaussian(rr)
    set_spread, set_gain = gaussian(yy)
    own_spread, own_gain = gaussian(yy - slope * ey)
    stretch_gain = size * ((stretch**2 - 1) / 2 - np.log(stretch))
    shift_gain = np.maximum(plain, pulled) + following
    hopes = np.max([shift_gain + stretch_gain, set_gain, own_gain], axis=0)
    node = curve.baseline.node
    for k in np.flatnonzero(
        is_changed | ((hopes > WORTH_OFFERING) & (size > _FEWEST_ROWS))
    ).tolist():
        before = 0.0
        if change := present[k]:
            before = held[k] @ curve.log_ratio(change) + following[k]
            yield Offer(k, node, None, -before)
        usual = mean[k] - shift[k]
        ways = [
            (How.SET, Numbers(mean[k], 0.0, set_spread[k]), set_gain[k]),
            (
                How.FUNCTION,
                Numbers(mean[k] - slope[k] * usual, slope[k], own_spread[k]),
                own_gain[k],
            ),
        ]
        own = held[k, rows[k]] * curve.usable[rows[k]]
        if curve.sides is not None and size[k] - held[k] @ curve.exact > 1:
            # The sums took the values at a limit for exact ones.
            ways = [_way_to_a_limit(curve, *way[:2], held[k], following[k]) for way in ways]
        for how, s, hope in (
            (How.SHIFTED, 1.0, shift_gain),
            (How.RESCALED, stretch[k], stretch_gain),
        ):
            if hope[k] > WORTH_OFFERING:
                _, logs, pulls = curve.under(how, Numbers(shift[k], 1.0, s), rows[k])
                step = own @ pulls / (size[k] * noise.information)
                gain = own @ (logs - curve.log_p[rows[k]]) + step * (own @ pulls) / 2
                ways.append(
                    (how, Numbers(shift[k] + step * s * sigma, 1.0, s), gain + following[k])
                )
        for how, numbers, gain in ways:
            if gain > before or (change and how < change.how):
                yield Offer(k, node, Change(node, how, tuple(map(float, numbers))), gain - before)


def _way_to_a_limit(
    curve: Curve, how: How, numbers: Numbers, held: Floats, following: float
) -> tuple[How, Numbers, float]:
    held = held * curve.usable
    for _ in range(_LIMIT_STEPS):
        numbers = curve.least_squares(how, numbers, held)
    logs = curve.under(how, numbers, slice(None))[1]
    return how, numbers, float(held @ (logs - curve.log_p) + following)
