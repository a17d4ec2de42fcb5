"""From a table, and any logs beside it, to the impacts of the events."""

from collections.abc import Iterable
from typing import Literal

from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource, read_table
from causalprism.impact.adjusted.result import solve_adjusted
from causalprism.impact.paper.result import solve_paper
from causalprism.impact.result import Impacts
from causalprism.progress import Progress, part, silent
from causalprism.timeseries.columns import Choice
from causalprism.timeseries.grid import Step
from causalprism.timeseries.logs import Logs
from causalprism.timeseries.reading import Causes, Reading, read_series
from causalprism.timeseries.windows import WindowLike

Method = Literal["adjusted", "paper"]


def impacts(
    series: TableSource,
    windows: Iterable[WindowLike] | None = None,
    causes: Causes | None = None,
    effects: Iterable[str] | str | None = None,
    events: Logs | None = None,
    method: Method = "adjusted",
    *,
    sheet: str | None = None,
    time: Choice = None,
    subject: Choice = None,
    step: Step | None = None,
    fill_gaps: bool = False,
    day_first: bool | None = None,
    timezone: str | None = None,
    false_discovery_rate: float = 0.05,
    common_factors: bool = True,
    progress: Progress = silent,
) -> Impacts:
    """How much each event moves each effect, in each window after it.

    Args:
        series: A DataFrame, or a CSV, TSV, xlsx or Parquet file.
        windows: Lags in steps, as ``1`` or ``(2, 5)``, or in time, as ``("30min", "2h")``. By
            default 1, 2, 3–4 and 5–8 after events, and 1 among measurements alone.
        causes: Columns; by default the events or, if there are none, the measurements. A mapping
            gives each a reference state, levels to cut at, a ``Coding``, or None.
        effects: Columns; by default the measurements.
        events: One or more logs with a row for each event, at its own time.
        method: "adjusted" allows for the effect's own past and for the calendar. "paper" is the
            system of Huang and Kleinberg, which is right only if events come at random. By
            default it takes every column as a cause, at 1 step, with numbers cut at the median.
        sheet: The sheet, if ``series`` is a workbook with several.
        time: The time column, or False for none. By default it is found by type or name.
        subject: A column that splits the rows into separate series, or False for none.
        step: Resample to this step, such as ``"5min"``, or ``"B"`` for business days.
        fill_gaps: Take a time with no row to have had no event, not unknown ones.
        day_first: Whether 01/02/2025 is in February. Needed only if no date settles it.
        timezone: The zone of times that give none, such as ``"Europe/Paris"``.
        false_discovery_rate: The largest q-value that is significant.
        common_factors: Whether to hold back links that a hidden common factor could explain.
        progress: Told how far the solve is. It may raise ``Cancelled``.
    """
    if method not in ("adjusted", "paper"):
        raise InputError(f"The method is 'adjusted' or 'paper', not {method!r}.")
    if not 0 < false_discovery_rate < 1:
        raise InputError(
            f"The false discovery rate must lie between 0 and 1, not {false_discovery_rate}."
        )
    progress(0, "Reading the table")
    if sheet is not None:
        series = read_table(series, sheet=sheet)
    reading = Reading(
        time=time,
        subject=subject,
        step=step,
        fill_gaps=fill_gaps,
        day_first=day_first,
        timezone=timezone,
    )
    watch, for_paper = part(progress, 0.05, 0.2), method == "paper"
    read = read_series(
        series, windows, causes, effects, events, reading, watch, for_paper=for_paper
    )
    solve = solve_paper if for_paper else solve_adjusted
    found = solve(read, false_discovery_rate, common_factors, part(progress, 0.2, 1))
    progress(1, "Done")
    return found
