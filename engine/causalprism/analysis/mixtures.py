"""From a user's tables to the mixture in them, or in each of their conditions."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from causalprism.arrays import Seed
from causalprism.columns.experiment import Experiment, Model, match_tables
from causalprism.columns.names import ColumnNames
from causalprism.columns.roles import Depth, Levels
from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource
from causalprism.mixtures.result import Result
from causalprism.mixtures.solve import Method, solve
from causalprism.progress import Progress, part, silent


def disentangle(
    model: Model,
    mixed: TableSource,
    *,
    baseline: TableSource | None = None,
    method: Method = "likelihood",
    counts: str | None = None,
    levels: Levels = None,
    columns: ColumnNames | None = None,
    covariates: str | Sequence[str] | None = None,
    depth: Depth = None,
    sheet: str | None = None,
    baseline_sheet: str | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    seed: Seed = 0,
    resamples: int = 0,
    progress: Progress = silent,
) -> Result:
    """Find the interventions that hit the ``mixed`` rows, and the share of each.

    With ``baseline`` rows, which no intervention hit, ``model`` may be a bare graph, or None to
    have one learned. Without them it is a ``Network``, whose CPDs are taken as known. The options
    from ``counts`` to ``baseline_sheet`` say how to read the tables; see ``match_tables``. The
    others are those of ``solve``.
    """
    experiment = match_tables(
        model,
        mixed,
        baseline,
        counts=counts,
        levels=levels,
        columns=columns,
        covariates=covariates,
        depth=depth,
        sheet=sheet,
        baseline_sheet=baseline_sheet,
    )
    return solve(
        experiment.observations(),
        method=method,
        epsilon=epsilon,
        delta=delta,
        seed=seed,
        resamples=resamples,
        progress=progress,
    )


def disentangle_conditions(
    model: Model,
    table: TableSource,
    *,
    condition: str,
    control: str | Sequence[str] | None = None,
    baseline: TableSource | None = None,
    counts: str | None = None,
    levels: Levels = None,
    columns: ColumnNames | None = None,
    covariates: str | Sequence[str] | None = None,
    depth: Depth = None,
    sheet: str | None = None,
    baseline_sheet: str | None = None,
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
        covariates=covariates,
        depth=depth,
        sheet=sheet,
        baseline_sheet=baseline_sheet,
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
    return _stacked({name: result.to_frame() for name, result in results.items()})


def changes_frame(results: Mapping[str, Any]) -> pd.DataFrame:
    """Likewise, every estimate's ``changes()``."""
    return _stacked({name: estimate.changes() for name, estimate in results.items()})


def _stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if list(frames) == [""]:
        return frames[""]
    stacked = pd.concat(frames, names=["condition"]).infer_objects()  # an empty one has no types
    return stacked.reset_index(level=0).reset_index(drop=True)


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
    matched = next(iter(experiment.mixed.values())).coded
    table = matched.table
    if table.frame.index.is_unique:
        places = table.frame.index.get_indexer(found.index)
        order = places.argsort()
        own = table.frame.drop(columns=[matched.columns[n] for n in matched.nodes]).take(
            places[order]
        )
        found = pd.concat([own, found.take(order)], axis="columns")
    return found.rename_axis(table.unit).reset_index(allow_duplicates=True)


def _naming(progress: Progress, name: str) -> Progress:
    return lambda done, doing: progress(done, f"{name}: {doing}" if name else doing)
