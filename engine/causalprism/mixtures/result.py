"""What every mixture solver returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from causalprism.model.graphs import Graph
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """A recovered mixture. Each method's result adds what is particular to it."""

    mixture: Mixture
    method: str
    graph: Graph
    """The graph that was used. The default method marks its edges as ``added`` and ``open``."""
    network: Network | None
    """With the estimated CPDs if there was a baseline. It is None unless all nodes have states."""
    intervals: tuple[tuple[float, float], ...] | None = None
    """A 95% interval for each weight, where the method gives one."""
    hit_interval: tuple[float, float] | None = None
    """Likewise for the share of rows that any target hit, if one was found."""
    p_value: float | None = None
    """A bound on the chance of so clear a find where nothing was hit, if the method gives one."""
    steps: tuple[Any, ...] = ()
    """What the stepper shows. Only lifting has steps."""
    rows: float | None = None
    baseline_rows: float | None = None
    rows_left_out: int = 0
    """How many rows of either table were incomplete, and so not used."""
    notes: tuple[str, ...] = ()
    """Sentences on how the tables were read."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each component, in the mixture's order. No interval shows as NaN."""
        bounds = np.array(self.intervals or [(np.nan, np.nan)] * len(self.mixture))
        return pd.DataFrame(
            {
                "target": [str(target) for target in self.mixture.targets],
                "weight": self.mixture.weights,
                "low": bounds[:, 0],
                "high": bounds[:, 1],
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        bounds = self.intervals or [(None, None)] * len(self.mixture)
        return {
            "components": [
                {"target": dict(target), "weight": weight, "low": low, "high": high}
                for (target, weight), (low, high) in zip(self.mixture, bounds, strict=True)
            ],
            "method": self.method,
            "rows": self.rows,
            "baseline_rows": self.baseline_rows,
            "rows_left_out": self.rows_left_out,
            "remarks": list(self.remarks()),
        }

    def withdrawn(self, conditions: int) -> "Result":
        """The result without its targets, which chance could give among so many ``conditions``."""
        return self

    def remarks(self) -> tuple[str, ...]:
        """The sentences that belong under the table."""
        return self.notes

    def __repr__(self) -> str:
        table = self._shown_table()
        targets = ["target", *table.pop("target")]
        # Targets come last, since one long target would push every number off the screen.
        numbers = table.to_string(index=False, float_format="{:.4f}".format).splitlines()
        lines = [f"{line}  {target}" for line, target in zip(numbers, targets, strict=True)]
        return "\n".join([*lines, "", *self.remarks()]).rstrip()

    def _repr_html_(self) -> str:
        table = self._shown_table().to_html(index=False, float_format="{:.4f}".format, border=0)
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks())
        # The classes keep MathJax from reading a $ in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{remarks}</div>'

    def _shown_table(self) -> pd.DataFrame:
        return self.to_frame().dropna(axis="columns", how="all")
