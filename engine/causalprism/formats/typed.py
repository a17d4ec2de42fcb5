"""Numbers as people type or paste them."""

import math
import re
from collections.abc import Mapping

import numpy as np

from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.model import rounding


def parse_number(text: str) -> float:
    """``0.25``, ``0,25``, ``1/4``, ``25%`` or ``2.5e-1``."""
    plain = text.strip().replace("−", "-").replace(",", ".")
    top, slash, bottom = plain.removesuffix("%").partition("/")
    try:
        value = float(top) / (float(bottom) if slash else 1) / (100 if plain.endswith("%") else 1)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"“{text.strip()}” is not a number. Type one such as 0.25, 1/4 or 25%.")
    return value + 0.0


def parse_whole_number(text: str) -> int:
    """``10000``, ``10,000``, ``1e4`` or ``2^14``."""
    plain = re.sub(r"[,_\s](?=\d{3}(\D|$))", "", text.strip())
    base, caret, power = plain.replace("**", "^").partition("^")
    if plain.isdecimal() and len(plain) < 30:
        return int(plain)
    try:
        value = math.pow(float(base), float(power) if caret else 1)
    except (ValueError, OverflowError):
        value = math.nan
    if not value.is_integer():
        raise InputError(f"“{text.strip()}” is not a whole number, such as 10000, 1e4 or 2^14.")
    return int(value)


def typed_row(current: Floats, cells: Mapping[int, str]) -> Floats:
    """A CPD row with the typed ``cells`` in place. The sum is not checked.

    What the others leave goes to the blank cells, or else to the only cell that was not typed.
    """
    row = current.copy()
    blank = [column for column, text in cells.items() if not text.strip()]
    for column, text in cells.items():
        if text.strip():
            row[column] = parse_number(text)
            if row[column] < 0:
                raise InputError(f"{text.strip()} is negative, and a probability cannot be.")
    untouched = [column for column in range(len(row)) if column not in cells]
    rest = blank or (untouched if len(untouched) == 1 else [])
    left = 1 - np.delete(row, rest).sum()
    if rest and (blank or left > -rounding.FLOAT_ERROR):
        row[rest] = round(left / len(rest), 15) if left > rounding.FLOAT_ERROR else 0
    return row


def check_sum(row: Floats) -> None:
    if not rounding.sum_to_one(row[None])[0]:
        raise InputError(f"This row sums to {row.sum():.6g}, not 1.")
