"""Finding each node's column in a table."""

import difflib
from collections.abc import Collection, Mapping, Sequence

from causalprism.errors import InputError
from causalprism.formats.options import OptionNeededError
from causalprism.formats.spelling import Matcher, folded, identifier
from causalprism.formats.tables.table import Table
from causalprism.phrases import listing

_KEYS = (folded, identifier)


def find_name(names: Sequence[str], wanted: str, owner: str, kind: str = "column") -> str | None:
    """The one name that ``wanted`` stands for, if any."""
    return _one(Matcher(names, _KEYS), names, str(wanted), owner, kind)


def require_name(names: Sequence[str], wanted: str, owner: str, kind: str = "column") -> str:
    found = find_name(names, wanted, owner, kind)
    if found is None:
        raise InputError(f"{owner} has no {kind} {wanted!r}; its {kind}s are {_listed(names)}.")
    return found


def match_columns(
    table: Table, nodes: Sequence[str], given: Mapping[str, str], reserved: Collection[str]
) -> dict[str, str]:
    """The column of each node: the one ``given`` for it, or else the one of its own name."""
    names = table.columns
    matcher = Matcher(names, _KEYS)
    matched: dict[str, str] = {}
    owners: dict[str, str] = {}
    # Given and exact names choose first, so that node a never takes the column of node A.
    exact = set(names)
    for node in sorted(nodes, key=lambda node: (node not in given, node not in exact)):
        column = _one(matcher, names, given[node], table.name) if node in given else None
        if column in owners:
            raise InputError(f"Column {column} is given for both {owners[column]} and {node}.")
        if column is None:
            column = _one(matcher, names, node, table.name)
        if column in reserved:
            raise InputError(
                f"Column {column} holds the node {node}, so it cannot hold counts or conditions."
            )
        if column is not None and column not in owners:
            matched[node], owners[column] = column, node
    if missing := [node for node in nodes if node not in matched]:
        spare = [name for name in names if name not in owners and name not in reserved]
        raise _missing_columns(table, missing, spare, given)
    return {node: matched[node] for node in nodes}


def likely_columns(nodes: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Guesses for the user to confirm. ``plc`` may be ``Plcg``, but ``Mek`` is not ``Mek2``."""
    spare = {identifier(column): column for column in columns}
    guesses = {}
    for node in nodes:
        for close in difflib.get_close_matches(identifier(node), spare, n=1, cutoff=0.7):
            guesses[node] = spare.pop(close)
    return guesses


def _one(
    matcher: Matcher, names: Sequence[str], wanted: str, owner: str, kind: str = "column"
) -> str | None:
    found = [names[position] for position in matcher.find(wanted)]
    if len(found) > 1:
        raise InputError(
            f"{owner} has the {kind}s {listing(map(repr, found))}, and any could be {wanted}."
        )
    return found[0] if found else None


def _missing_columns(
    table: Table, missing: list[str], spare: list[str], given: Mapping[str, str]
) -> InputError:
    wanted = [f"{node} (given as {given[node]})" if node in given else node for node in missing]
    cause = f"{table.name} has no column for {listing(wanted)}."
    if not table.has_header:
        return InputError(f"{cause} It has no header: its first row is numbers.")
    if len(missing) <= 20 and (guesses := likely_columns(missing, spare)):
        cause += f" Perhaps {listing(f'{node} is {column}' for node, column in guesses.items())}."
        return OptionNeededError(cause, "columns", guesses)
    return InputError(f"{cause} Its columns are {_listed(table.columns)}.")


def _listed(names: Sequence[str]) -> str:
    return listing((name if len(name) < 60 else f"{name[:57]}..." for name in names), most=15)
