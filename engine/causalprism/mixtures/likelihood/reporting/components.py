"""From the fit's targets to the interventions that are reported.

The fit may spend targets on things that are no interventions. Those that are ``variety`` join the
untouched rows, and those that are ``kinship`` are reported as one.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import EMPTY, is_soft
from causalprism.mixtures.likelihood.reporting.kinship import MOST_GENES, are_one
from causalprism.mixtures.likelihood.reporting.sizes import Sizes, genes_of, major, sizes_of
from causalprism.mixtures.likelihood.reporting.variety import Variety
from causalprism.mixtures.likelihood.searching.revise import rechosen
from causalprism.mixtures.likelihood.structure.orders import Edge

_HARDLY_ANY = 0.05
_RIVALS_LEAD = 0.9
_SURE_GENE = 9.0
"""In nats. Among hundreds of genes, one now and then earns its lower price by chance."""
_SLIGHT = 0.1
"""In nats a row. Beside a strong change, one this slight is not named."""


@dataclass(frozen=True)
class Component:
    members: tuple[int, ...]
    """The places of its targets in the fit."""
    sizes: Sizes
    """The changes that it names. The untouched rows have none."""
    responses: Sizes = field(default_factory=dict)
    """The changes that may only follow from those."""
    unsure: tuple[int, ...] = ()
    """The members of the untouched rows that a larger baseline might show to be targets."""

    def is_like(self, other: Component) -> bool:
        """Whether both set the same states, and each has the other's strong soft changes."""
        return all(
            change in b if not change.how else any(change.node == c.node for c in b)
            for a, b in ((self.sizes, other.sizes), (other.sizes, self.sizes))
            for change, size in a.items()
            if not change.how or size.nats >= next(iter(a.values())).nats / 4
        )


def components(
    fit: Fit, baseline: Baseline, added: Collection[Edge]
) -> tuple[list[Component], float]:
    """The components; and the drift, with any that a target had taken on."""
    held, counts = fit.held, fit.sample.counts
    pairs = zip(fit.targets, held, strict=True)
    every = [sizes_of(fit.mechanisms, target, rows, fit.ratios) for target, rows in pairs]
    # Drift is measured on untouched rows. With none, targets hold the part that moved furthest.
    is_unmeasured = fit.mixture.get(EMPTY, 0) < _HARDLY_ANY and not baseline.has_kinds
    drift = fit.mechanisms.drift * (2 if is_unmeasured else 1)
    notable = partial(major, drift=drift, added=added)
    sizes = list(map(notable, every))
    variety = Variety(fit, baseline, sizes)

    def is_kin(*places: int) -> bool:
        pair, shares = (sizes[places[0]], sizes[places[1]]), held[list(places)] / counts
        return are_one(pair, shares, counts, variety, baseline.has_kinds)

    untouched, unsure, groups = list[int](), list[int](), list[list[int]]()
    for place in np.argsort(-fit.weights, kind="stable").tolist():
        verdict = variety.verdict(place)
        elders = (one for one in groups if verdict != "variety" and is_soft(fit.targets[one[0]]))
        if kin := next((one for one in elders if is_kin(one[0], place)), None):
            kin.append(place)
        elif verdict == "target":
            groups.append([place])
        else:
            untouched.append(place)
            unsure += [place] * (verdict == "unsure")
    described = [every[group[0]] for group in groups]
    if any(len(group) > 1 for group in groups):
        anew = _merged_sizes(fit, baseline, groups, untouched)
        described = [new if notable(new) else old for new, old in zip(anew, described, strict=True)]
    found = [
        _component(group, own, notable(own), described, held[group].sum())
        for group, own in zip(groups, described, strict=True)
    ]
    found += [Component(tuple(untouched), {}, unsure=tuple(unsure))] if untouched else []
    return found, variety.drift


def _component(
    members: list[int], sizes: Sizes, named: Sizes, everyone: list[Sizes], rows: float
) -> Component:
    """Among many changed genes, only the leading ones are named, and those that tell it apart."""
    strongest = next(iter(named.values())).nats
    genes, least = list(genes_of(named)), min(_SLIGHT, strongest / 20)
    named = {c: s for c, s in named.items() if not c.how or c in genes or s.nats >= least}
    named = {c: s for c, s in named.items() if c not in genes[1:] or s.nats * rows > _SURE_GENE}
    if len(genes) > MOST_GENES:
        bar = _RIVALS_LEAD * sizes[genes[0]].nats
        kept = {gene for gene in genes[:MOST_GENES] if sizes[gene].nats > bar}
        for other in everyone:
            if genes[0].node in (nodes := {change.node for change in other}):
                kept.update([gene for gene in genes if gene.node not in nodes][:1])
        named = {
            change: size for change, size in named.items() if change in kept or change not in genes
        }
    return Component(
        tuple(members), named, {c: size for c, size in sizes.items() if c not in named}
    )


def _merged_sizes(
    fit: Fit, baseline: Baseline, groups: list[list[int]], untouched: list[int]
) -> list[Sizes]:
    """Each group's changes, chosen anew for all of its rows."""
    everyone, held = [*groups, *([place] for place in untouched)], fit.held
    held = np.array([held[group].sum(axis=0) for group in everyone])
    targets = [fit.targets[group[0]] for group in everyone]
    free = [place for place, group in enumerate(groups) if len(group) > 1]
    prices, shares = baseline.prices(fit.sample.total), held / fit.sample.counts
    mechanisms, targets = rechosen(fit.mechanisms, held, targets, prices, free)
    return [sizes_of(mechanisms, targets[k], held[k], shares) for k in range(len(groups))]
