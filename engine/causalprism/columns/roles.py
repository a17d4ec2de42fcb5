"""The part that each column plays in a mixture: node, covariate, condition, counts or depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.columns.cells import Cells
from causalprism.columns.conditions import Split
from causalprism.columns.counts import find_genes
from causalprism.columns.kinds import TRUTH
from causalprism.columns.names import ColumnNames, Names, match_columns
from causalprism.columns.suggestions import may_be_node, sample_of
from causalprism.errors import InputError
from causalprism.formats.tables.table import Table
from causalprism.phrases import listing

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
    nodes: list[str] | None,
    reading: Reading,
    split: Split,
    *,
    may_be_counts: bool,
) -> Roles:
    """Find the counts and, without a graph, the nodes."""
    table, names = tables[0], Names(tables[0].columns, tables[0].name)
    depth = names.require(reading.depth) if reading.depth else None
    covariates = list(dict.fromkeys(map(names.require, reading.covariates)))
    named = [reading.condition, reading.counts, depth, *covariates]
    taken = {names.find(name) for name in named if name}
    may_be_counts = bool(depth) or (may_be_counts and reading.depth is None)
    if table.genes:  # an AnnData says which columns are genes, and whether they are counts
        depth = depth or (table.depth if may_be_counts else None)
        in_both = {*tables[-1].genes} - taken
        nodes = nodes or [gene for gene in table.genes if gene in in_both]
        if not nodes or bool(table.depth) != bool(tables[-1].depth):
            raise InputError("The baseline must hold the same genes, as the same kind of values.")
        return Roles(nodes, covariates, list(table.genes) if depth else [], depth, [])
    is_declared = all(isinstance(dtype, pd.CategoricalDtype) for dtype in table.frame.dtypes)
    if nodes and (not may_be_counts or (is_declared and not depth)):
        return Roles(nodes, covariates, [], None, [])

    columns = match_columns(table, nodes or list(reading.columns), reading.columns, ())
    given = {column: node for node, column in columns.items()}
    sample = sample_of(table, at_random=not nodes)
    free = [c for c in sample if c.name not in taken and (c.name in given or may_be_node(c))]
    own = given if nodes else {cells.name for cells in free}
    genes, depth, notes = find_genes(free, own, depth) if may_be_counts else ([], None, [])
    if nodes and depth in given:  # a graph that has the total as a node is not over counts
        genes, depth, notes = [], None, []
    if not nodes:
        last, counted = Names(tables[-1].columns, tables[-1].name), set(genes)
        nodes = [
            given.get(cells.name, cells.name)
            for cells in free
            if cells.name in given
            or (
                last.find(cells.name)
                and (cells.name in counted if genes else not _marks_samples(cells, tables, split))
            )
        ]
        limits.require_within(limits.NODES, len(nodes), "columns that would be nodes")
    if not nodes:
        raise InputError(
            f"No column of {listing(table.name for table in tables)} can be a node. Each is "
            "an identifier or a label, has another use, or is not in every table."
        )
    return Roles(nodes, covariates, genes, depth, notes)


def _marks_samples(sampled: Cells, tables: Sequence[Table], split: Split) -> bool:
    """Whether a column says what was done or when, as a drug's name or a running number does.

    It then has one value in each sample or, if it is a name, one in all of the baseline. A
    running number goes on in each sample from where it stopped in another.
    """
    is_varied, may_run_on = sampled.variety > limits.STATES, _rises(sampled)
    if is_varied and not may_run_on:
        return False
    columns = [Cells(table, Names(table.columns).require(sampled.name)) for table in tables]
    pairs = zip(columns, split.samples, strict=True)
    groups = [(cells, rows) for cells, samples in pairs for rows in samples]
    if may_run_on and all(map(_rises, columns)):
        ends = sorted((cells.numbers[rows[0]], cells.numbers[rows[-1]]) for cells, rows in groups)
        if (np.diff(np.ravel(ends).astype(float)) > 0).all():
            return True
    if is_varied:
        return False
    is_name = not sampled.is_numeric and not any(text.lower() in TRUTH for text in sampled.texts)
    if is_name and not np.ptp(columns[-1].positions[split.baseline]):
        return True
    return not any(np.ptp(cells.positions[rows]) for cells, rows in groups)


def _rises(cells: Cells) -> bool:
    if not cells.is_numeric:
        return False
    falls = np.count_nonzero(np.diff(cells.numbers.astype(float)) < 0)
    return bool(100 * falls < len(cells.table))
