"""Which lags of the causes and of the effect enter the regression, and at which rows.

An effect that follows its own last p values echoes each impact for p steps. So the causes' lags
run p steps past the last window, where their coefficients can cancel that echo.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from causalprism.arrays import Booleans, Integers, Reals
from causalprism.impact.adjusted.diary import Diary, centred, sum_behind
from causalprism.impact.linear import as_index, chunks
from causalprism.timeseries.windows import Window

_ORDERS = (8, 4, 2, 1)
"""How many of its own past values an effect may get: the most that its rows can afford."""
_ROWS_PER_COLUMN = 10
_FEWEST_ROWS_PER_COLUMN = 3
"""The last value matters so much that a short series gets it at this price."""
MOST_COLUMNS = 300
"""Past this many, lags that the windows do not ask for cost more time than they are worth."""
_SPARE_COLUMNS = 40
"""Direct links have no echo to cancel. They get so many further columns, in case they last."""
_MOSTLY_COMPLETE = 0.9
"""With this share of complete rows, the others are dropped. Otherwise blanks are filled in."""
_LEAST_KNOWN = 0.3
"""A past value that is known in a smaller share of the rows is not used."""


@dataclass(frozen=True)
class Lags:
    spans: tuple[Window, ...]
    """Stretches of lags in each of which a cause has one coefficient. Most are a single lag."""
    own: tuple[int, ...] = ()
    """The lags of the effect itself."""
    muted: tuple[int, ...] = ()
    """If the spans start at lag 0: the causes that are taken to have no impact then."""

    @property
    def horizon(self) -> int:
        return self.spans[-1].end


def coarsest(windows: Sequence[Window]) -> Lags:
    """One coefficient between each two ends of windows, which is the paper's model."""
    return Lags(_spans(_edges(windows)))


def choose_lags(
    diary: Diary, windows: Sequence[Window], lasting: int, *, with_own: bool
) -> tuple[Lags, Integers]:
    """The richest lags that the diary can afford, if impacts last so many steps, and the rows."""
    causes = diary.causes.shape[1]
    is_pooled = len(diary.starts) > 1
    must_drop = is_pooled or _blanks_follow_events(diary, lasting)
    length = float(np.average(diary.lengths, weights=diary.lengths))
    for order, spans in _candidates(windows, lasting, causes, with_own=with_own):
        if order > max(1, length / _ROWS_PER_COLUMN) or (order > 2 and must_drop and not is_pooled):
            continue
        lags = Lags(spans, _known_lags(diary, order) if with_own else ())
        complete, fillable = usable_rows(diary, lags)
        # A row with blanks counts as half a row.
        worth = complete.sum() if must_drop else (complete.sum() + fillable.sum()) / 2
        worth -= len(diary.starts)
        price = _ROWS_PER_COLUMN if order > 1 else _FEWEST_ROWS_PER_COLUMN
        if worth >= price * (causes * len(spans) + len(lags.own)):
            drops = must_drop or complete.sum() >= _MOSTLY_COMPLETE * fillable.sum()
            return lags, np.flatnonzero(complete if drops else fillable)
    lags = coarsest(windows)
    return lags, np.flatnonzero(usable_rows(diary, lags)[0])


def _blanks_follow_events(diary: Diary, reach: int) -> bool:
    """Whether the effect is often blank at some lag, which leaves little to fill it in from."""
    blank = np.isnan(diary.effects[:, 0])
    if diary.effects.shape[1] > 1 or not blank.any():
        return False
    weights = centred(diary.causes) ** 2
    totals = np.einsum("tc->c", weights) + 1e-100
    counts = totals**2 / (np.einsum("tc,tc->c", weights, weights) + 1e-100)
    lags = range(min(reach, len(blank) - 1, 48) + 1)
    kept = np.array([~blank[lag:] @ weights[: len(blank) - lag] for lag in lags])
    kept /= totals
    usual = np.median(kept, axis=0).clip(1 - blank.mean(), 1)
    chance = 4 * np.sqrt(usual * (1 - usual) / np.maximum(counts, 1))
    return bool((usual - kept.min(axis=0) > np.maximum(usual / 4, chance))[counts >= 10].any())


