"""What the tab and the report show of the answer on one effect."""

from functools import cached_property
from typing import Any

import pandas as pd

from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.impact.result import Impacts
from causalprism.phrases import listing
from causalprism.teaching.story import Story
from causalprism_widgets.figures.impacts import event_colours, forest
from causalprism_widgets.figures.responses import MOST_CURVES, responses
from causalprism_widgets.figures.style import Figure
from causalprism_widgets.timeseries.links import link_graph, signed

_TABLE_ROWS = 60
_UNSORTED_ROWS = 24
_NAMED = 3


def paper_alpha(found: Impacts) -> Floats | None:
    """The paper's impacts to set beside the default's, unless that method has no answer."""
    try:
        return found.paper_alpha if found.method != "paper" else None
    except InputError:
        return None


def beside_paper(rows: pd.DataFrame, paper: Floats) -> pd.DataFrame:
    """Adds the paper's impact of each row, and whether it lies far from the default's."""
    margin = rows["high"] - rows["alpha"]
    is_off = (margin > 0) & ((paper - rows["alpha"]).abs() > 2 * margin)
    return rows.assign(paper=paper, paper_is_off=is_off)


class Answer:
    def __init__(self, found: Impacts, effect: str, story: Story | None) -> None:
        self.found, self.effect, self.story = found, effect, story
        self.colours, self.paper = event_colours(found.causes), paper_alpha(found)
        self.every_row = found.impacts_on(effect)
        if self.paper is not None:
            self.every_row = beside_paper(
                self.every_row, self.paper[:, found.effects.index(effect)]
            )
        self.events = len(found.causes) // len(found.design.windows)
        self.has_curves = max(window.end for window in found.design.windows) > 1
        self.has_subjects = len(found.design.timeline.subject_names) > 1 and found.method != "paper"

    @property
    def rows(self) -> pd.DataFrame:
        rows = self.every_row
        if len(rows) <= _UNSORTED_ROWS:
            return rows
        return rows.sort_values("p_value", kind="stable").head(_TABLE_ROWS)

    @property
    def curves_title(self) -> str:
        if not self.has_curves:
            return f"The clearest impacts on {self.effect}, with 95% intervals"
        which = f"the clearest {MOST_CURVES} of {self.events:,} causes"
        which = which if self.events > MOST_CURVES else "each cause"
        return f"The response of {self.effect} to {which}, with its 95% band"

    @cached_property
    def curves(self) -> Figure:
        if not self.has_curves:
            return forest(self.found, self.effect, story=self.story)
        return responses(self.found, self.effect, story=self.story, paper=self.paper)

    @cached_property
    def subjects(self) -> Figure:
        return forest(self.found, self.effect, subjects=True)

    @cached_property
    def graph(self) -> dict[str, Any]:
        return link_graph(self.found, self.effect)

    def heading(self) -> str:
        """Who raises the effect and who lowers it, each by its clearest impact."""
        links = self._strongest().replace({"cause": {self.effect: "its own past"}})
        parts = [
            f"{verb} {listing(dict.fromkeys(links['cause'][at]), most=_NAMED)}"
            for verb, at in (("rises with", links["alpha"] > 0), ("falls with", links["alpha"] < 0))
            if at.any()
        ]
        return (
            f"{self.effect} {', and '.join(parts)}"
            if parts
            else f"No impact on {self.effect} stands out"
        )

    def sentence(self) -> str:
        if self.found.placebo and not self.found.placebo.passed:
            return self.found.placebo.sentence
        links = self._strongest().head(_NAMED).to_dict("records")
        sizes = [f"{signed(row['alpha'])} from {row['label']} ({row['window']})" for row in links]
        return (
            f"Clearest {'is' if len(sizes) == 1 else 'are'} {listing(sizes)}. " * bool(sizes)
            + self.found.headline()
        )

    @property
    def lacks_causes(self) -> bool:
        """As when the measurements have been uploaded, and their logs not yet."""
        return {cause.variable for cause in self.found.causes} == {self.effect}

    @property
    def is_doubtful(self) -> bool:
        return bool(self.found.doubts) or bool(self.found.placebo and not self.found.placebo.passed)

    def _strongest(self) -> pd.DataFrame:
        links = self.every_row[self.every_row["significant"]]
        return links.sort_values("p_value", kind="stable").drop_duplicates("label")
