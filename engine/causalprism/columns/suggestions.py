"""What a table's columns seem to be for, judged by a sample of rows, for the user to confirm."""

from collections.abc import Collection

import numpy as np

from causalprism import limits
from causalprism.columns.conditions import usual_controls
from causalprism.columns.states import looks_measured
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.table import Table

_SAMPLE_ROWS = 2000
_NEVER_NODES = {"id", "index", "row"}


def likely_condition(table: Table, nodes: Collection[str]) -> str | None:
    """The one column, other than the nodes', that names a control among other conditions."""
    taken = {identifier(node) for node in nodes}
    found = [
        column
        for column, texts in _sampled_texts(table).items()
        if identifier(column) not in taken and len(texts) > 1 and usual_controls(texts)
    ]
    return found[0] if len(found) == 1 else None


def likely_nodes(table: Table) -> list[str]:
    """The columns that are not identifiers."""
    rows = min(len(table), _SAMPLE_ROWS)
    return [
        column
        for column, texts in _sampled_texts(table).items()
        if not column.startswith("Unnamed: ")
        and identifier(column) not in _NEVER_NODES
        and (len(texts) < max(8, min(limits.STATES, 0.75 * rows)) or looks_measured(table, column))
    ]


def _sampled_texts(table: Table) -> dict[str, list[str]]:
    # Conditions come in blocks or in turns, so the rows are spread through the table at random.
    rows = np.random.default_rng(0).choice(len(table), min(len(table), _SAMPLE_ROWS), replace=False)
    sample = table.take(np.sort(rows))
    return {
        column: [str(value) for value in sample.frame[column].astype(str).unique()]
        for column in sample.columns[: limits.NODES + 1]
        if column not in table.repeated
    }
