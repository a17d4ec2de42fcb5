"""The part that each column plays in a mixture: node, covariate, condition, counts or depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from causalprism import limits
from causalprism.arrays import Integers
from causalprism.columns.cells import Cells
from causalprism.columns.counts import are_raw_counts, find_depth
from causalprism.columns.names import ColumnNames, Names, aliases, match_columns
from causalprism.columns.suggestions import may_be_node, sample_of
from causalprism.errors import InputError
from causalprism.formats.tables.table import Table
from causalprism.phrases import listing, plural

Levels = int | Mapping[str, int] | None
"""How many levels: for each numeric column that has more values than that, or for named nodes."""

Depth = str | Literal[False] | None
"""The column of each row's total, None to go by the data, or False if nothing is a count."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of ``match_tables``."""

    condition: str | None = None
    control: Sequence[str] = ()
    counts: str | None = None
    levels: Levels = None
    columns: ColumnNames = field(default_factory=dict)
    covariates: Sequence[str] = ()
    depth: Depth = None
    sheet: str | None = None
    baseline_sheet: str | None = None

    def options(self) -> dict[str, Any]:
        """Those that are given."""
        plain = vars(self) | {"control": list(self.control), "covariates": list(self.covariates)}
        return {name: value for name, value in plain.items() if value not in (None, [], {})}


@dataclass(frozen=True)
class Roles:
    nodes: list[str]
    covariates: list[str]
    genes: list[str]
    """The columns of counts, which need not all be nodes."""
    depth: str | None
    """The column of the genes' total. Without one, they are added up."""
    notes: list[str]


def assign_roles(
    tables: Sequence[Table],
    nodes: Sequence[str] | None,
    reading: Reading,
    samples: Sequence[Sequence[Integers]],
    *,
    may_be_counts: bool,
) -> Roles:
    """Find the counts and, without a graph, the nodes. ``samples`` are each table's groups."""
    table, names = tables[0], Names(tables[0].columns, tables[0].name)
    depth = names.require(reading.depth) if reading.depth else None
    covariates = list(dict.fromkeys(map(names.require, reading.covariates)))
    named = [reading.condition, reading.counts, depth, *covariates]
    taken = {names.find(name) for name in named if name}
    may_be_counts = bool(depth) or (may_be_counts and reading.depth is None)
    if table.genes:  # an AnnData says which columns are genes, and whether they are counts
        depth = depth or (table.depth if may_be_counts else None)
        in_both = {*tables[-1].genes} - taken
        nodes = [gene for gene in table.genes if gene in in_both] if nodes is None else nodes
        if not nodes or bool(table.depth) != bool(tables[-1].depth):
            raise InputError("The baseline must hold the same genes, as the same kind of values.")
        return Roles(list(nodes), covariates, list(table.genes) if depth else [], depth, [])
    if nodes is not None and not may_be_counts:
        return Roles(list(nodes), covariates, [], None, [])
    given = {
        names.find(c) or c: node for node in reading.columns for c in aliases(reading.columns, node)
    }
    if nodes is not None:
        given = {c: n for n, c in match_columns(table, nodes, reading.columns, ()).items()}
    sample = sample_of(table, at_random=nodes is None)
    free = [c for c in sample if c.name not in taken and (c.name in given or may_be_node(c))]
    whole = [cells for cells in free if may_be_counts and cells.is_whole]
    notes = []
    if depth is None:
        depth = find_depth(whole)
        whole = [cells for cells in whole if cells.name != depth]
        own = {cells.name for cells in free} if nodes is None else given
        is_plain = len(whole) > len(free) / 2 and depth not in given
        if is_plain and are_raw_counts(whole, own, has_total=depth is not None):
            total = f"column {depth}" if depth else "their total"
            notes.append(
                f"{plural(len(whole), 'column')} look like raw counts, so they are read as such, "
                f"with {total} as each row's depth."
            )
        else:
            depth, whole = None, []
    elif not any(nodes is None or cells.name in given for cells in whole):
        raise InputError("A depth is the total of some counts, but no node holds whole numbers.")
    if nodes is None:
        others = [Names(other.columns, other.name) for other in tables[1:]]
        shared = [
            cells.name
            for cells in whole or free
            if cells.name in given
            or (
                all(names.find(cells.name) for names in others)
                and (whole or not _marks_samples(cells, tables, samples))
            )
        ]
        nodes = [given.get(name, name) for name in shared]
        limits.require_within(limits.NODES, len(nodes), "columns that would be nodes")
        if not nodes:
            raise InputError(
                f"No column of {listing(table.name for table in tables)} can be a node. Each is "
                "an identifier or a label, has another use, or is not in every table."
            )
    return Roles(list(nodes), covariates, [cells.name for cells in whole], depth, notes)


def _marks_samples(
    sampled: Cells, tables: Sequence[Table], samples: Sequence[Sequence[Integers]]
) -> bool:
    """Whether a column has one value in each sample, as a drug's name or dose has."""
    if sampled.variety > sum(map(len, samples)) or sampled.variety > limits.STATES:
        return False
    for table, groups in zip(tables, samples, strict=True):
        positions = table.distinct(Names(table.columns).require(sampled.name))[0]
        if any(np.ptp(positions[rows]) for rows in groups):
            return False
    return True
