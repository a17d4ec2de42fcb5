"""What either method solves: causes and effects as arrays along one timeline."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalprism.arrays import Floats
from causalprism.phrases import listing
from causalprism.timeseries.timeline import Timeline
from causalprism.timeseries.variable import Variable
from causalprism.timeseries.windows import Window


@dataclass(frozen=True, eq=False)
class Series:
    timeline: Timeline
    windows: tuple[Window, ...]
    variables: tuple[Variable, ...]
    as_codes: dict[str, Variable]
    """For numbers that could be codes as well as amounts: the same column as categories."""
    effects: tuple[str, ...]
    values: Floats
    """Effects × points."""
    fill_gaps: bool
    notes: tuple[str, ...]
    options: dict[str, str]


def reference_notes(variables: Sequence[Variable]) -> list[str]:
    lowest = [v for v in variables if v.cuts and v.reference == v.states[0]]
    summed_up = {v.name for v in lowest} if len(lowest) > 3 else set()
    references = [
        v.event_name(v.reference)
        for v in variables
        if v.kind == "states" and v.name not in summed_up
        if v.reference not in ("0", "false") or len(v.events) > 1
    ]
    if summed_up:
        references.insert(0, f"the lowest band in {len(lowest):,} columns of numbers")
    return [f"Impacts are measured against {listing(references)}."] if references else []
