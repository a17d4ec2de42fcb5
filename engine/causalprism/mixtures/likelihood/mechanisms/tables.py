"""The mechanisms of categories: tables, which a target sets to a state, tilts or replaces.

Estimated CPDs get a Dirichlet prior and are integrated out, in the manner of collapsed variational
Bayes (CVB0): a mixed row is judged by the counts of all *other* rows. Otherwise a row with a rare
setting of the parents would explain itself, and hide the intervention that hit it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from causalprism.arrays import MISSING, Floats, Integers, Reals, Singles
from causalprism.mixtures.likelihood.mechanisms import dirichlet
from causalprism.mixtures.likelihood.mechanisms.cells import Cells, Shape, Uses
from causalprism.mixtures.likelihood.mechanisms.family import (
    DRIFTS,
    Z_95,
    Change,
    Changes,
    Offer,
    Size,
    users,
)
from causalprism.mixtures.likelihood.mechanisms.prior import Prior
from causalprism.mixtures.likelihood.mechanisms.table_offers import Holding
from causalprism.mixtures.likelihood.sample import Sample, spans
from causalprism.progress import pulse

IMPOSSIBLE = 1e-40
"""Stands in for a zero of a known CPD: small enough that one such row pays for a target."""

_KNOWN_ROWS = 1e8
"""A known CPD row counts as this many baseline rows, once drift makes it less than certain."""
_MOST_SURPRISE = 12.0
_LARGE = 2**22


class OwnTable(NamedTuple):
    """A soft change's table, and its ln q for each row."""

    counts: Floats
    log_q: Floats
    log_predictive: float = 0.0


