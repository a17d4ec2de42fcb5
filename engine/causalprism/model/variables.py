"""What a column holds, which decides the mechanism of its node."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["category", "measurement", "count"]


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind = "category"
    states: tuple[str, ...] = ()
    """A category's states, or the levels of a measurement that was cut."""
    cuts: tuple[float, ...] = ()
    """The top of each level but the last, if a measurement was cut."""
    is_covariate: bool = False
    """A covariate may move any node, and is never a target."""
