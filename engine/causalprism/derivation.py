"""A number with the arithmetic that gave it, as plain data for a stepper to typeset."""

from collections.abc import Sequence
from typing import NamedTuple


class Term(NamedTuple):
    sign: str
    """The operator before it, such as ``×``. The first term may have none."""
    name: str
    value: float
    subscript: str = ""
    suffix: str = ""
    """Text that follows the name and its subscript."""


class Derivation(NamedTuple):
    """``result`` equals ``terms``, read with the usual precedence."""

    result: Term
    terms: Sequence[Term]
    note: str = ""
