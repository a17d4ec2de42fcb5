"""A set of targets with its best weights, and the CPDs that go with them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.sample import Sample, spans
from causalprism.mixtures.likelihood.tables import Cpds, Tables
from causalprism.mixtures.likelihood.values import Coded
from causalprism.mixtures.likelihood.weights import best_weights

_MOST_LOG_RATIO = 100.0
_MOST_SWEEPS = 200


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

    @property
    def mixture(self) -> dict[Coded, float]:
        return dict(zip(self.targets, self.weights.tolist(), strict=True))

    def ratio(self, target: Coded) -> tuple[Integers, Floats]:
        """The rows that agree with any ``target``, and P_t(v) / P_fit(v) on them."""
        rows, logs = _log_ratio(self.sample, self.cpds, target)
        return rows, bounded_exp(logs - self.log_fit[rows])

    def with_mixture(self, start: Mapping[Coded, float]) -> Fit:
        """Other targets under the same CPDs."""
        return fit_weights(self.sample, self.tables, self.cpds, start)

    def swept(self) -> Fit:
        """The CPDs refitted once, and then the weights."""
        sets = np.zeros((len(self.targets), len(self.sample.codes)))
        for line, target in zip(sets, self.targets, strict=True):
            line[self.sample.values.split(target)[0]] = 1
        cpds = self.tables.refit(self.sample, self.ratios * self.weights[:, None], sets)
        return fit_weights(self.sample, self.tables, cpds, self.mixture)

    def settled(self, within: float = 0.1, goal: float | None = None) -> Fit:
        """CPDs and weights refitted in turn, until about ``within`` nats are left to gain.

        With a ``goal`` for the evidence, stop once it is passed or is plainly out of reach.
        """
        if self.tables.known:
            return self
        fit, last_gain = self, math.inf
        for sweep in range(_MOST_SWEEPS):
            before, fit = fit.evidence, fit.swept()
            gain = abs(fit.evidence - before)
            rate = min(gain / last_gain, 0.98) if sweep else 0.9
            left, last_gain = max(gain * rate / (1 - rate), gain / 4), gain + 1e-12
            if left < within:
                break
            if goal is not None and not fit.evidence < goal < fit.evidence + 3 * left + gain:
                break
        return fit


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


def with_lines(fit: Fit, others: Sequence[Coded]) -> Floats:
    """The fit's ratios, and below them those of ``others``."""
    ratios = np.zeros((len(fit.targets) + len(others), len(fit.sample)))
    ratios[: len(fit.targets)] = fit.ratios
    for line, target in zip(ratios[len(fit.targets) :], others, strict=True):
        rows, ratio = fit.ratio(target)
        line[rows] = ratio
    return ratios


def bounded_exp(logs: Floats) -> Floats:
    """Ratios that stay finite when squared and summed."""
    return np.exp(np.minimum(logs, _MOST_LOG_RATIO))


def _log_ratio(sample: Sample, cpds: Cpds, target: Coded) -> tuple[Integers, Floats]:
    """The rows that agree with ``target``, and ln P_t(v) / P(v) on them."""
    rows = sample.agreeing(target)
    logs = np.zeros(len(rows))
    if target:
        sets = np.zeros(len(sample.codes))
        sets[sample.values.node[list(target)]] = 1
        for span in spans(len(rows), len(sets), sample.pulse):
            logs[span] = cpds.surprise.take(rows[span], axis=0) @ sets
    return rows, logs
