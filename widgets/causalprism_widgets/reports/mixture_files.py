"""The tables that the tab and the report both offer as downloads."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from causalprism.analysis.conditions import Conditions, changes_frame, conditions_frame
from causalprism.formats.networks.edges import edge_table
from causalprism.formats.tables.writing import table_to_csv
from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.result import Result


class ResultFile(NamedTuple):
    title: str
    table: Callable[[], pd.DataFrame]

    def make(self) -> bytes:
        return table_to_csv(self.table())


def result_files(results: Mapping[str, Result], condition: str = "") -> dict[str, ResultFile]:
    """By file name. The graph is that of ``condition``, or else of the first."""
    shown = results.get(condition) or next(iter(results.values()))
    files = {}
    if len(results) > 1:
        files["summary.csv"] = ResultFile("Summary of the conditions", Conditions(results).summary)
    files["targets.csv"] = ResultFile("Targets and weights", lambda: conditions_frame(results))
    if isinstance(shown, Estimate):
        files["changes.csv"] = ResultFile("Every change", lambda: changes_frame(results))
    if responding := {n: r for n, r in results.items() if getattr(r, "response_lines", ())}:
        files["responses.csv"] = ResultFile("Responding nodes", lambda: _responses(responding))
    if shown.graph.edges:
        files["graph.csv"] = ResultFile("The graph that was used", lambda: edge_table(shown.graph))
    return files


def _responses(results: Mapping[str, Any]) -> pd.DataFrame:
    frames: dict[str, pd.DataFrame] = {name: result.responses() for name, result in results.items()}
    return pd.concat(frames, names=["condition"]).reset_index(level=0, drop="" in frames)
