"""Cutting a numeric column into levels at the baseline's quantiles."""

from collections.abc import Mapping, Sequence

import numpy as np

from causalprism import limits
from causalprism.arrays import Codes, Floats
from causalprism.columns.names import require_name
from causalprism.errors import InputError
from causalprism.formats.spelling import number
from causalprism.model.rows import MISSING

Levels = int | Mapping[str, int] | None
"""How many levels: for each numeric column that has more values than that, or for named nodes."""

_NAMES = {2: ("low", "high"), 3: ("low", "mid", "high")}


def checked_levels(levels: Levels, nodes: Sequence[str]) -> Levels:
    if isinstance(levels, Mapping):
        return {require_name(nodes, n, "The graph", "node"): _count(k) for n, k in levels.items()}
    return None if levels is None else _count(levels)


def needs_cutting(columns: Sequence[Floats], count: int, states: Sequence[str]) -> bool:
    """Whether there are more than ``count`` values, and they are not the node's own states."""
    known = {float(value) for value in map(number, states) if value is not None}
    for rows in (1000, None):  # the first rows nearly always settle it
        values = np.unique(np.concatenate([column[:rows] for column in columns]))
        values = values[~np.isnan(values)]
        if len(values) > count and not known.issuperset(values):
            return True
    return False


def quantile_cuts(values: Floats, counts: Floats | None, levels: int) -> tuple[float, ...]:
    """The top of each level but the last. Equal values stay together, so there may be fewer."""
    shares = np.arange(1, levels) / levels
    cuts = np.quantile(values, shares, weights=counts, method="inverted_cdf")
    # A cut at the largest value would leave the last level empty.
    below_top = values[values < values.max()]
    return tuple(np.unique(np.minimum(cuts, below_top.max()) if len(below_top) else cuts).tolist())


def level_names(cuts: Sequence[float]) -> tuple[str, ...]:
    return _NAMES.get(len(cuts) + 1) or tuple(f"q{level + 1}" for level in range(len(cuts) + 1))


def level_codes(values: Floats, cuts: Sequence[float]) -> Codes:
    codes = np.zeros(len(values), dtype=np.uint8)
    for cut in cuts:
        codes += values > cut
    codes[np.isnan(values)] = MISSING
    return codes


def _count(levels: object) -> int:
    if not isinstance(levels, int | np.integer) or not 2 <= levels <= limits.STATES:
        raise InputError(f"The number of levels is from 2 to {limits.STATES}; got {levels!r}.")
    return int(levels)
