"""What the default estimator returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.ambiguity import Ambiguity, folded
from causalprism.mixtures.likelihood.checks import Check
from causalprism.mixtures.likelihood.sample import spans, unwatched
from causalprism.mixtures.likelihood.tables import IMPOSSIBLE
from causalprism.mixtures.result import Result
from causalprism.model.mixture import Target
from causalprism.model.rows import Rows


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Estimate(Result):
    """The mixture of greatest penalised likelihood, heaviest target first."""

    mixed: Rows
    """The rows that were disentangled."""
    checks: tuple[Check, ...] = ()
    ambiguities: tuple[Ambiguity, ...] = ()
    stability: tuple[float, ...] | None = None
    """For each target, the share of resamples in which it was found again, if any were asked."""
    resamples: int = 0

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        return frame if self.stability is None else frame.assign(stability=self.stability)

    def node_shares(self) -> pd.DataFrame:
        """The share of rows in which each node was set to each state: node, state, share."""
        shares = self.mixture.shares()
        pairs = [(node.name, state) for node in self.network for state in node.states]
        lines = [(*pair, shares.get(pair, 0.0)) for pair in pairs]
        return pd.DataFrame(lines, columns=["node", "state", "share"])

    def row_probabilities(self) -> pd.DataFrame:
        """For each mixed row, the probability that each target hit it."""
        names = [str(target) for target in self.mixture.targets]
        return pd.DataFrame(self._posterior(), index=self.mixed.labels, columns=names, copy=False)

    def row_targets(self) -> pd.DataFrame:
        """For each mixed row, its most probable ``target`` and that target's ``probability``."""
        posterior = self._posterior()
        names = pd.Categorical([str(target) for target in self.mixture.targets])
        columns = {"target": names[posterior.argmax(axis=1)], "probability": posterior.max(axis=1)}
        return pd.DataFrame(columns, index=self.mixed.labels)

    def stand_in(self, target: Mapping[str, str]) -> Target | None:
        """The reported target that the data cannot tell from ``target``, which may be itself."""
        wanted = set(target.items())
        doubts: dict[Target, set[tuple[str, str]]] = {t: set() for t in self.mixture.targets}
        for one in self.ambiguities:
            for other in () if one.passed else one.alternatives:
                doubts[one.target] |= other.items() ^ one.target.items()
        close = [t for t, doubtful in doubts.items() if wanted ^ set(t.items()) <= doubtful]
        return min(close, key=lambda t: len(wanted ^ set(t.items())), default=None)

    def remarks(self) -> tuple[str, ...]:
        warnings = [check.sentence for check in self.checks if not check.passed]
        return (*super().remarks(), *warnings, *folded(self.ambiguities))

    def to_dict(self) -> dict[str, Any]:
        plain = super().to_dict()
        stability = self.stability or [None] * len(self.mixture)
        for component, share in zip(plain["components"], stability, strict=True):
            component["stability"] = share
        return plain | {
            "resamples": self.resamples,
            "node_shares": self.node_shares().query("share > 0").to_dict("records"),
            "checks": [asdict(check) for check in self.checks],
            "ambiguities": [
                {
                    "target": dict(one.target),
                    "alternatives": [dict(target) for target in one.alternatives],
                    "sentence": one.sentence,
                    "passed": one.passed,
                }
                for one in self.ambiguities
            ],
        }

    def _posterior(self) -> Floats:
        """Rows × targets. A row of count 0 may agree with no target, and then has zeros."""
        network, targets = self.network, self.mixture.targets
        setters: dict[str, list[tuple[int, int]]] = {}
        for index, target in enumerate(targets):
            for name, state in target.items():
                setters.setdefault(name, []).append((index, network[name].code(state)))
        surprises = {name: -np.log(network[name].cpd + IMPOSSIBLE) for name in setters}
        posterior = np.empty((len(self.mixed), len(targets)))
        for span in spans(len(posterior), 4, unwatched):
            codes = {name: column[span] for name, column in self.mixed.codes.items()}
            logs = np.tile(np.log(self.mixture.weights)[:, None], len(posterior[span]))
            for name, table in surprises.items():
                surprise = table[network.cpd_rows(name, codes), codes[name]]
                for index, code in setters[name]:
                    logs[index] += np.where(codes[name] == code, surprise, -np.inf)
            odds = np.exp(logs - np.maximum(logs.max(axis=0), -1e300))
            posterior[span] = (odds / np.maximum(odds.sum(axis=0), 1)).T
        return posterior
