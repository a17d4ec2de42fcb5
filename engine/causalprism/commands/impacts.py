"""``causalprism impacts``: from a time series to the impacts of its events."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from causalprism.commands import common

if TYPE_CHECKING:
    import pandas as pd

    from causalprism.formats.tables.reading import Table
    from causalprism.timeseries.events import Coding

_DESCRIPTION = """\
Find how much each event moves each measured quantity in SERIES, in each window
of time after it. By default the events, in SERIES or in logs beside it, are the
causes, and the measurements are the effects."""

_EXAMPLES = """\
examples:
  causalprism impacts diary.csv --report diary.html
  causalprism impacts glucose.csv --events meals.csv --events doses.csv \\
      --window 15min:1h --window 75min:2h
  causalprism impacts returns.csv --window 1 --window 2:5
  causalprism impacts ward.xlsx --subject bed --step 1h --reference drug=none \\
      --cut temperature=37.5,39 --table impacts.xlsx

A refusal is one message on standard error, and exit status 2."""


def add_parser(subparsers: common.Subparsers) -> None:
    parser = subparsers.add_parser(
        "impacts",
        help="find the impacts of events in a time series",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        usage="%(prog)s SERIES [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    parser.add_argument("series", metavar="SERIES", help="a CSV, TSV, xlsx or Parquet file")

    add = parser.add_argument_group("the question (each option may be repeated)").add_argument
    add(
        "--window",
        metavar="START[:END]",
        action="append",
        help="lags in steps, as 2:5, or in time, as 30min:2h (default: 1, 2, 3:4 and 5:8)",
    )
    add(
        "--events",
        metavar="LOG",
        action="extend",
        nargs="+",
        help="a file with a row for each event",
    )
    add("--cause", metavar="COLUMN", action="append", help="a column of events")
    add("--effect", metavar="COLUMN", action="append", help="a column that they may move")
    add(
        "--reference",
        metavar="COLUMN=STATE",
        action="append",
        type=_pair,
        help="the state to measure a cause against (default: its commonest)",
    )
    add(
        "--cut",
        metavar="COLUMN=A[,B]",
        action="append",
        type=_cuts,
        help="the levels to cut a numeric cause at (default: its impact is per unit)",
    )
    add("--categories", metavar="COLUMN", action="append", help="its whole numbers are codes")
    add("--amounts", metavar="COLUMN", action="append", help="its whole numbers are amounts")

    group = parser.add_argument_group("reading the table")
    for role, meaning in (("time", "times"), ("subject", "subjects")):
        add = group.add_mutually_exclusive_group().add_argument
        add(f"--{role}", metavar="COLUMN", help=f"the column of {meaning} (default: detected)")
        add(f"--no-{role}", dest=role, action="store_const", const=False, help="there is none")
    add = group.add_mutually_exclusive_group().add_argument
    add("--day-first", action="store_const", const=True, help="01/02/2025 is in February")
    add("--month-first", dest="day_first", action="store_const", const=False, help="or in January")
    add = group.add_argument
    add("--sheet", metavar="NAME", help="the sheet, if SERIES is a workbook with several")
    add("--timezone", metavar="ZONE", help="the zone of local times, such as Europe/Paris")
    add("--step", metavar="SPAN", help="resample to a step such as 5min, or B for business days")
    add("--fill-gaps", action="store_true", help="a time with no row had no event")

    add = parser.add_argument_group("estimating and testing").add_argument
    add(
        "--method",
        choices=["adjusted", "paper"],
        default="adjusted",
        help="'paper' is right only if events come at random (default: adjusted)",
    )
    add("--fdr", metavar="Q", type=float, default=0.05, help="false discovery rate (default: 0.05)")
    add(
        "--no-common-factors",
        dest="common_factors",
        action="store_false",
        help="keep the links that a hidden common factor could explain",
    )

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print every impact as JSON instead of a table")
    add("--report", metavar="FILE.html", help="save a report that opens offline")
    add("--table", metavar="FILE", help="save every impact as .csv or .xlsx")
    add("--responses", metavar="FILE", help="save the response at each lag")
    add("--by-subject", metavar="FILE", help="save each subject's own impacts")


def run(options: argparse.Namespace) -> None:
    from causalprism.analysis.impacts import impacts
    from causalprism.formats.tables.reading import read_table
    from causalprism.formats.tables.writing import require_table_suffix, write_table

    tables = [options.table, options.responses, options.by_subject]
    logs = options.events or []
    common.check_outputs([options.report, *tables], [options.series, *logs])
    for path in filter(None, tables):
        require_table_suffix(path)
    write_report = common.report_writer("impacts", options.report)
    with common.progress_bar() as progress:
        progress(0, "Reading the files")
        table = read_table(options.series, sheet=options.sheet)
        events = [read_table(log) for log in logs]
        names = ("time", "subject", "step", "fill_gaps", "day_first", "timezone", "common_factors")
        found = impacts(
            table,
            options.window,
            _causes(table, events, options),
            options.effect,
            events,
            options.method,
            false_discovery_rate=options.fdr,
            progress=progress,
            **{name: getattr(options, name) for name in names},
        )

    def save(path: str, frame: Callable[[], pd.DataFrame]) -> Callable[[], object]:
        return lambda: write_table(frame(), path)

    frames = [lambda: found.to_frame(details=True), found.responses, found.by_subject]
    try:
        common.save_all(
            *(save(path, frame) for path, frame in zip(tables, frames, strict=True) if path),
            lambda: write_report(found, {"Series": Path(options.series).name}, found.settings()),
        )
    finally:  # a file that fails to save must not take the answer with it
        if options.json:
            from causalprism.version import __version__

            common.print_json(found.to_dict() | {"version": __version__})
        else:
            print(repr(found))


def _pair(text: str) -> tuple[str, str]:
    column, _, value = text.partition("=")
    if not column or not value:
        raise argparse.ArgumentTypeError(f"expected a column, = and a value, not {text!r}")
    return column, value


def _cuts(text: str) -> tuple[str, tuple[float, ...]]:
    from causalprism.errors import InputError
    from causalprism.formats.number_entry import parse_number

    column, levels = _pair(text)
    try:
        return column, tuple(map(parse_number, levels.split(",")))
    except InputError:
        raise argparse.ArgumentTypeError(f"expected levels such as 2.5,7, not {levels!r}") from None


def _causes(
    table: Table, events: list[Table], options: argparse.Namespace
) -> dict[str, Coding] | list[str] | None:
    """A coding makes its column a cause, and leaves the other causes as they are."""
    from causalprism.columns.names import find_name
    from causalprism.timeseries.events import Coding
    from causalprism.timeseries.logs import read_logs
    from causalprism.timeseries.roles import assign_roles

    names: list[str] | None = options.cause
    if not (options.cut or options.reference or options.categories or options.amounts):
        return names
    roles = assign_roles(table, options.time, options.subject)
    logs = read_logs(events, roles)
    columns = [*table.columns, *(name for log in logs for name in log.columns)]
    cuts = {find_name(name, columns): levels for name, levels in options.cut or []}
    states = {find_name(name, columns): state for name, state in options.reference or []}
    coded = {find_name(name, columns): False for name in options.amounts or []}
    coded |= {find_name(name, columns): True for name in options.categories or []}
    logged = [name for log in logs for name in log.causes]
    usual = roles.defaults(logged, for_paper=options.method == "paper")[0]
    names = [find_name(name, columns) for name in [*(names or usual), *cuts, *states, *coded]]
    return {name: Coding(cuts.get(name, ()), states.get(name), coded.get(name)) for name in names}
