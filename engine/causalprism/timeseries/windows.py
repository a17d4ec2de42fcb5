"""Windows: how long after an event its impact starts and ends."""

import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import islice
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_number
from causalprism.phrases import plural

Lag = int | str | timedelta
WindowLike = Lag | Sequence[Lag]
"""``3``, ``(2, 5)``, ``"2:5"``, ``"30min"``, ``("30min", "2h")`` or ``"30min:2h"``."""

_UNITS = {"d": "1D", "h": "1h", "min": "1min", "s": "1s", "ms": "1ms", "us": "1us", "ns": "1ns"}


class Window(NamedTuple):
    """From ``start`` to ``end`` steps after an event, both included."""

    start: int
    end: int

    @property
    def width(self) -> int:
        return self.end - self.start + 1

    def text(self, step: pd.Timedelta | None = None) -> str:
        """``2–5 steps``, or ``10–25 min`` or ``45 min–2 h`` if a step has a length."""
        if self.end == 0:
            return "same step"
        if step is not None:
            (start, unit), (end, last_unit) = (span_text(step * lag).split() for lag in self)
            if unit != last_unit and self.start:
                return f"{start} {unit}–{end} {last_unit}"
            return f"{end} {unit}" if self.width == 1 else f"{start}–{end} {unit}"
        return plural(self.end, "step") if self.width == 1 else f"{self.start}–{self.end} steps"


def list_windows(windows: Iterable[WindowLike] | Lag) -> list[WindowLike]:
    if isinstance(windows, str) or not isinstance(windows, Iterable):
        return [windows]
    listed = list(islice(windows, limits.CANDIDATE_CAUSES + 1))
    if not listed:
        raise InputError("Give at least one window, such as 1 or 2:5.")
    return listed


def read_windows(
    windows: Iterable[WindowLike], step: pd.Timedelta | None, longest: int
) -> tuple[Window, ...]:
    """The distinct windows in steps, for a series whose times lie up to ``longest`` steps apart."""
    return tuple(dict.fromkeys(_read_window(window, step, longest) for window in windows))


def _read_window(window: WindowLike, step: pd.Timedelta | None, longest: int) -> Window:
    if isinstance(window, str):
        # In "1:2h" the unit belongs to both ends.
        spelled = re.sub(r"^\s*([\d.]+)(\s*[:–]\s*[\d.]+\s*([A-Za-z]+))", r"\1\3\2", window)
        lags: list[Lag] = list(re.split("[:–]", spelled))
    else:
        lags = list(window) if isinstance(window, Iterable) else [window]
    if len(lags) not in (1, 2):
        raise InputError(f"A window is one lag, or a start and an end, not {window!r}.")
    name = " to ".join(dict.fromkeys(str(lag).strip() for lag in lags))
    first, last = _in_steps(lags[0], step), _in_steps(lags[-1], step)
    if not 0 <= first <= last:
        raise InputError(
            f"The window {name} must not start before its event, nor end sooner than it starts."
        )
    if last > longest:
        raise InputError(
            f"The window {name} is longer than the series, which spans {plural(longest, 'step')}."
        )
    found = Window(int(np.ceil(first)), int(last))
    if found.width < 1 and step is not None:
        raise InputError(f"The window {name} holds no whole step of {span_text(step)}.")
    return found


def _in_steps(lag: Lag, step: pd.Timedelta | None) -> float:
    if _is_number(lag):
        number = parse_number(str(lag))
        if not number.is_integer():
            raise InputError(f"A lag is a whole number of steps or a span of time, not {lag!r}.")
        return number
    span = read_span(lag)
    if step is None:
        raise InputError(
            f"The steps of this series have no fixed length in time, so give {lag!r} in steps."
        )
    return span / step


def _is_number(value: object) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"\s*[+-]?\d+(\.\d*)?\s*", value))
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def read_span(span: str | float | timedelta) -> pd.Timedelta:
    refusal = InputError(f"{span!r} is not a span of time, such as '30min', '2h' or '1d'.")
    if _is_number(span) or not isinstance(span, str | timedelta | np.timedelta64):
        raise refusal
    if isinstance(span, str):
        if re.search(r"\d\s*M\b", span):  # months to some, minutes to others
            raise refusal
        span = re.sub(r"(?<![a-z])[dw]\b", lambda unit: unit[0].upper(), span.lower())
    try:
        length = pd.Timedelta(span)
    except (ValueError, OverflowError) as error:
        raise refusal from error
    if pd.isna(length):
        raise refusal
    return length


def span_text(span: pd.Timedelta) -> str:
    """``90 min``: the span in the largest unit that divides it."""
    unit = next(unit for unit, size in _UNITS.items() if not span % pd.Timedelta(size))
    return f"{span // pd.Timedelta(_UNITS[unit])} {unit}"
