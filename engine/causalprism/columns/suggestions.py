"""What a table's columns seem to be for, judged by their names and a sample of rows."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.columns.cells import Cells
from causalprism.columns.conditions import usual_controls
from causalprism.formats.numbers import MANY_NUMBERS
from causalprism.formats.spelling import identifier
from causalprism.formats.tables.table import Table

_SAMPLE_ROWS = 2000
_CONDITION_NAMES = ("condition", "perturbation", "intervention")
_UNIT = (
    "cell|sample|row|record|obs|event|object|image|subject|patient|participant|respondent|animal"
    "|mouse|case"
)
# Without a mark before it, "id" ends too many words, such as lipid and the gene BID.
_IDENTIFIER = re.compile(
    rf"Unnamed: \d+|.*[a-z]I[Dd]|(?i:(.*[\W_])?(id|barcode|index)|id[\W_].*|#|row|no\."
    rf"|u?uid|eid|mrn|({_UNIT})[\W_]?(id|no\.?|nr|num|number|name|#))"
)
_LABEL = re.compile(
    r"(batch|rep|replicate|plate|well|lane|run|donor|sample|experiment)(no|nr|number|position)?"
    r"|subject|patient|participant|respondent|animal|mouse|date|timestamp"
    r"|condition|perturbation|guide|s?grna|(target)?gene|ngenes|nfeaturerna|ngenesbycounts"
    r"|(guide|s?grna|hto)n?(umi|count|read)s?|n(count|feature)(hto|adt|gdo)"
    r"|leiden|louvain|seuratclusters"
)


def sample_of(table: Table, *, at_random: bool = True) -> list[Cells]:
    """Each column, over some of the rows. The first rows are quicker, but may be one condition."""
    if at_random and len(table) > _SAMPLE_ROWS:
        table = table.take(
            np.sort(np.random.default_rng(0).choice(len(table), _SAMPLE_ROWS, False))
        )
    sample = table.take(slice(_SAMPLE_ROWS))
    return [Cells(sample, name) for name in table.columns if name not in table.repeated]


def likely_condition(table: Table, nodes: Collection[str]) -> str | None:
    """The one column, other than the nodes', that names a control or is named for conditions."""
    taken = {identifier(node) for node in nodes}
    columns = [
        cells
        for cells in sample_of(table)
        if identifier(cells.name) not in taken and not cells.is_numeric and len(cells.texts) > 1
    ]
    found = [cells.name for cells in columns if usual_controls(cells.texts)]
    found = found or [cells.name for cells in columns if identifier(cells.name) in _CONDITION_NAMES]
    return found[0] if len(found) == 1 else None


def likely_nodes(table: Table) -> list[str]:
    return list(table.genes) or [cells.name for cells in sample_of(table) if may_be_node(cells)]


def may_be_node(cells: Cells) -> bool:
    """Whether a column is neither an identifier, nor a label of the experiment, nor empty."""
    return not (_LABEL.fullmatch(identifier(cells.name)) or is_identifier(cells)) and (
        cells.is_numeric or cells.variety > 0
    )


def is_identifier(cells: Cells) -> bool:
    if _IDENTIFIER.fullmatch(cells.name.strip()):
        return True
    if not cells.is_numeric:
        is_varied = cells.rarely_repeats() or cells.variety > limits.STATES
        return is_varied and not cells.holds_numbers
    if len(cells.table) < 2 * MANY_NUMBERS:
        return False
    if (
        identifier(cells.name) == "time"
    ):  # a cytometer's clock, unless it is a time that was measured
        return bool((np.diff(cells.numbers.astype(float)) >= 0).mean() > 0.9)
    if not cells.is_whole:
        return False
    # Whole numbers that were measured would fall now and then, and in a narrow range repeat.
    numbers = cells.numbers.astype(float)
    is_crowded = len(numbers) ** 2 > 24 * np.ptp(numbers) and pd.Index(numbers).is_unique
    return bool(is_crowded or (np.diff(numbers) > 0).all())
