"""All conditions side by side: the data that ``<cp-conditions>`` sorts, pages and draws."""

import math
from collections.abc import Mapping
from typing import Any

from causalprism.analysis.conditions import Conditions
from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.result import Result
from causalprism.model.changes import Change, effect_on
from causalprism.model.graphs import topological_order
from causalprism.phrases import listing, plural
from causalprism_widgets import numerals
from causalprism_widgets.figures.bars import percent
from causalprism_widgets.figures.targets import GLYPHS
from causalprism_widgets.palette import Colours
from causalprism_widgets.reports.mixture_words import heaviest_targets, is_rough, leading_targets

# For each condition. The figure has no room for more, and its own page holds them all.
_MOST_NODES = 12
_MOST_RESPONSES = 12
_MOST_NODES_IN_ORDER = 24


def headline(results: Mapping[str, Result]) -> str:
    total = plural(len(results), "condition")
    if is_rough(next(iter(results.values()))):
        return f"Lifting suggests these targets for the {total}, and its light ones may be noise."
    hit = [name for name, result in results.items() if any(result.mixture.targets)]
    if not hit:
        return f"No intervention was found in any of the {total}."
    several = [name for name in hit if heaviest_targets(results[name])[1:]]
    found = f"all {total}" if len(hit) == len(results) else f"{len(hit):,} of the {total}"
    second = f", and more than one in {listing(several, most=3)}" if several else ""
    return f"An intervention was found in {found}{second}."


def table(
    results: Mapping[str, Result], colours: Colours, warnings: Mapping[str, int]
) -> dict[str, Any]:
    """``rows`` are those of ``summary()``. The figure keeps ``nodes`` in order, if it has them."""
    summary = Conditions(results).summary().to_dict("records")
    rows = []
    for place, (line, result) in enumerate(zip(summary, results.values(), strict=True), start=1):
        own = {str(name): _plain(value) for name, value in line.items()}
        rows.append(
            own
            | {
                "place": place,
                "colours": [colours(target) for target in heaviest_targets(result)[:2]],
                "warnings": warnings[line["condition"]],
                "marks": _marks(result),
            }
        )
    graph = next(iter(results.values())).graph
    nodes = topological_order(graph) if len(graph) <= _MOST_NODES_IN_ORDER else None
    return {"rows": rows, "nodes": nodes}


def _plain(value: object) -> object:
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:.4g}")


def _marks(result: Result) -> list[tuple[str, str, float, str]]:
    """Each changed node, its symbol, the share of rows, and words. A response has no share."""
    marks = {}
    for node, own in list(leading_targets(result).items())[:_MOST_NODES]:
        value, share = own[0][node], sum(map(result.mixture.weight, own))
        glyph = GLYPHS[value.direction] if isinstance(value, Change) else "●"
        said = effect_on(node, value) if not own[1:] else f"{effect_on(node, value)}, or the like,"
        marks[node] = (node, glyph, round(share, 3), f"{said} in {percent(share)} of the rows")
    for line in result.response_lines[:_MOST_RESPONSES] if isinstance(result, Estimate) else ():
        node, factor = line["node"], line["size"]
        said = f"{node} responds, ×{numerals.rounded(factor)}"
        marks.setdefault(node, (node, "△" if factor > 1 else "▽", 0, said))
    return list(marks.values())
