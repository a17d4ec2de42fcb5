"""What is asked of a table, as one immutable value that a form can edit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource
from causalprism.progress import Progress, silent
from causalprism.timeseries.columns import Choice
from causalprism.timeseries.events import Coding
from causalprism.timeseries.result import Impacts
from causalprism.timeseries.roles import SeriesSummary
from causalprism.timeseries.solve import impacts

_DOUBLING = ((1, 1), (2, 2), (3, 4), (5, 8))
_ROWS_PER_LAG = 25


@dataclass(frozen=True, kw_only=True)
class Question:
    """The arguments of ``impacts``. The time and the subject are never causes or effects."""

    windows: tuple[tuple[str, str], ...] = (("1", "1"),)
    causes: tuple[str, ...] = ()
    effects: tuple[str, ...] = ()
    codings: Mapping[str, Coding] = field(default_factory=dict)
    time: Choice = None
    subject: Choice = None
    step: str | None = None
    fill_gaps: bool = False
    day_first: bool | None = None
    timezone: str | None = None
    false_discovery_rate: float = 0.05
    common_factors: bool = True

    def arguments(self) -> dict[str, Any]:
        """``impacts(series, **arguments)`` answers the question."""
        given, taken = dict(vars(self)), (self.time, self.subject)
        codings = given.pop("codings")
        return given | {
            "causes": {name: codings.get(name) for name in self.causes if name not in taken},
            "effects": [name for name in self.effects if name not in taken],
        }

    def solve(self, series: TableSource, progress: Progress = silent) -> Impacts:
        arguments = self.arguments()
        for role, article in (("effect", "an"), ("cause", "a")):
            if not arguments[f"{role}s"]:
                raise InputError(f"Choose at least one column as {article} {role}.")
        return impacts(series, **arguments, progress=progress)


def first_question(summary: SeriesSummary) -> Question:
    """In a diary, how its events move its measurements. In any other table, all on all.

    As a cause, a measurement's own past would take up part of each event's impact. A diary
    gets several windows, since an impact outside them would be put down to other events.
    """
    columns = [column for column in summary.columns if column.name in summary.causes]
    amounts = [c for c in columns if c.kind == "number" and not c.is_mostly_zero]
    # Beside steady readings, an amount that is seldom filled in is a dose or the like.
    steady = [c for c in amounts if 2 * c.blanks <= summary.rows]
    effects = tuple(column.name for column in steady or amounts)
    causes = tuple(name for name in summary.causes if name not in effects)
    # Numbers with a stray word among them stay in, so that the fault is not passed over.
    faulty = tuple(column.name for column in summary.columns if column.fault)
    windows = [(start, end) for start, end in _DOUBLING if _ROWS_PER_LAG * end <= summary.rows]
    if not (causes and effects + faulty):
        causes, effects, windows = summary.causes, summary.effects, []
    return Question(
        windows=tuple((str(start), str(end)) for start, end in windows or _DOUBLING[:1]),
        causes=causes,
        effects=effects + faulty,
        time=summary.time,
        subject=summary.subject,
    )
