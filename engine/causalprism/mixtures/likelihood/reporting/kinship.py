"""Whether two of the fit's targets are one intervention, on rows that answer it differently.

They are if they share a leading change, and neither has a telling change that the other lacks.
That keeps {A} apart from {A, B}, which is what an off-target hit looks like.
"""

from collections.abc import Iterator

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.mechanisms.family import Changes, How, hard_part
from causalprism.mixtures.likelihood.reporting.sizes import Sizes, genes_of
from causalprism.mixtures.likelihood.reporting.variety import Variety

MOST_GENES = 3
"""A target that changes more genes than this has set off a response."""

_TELLING = 0.25
_TELLING_WITH_KINDS = 2.5
"""In nats a row: how strongly a change must mark the rows to tell one target from another."""
_WEAKER = 0.4, 0.75
"""A still weaker form is nearer to the untouched cells, and would blur the share that was hit."""
_DWARFS = 10
_APART = 0.05
_FAR = 2.5
"""Two targets are apart if they share so few rows, and differ by so many deviations."""


def are_one(
    pair: tuple[Sizes, Sizes], shares: Floats, counts: Floats, variety: Variety, has_kinds: bool
) -> bool:
    """The heavier comes first. ``shares`` has each one's part of each row."""
    if _could_absorb(*pair) or _is_weaker_form(*pair) or _is_weaker_form(*pair[::-1]):
        return True
    if hard_part(frozenset(pair[0])) != hard_part(frozenset(pair[1])):
        return False
    ours, theirs = ({change.node: size for change, size in sizes.items()} for sizes in pair)
    effects = {
        n: [own[n].effect if n in own else 0.0 for own in (ours, theirs)] for n in ours | theirs
    }
    leads = [next(iter(sizes.items())) for sizes in pair]
    is_faint = all(change.how and size.nats < _TELLING for change, size in leads)
    shared = (change.node for change, _ in leads if change.node in ours.keys() & theirs.keys())
    if not (is_faint or any(np.prod(effects[node]) >= 0 for node in shared)):
        return False
    rows = shares @ counts
    is_apart = (shares[0] * shares[1]) @ counts < _APART * rows[1]
    # Where the baseline comes in kinds, each kind may answer one intervention in its own way.
    if is_apart and not has_kinds and max(abs(a - b) for a, b in effects.values()) > _FAR:
        return False
    least = _TELLING_WITH_KINDS if has_kinds else _TELLING
    if has_kinds or all(len(genes_of(sizes)) > MOST_GENES for sizes in pair):
        least = max(least, leads[0][1].nats / 3)
    strong = {change.node for sizes in pair for change, size in sizes.items() if size.nats > least}
    if sum(np.prod(effects[node]) < 0 for node in strong) > has_kinds:
        return False
    return not any(
        extra and variety.compared(extra, own / rows.sum(), rows.sum()) == "target"
        for extra, own in zip(_extras(pair, least), rows, strict=True)
    )


def _is_weaker_form(weaker: Sizes, stronger: Sizes) -> bool:
    """Whether it is led by a gene of the other's wide response, only more faintly."""
    effects = {change.node: size.effect for change, size in genes_of(stronger).items()}
    lead, size = next(iter(weaker.items()))
    ratio = size.effect / effects.get(lead.node, np.inf)
    return len(effects) > MOST_GENES and _WEAKER[0] < ratio < _WEAKER[1]


def _could_absorb(heavier: Sizes, lighter: Sizes) -> bool:
    """Whether they differ only where the heavier has a free table, which any do() can hide in."""
    free = {change.node for change in heavier if change.how is How.TABLE}
    differing = {change.node for change in heavier.keys() ^ lighter.keys()}
    return differing <= free & {change.node for change in lighter}


def _extras(pair: tuple[Sizes, Sizes], least: float) -> Iterator[Changes]:
    """For each, its telling changes to nodes that the other leaves all but alone."""
    for own, other in (pair, pair[::-1]):
        bars = {change.node: _DWARFS * size.nats for change, size in other.items()}
        yield frozenset(c for c, size in own.items() if size.nats > max(least, bars.get(c.node, 0)))
