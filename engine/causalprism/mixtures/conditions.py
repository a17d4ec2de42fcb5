"""Solving every condition of an experiment against one baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from causalprism.errors import InputError
from causalprism.files.levels import Levels
from causalprism.files.observations import Experiment, match_tables
from causalprism.files.tables import TableSource
from causalprism.mixtures.result import Result
from causalprism.mixtures.solve import solve
from causalprism.network.graphs import Graph
from causalprism.network.model import Network
from causalprism.progress import Progress, part, silent


def disentangle_conditions(
    model: Network | Graph,
    table: TableSource,
    *,
    condition: str,
    control: str | Sequence[str] | None = None,
    baseline: TableSource | None = None,
    counts: str | None = None,
    levels: Levels = None,
    columns: Mapping[str, str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> dict[str, Result]:
    """The result of each condition that the column ``condition`` names.

    The baseline is the rows of the ``control`` conditions, or a ``baseline`` table, or else the
    one condition with a name such as "control". The other options are those of ``disentangle``.
    """
    experiment = match_tables(
        model,
        table,
        baseline,
        condition=condition,
        control=control,
        counts=counts,
        levels=levels,
        columns=columns,
    )
    return solve_conditions(experiment, progress=progress, **options)


def solve_conditions(
    experiment: Experiment, *, progress: Progress = silent, **options: Any
) -> dict[str, Result]:
    """``solve`` for each condition of tables that are already matched."""
    results = {}
    total = len(experiment.mixed)
    for index, name in enumerate(experiment.mixed):
        own = _naming(part(progress, index / total, (index + 1) / total), name)
        try:
            results[name] = solve(experiment.observations(name), progress=own, **options)
        except InputError as error:
            if not index:  # a bad option fails at once, and is no fault of the first condition
                raise
            raise InputError(f"Condition {name}: {error}") from error
    return results


def conditions_frame(results: Mapping[str, Result]) -> pd.DataFrame:
    """Every result's ``to_frame()`` in one table, with a ``condition`` column if there are any."""
    if list(results) == [""]:
        return results[""].to_frame()
    frames = {name: result.to_frame() for name, result in results.items()}
    return pd.concat(frames, names=["condition"]).reset_index(level=0).reset_index(drop=True)


def rows_frame(results: Mapping[str, Result], experiment: Experiment) -> pd.DataFrame:
    """Each mixed row's most probable target, in the table's order.

    The first column is the row's line in the file. Then come the table's columns that are not
    nodes, such as identifiers and conditions, by which the user knows the row.
    """
    from causalprism.mixtures.likelihood import Estimate

    estimates = [result for result in results.values() if isinstance(result, Estimate)]
    if len(estimates) < len(results):
        raise InputError("Only the likelihood method gives each row's most probable target.")
    found = pd.concat(estimate.row_targets() for estimate in estimates)
    found = found.rename(columns={"target": "most probable target"})
    matched = next(iter(experiment.mixed.values())).matched
    table = matched.table
    if table.frame.index.is_unique:
        places = table.frame.index.get_indexer(found.index)
        order = places.argsort()
        own = table.frame.drop(columns=list(matched.columns.values())).take(places[order])
        found = pd.concat([own, found.take(order)], axis="columns")
    return found.rename_axis(table.unit).reset_index(allow_duplicates=True)


def _naming(progress: Progress, name: str) -> Progress:
    return lambda done, doing: progress(done, f"{name}: {doing}" if name else doing)
