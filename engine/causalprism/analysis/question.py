"""What is asked of a table, as one immutable value that a form can edit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from causalprism.analysis.impacts import impacts
from causalprism.errors import InputError
from causalprism.formats.tables.reading import TableSource
from causalprism.impact.result import Impacts
from causalprism.progress import Progress, silent
from causalprism.timeseries.columns import Choice
from causalprism.timeseries.events import Coding
from causalprism.timeseries.logs import Logs
from causalprism.timeseries.summary import SeriesSummary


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

    def solve(
        self, series: TableSource, events: Logs | None = None, progress: Progress = silent
    ) -> Impacts:
        arguments = self.arguments()
        for role, article in (("effect", "an"), ("cause", "a")):
            if not arguments[f"{role}s"]:
                raise InputError(f"Choose at least one column as {article} {role}.")
        return impacts(series, **arguments, events=events, progress=progress)


def first_question(summary: SeriesSummary) -> Question:
    """The defaults of ``impacts``, spelled out."""
    # Numbers with a stray word among them stay in, so that the fault is not passed over.
    faulty = tuple(column.name for column in summary.columns if column.fault and not column.log)
    return Question(
        windows=tuple((str(start), str(end)) for start, end in summary.windows),
        causes=summary.causes,
        effects=summary.effects + faulty,
        time=summary.time,
        subject=summary.subject,
    )
