"""What there is to say of the impacts that are not estimable, or cannot be told apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from causalprism.phrases import listing, plural
from causalprism.timeseries.paper.design import Cause
from causalprism.timeseries.paper.estimation import Fit

_SHOWN_CAVEATS = 12

Caveats = dict[tuple[int, str], list[int]]
"""For a cause and what there is to say of it, the effects for which that holds."""


def find_caveats(fit: Fit, causes: Sequence[Cause]) -> Caveats:
    found = defaultdict(list)
    for effect, stand_ins in enumerate(fit.stand_ins):
        said = {}
        for cause in np.flatnonzero(np.isnan(fit.errors[:, effect])).tolist():
            if fit.always[cause, effect]:
                said[cause] = (
                    "not estimable, as at the times used the window always holds the event"
                )
            elif fit.never[cause, effect]:
                said[cause] = "not estimable, as at the times used the window never holds the event"
            elif not np.isnan(fit.alpha[cause, effect]):
                said[cause] = "no interval, as the event is seen too seldom"
            elif fit.measured[effect]:
                said[cause] = "not estimable, as it does not vary within any subject"
        carried = defaultdict(list)
        for cause, others in stand_ins.items():
            names = listing(causes[other] for other in others) or "the other causes"
            verb = "carries" if len(others) == 1 else "carry"
            said[cause] = f"indistinguishable from {names}, which {verb} the joint impact"
            for other in others:
                carried[other].append(causes[cause])
        for cause, hidden in carried.items():
            said[cause] = f"also carries the impact of {listing(hidden)}"
        for cause, caveat in said.items():
            found[cause, caveat].append(effect)
    return found


def caveat_sentences(
    caveats: Caveats, fit: Fit, causes: Sequence[Cause], effects: Sequence[str]
) -> tuple[str, ...]:
    sentences = [
        f"{effects[effect]} is never measured at a time with complete windows."
        for effect in np.flatnonzero(fit.measured == 0).tolist()
    ]
    grouped = defaultdict(list)
    for (cause, caveat), affected in caveats.items():
        if not caveat.startswith("also carries"):
            grouped[caveat, tuple(affected)].append(causes[cause])
    for (caveat, where), named in grouped.items():
        names = listing(effects[effect] for effect in where)
        suffix = "" if len(where) == len(effects) else f" (for {names})"
        sentences.append(f"{listing(named)}{suffix}: {caveat}.")
    if len(sentences) > _SHOWN_CAVEATS:
        rest = plural(len(sentences) - _SHOWN_CAVEATS, "more such remark")
        sentences[_SHOWN_CAVEATS:] = [f"The detailed table has {rest} in its column 'note'."]
    return tuple(sentences)
