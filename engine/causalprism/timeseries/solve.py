"""From a table to the impacts of its events."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from causalprism.arrays import Floats
from causalprism.columns.kinds import Column
from causalprism.columns.names import find_name
from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource
from causalprism.phrases import listing, plural
from causalprism.progress import Progress, part, silent
from causalprism.timeseries.columns import Choice, open_series
from causalprism.timeseries.events import CodingLike, Variable, code_column, measurements
from causalprism.timeseries.factors import Factors, find_factors
from causalprism.timeseries.paper.design import as_index, count_windows, require_few_causes
from causalprism.timeseries.paper.estimation import estimate
from causalprism.timeseries.result import Impacts
from causalprism.timeseries.roles import Roles, assign_roles, build_timeline
from causalprism.timeseries.significance import p_values, q_values
from causalprism.timeseries.timeline import Step, Timeline
from causalprism.timeseries.windows import WindowLike, list_windows, read_windows

Causes = Mapping[str, CodingLike] | Iterable[str] | str


def impacts(
    series: TableSource,
    windows: Iterable[WindowLike] = ((1, 1),),
    causes: Causes | None = None,
    effects: Iterable[str] | str | None = None,
    *,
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
        windows: Lags in steps, as ``1`` or ``(2, 5)``, or in time, as ``("30min", "2h")``.
        causes: Columns; by default all. A mapping gives each a reference state, levels to cut
            at, or None for the default: the commonest state, or a cut at the median.
        effects: Columns; by default the numeric ones.
        time: The time column, or False for none. By default it is found by type or name.
        subject: A column whose values windows never cross, and which each get a baseline.
        step: Resample to this step, such as ``"5min"``, or ``"B"`` for business days.
        fill_gaps: Take a time with no row to have had no event, not unknown ones.
        day_first: Whether 01/02/2025 is in February. Needed only if no date settles it.
        timezone: The zone of times that give none, such as ``"Europe/Paris"``.
        false_discovery_rate: The largest q-value that is significant.
        common_factors: Whether to hold back links that a hidden common factor could explain.
        progress: Told how far the solve is. It may raise ``Cancelled``.
    """
    if not 0 < false_discovery_rate < 1:
        raise InputError(
            f"The false discovery rate must lie between 0 and 1, not {false_discovery_rate}."
        )
    progress(0, "Reading the table")
    table, windows = open_series(series), list_windows(windows)
    # Up to three columns give the time and the subject, and each other one gives an event.
    least_events = len(table.columns) - 3 if causes is None else 1
    require_few_causes(max(least_events, 1) * len(windows), 0, more=True)
    roles = assign_roles(table, time, subject)
    labels = series.index if isinstance(series, pd.DataFrame) and time is None else None
    timeline = build_timeline(roles, labels, step, day_first, timezone)
    lags = read_windows(windows, timeline.step, int(timeline.ages.max()))
    wishes = _pick(roles, causes, roles.causes, "cause")
    targets = tuple(_pick(roles, effects, roles.effects, "effect"))

    variables: list[Variable] = []
    events = 0
    for name, wish in wishes.items():
        progress(0.05 + 0.1 * len(variables) / len(wishes), "Finding the events")
        variables.append(code_column(roles.columns[name], wish, timeline))
        events += len(variables[-1].events)
        require_few_causes(events * len(lags), len(timeline), more=len(variables) < len(wishes))
    design = count_windows(timeline, variables, lags, fill_gaps)
    values = np.empty((len(targets), len(timeline)))
    for row, name in zip(values, targets, strict=True):
        row[:] = _effect(roles.columns[name], timeline)

    used = values[:, as_index(design.points)]
    fit, system = estimate(design, used, part(progress, 0.2, 0.95))
    progress(0.95, "Testing the links")
    factors = Factors(0, np.zeros(fit.alpha.shape))
    if common_factors:
        factors = find_factors(design, used, fit, system, false_discovery_rate)
    p = plain = p_values(fit.alpha, fit.errors, fit.freedom)
    notes = [*roles.table.notes, *timeline.notes, *_role_notes(roles, timeline, causes)]
    if factors.count:
        p = np.maximum(plain, p_values(fit.alpha - factors.shares, fit.errors, fit.freedom))
    q = q_values(p)
    held_back = (q_values(plain) <= false_discovery_rate) & (q > false_discovery_rate)
    if factors.count:
        notes.append(
            f"The effects share {plural(factors.count, 'hidden common factor')}. The p-values "
            f"allow for that, which holds back {plural(int(held_back.sum()), 'link')}."
        )
    options = {
        "Subject": roles.subject,
        "Dates": {True: "day first", False: "month first", None: None}[day_first],
        "Time zone": timezone,
        "Gaps": "no event" if fill_gaps else None,
        "Common factors": None if common_factors else "ignored",
    }
    progress(1, "Done")
    return Impacts(
        design=design,
        effects=targets,
        values=values,
        fit=fit.without_residuals(),
        p_values=p,
        q_values=q,
        held_back=held_back,
        factors=factors.count,
        false_discovery_rate=false_discovery_rate,
        notes=(*notes, *design.notes, *_reference_notes(design.variables)),
        options={name: value for name, value in options.items() if value},
    )


def _pick(
    roles: Roles, wanted: Causes | None, default: tuple[str, ...], role: str
) -> dict[str, CodingLike]:
    if wanted is None:
        picked: dict[str, CodingLike] = dict.fromkeys(default)
    elif isinstance(wanted, Mapping):
        picked = {find_name(name, roles.columns): wish for name, wish in wanted.items()}
    else:
        names = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted
        picked = dict.fromkeys(find_name(name, roles.columns) for name in names)
    if not picked:
        need = "numbers" if role == "effect" else "events, categories or numbers"
        raise InputError(
            f"There is no {role}: that takes a column of {need}, besides any time and subject. "
            f"The columns are {listing(roles.columns)}."
        )
    for name in picked:
        if name in (*roles.time, roles.subject):
            part_played = "time" if name in roles.time else "subject"
            raise InputError(
                f"Column {name!r} is read as the {part_played}, so it is no {role}. Name another "
                f"{part_played} column, or none."
            )
    return picked


def _effect(column: Column, timeline: Timeline) -> Floats:
    if column.kind not in ("number", "flag"):
        raise InputError(
            column.fault or f"Column {column.name!r} cannot be an effect: it holds no numbers."
        )
    return measurements(column, timeline)


def _role_notes(roles: Roles, timeline: Timeline, causes: Causes | None) -> list[str]:
    notes = []
    if roles.subject is not None:
        notes.append(
            f"Column {roles.subject!r} names {plural(len(timeline.subject_names), 'subject')}. "
            "Each has its own baseline, and no window crosses from one to another."
        )
    if roles.unused and causes is None:
        notes.append(
            f"Not used, as they are empty or hold dates, row numbers or free text: "
            f"{listing(roles.unused)}."
        )
    return notes


def _reference_notes(variables: Sequence[Variable]) -> list[str]:
    lowest = [v for v in variables if v.cuts and v.reference == v.states[0]]
    summed_up = {v.name for v in lowest} if len(lowest) > 3 else set()
    references = [
        v.event_name(v.reference)
        for v in variables
        if v.name not in summed_up and (v.reference not in ("0", "false") or len(v.events) > 1)
    ]
    if summed_up:
        references.insert(0, f"the lowest band in {len(lowest):,} columns of numbers")
    return [f"Impacts are measured against {listing(references)}."] if references else []
