"""``causalprism disentangle``: from a network and tables to targets and weights."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from causalprism.commands import common
from causalprism.errors import InputError

if TYPE_CHECKING:
    from causalprism.analysis.conditions import Conditions
    from causalprism.columns.experiment import Experiment
    from causalprism.columns.roles import Levels

_MOST_PRINTED = 12
"""With more conditions than this, only their summary is printed."""
_DESCRIPTION = """\
Find the interventions that hit the rows of MIXED, and the share of each.
With baseline rows a graph is enough, and one is learned if NETWORK is left out.
Without them, the network's own CPDs are taken as known."""

_EXAMPLES = """\
examples:
  causalprism disentangle alarm.bif patients.csv
  causalprism disentangle graph.dagitty treated.csv --baseline control.csv
  causalprism disentangle cells.xlsx --condition drug --control DMSO \\
      --covariate plate --report cells.html

A refusal is one message on standard error, and exit status 2."""


def add_parser(subparsers: common.Subparsers) -> None:
    parser = subparsers.add_parser(
        "disentangle",
        help="find the hidden interventions in a table of rows",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        usage="%(prog)s [NETWORK] MIXED [options]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    # Were NETWORK the optional one, argparse would allow no option between the two files.
    add("first", metavar="NETWORK", help="a network or a graph: BIF, NET, DOT, an edge list, ...")
    second = add("second", metavar="MIXED", help="the perturbed rows: CSV, xlsx, Parquet or h5ad")
    second.required = False

    add = parser.add_argument_group("the baseline").add_argument
    add("--baseline", metavar="FILE", help="rows that no intervention hit")
    add("--condition", metavar="COLUMN", help="solve each condition in this column of MIXED")
    add(
        "--control",
        metavar="VALUE",
        action="append",
        help="the condition that is the baseline; repeat it to pool several "
        "(default: the one named control, baseline or the like)",
    )

    add = parser.add_argument_group("reading the tables").add_argument
    add(
        "--column",
        metavar="NODE=NAME",
        action="append",
        type=_pair,
        help="a node's column, where the names differ; may be repeated",
    )
    add(
        "--covariate",
        metavar="COLUMN",
        action="append",
        help="a column such as batch or age, which is never a target; may be repeated",
    )
    add("--depth", metavar="COLUMN", help="each row's total, which makes the numeric nodes counts")
    add("--no-depth", dest="depth", action="store_const", const=False, help="no column is a count")
    add("--sheet", metavar="NAME", help="the sheet of MIXED, if it is a workbook")
    add("--baseline-sheet", metavar="NAME", help="the sheet of the baseline")
    add("--counts", metavar="COLUMN", help="how many observations each row stands for")
    add(
        "--levels",
        metavar="[NODE=]K",
        action="append",
        type=_levels_entry,
        help="cut numeric columns, or one node's, into K levels at the baseline's quantiles",
    )

    add = parser.add_argument_group("solving").add_argument
    add(
        "--method",
        choices=["likelihood", "lifting"],
        default="likelihood",
        help="likelihood (the default) gives intervals and checks; lifting is the paper's method",
    )
    add("--resamples", metavar="N", type=int, default=0, help="measure stability on N resamples")
    add("--seed", metavar="N", type=int, default=0, help="the random seed (default: 0)")
    add("--epsilon", metavar="E", type=float, help="lifting: the least weight (default: 0.001)")
    add("--delta", metavar="D", type=float, help="lifting: the CPDs' smoothing (default: 1/rows)")

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--report", metavar="FILE.html", help="save a report that opens offline")
    add("--table", metavar="FILE", help="save the targets and weights as .csv or .xlsx")
    add("--rows", metavar="FILE", help="save each row's most probable target, likewise")
    add("--changes", metavar="FILE", help="save how each target changed each node, likewise")
    add("--summary", metavar="FILE", help="save a row for each condition, likewise")
    add("--graph-out", metavar="FILE", help="save the graph that was used, as .csv or .dagitty")


def run(options: argparse.Namespace) -> None:
    from causalprism.analysis.conditions import changes_frame, conditions_frame, solve_conditions
    from causalprism.analysis.mixtures import (
        rows_frame,
    )
    from causalprism.analysis.script import Reading, Script, Solving
    from causalprism.columns.experiment import match_tables, model_nodes
    from causalprism.formats.tables.writing import require_table_suffix, write_table
    from causalprism.problems.network_files import read_model, write_network

    network, mixed = (options.first, options.second) if options.second else (None, options.first)
    files = network, mixed, options.baseline
    tables = options.table, options.rows, options.changes, options.summary
    common.check_outputs([options.report, options.graph_out, *tables], files)
    for path in filter(None, tables):
        require_table_suffix(path)
    if options.graph_out and not options.graph_out.lower().endswith((".csv", ".dagitty")):
        raise InputError(f"A graph is saved as .csv or .dagitty; got {options.graph_out}.")
    if (options.rows or options.changes) and options.method != "likelihood":
        raise InputError("--rows and --changes need the likelihood method.")
    write_report = common.report_writer("disentangle", options.report)
    solving = Solving(**{name: getattr(options, name) for name in vars(Solving())})
    with common.progress_bar() as progress:
        progress(0, "Reading the files")
        model = read_model(network) if network else None
        reading = Reading(
            condition=options.condition,
            control=options.control or (),
            counts=options.counts,
            levels=_levels(options.levels or []),
            columns=_columns(options.column or [], model_nodes(model) if model else []),
            covariates=options.covariate or (),
            depth=options.depth,
            sheet=options.sheet,
            baseline_sheet=options.baseline_sheet,
        )
        experiment = match_tables(model, mixed, options.baseline, **reading.options())
        if options.rows is not None:
            rows = sum(len(part.positions) for part in experiment.mixed.values())
            require_table_suffix(options.rows, rows)
        results = solve_conditions(experiment, progress=progress, **solving.options())
    script, first = Script(*files, reading, solving), next(iter(results.values()))
    saves = {
        options.table: lambda: write_table(conditions_frame(results), options.table),
        options.rows: lambda: write_table(rows_frame(results, experiment), options.rows),
        options.changes: lambda: write_table(changes_frame(results), options.changes),
        options.summary: lambda: write_table(results.summary(), options.summary),
        options.graph_out: lambda: write_network(first.graph, options.graph_out),
        options.report: lambda: write_report(results, script.inputs(), script.settings()),
    }
    show = _print_json if options.json else _print_text
    common.save_all(*(saves[path] for path in saves if path), lambda: show(results, experiment))


def _pair(text: str) -> str:
    if "=" not in text[1:-1]:
        raise argparse.ArgumentTypeError(f"expected NODE=NAME, not {text!r}")
    return text


def _columns(pairs: list[str], nodes: list[str]) -> dict[str, str | list[str]]:
    """Each node's column or columns. Either name in a pair may hold an equals sign."""
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        starts = [node for node in nodes if pair.startswith(f"{node}=")]
        node = max(starts, key=len, default=pair.partition("=")[0])
        columns.setdefault(node, []).append(pair[len(node) + 1 :])
    return {node: names if names[1:] else names[0] for node, names in columns.items()}


def _levels_entry(text: str) -> tuple[str, int]:
    node, _, count = text.rpartition("=")
    if not count.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number such as 3, or NODE=3, not {text!r}")
    return node, int(count)


def _levels(entries: list[tuple[str, int]]) -> Levels:
    levels = dict(entries)
    if "" in levels and len(levels) > 1:
        raise InputError("Give --levels one number for all columns, or NODE=K for each; not both.")
    return levels.get("", levels or None)


def _print_json(results: Conditions, experiment: Experiment) -> None:
    from dataclasses import asdict

    from causalprism.version import __version__

    plain = {name: result.to_dict() for name, result in results.items()}
    # A histogram of each gene in each of a screen's conditions would dwarf the answer.
    names = {one.name for one in experiment.variables if one.kind != "count"}
    tables = [asdict(reading) for reading in experiment.readings(names=names)]
    answer = plain.get("", {"conditions": plain})
    common.print_json(answer | {"tables": tables, "version": __version__})


def _print_text(results: Conditions, experiment: Experiment) -> None:
    from dataclasses import replace

    if "" in results:
        print(repr(results[""]))
        return
    # What holds for every condition is said once, at the end.
    blocks = [repr(results)]
    for name, result in results.items() if len(results) <= _MOST_PRINTED else ():
        own = tuple(note for note in result.notes if note not in experiment.notes)
        blocks.append(f"{name}\n{'-' * len(name)}\n{replace(result, notes=own)!r}")
    print("\n\n".join([*blocks, "\n".join(experiment.notes)]).rstrip())
