"""A column of text as numbers, whichever country's way they are written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalprism.arrays import Floats
from causalprism.formats.spelling import NO_VALUE, is_missing

_EXPONENT = r"([eE][-+]?\d+)?"
_WITH_POINT = rf"^[-+]?((\d+|[1-9]\d{{0,2}}(,\d{{3}})+)(\.\d*)?|\.\d+|(?i:inf(inity)?)){_EXPONENT}$"
_WITH_COMMA = rf"^[-+]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+|(?i:inf(inity)?)){_EXPONENT}$"
_SURELY_DECIMAL = r"(?m)^ *[-+]?(?:\d+[{0}](?:\d\d?|\d{{4,}})|(?:0|\d{{4,}})[{0}]\d+) *$"
GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
"""A number whose one mark may stand before decimals or after thousands."""
_SPACED_THOUSANDS = r"^[-+]?\d{1,3}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d*)?$"
_LIMIT = r"=?\s*(?:([-+]?[\d.,]+(?:e[-+]?\d+)?)|[a-z]*)"
_LOW = rf"(?i)^\s*(?:low?|b[dlq]l|blo?q|l?lo[dq]|below [a-z ]+|[<≤]{_LIMIT})\s*$"
_HIGH = rf"(?i)^\s*(?:hi|high|alq|uloq|oor ?>|above [a-z ]+|[>≥]{_LIMIT})\s*$"
_MAY_BE_NUMBER = (r"(?i)\d|inf", _LOW, _HIGH)
_WITH_UNIT = re.compile(r"-?([$€£¥])\s?[-\d.,]+|[-+\d.,]+(\s?[%€$£]| [^\d\s]{1,8})")

MANY_NUMBERS = 8
"""With fewer different numbers than this, words among them may be states: 1, 2 and 3+."""


class NotANumberError(ValueError):
    """The first cell that keeps a column from being numbers."""

    def __init__(self, position: int, text: str, *, is_ambiguous: bool = False) -> None:
        super().__init__(text)
        self.position, self.is_ambiguous = position, is_ambiguous


def has_decimal_commas(rows: Sequence[Sequence[str]], separator: str) -> bool:
    """Whether a file's first rows show that 1,234 is a decimal, and that 1.234 is thousands."""
    text = "\n".join(map("\n".join, rows))
    commas, points = (bool(re.search(_SURELY_DECIMAL.format(mark), text)) for mark in ",.")
    if separator != ";" or commas or points:
        return commas and (separator == ";" or not points)
    # Semicolons go with decimal commas, unless a column is such as 1.234 with no 987 beside it.
    columns = zip(*rows, strict=False)
    dotted = (cells for cells in columns if any("." in c and GROUPED.fullmatch(c) for c in cells))
    return all(any(re.fullmatch(r"\d{3}", cell) for cell in cells) for cells in dotted)


