"""The mechanisms of counts, which a target multiplies by a factor.

Each cell's programmes are integrated out by Laplace's approximation, under each target in turn. So
a change that the programmes could explain counts for little, and a gene that falls alone for much.
Each gene's level has a Gaussian prior from the baseline, which drift widens.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import kl_div

from causalprism.arrays import Floats, Integers, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms.count_fitting import (
    BaselineCounts,
    programmes_of,
    turned,
)
from causalprism.mixtures.likelihood.mechanisms.family import (
    DRIFTS,
    WORTH_OFFERING,
    Z_95,
    Change,
    Changes,
    How,
    Offer,
    Size,
    users,
)
from causalprism.mixtures.likelihood.sample import Sample

_SEEDS = (-1.5, 1.0)
_MOST_SEEDED = 300
_PROGRAMME_STEPS = 2
_FACTOR_PRECISION = 0.3
"""Of the prior of a change's log. It keeps the factor finite where a gene falls to nothing."""
_FAINTEST = 0.08
_WANDER = 0.4
"""How far the log of a gene's mean moves under a drift of 1."""
_DRIFTED = 4.0
_FAR_FROM_FITTED = 1.0
"""In squared standard errors of a cell's programmes."""


class Cells(NamedTuple):
    """One sample, with each cell's programmes fitted as if nothing had hit it. Genes × rows."""

    sample: Sample
    counts: Singles
    means: Singles
    lifts: Singles
    """1 + a·count, by which a row's curvature differs from the usual."""
    shapes: Singles
    """count + 1/a, by which ln(1 + a·μ) enters the likelihood."""
    loadings: Singles
    """Programmes × genes, turned to suit the depths of these cells."""
    programmes: Singles
    doubts: Floats
    """For each gene, the variance that the baseline leaves in its level."""
    gained: float = 0.0
    """The part of the evidence that the ``means`` have taken over since they were fitted."""

    @classmethod
    def of(cls, baseline: BaselineCounts, sample: Sample) -> Cells:
        counts, means, doubts = baseline.read(sample)
        loadings = turned(baseline.loadings, means, baseline.dispersions)[0]
        z = programmes_of(counts, means, baseline.dispersions, loadings)
        means *= np.exp(loadings.T @ z)
        lifts, shapes = 1 + baseline.dispersions * counts, counts + baseline.dispersions**-1
        return cls(sample, counts, means, lifts, shapes, loadings, z, doubts)

    def moved(self, steps: Singles) -> Cells:
        """With the programmes moved by ``steps``."""
        programmes: Singles = self.programmes + steps
        by_row = (
            self.loadings @ self.counts * steps + (self.programmes**2 - programmes**2) / 2
        ).sum(0)
        return self._replace(
            means=self.means * np.exp(self.loadings.T @ steps),
            programmes=programmes,
            gained=self.gained + float(self.sample.counts @ by_row),
        )


class Under(NamedTuple):
    """The rows under one target."""

    genes: list[int]
    log_ratio: Reals
    pulls: Reals
    precisions: Reals
    """Changed genes × rows: the slope and the curvature of ln q in the gene's log."""
    moved: Reals
    """Programmes × rows: how far the target moves each cell's most probable programmes."""


