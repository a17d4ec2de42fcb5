"""The report of a disentangled table: one HTML file that opens offline."""

from collections.abc import Mapping

from causalprism.mixtures.result import Result
from causalprism.problems.layout import layered
from causalprism_widgets import graphs
from causalprism_widgets.figures.targets import MOST_ROWS
from causalprism_widgets.pages import page
from causalprism_widgets.reports.mixture_view import ResultsView

_MOST_NODES_DRAWN = 16


def mixture_report(
    results: Result | Mapping[str, Result],
    inputs: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
) -> str:
    """The report of one result, or of each condition's. ``inputs`` and ``settings`` are listed."""
    view = ResultsView({"": results} if isinstance(results, Result) else results)
    first = next(iter(view.results.values()))
    is_drawn = len(first.graph) <= _MOST_NODES_DRAWN
    inputs = inputs or {"Data": "given in Python"}
    return page(
        "reports/mixtures.html",
        title="Hidden interventions" + (f" in {inputs['Mixed']}" if "Mixed" in inputs else ""),
        inputs=inputs,
        settings=settings or {"Method": first.method},
        view=view,
        network=first.network or (),
        graph=graphs.drawing(layered(first.graph), first.graph.edges) if is_drawn else None,
        most_drawn=MOST_ROWS,
    )
