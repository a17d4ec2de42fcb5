"""A table and its logs, read into what either method solves: variables along one timeline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causalprism.arrays import Floats
from causalprism.columns.kinds import Column
from causalprism.columns.names import find_name
from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource
from causalprism.phrases import listing, plural
from causalprism.progress import Progress
from causalprism.timeseries import events as coded
from causalprism.timeseries.candidates import require_few_causes
from causalprism.timeseries.columns import Choice, open_series
from causalprism.timeseries.events import CodingLike
from causalprism.timeseries.grid import Step
from causalprism.timeseries.logs import Logs, place_log, read_logs
from causalprism.timeseries.placement import Placement
from causalprism.timeseries.roles import Roles, assign_roles, build_timeline, looks_like_doses
from causalprism.timeseries.series import Series
from causalprism.timeseries.splits import ask_about_blocks
from causalprism.timeseries.timeline import Timeline
from causalprism.timeseries.variable import BLANK, Variable
from causalprism.timeseries.windows import Window, WindowLike, list_windows, read_windows

Causes = Mapping[str, CodingLike] | Iterable[str] | str

_DOUBLING = (Window(1, 1), Window(2, 2), Window(3, 4), Window(5, 8))
_MINUTE = pd.Timedelta(minutes=1)
_ROWS_PER_LAG = 25
_STEPS_PER_LAG = 5
_PAST_WINDOWS = 32
"""A log's events are kept for this many steps before the windows of the next reading."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of ``impacts`` that say how a table is read."""

    time: Choice
    subject: Choice
    step: Step | None
    fill_gaps: bool
    day_first: bool | None
    timezone: str | None


def read_series(
    series: TableSource,
    windows: Iterable[WindowLike] | None,
    causes: Causes | None,
    effects: Iterable[str] | str | None,
    events: Logs | None,
    reading: Reading,
    progress: Progress,
    *,
    for_paper: bool,
) -> Series:
    # An effect that is named settles which row is the header.
    expect = [effects] if isinstance(effects, str) else effects if isinstance(effects, list) else []
    table = open_series(series, [*map(str, expect)])
    asked = None if windows is None else list_windows(windows)
    # Up to three columns give the time and the subject, and each other one gives an event.
    least_events = len(table.columns) - 3 if causes is None and for_paper else 1
    require_few_causes(max(least_events, 1) * len(asked or [1]), 0, more=True)
    roles = assign_roles(table, reading.time, reading.subject)
    logs = read_logs(events, roles)
    columns = roles.columns | {name: c for log in logs for name, c in log.columns.items()}
    logged = [name for log in logs for name in log.causes]
    wishes, targets = _choose(roles, columns, logged, causes, effects, for_paper=for_paper)
    if reading.subject is None and roles.subject is None and not for_paper:
        named = {*(wishes if causes else ()), *(targets if effects else ())}
        asks = [*roles.usable, *roles.unused] if causes is None or not roles.time else []
        ask_about_blocks(columns, [name for name in asks if name not in named], bool(roles.time))

    labels = series.index if isinstance(series, pd.DataFrame) and reading.time is None else None
    zone = reading.day_first, reading.timezone
    may_merge = bool(logs) and not {*wishes} & {*roles.columns}
    timeline = build_timeline(roles, labels, reading.step, *zone, may_merge=may_merge)
    usual = (
        _DOUBLING[:1] if for_paper else default_windows(timeline, [*wishes], targets, bool(logs))
    )
    lags = read_windows(asked or usual, timeline.step, int(timeline.ages.max()))
    notes = [*roles.table.notes, *timeline.notes, *_role_notes(roles, timeline, causes)]
    placements: dict[str, Placement] = {}
    if logs:
        timeline = timeline.with_gaps_filled(max(window.end for window in lags) + _PAST_WINDOWS)
    for log in (log for log in logs if {*log.columns} & {*wishes}):
        placement, said = place_log(log, timeline, *zone, reading.fill_gaps)
        placements |= dict.fromkeys(log.columns, placement)
        notes += said

    sparse = _sparse_amounts(roles, [name for name in wishes if name not in targets])
    variables: list[Variable] = []
    as_codes, count = {}, 0
    for name, wish in wishes.items():
        progress(len(variables) / len(wishes), "Finding the events")
        column, coding = columns[name], coded.read_coding(name, wish)
        placement = placements.get(name, timeline.placement)
        if name in sparse and coding.reference is None:
            coding = replace(coding, reference=BLANK)
        if for_paper or not coded.is_per_unit(column, coding):
            variable = coded.as_states(column, coding, placement)
        else:
            is_amount = name not in roles.measurements or coding.reference == BLANK
            variable = coded.as_number(column, placement, is_amount=is_amount)
            if coding.categories is None and name not in targets and coded.could_be_codes(column):
                as_codes[name] = coded.as_states(
                    column, replace(coding, categories=True), placement
                )
        if reading.fill_gaps and name in roles.columns and variable.kind != "measurement":
            variable = _none_in_gaps(variable, placement)
        variables.append(variable)
        count += len(variable.events)
        require_few_causes(count * len(lags), len(timeline), more=len(variables) < len(wishes))
    if sparse:
        notes.append(f"A blank in {listing(sparse)} means that there was none.")

    values = np.empty((len(targets), len(timeline)))
    for row, name in zip(values, targets, strict=True):
        row[:] = _effect(roles, columns[name], timeline)
    options = {
        "Subject": roles.subject,
        "Logs": listing(log.table.name for log in logs),
        "Dates": {True: "day first", False: "month first", None: None}[reading.day_first],
        "Time zone": reading.timezone,
        "Gaps": "no event" if reading.fill_gaps else None,
    }
    return Series(
        timeline=timeline,
        windows=lags,
        variables=tuple(variables),
        as_codes=as_codes,
        effects=targets,
        values=values,
        fill_gaps=reading.fill_gaps,
        notes=tuple(notes),
        options={name: value for name, value in options.items() if value},
    )


