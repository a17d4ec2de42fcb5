"""A set of targets with its best weights, and the mechanisms that go with them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.mechanisms.family import (
    DRIFTS,
    EMPTY,
    Changes,
    hard_part,
)
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.weights import Quadratic, best_weights, expand
from causalprism.progress import pulse

_MOST_LOG_RATIO = 100.0
_LEAST_LOG_RATIO = -50.0
"""Smaller ratios change nothing, and would be slow to work with in single precision."""
_MOST_SWEEPS = 100
_SLIP = 2
_ENOUGH_UNTOUCHED = 0.15


@dataclass(frozen=True, eq=False)
class Fit:
    mechanisms: Mechanisms
    targets: tuple[Changes, ...]
    weights: Floats
    ratios: Floats
    """P_t(v) / P_fit(v), targets × rows."""
    log_fit: Floats
    """ln P_fit(v) / P(v) for each row."""
    _left: float = np.inf
    """The nats that more sweeps could gain, where that is known."""

    @classmethod
    def of(
        cls, mechanisms: Mechanisms, start: Mapping[Changes, float], *, is_held: bool = False
    ) -> Fit:
        """The best weights of the targets in ``start``, without those that get none.

        With ``is_held`` the weights stay as they start. The evidence is minus infinity if some row
        agrees with no target.
        """
        sample = mechanisms.sample
        columns = [mechanisms.log_ratio(target) for target in start]
        highest = np.full(len(sample), -np.inf)
        for rows, logs in columns:
            at = _index(rows, sample)
            highest[at] = np.maximum(highest[at], logs)
        ratios = np.zeros((len(start), len(sample)))
        for line, (rows, logs) in zip(ratios, columns, strict=True):
            pulse()
            at = _index(rows, sample)
            line[at] = np.exp(np.maximum(logs - highest[at], _LEAST_LOG_RATIO))
        weights = np.array(list(start.values()))
        if highest.min() == -np.inf:
            return cls(mechanisms, tuple(start), weights, ratios, highest)
        weights = weights / weights.sum() if is_held else best_weights(sample, ratios, weights)
        mixed = weights @ ratios + 1e-100
        kept = weights > 0
        ratios = ratios if kept.all() else ratios[kept]
        ratios /= mixed
        targets = tuple(target for target, keep in zip(start, kept, strict=True) if keep)
        return cls(mechanisms, targets, weights[kept], ratios, highest + np.log(mixed))

    @property
    def sample(self) -> Sample:
        return self.mechanisms.sample

    @cached_property
    def evidence(self) -> float:
        """ln P(mixed rows | baseline rows), up to a constant. See ``objective``."""
        return float(self.sample.counts @ self.log_fit) + self.mechanisms.evidence

    @cached_property
    def mixture(self) -> dict[Changes, float]:
        return dict(zip(self.targets, self.weights.tolist(), strict=True))

    @cached_property
    def is_soft(self) -> bool:
        return self.soft_changes > 0

    @cached_property
    def soft_changes(self) -> int:
        return sum(bool(change.how) for change in EMPTY.union(*self.targets))

    @property
    def negligible(self) -> float:
        """A gain that is not worth another round. Soft changes can always gain a little."""
        return max(2.0, self.soft_changes / 3) if self.is_soft else 0.01

    @cached_property
    def held(self) -> Floats:
        """The E-step: how many of each row's observations each target holds."""
        held = self.ratios * self.sample.counts
        held *= self.weights[:, None]
        return held

    def ratio(self, target: Changes) -> tuple[Integers, Floats]:
        """The rows that any ``target`` can give, and P_t(v) / P_fit(v) on them."""
        rows, logs = self.mechanisms.log_ratio(target)
        return rows, bounded_exp(logs - self.log_fit[_index(rows, self.sample)])

    def slope(self, target: Changes) -> float:
        """How fast the log-likelihood rises with the weight of any ``target``."""
        rows, ratio = self.ratio(target)
        return float(self.sample.counts[rows] @ ratio) - self.sample.total

    @cached_property
    def shrunk_means(self) -> dict[Changes, dict[Changes, float]]:
        """For each target, the mean ratio of each target that sets one state fewer."""
        return {target: _shrunk_means(self, target) for target in self.targets}

    def model(self, others: Sequence[Changes] = ()) -> Quadratic:
        """The second-order model over the targets, and after them ``others`` at weight 0."""
        if not others:
            return self._own_model
        columns = [self.ratio(target) for target in others]

        def block(span: slice) -> Floats:
            mine = self.ratios[:, span]
            ratios = np.zeros((len(mine) + len(others), mine.shape[1]))
            ratios[: len(mine)] = mine
            for line, (rows, ratio) in zip(ratios[len(mine) :], columns, strict=True):
                first, end = rows.searchsorted([span.start, span.stop])
                line[rows[first:end] - span.start] = ratio[first:end]
            return ratios

        return expand(self.sample, block, np.concatenate([self.weights, np.zeros(len(others))]))

    @cached_property
    def _own_model(self) -> Quadratic:
        return expand(self.sample, lambda span: self.ratios[:, span], self.weights)

    def with_mixture(self, start: Mapping[Changes, float]) -> Fit:
        """Other targets under the same mechanisms."""
        return Fit.of(self.mechanisms, start)

    def swept(
        self, heirs: Mapping[Changes, Changes] | None = None, held: Floats | None = None
    ) -> Fit:
        """The mechanisms refitted once, and then the weights. First ``heirs`` take over rows."""
        targets = [heirs.get(t, t) for t in self.targets] if heirs else self.targets
        start = {EMPTY: 0.0} if heirs or self.is_soft else {}
        for target, weight in zip(targets, self.weights, strict=True):
            start[target] = start.get(target, 0.0) + weight
        mechanisms = self.mechanisms.refitted(self.held if held is None else held, targets)
        return Fit.of(mechanisms, start)

    def moved(self, mixture: Mapping[Changes, float]) -> Fit:
        """The fit after the mechanisms have had some sweeps in which to follow ``mixture``."""
        mechanisms = self.mechanisms
        for _ in range(4):
            fit = Fit.of(mechanisms, mixture, is_held=True)
            mechanisms = mechanisms.refitted(fit.held, fit.targets)
        return Fit.of(mechanisms, mixture)

    @cached_property
    def drift_gains(self) -> Floats:
        """About what each of the ``DRIFTS`` adds to the merit."""
        held, mechanisms = self.held, self.mechanisms
        if not (self.is_soft and self.mixture.get(EMPTY, 0) > _ENOUGH_UNTOUCHED):
            return mechanisms.drift_gains(held, self.targets)
        # No soft change is exact, and what it leaves unexplained in its rows is no drift.
        rows = held[self.targets.index(EMPTY)]
        sample = self.sample.recounted(rows * (rows > 0.01 * self.sample.counts)).at_most(2**13)
        alone, everyone = mechanisms.on(sample), sample.counts[None]
        return alone.refitted(everyone, [EMPTY]).drift_gains(everyone, [EMPTY])

    def with_typical_drift(self) -> Fit:
        if (drift := float(DRIFTS[self.drift_gains.argmax()])) == self.mechanisms.drift:
            return self
        drifted = self.mechanisms.with_drift(drift)
        return Fit.of(drifted.refitted(self.held, self.targets), self.mixture)

    def settled(self, within: float = 0.1, goal: float | None = None) -> Fit:
        """Swept until about ``within`` nats are left to gain.

        With a ``goal`` for the evidence, stop once it is passed or is plainly out of reach.
        """
        if self.mechanisms.are_fixed and not self.is_soft:
            return self
        within *= 1 + self.soft_changes / 2
        if self._left <= within:
            return self
        before, fit, rate = self, self.swept(), 0.9
        for _ in range(_MOST_SWEEPS):
            gain = abs(fit.evidence - before.evidence)
            left = gain * rate / (1 - rate)
            if left < within:
                return replace(fit, _left=left)
            if goal and not fit.evidence < goal < fit.evidence + 3 * left:
                break
            fits = before, fit, fit.swept()
            if fits[2].evidence < fit.evidence - _SLIP * within:
                break  # the steps are approximate, and have begun to lead away from the top
            rate = _rate(*fits)
            before, fit = fits[1:]
            if rate > 0.5 and abs(fit.evidence - before.evidence) * rate / (1 - rate) > within:
                fit = max(fit, _leap(before, fit, rate), key=lambda one: one.evidence)
        return fit


