"""The report of a disentangled table: one HTML file that opens offline."""

import base64
from collections.abc import Mapping

from causalprism.mixtures.result import Result
from causalprism_widgets.pages import page
from causalprism_widgets.reports.mixture_files import result_files
from causalprism_widgets.reports.mixture_view import ResultsView

# Past these numbers of conditions, a report shows one at a time, and only some have figures.
_MOST_SHOWN_TOGETHER = 8
_MOST_DRAWN = 40


def mixture_report(
    results: Result | Mapping[str, Result],
    inputs: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
) -> str:
    """The report of one result, or of each condition's. ``inputs`` and ``settings`` are listed."""
    named = {"": results} if isinstance(results, Result) else results
    first, view = next(iter(named.values())), ResultsView(named)
    inputs = inputs or {"Data": "given in Python"}
    return page(
        "reports/mixtures.html",
        title="Hidden interventions" + (f" in {inputs['Mixed']}" if "Mixed" in inputs else ""),
        inputs=inputs,
        settings=settings or {"Method": first.method},
        view=view,
        first=first,
        files={
            name: (file.title, base64.b64encode(file.make()).decode())
            for name, file in result_files(named).items()
        },
        drawn=sorted(named, key=lambda name: _doubt(named[name]))[:_MOST_DRAWN],
        is_paged=len(named) > _MOST_SHOWN_TOGETHER,
    )


def _doubt(result: Result) -> tuple[float, float]:
    """The overview's own order: the clearest finds first, and of those the largest."""
    return result.p_value or 0, result.mixture.weight({})