@dataclass(frozen=True, eq=False)
class Tables:
    uses: Uses
    priors: Sequence[Prior]
    """One for each node, unless the CPDs are known."""
    baseline: Floats
    """For each cell, the baseline's count with the prior's."""
    waived: Floats
    """For each CPD row, the prior counts that are left out of its total."""
    unseen_totals: Floats
    """For each CPD row, the total that the prior alone would give it."""
    counts: Floats
    """For each cell, ``prior`` and the mixed rows whose target left the node alone."""
    surprise: Floats
    """Rows × nodes: −ln p."""
    own: Mapping[Change, OwnTable] = field(default_factory=dict)
    evidence: float = 0.0
    drift: float = 0.0

    @classmethod
    def estimated(cls, shapes: Sequence[Shape], priors: Sequence[Prior], sample: Sample) -> Tables:
        return cls._of_priors(Uses(Cells(shapes, sample), sample), priors)

    @classmethod
    def _of_priors(cls, uses: Uses, priors: Sequence[Prior]) -> Tables:
        cells = uses.layout
        pairs = list(zip(priors, cells.used, strict=True))
        pseudo = [prior.counts(used) for prior, used in pairs]
        tables = [prior.seen[used] + own for (prior, used), own in zip(pairs, pseudo, strict=True)]
        counts = _flat(tables)
        waived, unseen = (
            np.concatenate([*parts, [0]])
            for parts in (
                [prior.waived(used) for prior, used in pairs],
                [own.sum(axis=1) for own in pseudo],
            )
        )
        return cls(uses, priors, counts, waived, unseen, counts, np.empty(0))._read()

    @classmethod
    def known(cls, shapes: Sequence[Shape], cpds: Sequence[Floats], sample: Sample) -> Tables:
        cells = Cells(shapes, sample)
        pairs = zip(cpds, cells.used, strict=True)
        tables = [(cpd[used] + IMPOSSIBLE) * _KNOWN_ROWS for cpd, used in pairs]
        counts = _flat(tables)
        zeros = np.zeros(len(cells.starts))
        return cls(Uses(cells, sample), (), counts, zeros, zeros, counts, np.empty(0))._read()

    @property
    def cells(self) -> Cells:
        return self.uses.layout

    @cached_property
    def nodes(self) -> frozenset[int]:
        return frozenset(self.cells.place)

    @property
    def is_fixed(self) -> bool:
        """Whether the mixed rows have no say in the CPDs."""
        return not self.priors and not self.drift

    @cached_property
    def prior(self) -> Floats:
        """The ``baseline``, counting as far as the drift allows."""
        return self._discounted(self.drift)

    def divisors(self, counts: Floats) -> Floats:
        """For each CPD row, what its ``counts`` are divided by."""
        totals = np.add.reduceat(counts, self.cells.starts)
        return np.maximum(totals - self.waived, 1e-3 * totals)

    def on(self, sample: Sample) -> Tables:
        return replace(self, uses=Uses(self.cells, sample))._read()

    def retuned(self) -> Tables:
        """With priors chosen anew, from the mixed rows' counts as well as the baseline's."""
        priors, alone = [], np.maximum(self.counts - self.prior, 0)
        for shape, prior, used in zip(self.cells.shapes, self.priors, self.cells.used, strict=True):
            pulse()
            pooled, rows = prior.seen.copy(), self.cells.table(shape.node.variable, alone)
            pooled[used] += rows * (rows > 0.05)
            priors.append(prior.retuned(pooled))
        return Tables._of_priors(self.uses, priors).with_drift(self.drift)

    def refitted(self, held: Floats, targets: Sequence[Changes]) -> Tables:
        tables = self if self.is_fixed else self._with_cpds(held, targets)
        soft = {c: places for c, places in users(targets).items() if c.node in self.nodes}
        if not soft and not self.own:
            return tables
        own, evidence = {}, 0.0 if self.is_fixed else tables.evidence
        for change, places in soft.items():
            own[change], overlooked = tables._own_table(change, held[places].sum(axis=0))
            evidence += overlooked
        return replace(tables, own=own, evidence=evidence)

    def log_ratio(self, changes: Sequence[Change], rows: Integers) -> Floats:
        places = self.cells.places(changes)
        if len(places) == 1:
            logs = self.surprise[:, places[0]][rows].astype(float)
        else:
            is_changed, logs = self.cells.changed_by(frozenset(changes)), np.empty(len(rows))
            for span in spans(len(rows), len(is_changed)):
                logs[span] = self.surprise.take(rows[span], axis=0) @ is_changed
        for change, place in zip(changes, places, strict=True):
            if change.how:
                own = self.own.get(change)
                logs += own.log_q[rows] if own else -self.surprise[rows, place]
        return logs

    @property
    def seeds(self) -> Sequence[Change]:
        return self.cells.values

    def factors(self, rows: Integers) -> Singles:
        cells, codes = self.cells, self.uses.codes.take(rows, axis=1).T
        factors = np.zeros((len(rows), len(cells.values)), dtype=np.float32)
        shown = np.minimum(codes, cells.sizes - 1) if self.uses.has_blanks else codes
        places = shown + cells.first_value[:-1] + np.arange(len(rows))[:, None] * len(cells.values)
        surprise = self.surprise.take(rows, axis=0).astype(np.float32)
        factors.ravel()[places] = np.exp(np.minimum(surprise, _MOST_SURPRISE))
        if self.uses.has_blanks:
            factors[(codes == MISSING).repeat(cells.sizes, axis=1)] = 1
        return factors

    def offers(self, held: Floats, targets: Sequence[Changes]) -> Iterator[Offer]:
        for place, target in enumerate(targets):
            holding = Holding(self, held[place], target)
            yield from holding.hard_offers(place)
            yield from holding.soft_offers(place)

    def hard_offers(self, held: Floats, targets: Sequence[Changes]) -> Iterator[Offer]:
        for place, target in enumerate(targets):
            if target:
                yield from Holding(self, held[place], target).hard_offers(place)

    def left_alone(self, held: Floats, targets: Sequence[Changes]) -> Floats:
        """For each cell, the mixed rows that use it and whose target left its node alone."""
        fitted = self._with_cpds(held, targets) if self.is_fixed else self
        return np.maximum(fitted.counts - self.prior, 0)

    def drift_evidence(self, held: Floats, targets: Sequence[Changes]) -> Floats:
        cells = self.cells
        tally = self.left_alone(held, targets) * (self.baseline > 1e-9)
        (used,) = (tally > 1e-3).nonzero()
        by_row = np.add.reduceat(tally, cells.starts)
        places = np.concatenate([cells.node[used], cells.node[cells.starts]])
        more, signs = np.concatenate([tally[used], by_row]), np.ones(len(places))
        signs[len(used) :] = -1
        columns = []
        for drift in DRIFTS:
            pulse()
            prior = self._discounted(drift)
            prior = np.concatenate([prior[used], self.divisors(prior)])
            columns.append(np.bincount(places, signs * (gammaln(prior + more) - gammaln(prior))))
        return np.asarray(np.transpose(columns - columns[0])[:-1])

    def with_drift(self, drift: float) -> Tables:
        counts = self._discounted(drift) + np.maximum(self.counts - self.prior, 0)
        changed = replace(self, drift=drift, counts=counts)
        return replace(changed, counts=self.baseline)._read() if changed.is_fixed else changed

    def scores(self, changes: Sequence[Change], rows: Integers) -> tuple[Floats, Integers]:
        cells = self.uses.cells.take(rows, axis=0)[:, self.cells.places(changes)]
        slopes = -(not self.is_fixed) / np.sqrt(self.counts[cells])
        for line, change in enumerate(changes):
            if change in self.own:
                # A soft change's own table is far less certain than the baseline's.
                first = self.cells.of_node(change.node).start
                known = cells[:, line] < len(self.cells) - 1
                own = np.where(known, cells[:, line] - first, 0)
                cells[:, line] = self._first_own[change] + own
                slopes[:, line] = known / np.sqrt(self._information[cells[:, line]])
        return slopes, cells

    def constraints(self) -> sparse.csr_array:
        """Each CPD row must still sum to 1."""
        starts = [self.cells.starts]
        for change, (counts, *_) in self.own.items():
            starts.append(self._first_own[change] + np.arange(len(counts)) * counts.shape[1])
        ends = np.concatenate([*starts, [len(self._information)]])
        totals = np.add.reduceat(self._information, ends[:-1]).repeat(np.diff(ends))
        return sparse.csr_array((np.sqrt(self._information / totals), np.arange(ends[-1]), ends))

    def tally(self, node: int, held: Floats, rows: Integers | slice = slice(None)) -> Floats:
        """How many of the ``held`` rows use each cell of one node's table."""
        column = self.uses.cells[rows, self.cells.place[node]]
        return self.cells.table(node, np.bincount(column, held, len(self.cells)).astype(float))

    def sizes_of(
        self, changes: Sequence[Change], held: Floats, error: Callable[[Reals], float]
    ) -> Iterator[Size]:
        rows = np.flatnonzero(held > 1e-9 * held.max())
        return (self._size(change, rows, held[rows]) for change in changes)

    def _size(self, change: Change, some: Integers, held: Floats) -> Size:
        """The rise in the probability of the state that gains most."""
        usual, tally = (
            self.cells.table(change.node, self.counts),
            self.tally(change.node, held, some),
        )
        rows, totals = tally.sum(axis=1) + 1e-300, usual.sum(axis=1)
        shares, expected = rows / rows.sum(), usual / totals[:, None]
        rises = tally.sum(axis=0) / rows.sum() - shares @ expected
        state = int(rises.argmax() if change.how else change.start[0])
        before = expected[:, state]
        variance = shares**2 @ (before * (1 - before) / totals)
        nats = held @ self.log_ratio([change], some) / held.sum()
        if change.how:
            after = min(shares @ before + rises[state], 1)
            variance += after * (1 - after) / rows.sum()
        size = rises[state] if change.how else 1 - shares @ before
        reach = Z_95 * np.sqrt(variance)
        return Size(
            "another table" if change.how else "set",
            size,
            size - reach,
            min(size + reach, 1),
            state,
            nats,
        )

    @cached_property
    def _first_own(self) -> dict[Change, int]:
        firsts = np.cumsum([len(self.cells), *(own.counts.size for own in self.own.values())])
        return dict(zip(self.own, firsts.tolist(), strict=False))

    @cached_property
    def _information(self) -> Floats:
        return np.concatenate([self.counts, *(own.counts.ravel() for own in self.own.values())])

    def _discounted(self, drift: float) -> Floats:
        if not drift:
            return self.baseline
        states = np.append(self.cells.sizes, 1)[self.cells.node]
        totals = self.cells.totals(self.baseline)
        return self.baseline * dirichlet.kept_share(totals, states, drift)

    def _room(self) -> Floats:
        """For a number for each row and node, in single precision where memory counts."""
        cells = self.uses.cells
        return np.empty(cells.shape, np.float32 if cells.size > _LARGE else np.float64)

    def _read(self) -> Tables:
        """With each row's probabilities read off the counts as they stand."""
        by_cell = np.log(self.divisors(self.counts)[self.cells.setting] / self.counts)
        surprise = self._room()
        for span in self.uses.sample.spans(len(self.nodes)):
            surprise[span] = by_cell.take(self.uses.cells[span])
        own = {}
        for change, (counts, *_) in self.own.items():
            by_cell = np.zeros(len(self.cells))
            self.cells.table(change.node, by_cell)[:] = np.log(counts / counts.sum(axis=1)[:, None])
            own[change] = OwnTable(counts, by_cell[self._column(change)])
        return replace(self, surprise=surprise, own=own, evidence=0.0)

    def _column(self, change: Change) -> Integers:
        return self.uses.cells[:, self.cells.place[change.node]]

    def _with_cpds(self, held: Floats, targets: Sequence[Changes]) -> Tables:
        """The CPDs from both samples: a mixed row informs each node that its target left alone."""
        sample, place = self.uses.sample, self.cells.place
        alone = 1 - np.array(list(map(self.cells.changed_by, targets)))
        counts, surprise = self.prior.copy(), self._room()
        for span in sample.spans(len(place)):
            surprise[span] = amounts = held[:, span].T @ alone
            np.add.at(counts, self.uses.cells[span].ravel().astype(np.intp), amounts.ravel())
        totals = self.divisors(counts)
        evidence = gammaln(counts).sum() - gammaln(totals).sum() - self._prior_constant
        totals = totals[self.cells.setting]
        for span in sample.spans(len(place)):
            cells, weight = self.uses.cells[span].astype(np.intp), sample.counts[span, None]
            share = surprise[span] / weight
            logs, spread = dirichlet.left_out(counts.take(cells), totals.take(cells), share, weight)
            surprise[span] = logs
            evidence += (weight.T @ (spread - (1 - share) * logs)).sum()
        fitted = replace(self, counts=counts, surprise=surprise, evidence=float(evidence))
        vars(fitted).update(prior=self.prior, _prior_constant=self._prior_constant)
        return fitted

    @cached_property
    def _prior_constant(self) -> float:
        return float(gammaln(self.prior).sum() - gammaln(self.divisors(self.prior)).sum())

    def _own_table(self, change: Change, held: Floats) -> tuple[OwnTable, float]:
        """A soft change's table, and the part of the evidence that its ln q overlooks."""
        column, span = self._column(change), self.cells.of_node(change.node)
        known = np.flatnonzero(column < len(self.cells) - 1)
        cells, held, weight = (
            column[known] - span.start,
            held[known],
            self.uses.sample.counts[known],
        )
        usual = self.cells.table(change.node, self.counts)
        tally = np.bincount(cells, held, usual.size).reshape(usual.shape).astype(float)
        prior = dirichlet.soft_prior(usual, tally, change.start[0])
        counts, log_q = prior + tally, np.zeros(len(column))
        totals = counts.sum(axis=1)[cells // usual.shape[1]]
        logs, spread = dirichlet.left_out(counts.take(cells), totals, held / weight, weight)
        log_q[known] = -logs
        predictive = dirichlet.log_predictive(prior, tally)
        # For intervals, the tilt is as free as any other table.
        loose = counts * ((tally.sum(axis=1) + 1) / counts.sum(axis=1))[:, None]
        return OwnTable(loose, log_q, predictive), float(predictive + held @ logs + weight @ spread)


def _flat(tables: list[Floats]) -> Floats:
    """The tables as cells, and then the cell for blanks."""
    return np.concatenate([*tables, [1.0]], axis=None)
