"""What the default estimator returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causalprism.arrays import Floats, Integers
from causalprism.mixtures.likelihood.reporting.ambiguity import Ambiguity, folded
from causalprism.mixtures.likelihood.reporting.checks import Check
from causalprism.mixtures.likelihood.reporting.profiles import Profile
from causalprism.mixtures.result import Result
from causalprism.model.mixture import NO_INTERVENTION, Target
from causalprism.model.variables import Variable

_CHANGE_COLUMNS = ["component", "node", "kind", "size", "low", "high", "value", "strength"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Estimate(Result):
    """The mixture of greatest penalised likelihood, heaviest target first."""

    variables: tuple[Variable, ...]
    """The nodes, and then the covariates."""
    drift: float
    """How much every mechanism differs between the two samples. It is 0 if they agree."""
    profiles: tuple[Profile, ...]
    """The distributions of the nodes with the leading changes, for figures."""
    change_lines: tuple[dict[str, Any], ...]
    response_lines: tuple[dict[str, Any], ...]
    labels: pd.Index
    """What the user's table calls each mixed row."""
    places: Integers
    posterior: Floats
    """Targets × distinct rows, and in ``places`` the distinct row of each mixed row."""
    checks: tuple[Check, ...] = ()
    ambiguities: tuple[Ambiguity, ...] = ()
    stability: tuple[float, ...] | None = None
    """For each target, the share of resamples in which it was found again, if any were asked."""
    resamples: int = 0

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        return frame if self.stability is None else frame.assign(stability=self.stability)

    def changes(self) -> pd.DataFrame:
        """A row for each node of each target, with each target's leading change first.

        ``component`` is the target's place in the mixture. ``size`` is in the column's own units,
        and lies between ``low`` and ``high`` at 95%. ``docs/estimator.md`` has each ``kind``.
        """
        return pd.DataFrame(list(self.change_lines), columns=_CHANGE_COLUMNS)

    def responses(self) -> pd.DataFrame:
        """Like ``changes()``, for the further nodes that differ in each target's rows.

        These are the slight changes below a node that was hit; and where many genes change, all
        but the leading ones, since counts cannot tell a gene that was hit from one that responds.
        """
        return pd.DataFrame(list(self.response_lines), columns=_CHANGE_COLUMNS)

    def withdrawn(self, conditions: int) -> "Estimate":
        hint = next(filter(None, self.mixture.targets))
        sentence = (
            f"There is a hint of {hint}, but chance would give as much in some of {conditions:,} "
            "conditions, so it is not reported."
        )
        most = self.hit_interval[1] if self.hit_interval else 1.0
        return replace(
            self,
            mixture=NO_INTERVENTION,
            intervals=((1 - most, 1.0),),
            hit_interval=None,
            stability=None,
            profiles=(),
            change_lines=(),
            response_lines=(),
            ambiguities=(),
            posterior=np.ones((1, self.posterior.shape[1])),
            checks=(
                *(one for one in self.checks if one.name != "Targets"),
                Check("Targets", True, sentence, True),
            ),
        )

    def node_shares(self) -> pd.DataFrame:
        """How often each node was set to each state, or changed softly: node, state, share."""
        shares = self.mixture.shares()
        nodes = [one for one in self.variables if not one.is_covariate]
        pairs = dict.fromkeys(
            [*((node.name, state) for node in nodes for state in node.states), *shares]
        )
        lines = [(*pair, shares.get(pair, 0.0)) for pair in pairs]
        return pd.DataFrame(lines, columns=["node", "state", "share"])

    def row_probabilities(self) -> pd.DataFrame:
        """For each mixed row, the probability that each target hit it."""
        names = [str(target) for target in self.mixture.targets]
        return pd.DataFrame(
            self.posterior.T[self.places], index=self.labels, columns=names, copy=False
        )

    def row_targets(self) -> pd.DataFrame:
        """For each mixed row, its most probable ``target`` and that target's ``probability``."""
        names = pd.Categorical([str(target) for target in self.mixture.targets])
        best, probability = self.posterior.argmax(axis=0), self.posterior.max(axis=0)
        columns = {"target": names[best[self.places]], "probability": probability[self.places]}
        return pd.DataFrame(columns, index=self.labels)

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
        warnings = [check.sentence for check in self.checks if check.is_news or not check.passed]
        return (*super().remarks(), *warnings, *folded(self.ambiguities))

    def to_dict(self) -> dict[str, Any]:
        plain = super().to_dict()
        stability = self.stability or [None] * len(self.mixture)
        for component, share in zip(plain["components"], stability, strict=True):
            component["stability"] = share
        return plain | {
            "resamples": self.resamples,
            "changes": [dict(line) for line in self.change_lines],
            "responses": [dict(line) for line in self.response_lines],
            "drift": self.drift,
            "edges": [
                {"cause": a, "effect": b, **marks} for a, b, marks in self.graph.edges(data=True)
            ],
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