def parse_numbers(texts: Any, *, comma_is_decimal: bool) -> tuple[Floats, list[str]]:
    """Arrow strings as floats, and the words among them that mark a reading out of range.

    ``comma_is_decimal`` settles a column whose cells are all such as 1,234, or all such as 1.234.
    """
    for position, text in enumerate(texts[:20].to_pylist()):  # words show themselves at once
        if text and not is_missing(text) and not any(re.search(p, text) for p in _MAY_BE_NUMBER):
            raise NotANumberError(position, f"{text.strip()!r}, which is not a number.")
    try:
        return _plain_numbers(texts, comma_is_decimal), []
    except NotANumberError as error:
        if mark := unit_of(texts[error.position].as_py()):
            numbers = _plain_numbers(pc.replace_substring(texts, mark, ""), comma_is_decimal)
            known = numbers[~np.isnan(numbers)]
            # 0.5 beside 50% is unclear, and a few doses such as 5 mg are states.
            is_shared = pc.sum(pc.match_substring(texts, mark)).as_py() == len(known)
            if is_shared and len(np.unique(known)) >= MANY_NUMBERS:
                return numbers, []
        if not pc.match_substring_regex(texts[error.position], f"{_LOW}|{_HIGH}").as_py():
            raise
        low, high = (pc.match_substring_regex(texts, w).fill_null(False) for w in (_LOW, _HIGH))
        # What is left of such a cell is the limit that it names, or nothing.
        limits = pc.replace_substring_regex(texts, f"{_LOW}|{_HIGH}", r"\1\2")
        numbers = _plain_numbers(limits, comma_is_decimal).copy()
        is_beyond = pc.or_(low, high)
        within = numbers[~np.asarray(is_beyond) & ~np.isnan(numbers)]
        are_readings = len(within) > 9 * pc.sum(is_beyond).as_py() and within.max() > 20
        if not are_readings and len(np.unique(within)) < MANY_NUMBERS:
            raise
    for flags, extreme in ((low, np.nanmin), (high, np.nanmax)):
        numbers[np.asarray(flags) & np.isnan(numbers)] = extreme(numbers)
    return numbers, pc.unique(pc.utf8_trim_whitespace(texts.filter(is_beyond))).to_pylist()


def unit_of(text: str) -> str:
    """The mark in a cell such as ``12%``, ``$12`` or ``12 mg``, with any space before it."""
    found = _WITH_UNIT.fullmatch(text.strip())
    return (found[1] or found[2]) if found else ""


def _plain_numbers(texts: Any, comma_is_decimal: bool) -> Floats:
    may_be_grouped = comma_is_decimal and pc.any(pc.match_substring(texts, ".")).as_py()
    for tidy in () if may_be_grouped else (pa.chunked_array, _without_usual_blanks):
        with suppress(pa.ArrowInvalid):
            pc.cast(tidy(texts[:100]), pa.float64())  # failing on many cells is slow
            return _floats(tidy(texts))
    if len(texts) > 1000:  # a column of words shows itself at once
        _plain_numbers(texts[:100], True)
    written = pc.utf8_trim_whitespace(texts)
    missing = pc.match_substring_regex(written, f"^{NO_VALUE}$")
    texts = pc.replace_substring(pc.if_else(missing, None, written), "−", "-")
    spaced = pc.match_substring_regex(texts, _SPACED_THOUSANDS)
    if pc.any(spaced).as_py():
        texts = pc.if_else(spaced, pc.replace_substring_regex(texts, r"[^-+.,\d]", ""), texts)
    not_point = _first(pc.invert(pc.match_substring_regex(texts, _WITH_POINT)))
    first_comma = _first(pc.match_substring(texts, ","))
    if not_point < 0 and first_comma < 0 and not may_be_grouped:
        return _floats(texts)
    not_comma = _first(pc.invert(pc.match_substring_regex(texts, _WITH_COMMA)))
    if min(not_point, not_comma) >= 0:
        position = max(not_point, not_comma)
        raise NotANumberError(position, f"{written[position].as_py()!r}, which is not a number.")
    if max(not_point, not_comma) < 0 and not comma_is_decimal:
        raise NotANumberError(
            first_comma,
            f"{written[first_comma].as_py()!r}, whose comma may mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands separator.",
            is_ambiguous=True,
        )
    if not_comma < 0:
        return _floats(pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", "."))
    return _floats(pc.replace_substring(texts, ",", ""))


def _without_usual_blanks(texts: Any) -> Any:
    return pc.if_else(pc.or_(pc.equal(texts, ""), pc.equal(texts, "NA")), None, texts)


def _floats(texts: Any) -> Floats:
    # Arrow joins the pieces in memory that it already has, which numpy would ask the system for.
    numbers = pa.chunked_array(pc.cast(texts, pa.float64())).combine_chunks()
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def _first(flags: Any) -> int:
    return int(pc.index(flags, True).as_py())