def default_windows(
    timeline: Timeline | int, causes: Sequence[str], effects: Sequence[str], has_logs: bool
) -> tuple[Window, ...]:
    """Doubling windows, as many as so many times allow. Among measurements alone, one step.

    Logs are kept by hand, to about a quarter of an hour, however often a sensor reads.
    """
    rows = length = timeline if isinstance(timeline, int) else len(timeline)
    unit = 1
    if isinstance(timeline, Timeline):
        length //= len(timeline.subject_names)
        if has_logs and timeline.step is not None and _MINUTE <= timeline.step < 15 * _MINUTE:
            unit = round(15 * _MINUTE / timeline.step)
    reach = 0 if {*causes} & {*effects} else min(rows / _ROWS_PER_LAG, length / _STEPS_PER_LAG)
    windows = (Window((start - 1) * unit + 1, end * unit) for start, end in _DOUBLING)
    return tuple(window for window in windows if window.end <= reach) or _DOUBLING[:1]


def _choose(
    roles: Roles,
    columns: Mapping[str, Column],
    logged: Sequence[str],
    causes: Causes | None,
    effects: Iterable[str] | str | None,
    *,
    for_paper: bool,
) -> tuple[dict[str, CodingLike], tuple[str, ...]]:
    """The causes with their codings, and the effects. A name in one role leaves the other."""
    wishes, targets = _pick(roles, columns, causes), _pick(roles, columns, effects)
    usual = roles.defaults(logged, for_paper=for_paper)
    if causes is None:
        events = [] if for_paper else [c for c in (*roles.events, *logged) if c not in targets]
        wishes = dict.fromkeys(events if effects is not None and events else usual[0])
    if effects is None:
        others = [name for name in usual[1] if for_paper or name not in wishes]
        targets = dict.fromkeys(others or usual[1])
    for role, picked, need in (
        ("cause", wishes, "events, categories or "),
        ("effect", targets, ""),
    ):
        if not picked:
            raise InputError(
                f"There is no {role}: that takes a column of {need}numbers, besides any time and "
                f"subject. The columns are {listing(roles.columns)}."
            )
    return wishes, tuple(targets)


def _pick(
    roles: Roles, columns: Mapping[str, Column], wanted: Causes | None
) -> dict[str, CodingLike]:
    if wanted is None:
        return {}
    if not isinstance(wanted, Mapping):
        is_one = isinstance(wanted, str) or not isinstance(wanted, Iterable)
        wanted = dict.fromkeys([wanted] if is_one else wanted)  # type: ignore[list-item]
    picked = {find_name(name, columns): wish for name, wish in wanted.items()}
    for name in picked:
        if name in (*roles.time, roles.subject):
            part_played = "time" if name in roles.time else "subject"
            raise InputError(
                f"Column {name!r} is read as the {part_played}, so it is no cause or effect. Name "
                f"another {part_played} column, or none."
            )
    return picked


def _sparse_amounts(roles: Roles, causes: Sequence[str]) -> list[str]:
    """The numbers among the causes in which a blank means none. One table keeps one custom."""
    numbers = {
        name: column.values.to_numpy()
        for name in causes
        if (column := roles.columns.get(name)) and column.kind == "number"
    }
    blanks = {name: np.isnan(v).mean() for name, v in numbers.items() if not coded.writes_zeros(v)}
    if max(blanks.values(), default=0) <= 0.5:
        return []
    return [n for n in blanks if blanks[n] > 0.5 or (blanks[n] and looks_like_doses(numbers[n]))]


def _none_in_gaps(variable: Variable, placement: Placement) -> Variable:
    """Gaps that were given points for a log's sake."""
    is_gap = np.bincount(placement.points, minlength=placement.size) == 0
    counts = tuple(np.where(is_gap, 0, row) for row in variable.counts)
    return replace(variable, counts=counts, known=variable.known | is_gap)


def _effect(roles: Roles, column: Column, timeline: Timeline) -> Floats:
    if column.name not in roles.columns:
        raise InputError(f"{column.name!r} cannot be an effect: it is from a log of events.")
    if column.kind not in ("number", "flag"):
        raise InputError(
            column.fault or f"Column {column.name!r} cannot be an effect: it holds no numbers."
        )
    return coded.measurements(column, timeline.placement)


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
