"""A column of text as numbers, whichever country's way they are written."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalprism.arrays import Floats
from causalprism.formats.spelling import MISSING_WORDS
from causalprism.formats.threads import each

_EXPONENT = r"([eE][-+]?\d+)?"
_WITH_POINT = rf"^[-+]?((\d+|[1-9]\d{{0,2}}(,\d{{3}})+)(\.\d*)?|\.\d+|(?i:inf(inity)?)){_EXPONENT}$"
_WITH_COMMA = rf"^[-+]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+|(?i:inf(inity)?)){_EXPONENT}$"
_SPACED_THOUSANDS = r"^[-+]?\d{1,3}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d*)?$"


class NotANumberError(ValueError):
    """The first cell that keeps a column from being numbers."""

    def __init__(self, position: int, text: str, *, is_ambiguous: bool = False) -> None:
        super().__init__(text)
        self.position, self.is_ambiguous = position, is_ambiguous


def parse_numbers(texts: Any, *, comma_is_decimal: bool) -> Floats:
    """Arrow strings as floats. ``comma_is_decimal`` settles a column whose cells are all 1,234."""
    try:
        # A failing cast is slow, so a few cells are tried first.
        pc.cast(texts[:100], pa.float64())
        return _floats(texts)
    except pa.ArrowInvalid:
        if len(texts) > 1000:  # a column of words shows itself at once
            parse_numbers(texts[:100], comma_is_decimal=True)
    written = pc.utf8_trim_whitespace(texts)
    missing = pc.is_in(pc.ascii_lower(written), pa.array(MISSING_WORDS, written.type))
    texts = pc.replace_substring(pc.if_else(missing, None, written), "−", "-")
    spaced = pc.match_substring_regex(texts, _SPACED_THOUSANDS)
    if pc.any(spaced).as_py():
        texts = pc.if_else(spaced, pc.replace_substring_regex(texts, r"[^-+.,\d]", ""), texts)
    not_point = _first(pc.invert(pc.match_substring_regex(texts, _WITH_POINT)))
    first_comma = _first(pc.match_substring(texts, ","))
    if not_point < 0 and first_comma < 0:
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


def _floats(texts: Any) -> Floats:
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    numbers = each(lambda chunk: pc.cast(chunk, pa.float64()), chunks, rows=len(texts))
    return np.asarray(pa.chunked_array(numbers, pa.float64()).to_numpy())


def _first(flags: Any) -> int:
    return int(pc.index(flags, True).as_py())
