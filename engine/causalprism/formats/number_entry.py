"""Numbers as people type or paste them."""

import math
import re
from decimal import Context, Decimal, localcontext

from causalprism.errors import InputError
from causalprism.formats.spelling import number


def parse_number(text: str) -> float:
    """``0.25``, ``0,25``, ``1/4``, ``25%``, ``2.5e-1`` or ``2^-2``."""
    value = _value(text)
    if not math.isfinite(value):
        raise InputError(f"“{text.strip()}” is not a number. Type one such as 0.25, 1/4 or 25%.")
    return float(value) + 0.0


def parse_per_cent(text: str) -> float:
    """A share from a field that is in per cent: ``5`` and ``5%`` are both 0.05."""
    return parse_number(text.strip().removesuffix("%")) / 100


def parse_numbers(text: str) -> list[float]:
    """A comma sets numbers apart, unless it could be a decimal one, as in ``37,5 39``."""
    if unclear := re.fullmatch(r"([-−]?\d+),(\d+)", text.strip()):
        whole, rest = unclear.groups()
        raise InputError(
            f"“{text.strip()}” could be two numbers or one. Type {whole} {rest} for two, "
            f"or {whole}.{rest} for one."
        )
    is_decimal = "." not in text and (text.count(",") == 1 or re.search(r"[;\s]", text))
    words = re.split(r",?[;\s]+" if is_decimal else r"[,;\s]+", text)
    return [parse_number(word) for word in words if word]


def parse_whole_number(text: str) -> int:
    """``10000``, ``10,000``, ``10.000``, ``1e4`` or ``2^14``."""
    is_grouped = re.fullmatch(r"[+-]?[1-9]\d{0,2}([,._'\s]\d{3})+", text.strip())
    value = _value(re.sub(r"[,._'\s]", "", text) if is_grouped else text)
    if not math.isfinite(value) or value != int(value):
        raise InputError(f"“{text.strip()}” is not a whole number, such as 10000, 1e4 or 2^14.")
    return int(value)


def _value(text: str) -> Decimal:
    first, *rest = re.split(r"(/|\^|\*\*)", text.strip().removesuffix("%"), maxsplit=1)
    left, right = number(first), number(rest[1] if rest else "1")
    if left is None or right is None:
        return Decimal("NaN")
    with localcontext(Context(prec=40, traps=[])):
        value = left / right if "/" in rest else left**right
        return value / 100 if text.strip().endswith("%") else value
