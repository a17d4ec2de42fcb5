"""Sentences on the impacts that are not estimable, or cannot be told apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from causalprism.arrays import Integers
from causalprism.phrases import listing, plural
from causalprism.timeseries.candidates import Cause

_SHOWN_CAVEATS = 12

Caveats = dict[tuple[int, str], list[int]]
"""For a cause and what there is to say of it, the effects for which that holds."""


def caveat_sentences(
    caveats: Caveats, measured: Integers, causes: Sequence[Cause], effects: Sequence[str]
) -> tuple[str, ...]:
    sentences = [
        f"{effects[effect]} is never measured at a time with complete windows."
        for effect in np.flatnonzero(measured == 0).tolist()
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
