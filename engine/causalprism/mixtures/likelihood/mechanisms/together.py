"""The mechanisms of all nodes, whatever their kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from causalprism.arrays import Floats, Integers, Reals
from causalprism.mixtures.likelihood.mechanisms.curve import Curve
from causalprism.mixtures.likelihood.mechanisms.curves import Curves
from causalprism.mixtures.likelihood.mechanisms.family import (
    DRIFTS,
    Change,
    Changes,
    Family,
    Offer,
    Size,
    hard_part,
)
from causalprism.mixtures.likelihood.mechanisms.tables import Tables
from causalprism.mixtures.likelihood.sample import Sample

_ODD_NODE = 8.0
"""The most that one node can count for a drift. It may hold a change that is not yet found."""
_REMEMBERED_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class Mechanisms:
    sample: Sample
    families: tuple[Family, ...]
    drift: float = 0.0
    _log_ratios: dict[Changes, tuple[Integers, Floats]] = field(default_factory=dict, init=False)

    @cached_property
    def tables(self) -> Tables | None:
        return next((one for one in self.families if isinstance(one, Tables)), None)

    @cached_property
    def curves(self) -> Mapping[int, Curve]:
        return next((one.curves for one in self.families if isinstance(one, Curves)), {})

    @property
    def are_fixed(self) -> bool:
        """Whether they are all known CPDs."""
        return len(self.families) == 1 and self.tables is not None and self.tables.is_fixed

    @cached_property
    def evidence(self) -> float:
        drift_price = self._drift_prices[DRIFTS.searchsorted(self.drift)]
        return float(sum(family.evidence for family in self.families) - drift_price)

    @cached_property
    def _drift_prices(self) -> Floats:
        """Minus the log of each drift's prior.

        A few nodes cannot show that all of them moved, and among many, faint responses imitate it.
        """
        nodes = sum(len(family.nodes) for family in self.families)
        return np.asarray((DRIFTS > 0) * (2 + 8 / nodes + min(nodes, 300) / 12) + DRIFTS / 0.2)

    def family_of(self, change: Change) -> Family:
        return next(family for family in self.families if change.node in family.nodes)

    def parts(self, target: Changes) -> Iterator[tuple[Family, list[Change]]]:
        changes = sorted(target)
        for family in self.families:
            yield family, [change for change in changes if change.node in family.nodes]

    def log_ratio(self, target: Changes) -> tuple[Integers, Floats]:
        """The rows that ``target`` can give, and ln P_target(v) / P(v) on them."""
        if target in self._log_ratios:
            return self._log_ratios[target]
        rows = self.sample.everything
        if self.tables and (hard := hard_part(target)):
            rows = self.tables.uses.agreeing(hard)
        parts = [one.log_ratio(changes, rows) for one, changes in self.parts(target) if changes]
        logs = reduce(np.add, parts) if parts else np.zeros(len(rows))
        if len(self.sample) <= _REMEMBERED_ROWS:
            self._log_ratios[target] = rows, logs
        return rows, logs

    def on(self, sample: Sample) -> Mechanisms:
        return Mechanisms(sample, tuple(family.on(sample) for family in self.families), self.drift)

    def refitted(self, held: Floats, targets: Sequence[Changes]) -> Mechanisms:
        families = tuple(family.refitted(held, targets) for family in self.families)
        return Mechanisms(self.sample, families, self.drift)

    def offers(
        self, held: Floats, targets: Sequence[Changes], places: Sequence[int] | None = None
    ) -> list[Offer]:
        """To the targets at ``places``, or else to all."""
        if places is None:
            return [offer for family in self.families for offer in family.offers(held, targets)]
        some = self.offers(held[list(places)], [targets[at] for at in places]) if places else []
        return [offer._replace(target=places[offer.target]) for offer in some]

    def sizes(
        self, target: Changes, held: Floats, error: Callable[[Reals], float] = lambda _: 0.0
    ) -> dict[Change, Size]:
        """What each change of ``target`` does to its ``held`` rows. See ``Family.sizes_of``."""
        sizes: dict[Change, Size] = {}
        for family, changes in self.parts(target):
            sizes |= zip(changes, family.sizes_of(changes, held, error), strict=False)
        return sizes

    def retuned(self) -> Mechanisms:
        tables = self.tables
        families = (tables.retuned() if tables and one is tables else one for one in self.families)
        return Mechanisms(self.sample, tuple(families), self.drift)

    def with_drift(self, drift: float) -> Mechanisms:
        return Mechanisms(self.sample, tuple(one.with_drift(drift) for one in self.families), drift)

    def drift_gains(self, held: Floats, targets: Sequence[Changes]) -> Floats:
        """For each of the ``DRIFTS``, what most nodes gain from it, less its price."""
        evidence = np.concatenate([one.drift_evidence(held, targets) for one in self.families])
        evidence = np.logaddexp(evidence, evidence.max(axis=1, keepdims=True) - _ODD_NODE)
        return np.asarray(evidence.sum(axis=0) - self._drift_prices)
