"""The runs of a study, finished or not, with its curves and what they show."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from causalprism.mixtures.solve import Method
from causalprism.phrases import plural
from causalprism.study.plan import StudyPlan, chosen
from causalprism.study.runs import METRICS, Run, runs_frame
from causalprism.study.summary import (
    METHOD_NAMES,
    METRIC_NAMES,
    POINT,
    as_text,
    sentence,
    summarise,
)

_FEWEST_PAIRS = 5


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    plan: StudyPlan
    runs: tuple[Run, ...] = ()

    @property
    def problems(self) -> int:
        """How many of the plan's problems are solved."""
        return len(self.runs) // len(self.plan.methods)

    @property
    def is_complete(self) -> bool:
        return self.problems == self.plan.problems

    def to_frame(self) -> pd.DataFrame:
        """A row for each problem and estimator, with the six metrics."""
        return self._frame.copy()

    def summary(self) -> pd.DataFrame:
        """A row for each point, method and metric: runs, mean, low (20%) and high (80%)."""
        return summarise(self._frame)

    def curve(self, name: str, metric: str = "recall") -> pd.DataFrame:
        """The part of the summary that one figure draws: "nodes", "family" or "rows"."""
        return summarise(self._runs_of(name), [metric])

    def heading(self, name: str) -> str:
        """What a curve holds fixed."""
        rows, nodes = plural(self.plan.at_rows, "row"), plural(self.plan.at_nodes, "node")
        return {
            "nodes": f"Against nodes, at {rows}",
            "family": f"Erdős–Rényi against scale-free, at {rows}",
            "rows": f"Against rows, at {nodes}",
        }[name]

    def findings(self, name: str, metric: str = "recall") -> dict[Method, str]:
        """For each estimator, a sentence on what a curve shows so far."""
        curve, runs, found = self.curve(name, metric), self._runs_of(name), {}
        for method in self.plan.methods:
            if name == "family":
                told = _family_gap(runs[runs["method"] == method], metric)
            else:
                told = _trend(curve[curve["method"] == method], name, metric)
            if told:
                found[method] = f"{sentence(METHOD_NAMES[method])}: {told}."
        return found

    def to_dict(self) -> dict[str, Any]:
        return {
            "plan": asdict(self.plan),
            "complete": self.is_complete,
            "summary": self.summary().to_dict("records"),
            "runs": self._frame.to_dict("records"),
        }

    def to_text(self, metric: str = "recall") -> str:
        chosen(metric, METRICS, "metric")
        blocks = [
            f"{sentence(METRIC_NAMES[metric])}: mean (20%-80%), "
            f"from {self.problems:,} of {self.plan.problems:,} problems"
        ]
        for name in self.plan.curves:
            if len(curve := self.curve(name, metric)):
                series = ["method", "family"] if name == "family" else ["method"]
                table = as_text(curve, "rows" if name == "rows" else "nodes", series)
                findings = self.findings(name, metric).values()
                blocks.append("\n".join([self.heading(name), table, *findings]))
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return self.to_text()

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return runs_frame(self.runs)

    def _runs_of(self, curve: str) -> pd.DataFrame:
        places = pd.MultiIndex.from_frame(self._frame[POINT])
        return self._frame[places.isin(self.plan.points(curve))]


def _trend(curve: pd.DataFrame, across: str, metric: str) -> str | None:
    if len(curve) < 2:
        return None
    first, last = (
        f"{_number(curve['mean'].iloc[end])} at {plural(curve[across].iloc[end], across[:-1])}"
        for end in (0, -1)
    )
    return f"{METRIC_NAMES[metric]} is {first}, and {last}"


def _family_gap(runs: pd.DataFrame, metric: str) -> str | None:
    """A paired 95% t interval, as the two families share each mixture and each number of edges."""
    pairs = runs.pivot(index=["nodes", "repeat"], columns="family", values=metric).dropna()
    if pairs.shape[1] < 2 or len(pairs) < _FEWEST_PAIRS:
        return None
    gaps = (pairs["erdos-renyi"] - pairs["scale-free"]).to_numpy()
    gap = gaps.mean()
    margin = stdtrit(len(gaps) - 1, 0.975) * gaps.std(ddof=1) / len(gaps) ** 0.5
    if not gaps.any():
        return "no difference"
    verdict = "no clear difference" if abs(gap) <= margin else "a difference"
    return (
        f"{verdict} (Erdős–Rényi is {_number(abs(gap), like=margin)} ± {_number(margin)} "
        f"{'lower' if gap < 0 else 'higher'})"
    )


def _number(value: float, like: float = 0.0) -> str:
    """With the decimals that give ``like``, or else the value itself, two significant digits."""
    scale = like or value or 1.0
    return f"{value:.{min(max(2, 1 - math.floor(math.log10(scale))), 8)}f}"
