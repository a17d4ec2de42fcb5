"""A set of targets with its best weights, and the CPDs that go with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.sample import Sample, spans
from causalprism.mixtures.likelihood.tables import Cpds, Tables
from causalprism.mixtures.likelihood.values import EMPTY, Coded
from causalprism.mixtures.likelihood.weights import Quadratic, best_weights, expand

_MOST_LOG_RATIO = 100.0
_MOST_SWEEPS = 200


class Move(NamedTuple):
    gone: frozenset[Coded]
    new: Coded | None
    """The target that takes their place."""

    def applied(self, targets: Sequence[Coded]) -> list[Coded]:
        kept = [target for target in targets if target not in self.gone]
        return kept if self.new is None or self.new in kept else [*kept, self.new]


@dataclass(frozen=True)
class Fit:
    sample: Sample
    tables: Tables
    cpds: Cpds
    targets: tuple[Coded, ...]
    weights: Floats
    ratios: Floats
    """P_t(v) / P_fit(v), targets × rows."""
    log_fit: Floats
    """ln P_fit(v) / P(v) for each row."""

    @cached_property
    def evidence(self) -> float:
        """The log-likelihood of both samples, up to a constant."""
        return float(self.sample.counts @ self.log_fit) + self.cpds.evidence

    @cached_property
    def divisors(self) -> Floats:
        """For each CPD row, what its counts are divided by."""
        return self.tables.divisors(self.cpds.counts)

    @property
    def mixture(self) -> dict[Coded, float]:
        return dict(zip(self.targets, self.weights.tolist(), strict=True))

    def ratio(self, target: Coded) -> tuple[Integers, Floats]:
        """The rows that agree with any ``target``, and P_t(v) / P_fit(v) on them."""
        rows, logs = _log_ratio(self.sample, self.cpds, target)
        return rows, bounded_exp(logs - self.log_fit[rows])

    @cached_property
    def shrunk_means(self) -> dict[Coded, dict[Coded, float]]:
        """For each target, the mean ratio of each target that sets one node fewer."""
        return {target: _shrunk_means(self, target) for target in self.targets}

    def model(self, others: Sequence[Coded] = ()) -> Quadratic:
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

    def slope(self, target: Coded) -> float:
        """How fast the log-likelihood rises with the weight of any ``target``."""
        rows, ratio = self.ratio(target)
        return float(self.sample.counts[rows] @ ratio) - self.sample.total

    def with_mixture(self, start: Mapping[Coded, float]) -> Fit:
        """Other targets under the same CPDs."""
        return fit_weights(self.sample, self.tables, self.cpds, start)

    def swept(self, move: Move | None = None) -> Fit:
        """The CPDs refitted once, and then the weights. A ``move`` first hands rows over."""
        heirs = [move.new or EMPTY if move and t in move.gone else t for t in self.targets]
        sets = np.array([self.sample.values.sets(heir) for heir in heirs])
        start = {EMPTY: 0.0} if move else {}
        for heir, weight in zip(heirs, self.weights, strict=True):
            start[heir] = start.get(heir, 0.0) + weight
        cpds = self.tables.refit(self.sample, self.ratios, ~sets * self.weights[:, None])
        return fit_weights(self.sample, self.tables, cpds, start)

    def settled(self, within: float = 0.1, goal: float | None = None) -> Fit:
        """CPDs and weights refitted in turn, until about ``within`` nats are left to gain.

        With a ``goal`` for the evidence, stop once it is passed or is plainly out of reach.
        """
        if self.tables.known:
            return self
        before, fit, rate = self, self.swept(), 0.9
        for _ in range(_MOST_SWEEPS):
            gain = abs(fit.evidence - before.evidence)
            left = gain * rate / (1 - rate)
            if left < within or (goal and not fit.evidence < goal < fit.evidence + 3 * left):
                break
            after = fit.swept()
            rate = _rate(before.cpds.counts, fit.cpds.counts, after.cpds.counts)
            before, fit = fit, after
            if rate > 0.5 and abs(fit.evidence - before.evidence) * rate / (1 - rate) > within:
                fit = max(fit, _leap(before, fit, rate), key=lambda one: one.evidence)
        return fit


def _rate(*counts: Floats) -> float:
    """The factor by which three successive tables of counts converge."""
    first, second = np.diff(np.sqrt(counts), axis=0)
    change = np.linalg.norm(second - first) / (np.linalg.norm(first) + 1e-12)
    return float(np.clip(1 - change, 0.3, 0.98))


def _leap(before: Fit, fit: Fit, rate: float) -> Fit:
    """Where slow sweeps are heading, by Aitken's extrapolation. A sweep makes it a true fit."""
    surprise = np.empty_like(fit.cpds.surprise)
    for span in fit.sample.spans():
        step = (fit.cpds.surprise[span] - before.cpds.surprise[span]) * (rate / (1 - rate))
        surprise[span] = fit.cpds.surprise[span] + step.clip(-1, 1)
    cpds = replace(fit.cpds, surprise=surprise)
    return fit_weights(fit.sample, fit.tables, cpds, fit.mixture).swept()


