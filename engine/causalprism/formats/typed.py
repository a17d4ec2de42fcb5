"""Numbers as people type or paste them."""

import math
import re

from causalprism.errors import InputError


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
