"""All CPDs as one flat list of cells, and what the rows say about each cell.

Estimated CPDs get a Dirichlet prior and are integrated out, in the manner of collapsed variational
Bayes (CVB0): a mixed row is judged by the counts of all *other* rows. Otherwise a row with a rare
setting of the parents would explain itself, and hide the intervention that hit it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.sample import Pulse, Sample
from causalprism.mixtures.likelihood.special import log_gamma
from causalprism.mixtures.likelihood.values import Values
from causalprism.network.model import Network
from causalprism.network.node import Node
from causalprism.network.rows import Rows, family_counts

IMPOSSIBLE = 1e-40
"""Stands in for a zero of a known CPD: small enough that one such row pays for a target."""

_PSEUDO_COUNTS = 2.0 ** np.arange(-5, 3)


@dataclass(frozen=True)
class Cpds:
    """The CPDs at one moment of the fit."""

    surprise: Floats
    """For each row and node, minus the log of the probability of its state."""
    counts: Floats
    """For each cell, the prior's, the baseline's and the mixed rows' counts together."""
    evidence: float = 0.0
    """The part of the log-likelihood that does not depend on the mixture."""


@dataclass(frozen=True)
class Tables:
    """Only the CPD rows that some mixed row uses have cells, so a huge CPD costs little."""

    baseline_rows: float
    """Infinite if the CPDs are known."""
    used: tuple[Integers, ...]
    """For each node, those rows of its CPD."""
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

    @property
    def known(self) -> bool:
        return self.baseline_rows == np.inf

    def totals(self, counts: Floats) -> Floats:
        """For each cell, the sum of ``counts`` over its CPD row."""
        return np.asarray(np.bincount(self.setting, counts)[self.setting], dtype=float)

    def start(self, sample: Sample, counts: Floats | None = None) -> Cpds:
        """The CPDs that ``counts`` give, by default those of the baseline alone."""
        counts = self.pseudo + self.seen if counts is None else counts
        by_cell = np.log(self.totals(counts) / counts)
        surprise = np.empty(sample.cells.shape)
        for span in sample.spans():
            surprise[span] = by_cell[sample.cells[span]]
        return Cpds(surprise, counts)

    def refit(self, sample: Sample, ratios: Floats, alone: Floats) -> Cpds:
        """The CPDs from both samples: a mixed row informs each node that its target left alone.

        ``alone`` is targets × nodes: the target's weight, or 0 where it sets the node.
        """
        counts = self.pseudo + self.seen
        surprise = np.empty(sample.cells.shape)
        for span in sample.spans():
            natural = np.matmul(ratios[:, span].T, alone, out=surprise[span])
            weighted = natural * sample.counts[span, None]
            np.add.at(counts, sample.cells[span].ravel(), weighted.ravel())
        totals = np.bincount(self.setting, counts).astype(float)
        evidence = log_gamma(counts).sum() - log_gamma(totals).sum()
        totals = totals[self.setting]
        for span in sample.spans():
            natural, cells, weight = surprise[span], sample.cells[span], sample.counts[span]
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
    used, widths, pseudo, seen, first = [], [], [], [], 0
    for line, node in zip(cells, network, strict=True):
        pulse()
        rows = network.cpd_rows(node.name, mixed.codes)
        is_used = np.bincount(rows, minlength=len(node.cpd)) > 0
        starts = first + (np.cumsum(is_used) - 1) * len(node.states)
        line[:] = starts[rows] + mixed.codes[node.name]
        if baseline is None:
            table, extra = node.cpd, IMPOSSIBLE
        else:
            table = family_counts(network, node.name, baseline)
            extra = pseudo_count(table)
        used.append(np.flatnonzero(is_used))
        widths.append(np.full(len(used[-1]), len(node.states)))
        seen.append(table[is_used].ravel())
        pseudo.append(np.full(len(seen[-1]), extra))
        first += len(seen[-1])
    width = np.concatenate(widths)
    setting = np.repeat(np.arange(len(width)), width)
    codes = np.stack([mixed.codes[name] for name in network.names])
    counts = np.ones(len(mixed)) if mixed.counts is None else mixed.counts
    sample = Sample(Values(network), codes, np.empty(cells.T.shape, np.intp), counts, pulse)
    for span in sample.spans():
        sample.cells[span] = cells[:, span].T
    size = np.inf if baseline is None else baseline.total
    starts = np.cumsum(width) - width
    nodes = np.repeat(np.arange(len(network)), [len(cells) for cells in seen])
    value = sample.values.first[nodes] + np.arange(first) - starts[setting]
    prior = np.concatenate(pseudo), np.concatenate(seen)
    return sample, Tables(size, tuple(used), setting, starts, nodes, value, *prior)


def pseudo_count(table: Floats) -> float:
    """The prior count under which each baseline row is best predicted by the others.

    It comes out small for a node that is nearly a function of its parents. Where the table says
    little, it stays near 1.
    """
    rows, columns = np.nonzero(table)
    counts, totals = table[rows, columns], table.sum(axis=1)[rows]
    own, pseudo = np.minimum(counts, 1), _PSEUDO_COUNTS[:, None]
    predicted = (counts - own + pseudo) / (totals - own + table.shape[1] * pseudo)
    merit = np.log(predicted) @ counts - np.log(_PSEUDO_COUNTS) ** 2 / 2
    return float(_PSEUDO_COUNTS[merit.argmax()])


def fitted_network(network: Network, baseline: Rows, tables: Tables, counts: Floats) -> Network:
    """``network`` with the CPDs of the cells' ``counts``, and the baseline's in the other rows."""
    nodes, first = [], 0
    for node, used in zip(network, tables.used, strict=True):
        table = family_counts(network, node.name, baseline) + tables.pseudo[first]
        end = first + len(used) * len(node.states)
        table[used] = counts[first:end].reshape(len(used), -1)
        first = end
        cpd = table / table.sum(axis=1, keepdims=True)
        nodes.append(Node(node.name, node.states, node.parents, cpd=cpd))
    return Network(nodes)
