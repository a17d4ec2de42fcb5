"""Many runs at one point, as a mean and a 20–80% band, and the words that name them."""

from collections.abc import Sequence

import pandas as pd

from causalprism.study.plan import chosen
from causalprism.study.runs import METRICS

BAND = (0.2, 0.8)
POINT = ["family", "nodes", "rows"]

METHOD_NAMES = {"likelihood": "the default estimator", "lifting": "the paper's algorithm"}
FAMILY_NAMES = {"scale-free": "scale-free", "erdos-renyi": "Erdős–Rényi"}
METRIC_NAMES = {
    "recall": "recall",
    "precision": "precision",
    "misplaced_weight": "misplaced weight",
    "rmse": "RMSE",
    "false_positive_rmse": "false-positive RMSE",
    "false_negative_rmse": "false-negative RMSE",
}


def summarise(runs: pd.DataFrame, metrics: Sequence[str] = METRICS) -> pd.DataFrame:
    """A row for each point, method and metric: runs, mean, low (20%) and high (80%)."""
    keys = [*POINT, "method", "metric"]
    long = runs.melt(keys[:-1], list(chosen(metrics, METRICS, "metric")), var_name="metric")
    values = long.groupby(keys)["value"]
    low, high = map(values.quantile, BAND)
    columns = {"runs": values.size(), "mean": values.mean(), "low": low, "high": high}
    return pd.DataFrame(columns).reset_index()


def sentence(text: str) -> str:
    """With a capital first letter, and the other letters as they are."""
    return text[:1].upper() + text[1:]


def as_text(summary: pd.DataFrame, across: str, series: Sequence[str] = ("method",)) -> str:
    """One metric as a table of ``mean (low to high)``, with a column for each series."""
    cells = summary.apply(lambda row: "{mean:.3f} ({low:.3f}-{high:.3f})".format_map(row), axis=1)
    labels = summary[list(series)].agg(", ".join, axis=1)
    table = summary.assign(cell=cells, label=labels).pivot(
        index=across, columns="label", values="cell"
    )
    return table.rename_axis(columns=None).reset_index().to_string(index=False, na_rep="")
