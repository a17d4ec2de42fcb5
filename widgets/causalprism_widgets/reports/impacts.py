"""The impacts in a time series as one HTML file that opens offline."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from causalprism.impact.result import Impacts
from causalprism.teaching.story import Story
from causalprism_widgets.figures.impacts import clearest, event_colours, forest
from causalprism_widgets.figures.series import series_with_windows
from causalprism_widgets.pages import page
from causalprism_widgets.timeseries.answer import Answer, beside_paper, paper_alpha
from causalprism_widgets.timeseries.excerpt import Excerpt
from causalprism_widgets.timeseries.links import link_graph

_MOST_EFFECTS = 12
_MOST_ROWS = 500
_ALL_ROWS = 120
_FOREST_ROWS = 12
_SERIES_CAUSES = 6
_MOST_SUBJECTS = 50


def impact_report(
    found: Impacts,
    inputs: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
    *,
    story: Story | None = None,
) -> str:
    """The report of a result. ``inputs`` and ``settings`` are listed, and ``story`` adds the truth.

    A large result is cut to its significant impacts and its clearest effects, and says so.
    """
    is_small = found.significant.size <= _ALL_ROWS
    rows = found.to_frame(details=True) if is_small else clearest(found.links(), _MOST_ROWS)
    if (paper := paper_alpha(found)) is not None:
        rows = beside_paper(rows, paper.T.ravel()[rows.index])
    best = np.nan_to_num(found.p_values, nan=1).min(axis=0)
    measured = [at for at in np.argsort(best, kind="stable") if found.estimates.measured[at]]
    return page(
        "reports/impacts.html",
        title="Impacts of events",
        inputs=inputs or {"Data": "given in Python"},
        settings=settings or found.settings(),
        found=found,
        story=story,
        rows=rows,
        colours=event_colours(found.causes),
        graph=link_graph(found),
        effects=[
            _figures(found, found.effects[at], story) for at in sorted(measured[:_MOST_EFFECTS])
        ],
    )


def _figures(found: Impacts, effect: str, story: Story | None) -> dict[str, Any]:
    rows = found.impacts_on(effect)
    causes = [found.causes[place] for place in clearest(rows, _SERIES_CAUSES).index]
    points = Excerpt().points(found.design)
    shaded = found.causes[clearest(rows, 1).index[0]]
    subjects = len(found.design.timeline.subject_names)
    by_subject = found.method != "paper" and 1 < subjects <= _MOST_SUBJECTS
    return {
        "by_subject": by_subject,
        "name": effect,
        "answer": Answer(found, effect, story),
        "is_cut": len(rows) > _FOREST_ROWS,
        "forest": forest(found, effect, story=story, most=_FOREST_ROWS, subjects=by_subject),
        "shaded": shaded,
        "times": len(points),
        "series": series_with_windows(
            found, effect, causes, points=points, shaded=shaded, with_fit=True
        ),
    }
