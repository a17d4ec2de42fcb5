"""From a user's tables to the mixture in them, or in each of their conditions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import pandas as pd

from causalprism.analysis.conditions import Conditions, solve_conditions
from causalprism.arrays import Seed
from causalprism.columns.experiment import Experiment, Model, match_tables
from causalprism.columns.names import ColumnNames
from causalprism.columns.roles import Depth, Levels
from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource
from causalprism.mixtures.result import Result
from causalprism.mixtures.solve import Method, solve
from causalprism.progress import Progress, silent

if TYPE_CHECKING:
    from causalprism.mixtures.lifting.result import LiftingResult
    from causalprism.mixtures.likelihood import Estimate


class _Options(TypedDict, total=False):
    """The options of ``disentangle`` that do not decide the type of its result."""

    baseline: TableSource | None
    counts: str | None
    levels: Levels
    columns: ColumnNames | None
    covariates: str | Sequence[str] | None
    depth: Depth
    sheet: str | None
    baseline_sheet: str | None
    epsilon: float | None
    delta: float | None
    seed: Seed
    resamples: int
    progress: Progress


@overload
def disentangle(
    model: Model,
    mixed: TableSource,
    *,
    method: Literal["likelihood"] = ...,
    **options: Unpack[_Options],
) -> "Estimate": ...


@overload
def disentangle(
    model: Model, mixed: TableSource, *, method: Literal["lifting"], **options: Unpack[_Options]
) -> "LiftingResult": ...


@overload
def disentangle(
    model: Model, mixed: TableSource, *, method: Method, **options: Unpack[_Options]
) -> Result: ...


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
) -> Conditions:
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
