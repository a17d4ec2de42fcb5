"""The other ways in which a target could treat a category, judged with the CPDs following.

A target often fixes a node's parents at a setting that the baseline seldom shows. The CPD row is
then learnt from that target's own rows, and agrees with whatever the fit says: that the node was
set, or that it was left alone. No test under fixed CPDs can leave such a state, so these offers
are judged by the change in the CPDs' marginal likelihood.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaln

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.mechanisms import dirichlet
from causalprism.mixtures.likelihood.mechanisms.family import Change, Changes, How, Offer
from causalprism.progress import pulse

if TYPE_CHECKING:
    from causalprism.mixtures.likelihood.mechanisms.tables import Tables

_MOSTLY = 0.7
_WELL_SEEN = 30
_JITTERS = (0.0, 0.5, 1.5)
_MISFIT = 3.0
"""In standard errors. A node that fits better than this is offered no soft change."""


class Holding:
    """The rows that one target holds."""

    def __init__(self, tables: Tables, held: Floats, target: Changes) -> None:
        self.tables, cells, sample = tables, tables.cells, tables.uses.sample
        self.changes = {c.node: c for c in sorted(target) if c.node in tables.nodes}
        self.is_changed = np.zeros(len(tables.nodes) + 1, dtype=bool)
        self.is_changed[[*cells.places(list(self.changes.values())), -1]] = True
        shares = held / sample.counts
        self.rows = np.flatnonzero(shares > 0.01 * min(1, 50 * held.sum() / sample.total))
        self.shares = np.minimum(shares[self.rows], 1)
        """For each of those rows, the probability that this target hit it."""
        self.held = held[self.rows]
        self.tally = tables.uses.tally(self.rows, self.held)
        """How many of them use each cell."""

    def hard_offers(self, target: int) -> Iterator[Offer]:
        """To leave a node alone, or to set it to the state that it mostly shows."""
        if self.changes and len(self.rows):
            cells = self.tables.cells
            freed = self._gained(self.tally * self.is_changed[cells.node])
            for node, change in self.changes.items():
                yield Offer(target, node, None, freed[cells.place[node]] - self._present(change))
            yield from self._states(target)

    def soft_offers(self, target: int) -> Iterator[Offer]:
        for place in np.flatnonzero(self._misfits()).tolist() if len(self.rows) else ():
            yield from self._soft(target, self.tables.cells.shapes[place].node.variable)

    def _present(self, change: Change) -> float:
        """ln P of the held rows under a change. A state that is set is certain."""
        own = self.tables.own.get(change)
        if own is None:
            return 0.0
        table = self.tables.cells.table
        usual, tally = table(change.node, self.tables.counts), table(change.node, self.tally)
        return dirichlet.log_predictive(dirichlet.soft_prior(usual, tally, change.start[0]), tally)

    def _gained(self, added: Floats) -> Floats:
        """For each node, the change in its marginal likelihood when the cells gain ``added``."""
        tables, layout, (cells,) = self.tables, self.tables.cells, (added != 0).nonzero()
        by_row = np.bincount(layout.setting[cells], added[cells])
        (rows,) = (by_row != 0).nonzero()
        counts = np.concatenate([tables.counts[cells], tables.divisors(tables.counts)[rows]])
        more = np.concatenate([added[cells], by_row[rows]])
        change = (
            more * np.log(counts) if tables.is_fixed else gammaln(counts + more) - gammaln(counts)
        )
        change[len(cells) :] *= -1
        nodes = layout.node[np.concatenate([cells, layout.starts[rows]])]
        return np.bincount(nodes, change, len(self.is_changed)).astype(float)

    def _states(self, target: int) -> Iterator[Offer]:
        """The states that most of the rows show, where the node is now left alone."""
        tables, cells = self.tables, self.tables.cells
        tally = self.tally * ~self.is_changed[cells.node]
        common = np.append(cells.by_value(tally) > _MOSTLY * self.held.sum(), False)
        if tables.is_fixed or not common.any():
            return
        spare = np.maximum(tables.counts - tables.prior, 0)
        released = self._gained(-np.minimum(tally * common[cells.value], spare))
        counts = tables.uses.sample.counts[self.rows]
        for value in np.flatnonzero(common).tolist():
            pulse()
            change = cells.values[value]
            place = cells.place[change.node]
            shows = ~tables.uses.contradicts([change], self.rows)[0]
            surprise = tables.surprise[self.rows, place] * shows
            # Under fixed CPDs the gain is exact; the rest is what the CPDs had absorbed.
            fixed = counts @ np.log(1 + 1e-9 + self.shares * (np.exp(surprise) * shows - 1))
            yield Offer(target, change.node, change, fixed + released[place] - self.held @ surprise)

    def _misfits(self) -> Floats:
        """For each node, whether its states or its cells are far from what the CPD expects."""
        tables, cells = self.tables, self.tables.cells
        rows = cells.totals(self.tally)
        (used,) = (rows > 0).nonzero()
        rows, totals = rows[used], cells.totals(tables.counts)[used]
        expected = rows * tables.counts[used] / totals
        excess, value, node = self.tally[used] - expected, cells.value[used], cells.node[used]
        # The CPD has moved towards the rows that it was fitted to, which hides part of the excess.
        is_in = ~self.is_changed[node] & (not tables.is_fixed)
        variance = expected * np.maximum(1 - is_in * rows / totals, 1e-3) + 0.01
        size = len(self.is_changed)
        values = len(cells.values) + 1
        by_state = np.bincount(value, excess, values) ** 2 / (
            np.bincount(value, variance, values) + 0.5
        )
        by_state = np.add.reduceat(by_state, cells.first_value)
        is_full = expected > 1
        by_cell = np.bincount(node, is_full * excess**2 / variance, size)
        freedom = np.bincount(node, is_full * np.maximum(1 - expected / rows, 0), size)
        is_far = (by_state > 2 * _MISFIT**2) | (
            by_cell > freedom + _MISFIT * np.sqrt(2 * freedom) + 10
        )
        if any(not change.how for change in self.changes.values()):
            # Below a do(), the rows may be where the baseline says too little to be departed from.
            seen = (cells.totals(tables.baseline) - tables.unseen_totals[cells.setting])[used]
            is_far &= (
                np.bincount(node, self.tally[used] * (seen > _WELL_SEEN), size)
                > _MOSTLY * self.held.sum()
            )
        is_far[[cells.place[n] for n, c in self.changes.items() if not c.how] + [-1]] = False
        return np.asarray(is_far)

    def _soft(self, target: int, node: int) -> Iterator[Offer]:
        tables, present = self.tables, self.changes.get(node)
        usual, tally = (tables.cells.table(node, one) for one in (tables.counts, self.tally))
        if present:
            before = self._present(present)
        else:
            if not tables.is_fixed:
                usual = np.maximum(usual - tally, tables.cells.table(node, tables.prior))
            before = dirichlet.log_predictive(usual, tally)
        for jitter in _JITTERS:
            after = dirichlet.log_predictive(dirichlet.soft_prior(usual, tally, jitter), tally)
            change = Change(node, How.TABLE if jitter else How.TILTED, (jitter, after))
            yield Offer(target, node, change, after - before)