def _candidates(
    windows: Sequence[Window], lasting: int, causes: int, *, with_own: bool
) -> Iterator[tuple[int, tuple[Window, ...]]]:
    """Orders and spans, from the richest down."""
    edges = {*_edges(windows), lasting + 1}
    for order in (order for order in _ORDERS if with_own or order * causes <= _SPARE_COLUMNS):
        every = set(range(min(edges), max(edges) + order))
        echoes = {edge + lag for edge in edges for lag in range(order + 1)}
        even = set(np.linspace(min(edges), max(edges), 17).astype(int).tolist())
        for chosen in (every | echoes, even | echoes, echoes):
            if causes * (len(chosen) - 1) <= MOST_COLUMNS:
                yield order, _spans(chosen)
    if not with_own and causes * lasting <= 3 * MOST_COLUMNS:
        yield 1, _spans({*range(min(edges), max(edges) + 1)})
    yield 1, _spans(edges)


def _edges(windows: Sequence[Window]) -> set[int]:
    return {1, *(window.start for window in windows), *(window.end + 1 for window in windows)}


def _spans(edges: set[int]) -> tuple[Window, ...]:
    return tuple(Window(start, stop - 1) for start, stop in pairwise(sorted(edges)))


def _known_lags(diary: Diary, order: int) -> tuple[int, ...]:
    known = ~np.isnan(diary.effects[:, 0])
    least = _LEAST_KNOWN * known.sum()
    return tuple(lag for lag in range(1, order + 1) if (known[lag:] & known[:-lag]).sum() > least)


def usable_rows(diary: Diary, lags: Lags) -> tuple[Booleans, Booleans]:
    """The rows with nothing unknown, and those where enough is known to fill in the rest."""
    first, last = lags.spans[0].start, lags.horizon
    blank = np.isnan(diary.effects)
    rows = (
        (diary.ages >= last) & ~blank.all(axis=1) & (sum_behind(diary.unlogged, first, last) == 0)
    )
    unknown = sum_behind(diary.unknown_causes, first, last) / (last - first + 1)
    complete = rows & (unknown < 1e-9) & ~blank.any(axis=1)
    for lag in lags.own:
        complete[lag:] &= ~blank[:-lag, 0]
    return complete, rows & (unknown <= 0.5)


def lagged(diary: Diary, lags: Lags, rows: Integers) -> Reals:
    """Rows × columns: each span's causes, then the effect's own past, then the effects."""
    causes, effects = diary.causes.shape[1], diary.effects.shape[1]
    width = causes * len(lags.spans)
    matrix = np.empty((len(rows), width + len(lags.own) + effects), diary.causes.dtype)
    # Single lags are gathered in one go, which is several times faster than a column at a time.
    starts = np.array([span.start for span in lags.spans])
    for at in chunks(len(rows)):
        matrix[at, :width] = diary.causes.take(rows[at, None] - starts, axis=0).reshape(-1, width)
        matrix[at, width:-effects] = diary.effects[rows[at, None] - np.array(lags.own, int), 0]
    for place, span in enumerate(lags.spans):
        if span.width > 1:
            matrix[:, place * causes : (place + 1) * causes] = in_window(diary.causes, span, rows)
    matrix[:, list(lags.muted)] = 0
    matrix[:, -effects:] = diary.effects[as_index(rows)]
    return matrix


def in_window(values: Reals, window: Window, rows: Integers) -> Reals:
    """The sum of each column over the window before each row, or NaN if any of it is unknown."""
    if window.width == 1:
        return values.take(rows - window.start, axis=0)
    unknown = np.isnan(values)
    sums = sum_behind(np.where(unknown, 0, values), *window)[rows]
    if unknown.any():
        sums[sum_behind(unknown, *window)[rows] > 0] = np.nan
    return sums
