"""The tables that the tab and the report both offer as downloads."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from causalprism.analysis.conditions import changes_frame, conditions_frame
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
    files = {"targets.csv": ResultFile("Targets and weights", lambda: conditions_frame(results))}
    if isinstance(shown, Estimate):
        files["changes.csv"] = ResultFile("Every change", lambda: changes_frame(results))
    files["graph.csv"] = ResultFile("The graph that was used", lambda: edge_table(shown.graph))
    return files
