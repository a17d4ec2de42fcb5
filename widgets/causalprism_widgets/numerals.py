"""Numbers as a teacher would write them: fractions where they are simple."""

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from markupsafe import Markup

_FLOAT_ERROR = 1e-12
_TAG = re.compile("<[^>]*>")


def as_fraction(value: float, largest_denominator: int) -> Fraction | None:
    if not math.isfinite(value):
        return None
    fraction = Fraction(value).limit_denominator(largest_denominator)
    return fraction if abs(fraction - value) < _FLOAT_ERROR else None


def _terminates(fraction: Fraction) -> bool:
    return 10_000 % fraction.denominator == 0


def suits_fractions(values: Iterable[float]) -> bool:
    """Whether these look like numbers that someone chose as fractions, and not as decimals."""
    fractions = set()
    for value in values:
        if (fraction := as_fraction(value, 12)) is None:
            return False
        fractions.add(fraction)
    return not all(map(_terminates, fractions)) or all(f.denominator % 5 for f in fractions)


def plain(value: float, digits: int = 4) -> str:
    """Text for a field or a figure: ``0.25``, ``1/3`` or ``0.1235``."""
    fraction = as_fraction(value, 24)
    if fraction and not _terminates(fraction):
        return str(fraction)
    return f"{value + 0.0:.{digits}g}"


def rounded(value: float) -> str:
    """Three digits, for the end of an axis: ``0.0123`` or ``1,060``."""
    return f"{float(f'{value:.3g}'):,g}".replace("-", "−", value < 0)


def typeset(value: float, fractions: bool = False, digits: int = 4) -> Markup:
    """HTML for a formula, with a true minus, stacked fractions and powers of ten."""
    stacked = '<span class="cp-fraction"><span>{}</span><i>/</i><span>{}</span></span>'
    return _html(value, fractions, digits, stacked)


def inline(value: float, fractions: bool = False, digits: int = 4) -> Markup:
    """HTML for a sentence or a table, where a fraction stays on the line."""
    return _html(value, fractions, digits, "{}/{}")


def within(value: float, margin: float) -> Markup:
    """An estimate, or an end of its interval, to the second digit of its margin of error."""
    if not 1e-5 < margin < 1e9:
        return inline(value, digits=6 if margin == 0 else 3)
    decimals = max(0, 1 - math.floor(math.log10(margin)))
    return Markup(f"{value:z,.{decimals}f}".replace("-", "−"))


def system_length(
    matrix: Sequence[Sequence[float]],
    unknowns: Sequence[tuple[str, str]],
    right: Sequence[float],
    fractions: bool,
) -> float:
    """About how many ems wide ``matrix · unknowns = right`` is, for as many rows as unknowns."""
    rows = range(len(unknowns))
    columns = [[matrix[row][column] for row in rows] for column in rows] + [right[: len(rows)]]
    letters = (max(len(_TAG.sub("", inline(x, fractions, 3))) for x in one) for one in columns)
    subscript = min(14, max(len(str(name)) for _, name in unknowns))
    return round(sum(0.49 * max(count, 2) + 0.62 for count in letters) + 0.4 * subscript + 5, 1)


def _html(value: float, fractions: bool, digits: int, fraction_format: str) -> Markup:
    sign = "−" if value < 0 else ""
    fraction = as_fraction(abs(value), 360 if fractions else 24)
    if fraction and fraction.denominator > 1 and (fractions or not _terminates(fraction)):
        return Markup(sign + fraction_format.format(fraction.numerator, fraction.denominator))
    if abs(value) >= 10**digits and abs(value) < 1e9:
        return Markup(f"{sign}{abs(value):,.0f}")
    mantissa, _, exponent = f"{abs(value):.{digits}g}".partition("e")
    if not exponent:
        return Markup(sign + mantissa)
    power = str(int(exponent)).replace("-", "−")
    return Markup(f"{sign}{float(mantissa):.3g}×10<sup>{power}</sup>")
