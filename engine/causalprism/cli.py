"""The ``causalprism`` command."""

import argparse
from collections.abc import Sequence

from causalprism.commands import common, disentangle, impacts, study

COMMANDS = [
    disentangle,
    impacts,
    study,
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    parser = argparse.ArgumentParser(
        prog="causalprism",
        description="Split causal data into the hidden interventions and events mixed in it.",
        epilog="'causalprism COMMAND --help' gives a command's options. "
        "'causalprism-app' opens the same tools in a browser.",
    )
    parser.add_argument("--version", action=common.PrintVersion, nargs=0, help="show the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers)
    options = parser.parse_args(arguments)
    return common.exit_status(lambda: options.run(options))
