"""What there is to say of the impacts that are not estimable, or cannot be told apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from causalprism.impact.caveats import Caveats
from causalprism.impact.paper.estimation import Fit
from causalprism.phrases import listing
from causalprism.timeseries.candidates import Cause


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
