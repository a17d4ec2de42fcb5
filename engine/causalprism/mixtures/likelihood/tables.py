"""All CPDs as one flat list of cells, and what the rows say about each cell.

Estimated CPDs get a Dirichlet prior and are integrated out, in the manner of collapsed variational
Bayes (CVB0): a mixed row is judged by the counts of all *other* rows. Otherwise a row with a rare
setting of the parents would explain itself, and hide the intervention that hit it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.mixtures.likelihood.prior import Prior, choose_prior
from causalprism.mixtures.likelihood.sample import Pulse, Sample, spans
from causalprism.mixtures.likelihood.special import log_gamma
from causalprism.mixtures.likelihood.values import Coded, Values
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.rows import Rows, family_counts

IMPOSSIBLE = 1e-40
"""Stands in for a zero of a known CPD: small enough that one such row pays for a target."""


@dataclass(frozen=True)
class Cpds:
    """The CPDs at one moment of the fit."""

    surprise: Floats
    """For each row and node, minus the log of the probability of its state."""
    counts: Floats
    """For each cell, the prior's, the baseline's and the mixed rows' counts together."""
    evidence: float = 0.0
    """The part of the log-likelihood that does not depend on the mixture."""
    log_ratios: dict[Coded, tuple[Integers, Floats]] = field(default_factory=dict, init=False)
    """Those already worked out under these CPDs."""


@dataclass(frozen=True)
class Tables:
    """Only the CPD rows that some mixed row uses have cells, so a huge CPD costs little."""

    baseline_rows: float
    """Infinite if the CPDs are known."""
    priors: tuple[Prior, ...]
    """One for each node, unless the CPDs are known."""
    used: tuple[Integers, ...]
    """For each node, the rows of its CPD that have cells."""
    setting: Integers
    """For each cell, a number shared by the cells of its CPD row."""
    starts: Integers
    """For each CPD row, its first cell."""
    node: Integers
    value: Integers
    """For each cell, the number of its node, and of its (node, state) pair."""
    pseudo: Floats
    """For each cell, the prior's count."""
    seen: Floats
    """For each cell, the baseline's count, or the probability if the CPDs are known."""

    waived: Floats
    """For each CPD row, the prior counts that are left out of its total."""

    def divisors(self, counts: Floats) -> Floats:
        """For each CPD row, what its ``counts`` are divided by."""
        return np.asarray(np.bincount(self.setting, counts) - self.waived)

    @property
    def known(self) -> bool:
        return self.baseline_rows == np.inf

    def totals(self, counts: Floats) -> Floats:
        """For each cell, the sum of ``counts`` over its CPD row."""
        return np.asarray(np.bincount(self.setting, counts)[self.setting], dtype=float)

    def retuned(self, counts: Floats, pulse: Pulse, only: Booleans | None = None) -> Tables:
        """With priors chosen again from the cells' ``counts``, which include the mixed rows'.

        With ``only``, just those nodes change, and their priors lean wherever they can.
        """
        priors = list(self.priors)
        for node, cells in enumerate(self.by_node(counts - self.pseudo)):
            if only is None or only[node]:
                pulse()
                pooled = priors[node].seen.copy()
                pooled[self.used[node]] = cells * (cells > 0.05)
                priors[node] = priors[node].retuned(pooled, eager=only is not None)
        pairs = list(zip(priors, self.used, strict=True))
        pseudo = np.concatenate([prior.counts(used) for prior, used in pairs], axis=None)
        waived = np.concatenate([prior.waived(used) for prior, used in pairs])
        return replace(self, priors=tuple(priors), pseudo=pseudo, waived=waived)

    def by_node(self, cells: Floats) -> list[Floats]:
        """A number for each cell, as a table of used rows × states for each node."""
        parts = np.split(cells, np.flatnonzero(np.diff(self.node)) + 1)
        return [part.reshape(len(used), -1) for part, used in zip(parts, self.used, strict=True)]

    def start(self, sample: Sample, counts: Floats | None = None) -> Cpds:
        """The CPDs that ``counts`` give, by default those of the baseline alone."""
        counts = self.pseudo + self.seen if counts is None else counts
        by_cell = np.log(self.divisors(counts)[self.setting] / counts)
        surprise = sample.blank()
        for span in sample.spans():
            surprise[span] = by_cell.take(sample.cells[span])
        return Cpds(surprise, counts)

    def refit(self, sample: Sample, ratios: Floats, alone: Floats) -> Cpds:
        """The CPDs from both samples: a mixed row informs each node that its target left alone.

        ``alone`` is targets × nodes: the target's weight, or 0 where it sets the node.
        """
        counts = self.pseudo + self.seen
        surprise = sample.blank()
        for span in sample.spans():
            surprise[span] = ratios[:, span].T @ alone
            weighted = surprise[span] * sample.counts[span, None]
            np.add.at(counts, sample.cells[span].ravel(), weighted.ravel())
        totals = self.divisors(counts)
        evidence = log_gamma(counts).sum() - log_gamma(totals).sum()
        totals = totals[self.setting]
        for span in sample.spans():
            natural, weight = surprise[span], sample.counts[span]
            cells = sample.cells[span].astype(np.intp)
            own = natural if weight.min() >= 1 else natural * np.minimum(weight, 1)[:, None]
            cell, total = counts.take(cells) - own, totals.take(cells) - own
            # The counts are uncertain, which adds half their variance times the curvature.
            hit = 1 - natural
            spread = own * hit * (total - cell)
            spread /= 2 * cell * total + spread / 2
            np.log(total / cell, out=natural)
            evidence += (weight @ (spread - hit * natural)).sum()
        return Cpds(surprise, counts, float(evidence))


