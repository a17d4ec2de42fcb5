"""One set of colours, safe for colour-blind eyes (Okabe and Ito, then Tol)."""

from collections import Counter
from collections.abc import Iterable, Mapping

from causalprism.model.mixture import Mixture, Target
from causalprism.problems.problem import Problem

SERIES = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
    "#332288",
    "#999933",
    "#882255",
    "#44aa99",
)
NO_INTERVENTION = "#8f9bb0"
STRAY = "#cdd3de"
# As in static/css/base.css. In a dark theme, plot.js replaces these and "white".
INK = "#1b2233"
MUTED = "#5b6579"
LINE = "#e1e5ed"
PAGE = "#f3f5f9"
ACCENT = "#4740c8"
GOOD = "#00694c"
FONT = 'Inter, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'


def series(place: int) -> str:
    return SERIES[place % len(SERIES)]


def tinted(colour: str, strength: float) -> str:
    """``colour`` mixed with white."""
    channels = (round(255 - strength * (255 - channel)) for channel in bytes.fromhex(colour[1:]))
    return "#" + bytes(channels).hex()


def faded(colour: str, strength: float) -> str:
    """``colour``, letting the card show through, so that text on it reads in either theme."""
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(colour[1:]), strength)


def text_on(colour: str) -> str:
    """White or ink, whichever is easier to read on ``colour``."""
    red, green, blue = bytes.fromhex(colour[1:])
    # Not spelled as INK and "white", which a dark theme would swap.
    return "#111" if 0.3 * red + 0.59 * green + 0.11 * blue > 128 else "#fff"


class Colours:
    """A target's colour, wherever it is shown.

    A part of a known target, as met halfway through lifting, gets a tint of that target's colour.
    """

    none = NO_INTERVENTION

    def __init__(self, known: Mapping[Target, str]) -> None:
        self._known = {**known, Target(): NO_INTERVENTION}

    @classmethod
    def of_problem(cls, problem: Problem) -> "Colours":
        return cls({c.target: series(c.colour) for c in reversed(problem.components)})

    @classmethod
    def of_targets(cls, targets: Iterable[Target]) -> "Colours":
        return cls({t: series(place) for place, t in enumerate(t for t in targets if t)})

    @classmethod
    def of_mixtures(cls, mixtures: Iterable[Mixture]) -> "Colours":
        """One colour for a target in every mixture, and as few repeats within each as may be."""
        known: dict[Target, str] = {}
        overall = Counter[str]()
        for mixture in mixtures:
            uses = Counter(known[target] for target in mixture.targets if target in known)
            for target, _ in sorted(mixture, key=lambda component: -component[1]):
                if target and target not in known:
                    known[target] = min(SERIES, key=lambda one: (uses[one], overall[one]))
                    uses[known[target]] += 1
                    overall[known[target]] += 1
        return cls(known)

    def __call__(self, target: Target) -> str:
        return self._known.get(target, STRAY)

    def on_the_way(self, target: Target, lifted: Iterable[str]) -> str:
        """The colour of a target when only the nodes in ``lifted`` have been looked at."""
        if target in self._known:
            return self._known[target]
        seen = set(lifted)
        for whole, colour in self._known.items():
            if target.within(whole) and len(seen & whole.keys()) == len(target):
                return tinted(colour, 0.55)
        return STRAY