@dataclass(frozen=True, eq=False)
class Counts:
    baseline: BaselineCounts
    cells: Cells
    levels: Floats
    """For each gene, the log of its mean in the mixed rows over that in the baseline."""
    logs: Mapping[Change, float] = field(default_factory=dict)
    alone: Floats | float = 0.0
    """For each gene, the information on its level in the rows that leave it alone."""
    sizes: Mapping[Change, float] = field(default_factory=dict)
    """For each change, the information on its log."""
    drift: float = 0.0

    @classmethod
    def start(cls, baseline: BaselineCounts, sample: Sample) -> Counts:
        return cls(baseline, Cells.of(baseline, sample), np.zeros(len(baseline.nodes)))

    @cached_property
    def nodes(self) -> frozenset[int]:
        return frozenset(self.baseline.nodes)

    @cached_property
    def evidence(self) -> float:
        cells, spread = self.cells, _log1p(self.baseline.dispersions * self._means)
        spread *= cells.shapes
        by_row = self.levels.astype(np.float32) @ cells.counts - spread.sum(axis=0, dtype=float)
        by_row += self._unfitted
        occam = self.levels**2 / self._variances + np.log1p(self._variances * self.alone)
        large = _FACTOR_PRECISION * sum(log**2 for log in self.logs.values())
        return float(cells.gained + cells.sample.counts @ by_row - (occam.sum() + large) / 2)

    def on(self, sample: Sample) -> Counts:
        return replace(self, cells=Cells.of(self.baseline, sample))

    def refitted(self, held: Floats, targets: Sequence[Changes]) -> Counts:
        """One step of Fisher scoring. A changed gene's two means are fitted apart."""
        slopes, information = self._sums(held, targets)
        own = {c: places for c, places in users(targets).items() if c.node in self.nodes}
        genes, uses = [self._places[c.node] for c in own], np.zeros((len(targets), len(own)))
        is_alone = np.ones(slopes.shape)
        for change, (gene, places) in enumerate(zip(genes, own.values(), strict=True)):
            for place in places:
                is_alone[place, gene], uses[place, change] = 0, 1
        alone = (information * is_alone).sum(axis=0)
        slope = (slopes * is_alone).sum(axis=0) - self.levels / self._variances
        steps = _log_step(slope, alone + 1 / self._variances)
        now = np.array([self._log(change) for change in own])
        told = (information[:, genes] * uses).sum(axis=0) + _FACTOR_PRECISION
        pulls = (slopes[:, genes] * uses).sum(axis=0) - _FACTOR_PRECISION * now
        now += _log_step(pulls, told * self._unshared[genes]) - steps[genes]
        logs, sizes = (dict(zip(own, one.tolist(), strict=True)) for one in (now, told))
        # Levels that move together shift the programmes, and their expansion holds only nearby.
        cells = self.cells
        if 2 * self._unfitted.mean() > _FAR_FROM_FITTED:
            cells = cells.moved((self._slopes / self._curvatures).clip(-1, 1).astype(np.float32))
        levels = (self.levels + steps).clip(-3, 3)
        return replace(self, cells=cells, levels=levels, logs=logs, alone=alone, sizes=sizes)

    def log_ratio(self, changes: Sequence[Change], rows: Integers) -> Floats:
        return self._under(tuple(changes)).log_ratio[rows].astype(float)

    @cached_property
    def seeds(self) -> Sequence[Change]:
        nodes = [self.baseline.nodes[gene] for gene in self._seeded]
        return [Change(node, How.MULTIPLIED, (log,)) for log in _SEEDS for node in nodes]

    def factors(self, rows: Integers) -> Singles:
        counts, shapes, given = (
            one[self._seeded].take(rows, axis=1)
            for one in (self.cells.counts, self.cells.shapes, self._given)
        )
        logs = [
            counts * log - shapes * np.log(given + (1 - given) * math.exp(log)) for log in _SEEDS
        ]
        return np.asarray(np.exp(np.concatenate(logs).clip(-18, 12)).T)

    def offers(self, held: Floats, targets: Sequence[Changes]) -> Iterator[Offer]:
        slopes, information = self._sums(held, targets)
        information, doubts = information * self._unshared + 1e-9, self._doubts
        for place, target in enumerate(targets):
            slope, known = slopes[place], information[place]
            # The gene's level gives way towards rows that it is fitted to, or would be.
            kept = np.maximum(1 - known * doubts, 1 / (1 + known * self._variances))
            logs = _log_step(slope / kept, known + _FACTOR_PRECISION)
            gains = (
                kl_div(np.maximum(known + slope, 0), known) / kept - _FACTOR_PRECISION * logs**2 / 2
            )
            for change in self._own(target):
                gene, log = self._places[change.node], self._log(change)
                gains[gene], kept[gene] = 0, 1 + known[gene] * doubts[gene]
                unchanged = held[place] @ self._precisions[gene] * self._unshared[gene]
                loss = log**2 / 2 * (2 * known[gene] + unchanged) / 3 + log * slope[gene]
                yield Offer(place, change.node, None, -loss / kept[gene])
                if abs(slope[gene]) > np.sqrt(2 * WORTH_OFFERING * known[gene]):
                    logs[gene] = log + _log_step(slope[gene], known[gene])
                    gains[gene] = kl_div(max(known[gene] + slope[gene], 0), known[gene])
            for gene in np.flatnonzero(gains > WORTH_OFFERING / 2).tolist():
                node = self.baseline.nodes[gene]
                yield Offer(
                    place, node, Change(node, How.MULTIPLIED, (float(logs[gene]),)), gains[gene]
                )

    def drift_evidence(self, held: Floats, targets: Sequence[Changes]) -> Floats:
        information = (self.alone * self._unshared)[:, None]
        pulls = (information + 1 / self._variances[:, None]) * self.levels[:, None]
        variances = self.cells.doubts[:, None] + (_WANDER * DRIFTS) ** 2
        evidence = pulls**2 / (information + 1 / variances) - np.log1p(variances * information)
        return np.asarray((evidence - evidence[:, :1]) / 2)

    def with_drift(self, drift: float) -> Counts:
        return replace(self, drift=drift)

    def scores(self, changes: Sequence[Change], rows: Integers) -> tuple[Floats, Integers]:
        """Each change has two parameters: its own log, and its gene's level."""
        under, sizes = self._under(tuple(changes)), [self.sizes[change] for change in changes]
        own = under.pulls[:, rows].T / np.sqrt(sizes * self._unshared[under.genes])
        usual = self._pulls[under.genes][:, rows].T * np.sqrt(self._doubts[under.genes])
        places = np.array([self._changed[change] for change in changes], dtype=np.intp)
        return np.hstack([own, -usual]), np.append(places, places + len(self.logs))

    def constraints(self) -> sparse.csr_array:
        return sparse.csr_array((0, 2 * len(self.logs)))

    def sizes_of(
        self, changes: Sequence[Change], held: Floats, error: Callable[[Reals], float]
    ) -> Iterator[Size]:
        under, weights = self._under(tuple(changes)), held / held.sum()
        for change, gene, pulls, precisions in zip(
            changes, under.genes, under.pulls, under.precisions, strict=True
        ):
            log = self._log(change)
            reach = Z_95 * np.sqrt(error(pulls) ** 2 + self._doubts[gene])
            precision = (
                weights @ (2 * precisions + self._precisions[gene]) / 3 * self._unshared[gene]
            )
            factor, low, high = np.exp(log + np.clip([0, -reach, reach], -9, 9)).tolist()
            effect = float(log * np.sqrt(precision))
            drift = abs(log) / (_DRIFTED * _WANDER) * (abs(log) > _FAINTEST)
            yield Size(
                "multiplied", factor, low, high, None, effect**2 / 2, effect, like_drift=drift
            )

    def _log(self, change: Change) -> float:
        return self.logs.get(change, change.start[0])

    def _own(self, target: Changes) -> tuple[Change, ...]:
        return tuple(sorted(change for change in target if change.node in self.nodes))

    def _under(self, changes: tuple[Change, ...]) -> Under:
        if changes in self._known:
            return self._known[changes]
        genes = [self._places[change.node] for change in changes]
        logs = np.array([self._log(change) for change in changes], dtype=np.float32)[:, None]
        counts, dispersions = self.cells.counts[genes], self.baseline.dispersions[genes]
        loadings, lifts = self.cells.loadings[:, genes], self.cells.lifts[genes]
        # The other genes and the prior hold the programmes back, to second order.
        # With one gene or none, dot is many times quicker than @.
        squares, pull = loadings**2, self._slopes - loadings.dot(self._pulls[genes])
        stiffness = np.maximum(self._curvatures - squares.dot(self._precisions[genes]), 1)
        moved, usual = np.zeros_like(pull), self._means[genes]
        for step in range(_PROGRAMME_STEPS + 1):
            shifts = logs + loadings.T @ moved
            means = usual * np.exp(shifts)
            given = 1 / (1 + dispersions * means)
            pulls, precisions = (counts - means) * given, means * given * given * lifts
            if step < _PROGRAMME_STEPS:
                slope = pull - stiffness * moved + loadings.dot(pulls)
                moved += (slope / (stiffness + squares.dot(precisions))).clip(-1.5, 1.5)
        direct = counts * shifts + self.cells.shapes[genes] * np.log(given / self._given[genes])
        shared = moved * (pull - stiffness * moved / 2)
        log_ratio = direct.sum(axis=0) + shared.sum(axis=0) - self._unfitted
        self._known[changes] = Under(genes, log_ratio * bool(genes), pulls, precisions, moved)
        return self._known[changes]

    def _sums(self, held: Floats, targets: Sequence[Changes]) -> tuple[Floats, Floats]:
        """Targets × genes: the slope and the curvature in each gene's log, over a target's rows."""
        singles, loadings = held.astype(np.float32), self.cells.loadings
        unders = [self._under(self._own(target)) for target in targets]
        # One product for all targets reads the large matrix only once.
        lines = [
            singles,
            *(under.moved * rows for under, rows in zip(unders, singles, strict=True)),
        ]
        sums = (self._precisions @ np.concatenate(lines).T).T
        information, moved = sums[: len(held)], sums[len(held) :].reshape(-1, *loadings.shape)
        slopes = (self._pulls @ singles.T).T - (moved * loadings).sum(axis=1)
        for place, (under, rows) in enumerate(zip(unders, singles, strict=True)):
            slopes[place, under.genes] = under.pulls @ rows
            information[place, under.genes] = under.precisions @ rows
        return slopes.astype(float), information.astype(float)

    @cached_property
    def _known(self) -> dict[tuple[Change, ...], Under]:
        return {}

    @cached_property
    def _places(self) -> dict[int, int]:
        return {node: place for place, node in enumerate(self.baseline.nodes)}

    @cached_property
    def _changed(self) -> dict[Change, int]:
        return {change: place for place, change in enumerate(self.logs)}

    @cached_property
    def _seeded(self) -> Integers:
        """Only in a gene with many counts can a part of the cells stand out by that gene alone."""
        information = self.baseline.information
        best = np.argsort(-information, kind="stable")[:_MOST_SEEDED]
        return best[: 1 + np.count_nonzero(self._precisions[best[1:]].mean(axis=1) > 0.3)]

    @cached_property
    def _variances(self) -> Floats:
        """Of the levels' priors."""
        return self.cells.doubts + (_WANDER * self.drift) ** 2

    @cached_property
    def _doubts(self) -> Floats:
        """The variances of the levels, given both samples."""
        return 1 / (1 / self._variances + self.alone * self._unshared)

    @cached_property
    def _means(self) -> Reals:
        return self.cells.means * np.exp(self.levels).astype(np.float32)[:, None]

    @cached_property
    def _given(self) -> Reals:
        return 1 / (1 + self.baseline.dispersions * self._means)

    @cached_property
    def _pulls(self) -> Reals:
        return (self.cells.counts - self._means) * self._given

    @cached_property
    def _precisions(self) -> Reals:
        return self._means * self._given * self._given * self.cells.lifts

    @cached_property
    def _slopes(self) -> Reals:
        return self.cells.loadings @ self._pulls - self.cells.programmes

    @cached_property
    def _curvatures(self) -> Reals:
        return 1 + self.cells.loadings**2 @ self._precisions

    @cached_property
    def _unfitted(self) -> Reals:
        """For each row, what fitting its programmes anew would gain."""
        return np.asarray((self._slopes**2 / self._curvatures).sum(axis=0) / 2)

    @cached_property
    def _unshared(self) -> Floats:
        """For each gene, the part of its information that the programmes leave."""
        shared = self.cells.loadings**2 / self._curvatures.mean(axis=1)[:, None]
        left = 1 - self._precisions.mean(axis=1) * shared.sum(axis=0)
        return np.asarray(np.maximum(left, 0.3), dtype=float)


def _log1p(values: Reals) -> Reals:
    """As exact as numpy's, which can take four times as long. It overwrites ``values``."""
    rounded = values + 1
    values -= rounded - 1
    values /= rounded
    values += np.log(rounded, out=rounded)
    return values


def _log_step(slope: Floats | float, information: Floats | float) -> Floats:
    """Newton's step in the log of a mean, held back where it would overshoot."""
    ratio = slope / information
    return np.asarray(np.where(ratio > 0, np.log1p(np.abs(ratio)), np.maximum(ratio, -1)))
