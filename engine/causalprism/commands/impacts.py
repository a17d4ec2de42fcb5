"""``causalprism impacts``: from a time series to the impacts of its events."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from causalprism.commands import common

if TYPE_CHECKING:
    from causalprism.formats.tables.reading import Table
    from causalprism.timeseries.events import Coding

_DESCRIPTION = """\
Find how much each event in SERIES moves each measured quantity, in each window
of time after it. By default every column is a cause, and every numeric column
an effect."""

_EXAMPLES = """\
examples:
  causalprism impacts returns.csv --window 1 --window 2:5
  causalprism impacts diary.csv --window 15min:30min --window 45min:2h \\
      --cause meal --cause dose --effect glucose --report diary.html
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
        help="lags in steps, as 2:5, or in time, as 30min:2h (default: 1)",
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
        help="the levels to cut a numeric cause at (default: its median)",
    )

    group = parser.add_argument_group("reading the table")
    for role, meaning in (("time", "times"), ("subject", "subjects")):
        add = group.add_mutually_exclusive_group().add_argument
        add(f"--{role}", metavar="COLUMN", help=f"the column of {meaning} (default: detected)")
        add(f"--no-{role}", dest=role, action="store_const", const=False, help="there is none")
    add = group.add_mutually_exclusive_group().add_argument
    add("--day-first", action="store_const", const=True, help="01/02/2025 is in February")
    add("--month-first", dest="day_first", action="store_const", const=False, help="or in January")
    add = group.add_argument
    add("--timezone", metavar="ZONE", help="the zone of local times, such as Europe/Paris")
    add("--step", metavar="SPAN", help="resample to a step such as 5min, or B for business days")
    add("--fill-gaps", action="store_true", help="a time with no row had no event")

    add = parser.add_argument_group("testing").add_argument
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


def run(options: argparse.Namespace) -> None:
    from causalprism.formats.tables.reading import read_table
    from causalprism.formats.tables.writing import require_table_suffix, write_table
    from causalprism.timeseries.solve import impacts

    common.check_outputs([options.report, options.table], [options.series])
    if options.table is not None:
        require_table_suffix(options.table)
    write_report = common.report_writer("impacts", options.report)
    with common.progress_bar() as progress:
        progress(0, "Reading the file")
        table = read_table(options.series)
        names = ("time", "subject", "step", "fill_gaps", "day_first", "timezone", "common_factors")
        found = impacts(
            table,
            options.window or [1],
            _causes(table, options),
            options.effect,
            false_discovery_rate=options.fdr,
            progress=progress,
            **{name: getattr(options, name) for name in names},
        )
    try:
        if options.table is not None:
            write_table(found.to_frame(details=True), options.table)
        write_report(found, {"Series": Path(options.series).name}, found.settings())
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
    column, levels = _pair(text)
    try:
        return column, tuple(map(float, levels.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected levels such as 2.5,7, not {levels!r}") from None


def _causes(table: Table, options: argparse.Namespace) -> dict[str, Coding] | list[str] | None:
    """A reference or a cut makes its column a cause, and leaves the other causes as they are."""
    from causalprism.columns.names import find_name
    from causalprism.timeseries.events import Coding
    from causalprism.timeseries.roles import assign_roles

    names: list[str] | None = options.cause
    if not (options.cut or options.reference):
        return names
    cuts = {find_name(name, table.columns): levels for name, levels in options.cut or []}
    states = {find_name(name, table.columns): state for name, state in options.reference or []}
    names = names or list(assign_roles(table, options.time, options.subject).causes)
    names = [find_name(name, table.columns) for name in [*names, *cuts, *states]]
    return {name: Coding(cuts.get(name, ()), states.get(name)) for name in names}
