"""What a study runs: the paper's two figures, and the curve against rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_whole_number
from causalprism.mixtures.solve import METHODS, Method
from causalprism.model.random_problems import FAMILIES, Family
from causalprism.phrases import listing

Name = TypeVar("Name", bound=str)

CURVES = ("nodes", "family", "rows")


class Point(NamedTuple):
    """One place on a curve."""

    family: Family
    nodes: int
    rows: int


@dataclass(frozen=True)
class StudyPlan:
    """``repeats`` random problems at each point of each of the ``curves``.

    The curve "nodes" (Figure 1) runs over ``nodes`` with ``at_rows`` rows, on scale-free graphs.
    "family" (Figure 2) adds Erdős–Rényi graphs to it. "rows" runs over ``rows`` with ``at_nodes``
    nodes. Each problem has as many baseline rows as mixed rows.
    """

    nodes: Sequence[int] = (4, 6, 8, 10, 12)
    at_rows: int = 2**14
    rows: Sequence[int] = (2**8, 2**10, 2**12, 2**14, 2**16, 2**18)
    at_nodes: int = 8
    repeats: int = 10
    seed: int = 0
    curves: Sequence[str] = CURVES
    methods: Sequence[Method] = METHODS

    def __post_init__(self) -> None:
        tidy = {
            "nodes": _ascending(self.nodes, "nodes"),
            "at_rows": limits.whole(self.at_rows, "The number of rows"),
            "rows": _ascending(self.rows, "rows"),
            "at_nodes": limits.whole(self.at_nodes, "The number of nodes"),
            "repeats": limits.whole(self.repeats, "The number of repeats"),
            "seed": limits.whole(self.seed, "A seed", least=0),
            "curves": chosen(self.curves, CURVES, "curve"),
            "methods": chosen(self.methods, METHODS, "method"),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        limits.require_within(limits.STUDY_PROBLEMS, self.problems, "problems in the study")
        for point in self.points():
            limits.require_within(limits.STUDY_NODES, point.nodes, "nodes in a study's problem")
        self.require_cells_within(limits.STUDY_CELLS)

    def points(self, curve: str | None = None) -> list[Point]:
        """The points of one curve, or of all. A point that two curves share comes once."""
        by_curve = {
            "nodes": [Point("scale-free", nodes, self.at_rows) for nodes in self.nodes],
            "family": [Point(f, nodes, self.at_rows) for nodes in self.nodes for f in FAMILIES],
            "rows": [Point("scale-free", self.at_nodes, rows) for rows in self.rows],
        }
        names = self.curves if curve is None else chosen(curve, self.curves, "curve")
        return list(dict.fromkeys(point for name in names for point in by_curve[name]))

    @property
    def problems(self) -> int:
        return len(self.points()) * self.repeats

    def require_cells_within(self, limit: int) -> None:
        for _, nodes, rows in self.points():
            limits.require_within(limit, rows * nodes, f"cells in {rows:,} rows of {nodes} nodes")


def require_tolerance(share: float) -> float:
    if not 0 < share < 1:
        raise InputError(
            f"The weight that may be misplaced lies between 0% and 100%; got {100 * share:g}%."
        )
    return share


def parse_whole_numbers(text: str) -> list[int]:
    """``4, 8, 12``, ``4,8,12``, ``2^10 2^14`` or ``1,000, 10,000``."""
    words = [word.strip(",") for word in re.split(r"[\s;]+", text)]
    words = [word for word in words if word]
    if len(words) == 1:
        # With no space to go by, a comma is a separator unless a 0 shows that it marks thousands.
        if re.fullmatch(r"\d{1,3}(,[1-9]\d\d)+", words[0]):
            raise InputError(
                f"“{words[0]}” could be one number or several. "
                "Put a space after each comma of a list, or write one number without commas."
            )
        words = re.split(r",(?!0\d\d)", words[0])
    return [parse_whole_number(word) for word in words]


def chosen(given: Iterable[str], known: Sequence[Name], noun: str) -> tuple[Name, ...]:
    """One name or several, in the order of ``known``."""
    names = [given] if isinstance(given, str) else list(given)
    if not names:
        raise InputError(f"Choose at least one {noun} of {listing(known)}.")
    for name in names:
        if name not in known:
            raise InputError(f"There is no {noun} {name!r}; the study has {listing(known)}.")
    return tuple(name for name in known if name in names)


def _ascending(given: Iterable[int] | int, noun: str) -> tuple[int, ...]:
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    numbers = {limits.whole(value, f"The number of {noun}") for value in values}
    if not numbers:
        raise InputError(f"Give at least one number of {noun}.")
    return tuple(sorted(numbers))
