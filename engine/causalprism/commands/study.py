"""``causalprism study``: the paper's simulations, or the rows that one problem needs."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from causalprism.commands import common
from causalprism.errors import InputError

if TYPE_CHECKING:
    from causalprism.study.needed import RowsNeeded, RowsQuestion
    from causalprism.study.plan import StudyPlan
    from causalprism.study.result import StudyResult
    from causalprism.study.runs import Run

_DESCRIPTION = """\
Score both estimators on random problems, against nodes, graph family and rows.
With a PROBLEM saved from the Workbench, find how many rows it needs instead."""

_EXAMPLES = """\
examples:
  causalprism study --table runs.csv
  causalprism study --curve nodes --nodes 4,8,12 --at-rows 2^20 --metric rmse
  causalprism study --repeats 500 --scheduler tcp://127.0.0.1:8786 --summary curves.csv
  causalprism study knock-out.json --tolerance 2%

Ctrl-C stops the study, and still prints and saves the runs that have finished."""

# Each worker loads the libraries again, which takes about 130 MB.
_USUAL_MOST_WORKERS = 4
_OF_THE_CURVES = ("curves", "nodes", "at_rows", "rows", "at_nodes")
_OF_ONE_PROBLEM = ("tolerance", "most_rows", "known_cpds")


def add_parser(subparsers: common.Subparsers) -> None:
    parser = subparsers.add_parser(
        "study",
        help="measure the estimators on simulated rows",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        usage="%(prog)s [PROBLEM] [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("problem", metavar="PROBLEM", nargs="?", help="a network and mixture, saved as JSON")
    add("--method", dest="methods", choices=["likelihood", "lifting"], help="(default: both)")
    add("--repeats", metavar="N", help="samples at each point (default: 10, or 20 for a PROBLEM)")
    add("--seed", metavar="N", help="the random seed (default: 0)")

    add = parser.add_argument_group("random problems").add_argument
    add(
        "--curve",
        dest="curves",
        action="append",
        choices=["nodes", "family", "rows"],
        help="a curve to run; may be repeated (default: all)",
    )
    add("--nodes", metavar="N,N", help="the points against nodes (default: 4,6,8,10,12)")
    add("--at-rows", metavar="N", help="their number of rows (default: 2^14)")
    add("--rows", metavar="N,N", help="the points against rows (default: 2^8,2^10,...,2^18)")
    add("--at-nodes", metavar="N", help="their number of nodes (default: 8)")

    add = parser.add_argument_group("the rows that PROBLEM needs").add_argument
    add("--tolerance", metavar="W", help="the most weight that may be misplaced (default: 5%%)")
    add("--most-rows", metavar="N", help="where to give up (default: 2^20, or less past 16 nodes)")
    add("--known-cpds", action="store_true", default=None, help="use no baseline rows")

    add = parser.add_argument_group("workers").add_mutually_exclusive_group().add_argument
    add("--workers", metavar="N", type=int, help="processes (default: one a core, up to 4)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")

    add = parser.add_argument_group("output").add_argument
    add(
        "--metric",
        help="what to print: recall, precision, misplaced_weight, rmse, false_positive_rmse or "
        "false_negative_rmse (default: recall, or misplaced_weight for a PROBLEM)",
    )
    add("--json", action="store_true", help="print JSON, with every metric")
    add("--table", metavar="FILE", help="save every run as .csv or .xlsx")
    add("--summary", metavar="FILE", help="save the means and bands as .csv or .xlsx")


def run(options: argparse.Namespace) -> None:
    from joblib import cpu_count

    from causalprism.formats.tables.writing import require_table_suffix
    from causalprism.study.needed import RowsNeeded, rows_needed_runs
    from causalprism.study.plan import chosen
    from causalprism.study.result import StudyResult
    from causalprism.study.runs import METRICS
    from causalprism.study.simulation import study_runs

    common.check_outputs([options.table, options.summary], [options.problem])
    for path in {options.table, options.summary} - {None}:
        require_table_suffix(path)
    if options.metric is not None:
        chosen(options.metric, METRICS, "metric")
    if options.workers is None and options.scheduler is None:
        options.workers = min(cpu_count(), _USUAL_MOST_WORKERS)
    if options.problem is None:
        _carry_out(_plan(options), study_runs, StudyResult, options)
    else:
        _carry_out(_question(options), rows_needed_runs, RowsNeeded, options)


def _carry_out(
    task: Any,
    runs_of: Callable[..., Generator[Run, None, None]],
    result_of: Callable[..., StudyResult | RowsNeeded],
    options: argparse.Namespace,
) -> None:
    runs: list[Run] = []
    where = {"workers": options.workers, "scheduler": options.scheduler}
    try:
        with (
            common.progress_bar() as bar,
            closing(runs_of(task, progress=bar, **where)) as arriving,
        ):
            for each in arriving:
                runs.append(each)
    finally:  # whatever ends a long study, its finished runs are kept
        if runs:
            _report(result_of(task, tuple(runs)), options)


def _report(result: StudyResult | RowsNeeded, options: argparse.Namespace) -> None:
    from causalprism.formats.tables.writing import write_table
    from causalprism.version import __version__

    try:
        if options.table is not None:
            write_table(result.to_frame(), options.table)
        if options.summary is not None:
            write_table(result.summary(), options.summary)
    finally:
        if options.json:
            common.print_json(result.to_dict() | {"version": __version__})
        else:
            print(result.to_text(options.metric) if options.metric else result)


def _plan(options: argparse.Namespace) -> StudyPlan:
    from causalprism.study.plan import StudyPlan

    _refuse_given(options, _OF_ONE_PROBLEM, "needs a PROBLEM file")
    return StudyPlan(**_given(options, _OF_THE_CURVES))


def _question(options: argparse.Namespace) -> RowsQuestion:
    from causalprism.problems.files import read_problem
    from causalprism.study.needed import RowsQuestion

    _refuse_given(options, _OF_THE_CURVES, "is for random problems, not for a PROBLEM file")
    problem = read_problem(options.problem)
    if not any(problem.mixture.targets):
        raise InputError(
            f"{options.problem} holds no intervention to find. "
            "Add a mixture in the Workbench, and save the problem as JSON."
        )
    return RowsQuestion(problem.network, problem.mixture, **_given(options, _OF_ONE_PROBLEM))


def _refuse_given(options: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise InputError(f"--{name.replace('_', '-').replace('curves', 'curve')} {reason}.")


def _given(options: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """The options that were typed, as values. The rest keep the engine's defaults."""
    from causalprism.formats.number_entry import parse_number, parse_whole_number
    from causalprism.study.plan import parse_whole_numbers

    parsers: dict[str, Callable[[str], object]] = {
        **dict.fromkeys(
            ("at_rows", "at_nodes", "most_rows", "repeats", "seed"), parse_whole_number
        ),
        **dict.fromkeys(("nodes", "rows"), parse_whole_numbers),
        "tolerance": parse_number,
    }
    typed = {name: getattr(options, name) for name in (*names, "methods", "repeats", "seed")}
    return {
        name: parsers[name](value) if name in parsers else value
        for name, value in typed.items()
        if value is not None
    }
