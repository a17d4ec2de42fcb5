"""Finding a name among a table's columns, a graph's nodes or a variable's states."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence

from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.spelling import Matcher, identifier, loose
from causalprism.formats.tables.table import Table
from causalprism.phrases import listing

ColumnNames = Mapping[str, str | Sequence[str]]
"""A node's column where the names differ, or its several names if the tables differ too."""


class Names:
    """Matches exactly first, then regardless of case and spaces, and then of ``_`` and ``.``."""

    def __init__(self, names: Iterable[str], owner: str = "The table", kind: str = "column"):
        self.names, self._owner, self._kind = list(names), owner, kind
        self._matcher = Matcher(self.names, (loose, identifier))

    def find(self, wanted: object) -> str | None:
        """The one name that ``wanted`` stands for, if any."""
        found = [self.names[position] for position in self._matcher.find(str(wanted))]
        if len(found) > 1:
            raise InputError(
                f"{self._owner} has the {self._kind}s {listing(map(repr, found))}, "
                f"and any could be {wanted}."
            )
        return found[0] if found else None

    def require(self, wanted: object) -> str:
        if (found := self.find(wanted)) is None:
            raise InputError(
                f"{self._owner} has no {self._kind} {str(wanted)!r}. It has {_listed(self.names)}."
            )
        return found


def find_name(wanted: object, names: Iterable[str], kind: str = "column") -> str:
    """The one of a table's ``names`` that ``wanted`` stands for. Refuses if there is none."""
    return Names(names, kind=kind).require(wanted)


def match_columns(
    table: Table, nodes: Sequence[str], given: ColumnNames, reserved: Collection[str]
) -> dict[str, str]:
    """The column of each node: the one ``given`` for it, or else the one of its own name."""
    names, exact = Names(table.columns, table.name), set(table.columns)
    owners: dict[str, str] = {}
    # Given and exact names choose first, so that node a never takes the column of node A.
    for node in sorted(nodes, key=lambda node: (node not in given, node not in exact)):
        column = next(filter(None, map(names.find, aliases(given, node))), None)
        if column in owners:
            raise InputError(f"Column {column} is given for both {owners[column]} and {node}.")
        column = column or names.find(node)
        if column in reserved:
            raise InputError(
                f"Column {column} holds the node {node}, so it cannot also hold the counts, "
                "the condition, the depth or a covariate."
            )
        if column is not None:
            owners.setdefault(column, node)
    matched = {node: column for column, node in owners.items()}
    if missing := [node for node in nodes if node not in matched]:
        spare = [name for name in table.columns if name not in owners and name not in reserved]
        raise _missing_columns(table, missing, spare, given)
    return {node: matched[node] for node in nodes}


def aliases(given: ColumnNames, node: str) -> list[str]:
    names = given.get(node, ())
    return [str(name) for name in (names if isinstance(names, list | tuple) else [names])]


def _missing_columns(
    table: Table, missing: list[str], spare: list[str], given: ColumnNames
) -> InputError:
    wanted = [f"{n} (given as {listing(aliases(given, n))})" if n in given else n for n in missing]
    cause = f"{table.name} has no column for {listing(wanted)}."
    if not table.has_header:
        return InputError(f"{cause} It has no header: its first row is values.")
    # Guesses for the user to confirm: plc may be Plcg, but Mek is not Mek2.
    free, guesses = {identifier(column): column for column in spare}, {}
    for node in missing if len(missing) <= 20 else ():
        for close in difflib.get_close_matches(identifier(node), free, n=1, cutoff=0.7):
            guesses[node] = free.pop(close)
    if not guesses:
        return InputError(f"{cause} Its columns are {_listed(table.columns)}.")
    # A name that was given may serve the other table, so it stays.
    value = {n: [*aliases(given, n), name] if n in given else name for n, name in guesses.items()}
    label = f"Use {listing((f'{column} for {node}' for node, column in guesses.items()), most=2)}"
    cause += f" Perhaps {listing(f'{node} is {column}' for node, column in guesses.items())}."
    return OptionNeededError(cause, [Answer(label, "columns", value)])


def _listed(names: Sequence[str]) -> str:
    return listing((name if len(name) < 60 else f"{name[:57]}..." for name in names), most=15)
