"""The explorable on a world that is not the paper's: soft hits, a missing edge and drift."""

import math
from typing import Any

from causalprism.teaching import flaws
from causalprism_widgets import graphs, palette
from causalprism_widgets.lessons.explorable import Knob, switch
from causalprism_widgets.lessons.samples import Drawn

_POSITIONS = {
    "Receptor": (0, 0),
    "Kinase": (-55, 70),
    "Brake": (55, 70),
    "Factor": (-55, 140),
    "Repair": (55, 140),
    "Reporter": (-110, 210),
    "Growth": (0, 210),
}


class Flaws(Drawn):
    """Each keyword adds that flaw's knob. Two answers are shown: do()s alone, and the default."""

    template = "lessons/flaws.html"

    def __init__(
        self, *, soft: bool = False, edge: bool = False, drift: bool = False, **widget: Any
    ) -> None:
        knobs = {}
        if soft:
            knobs["odds"] = Knob("A hit makes “off”", (math.inf, 20, 10, 5), math.inf, _strength)
        if edge:
            knobs["lacks_edge"] = switch("Kinase → Factor", {False: "known", True: "left out"})
        if drift:
            knobs["drift"] = Knob("Drift in all odds", (0, 0.1, 0.2, 0.3), 0, "{:.0%}".format)
        super().__init__(**knobs, **widget)

    def context(self) -> dict[str, Any]:
        world = flaws.World(**self.values, seed=self.seed)
        estimate = world.estimate()
        answers = {"do()s alone": world.simplest_dos(), "The default": estimate.mixture}
        hit = {flaws.NODE: {"colour": palette.SERIES[0]}}
        unknown = {flaws.EDGE: {"kind": "fault refused"}} if world.lacks_edge else {}
        return {
            "graph": graphs.drawing(_POSITIONS, flaws.PATHWAY.edges, hit, unknown),
            "sides": [(name, found, flaws.blamed(found)) for name, found in answers.items()],
            "node": flaws.NODE,
            "added": list(estimate.graph.edges - world.graph.edges),
            "has_drift": getattr(estimate, "drift", 0) > 0,
            "palette": palette,
        }


def _strength(odds: float) -> str:
    return "certain" if math.isinf(odds) else f"{odds}× the odds"