def tabulate(
    network: Network, mixed: Rows, baseline: Rows | None, pulse: Pulse
) -> tuple[Sample, Tables]:
    """Lay out the cells that the ``mixed`` rows use."""
    cells = np.empty((len(network), len(mixed)), dtype=np.int32)
    used, priors, pseudo, seen, waived, first = [], [], [], [], [], 0
    for line, node in zip(cells, network, strict=True):
        pulse()
        states, rows = len(node.states), network.cpd_rows(node.name, mixed.codes)
        is_used = np.bincount(rows, minlength=len(node.cpd)) > 0
        line[:] = (first + (np.cumsum(is_used) - 1) * states)[rows] + mixed.codes[node.name]
        used.append(np.flatnonzero(is_used))
        first += len(used[-1]) * states
        if baseline is None:
            seen.append(node.cpd[is_used])
            pseudo.append(np.full(seen[-1].shape, IMPOSSIBLE))
            waived.append(np.zeros(len(used[-1])))
            continue
        pulse()
        counts = family_counts(network, node.name, baseline)
        priors.append(prior := choose_prior(counts, network.parent_sizes(node.name)))
        seen.append(counts[is_used])
        pseudo.append(prior.counts(used[-1]))
        waived.append(prior.waived(used[-1]))

    values = Values(network)
    codes = np.empty(cells.shape, dtype=np.uint8)
    counts = np.ones(len(mixed)) if mixed.counts is None else mixed.counts
    sample = Sample(values, codes, np.empty(cells.T.shape, np.int32), counts, pulse)
    for span in sample.spans():
        sample.cells[span] = cells[:, span].T
    for states_shown, name in zip(codes, network.names, strict=True):
        pulse()
        states_shown[:] = mixed.codes[name]
    width = np.repeat(values.sizes, [len(rows) for rows in used])
    setting, starts = np.repeat(np.arange(len(width)), width), np.cumsum(width) - width
    nodes = np.repeat(np.arange(len(network)), [table.size for table in seen])
    return sample, Tables(
        baseline_rows=np.inf if baseline is None else baseline.total,
        priors=tuple(priors),
        used=tuple(used),
        setting=setting,
        starts=starts,
        node=nodes,
        value=values.first[nodes] + np.arange(first) - starts[setting],
        pseudo=np.concatenate(pseudo, axis=None),
        seen=np.concatenate(seen, axis=None),
        waived=np.concatenate(waived),
    )


def fitted_network(network: Network, tables: Tables, counts: Floats, pulse: Pulse) -> Network:
    """``network`` with the CPDs of the cells' ``counts``, and the baseline's in the other rows."""
    nodes = []
    for node, prior, used, cells in zip(
        network, tables.priors, tables.used, tables.by_node(counts), strict=True
    ):
        table, rows = prior.seen.copy(), np.arange(len(node.cpd))
        for span in spans(len(table), len(node.states), pulse):
            table[span] += prior.counts(rows[span])
        table[used] = cells
        cpd = table / table.sum(axis=1, keepdims=True)
        nodes.append(Node(node.name, node.states, node.parents, cpd=cpd))
    return Network(nodes)