def fit_weights(sample: Sample, tables: Tables, cpds: Cpds, start: Mapping[Coded, float]) -> Fit:
    """The best weights of the targets in ``start``, without those that get none.

    The evidence is minus infinity if some row agrees with no target.
    """
    columns = [_log_ratio(sample, cpds, target) for target in start]
    highest = np.full(len(sample), -np.inf)
    for rows, logs in columns:
        sample.pulse()
        highest[rows] = np.maximum(highest[rows], logs)
    ratios = np.zeros((len(start), len(sample)))
    for line, (rows, logs) in zip(ratios, columns, strict=True):
        sample.pulse()
        line[rows] = np.exp(np.maximum(logs - highest[rows], -_MOST_LOG_RATIO))
    weights = np.array(list(start.values()))
    if np.isinf(highest).any():
        return Fit(sample, tables, cpds, tuple(start), weights, ratios, highest)
    weights = best_weights(sample, ratios, weights)
    mixed = weights @ ratios
    kept = weights > 0
    ratios = ratios if kept.all() else ratios[kept]
    for span in sample.spans(len(ratios)):
        ratios[:, span] /= mixed[span]
    targets = tuple(target for target, keep in zip(start, kept, strict=True) if keep)
    return Fit(sample, tables, cpds, targets, weights[kept], ratios, highest + np.log(mixed))


def bounded_exp(logs: Floats) -> Floats:
    """Ratios that stay finite when squared and summed."""
    return np.exp(np.minimum(logs, _MOST_LOG_RATIO))


def _shrunk_means(fit: Fit, target: Coded) -> dict[Coded, float]:
    if not target:
        return {}
    sample = fit.sample
    nodes, codes = sample.values.split(target)
    sums = np.zeros(len(nodes))
    for span in sample.spans(len(nodes) // 4):
        differs = sample.codes[nodes, span] != codes[:, None]
        misses = differs.sum(axis=0, dtype=np.int16)
        (close,) = (misses <= 1).nonzero()
        surprise = fit.cpds.surprise[span].take(close, axis=0).T[nodes]
        ratios = bounded_exp(surprise.sum(axis=0) - fit.log_fit[span][close] - surprise)
        agrees = differs.take(close, axis=1) == misses[close]
        sums += (ratios * agrees) @ sample.counts[span][close]
    means = (sums / sample.total).tolist()
    return {target - {value}: mean for value, mean in zip(sorted(target), means, strict=True)}


def _log_ratio(sample: Sample, cpds: Cpds, target: Coded) -> tuple[Integers, Floats]:
    """The rows that agree with ``target``, and ln P_t(v) / P(v) on them."""
    if target in cpds.log_ratios:
        return cpds.log_ratios[target]
    rows = sample.agreeing(target)
    logs = np.zeros(len(rows))
    if len(target) == 1:
        logs[:] = cpds.surprise[:, sample.values.node[min(target)]][rows]
    elif target:
        sets = sample.values.sets(target).astype(float)
        for span in spans(len(rows), len(sets), sample.pulse):
            logs[span] = cpds.surprise.take(rows[span], axis=0) @ sets
    if sample.is_small:
        cpds.log_ratios[target] = rows, logs
    return rows, logs