def bounded_exp(logs: Floats) -> Floats:
    """Ratios that stay finite when squared and summed."""
    return np.exp(np.minimum(logs, _MOST_LOG_RATIO))


def _index(rows: Integers, sample: Sample) -> Integers | slice:
    return slice(None) if len(rows) == len(sample) else rows


def _rate(*fits: Fit) -> float:
    """The factor by which three successive fits converge."""
    counts = fits[0].sample.counts
    first, second = (after.log_fit - before.log_fit for before, after in pairwise(fits))
    change = math.sqrt(counts @ (second - first) ** 2 / (counts @ first**2 + 1e-24))
    return min(max(1 - change, 0.3), 0.98)


def _leap(before: Fit, fit: Fit, rate: float) -> Fit:
    """Where slow sweeps are heading, by Aitken's extrapolation of the rows that targets hold."""
    if before.targets != fit.targets:
        return fit
    held = fit.held
    held = np.maximum(held + (held - before.held) * (rate / (1 - rate)), held / 4)
    held *= fit.sample.counts / held.sum(axis=0)
    return fit.swept(held=held).swept()


def _shrunk_means(fit: Fit, target: Changes) -> dict[Changes, float]:
    tables, sample = fit.mechanisms.tables, fit.sample
    if not tables or not (hard := hard_part(target)):
        return {}
    places, sums = tables.cells.places(hard), np.zeros(len(hard))
    rest = fit.mechanisms.log_ratio(target.difference(hard))[1]
    for span in sample.spans(len(hard) // 4):
        differs = tables.uses.contradicts(hard, span)
        misses = differs.sum(axis=0, dtype=np.int16)
        (close,) = (misses <= 1).nonzero()
        surprise = tables.surprise[span].take(close, axis=0).T[places]
        whole = surprise.sum(axis=0) + rest[span][close] - fit.log_fit[span][close]
        agrees = differs.take(close, axis=1) == misses[close]
        sums += (bounded_exp(whole - surprise) * agrees) @ sample.counts[span][close]
    means = (sums / sample.total).tolist()
    return {target - {change}: mean for change, mean in zip(hard, means, strict=True)}
