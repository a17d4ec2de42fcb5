"""From a regression's coefficients to the response to one event, lag by lag.

With b(k) the cause's coefficient at lag k and a(j) the effect's own, the response is
h(k) = b(k) + Σ a(j)·h(k − j). It thus includes what the effect's inertia carries on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from causalprism.arrays import Floats
from causalprism.impact.adjusted.lags import Lags
from causalprism.impact.adjusted.regression import Regression
from causalprism.progress import Progress
from causalprism.timeseries.windows import Window

NEVER_VARIES = "not estimable, as it does not vary at the times used"
SET_TIMES = "not estimable, as it comes at such set times that a cycle could explain it"
OWN_PAST = "not estimable, as it follows exactly from the effect's own past"
PROMPTED = "not estimable, as the effect seems to prompt it, often at times with no reading"
ITSELF = "not estimable, as it is the effect itself"
TOO_FEW = "not estimable, as too few times have complete windows"
_TOLERANCE = 1e-6

Reason = str | tuple[int, ...]
"""Why there is no estimate: in words, or as the causes that carry the joint impact."""


@dataclass(frozen=True, eq=False)
class Responses:
    """Arrays are causes × spans × effects: the mean response over each span of lags."""

    means: Floats
    errors: Floats
    freedom: Floats
    reasons: dict[tuple[int, int, int], Reason] = field(default_factory=dict)

    @classmethod
    def unknown(cls, causes: int, spans: int, effects: int) -> "Responses":
        return cls(*np.full((3, causes, spans, effects), np.nan))

    def withhold(self, causes: Sequence[int], reason: Reason) -> None:
        for cause in causes:
            self.means[cause] = self.errors[cause] = np.nan
            for span, effect in np.ndindex(self.means.shape[1:]):
                self.reasons[cause, span, effect] = reason


def respond(fit: Regression, lags: Lags, spans: Sequence[Window], progress: Progress) -> Responses:
    width, effects = fit.coefficients.shape
    causes = (width - len(lags.own)) // len(lags.spans)
    reach = max(span.end for span in spans)
    inertia = fit.coefficients[width - len(lags.own) :, 0]

    def carried_on(pushes: Floats) -> Floats:
        """Run the recursion along the first axis."""
        for now in range(1, reach + 1 if lags.own else 0):
            back = [now - lag for lag in lags.own if lag <= now]
            pushes[now] += inertia[: len(back)] @ pushes[back]
        return pushes

    def averaged(curves: Floats) -> Floats:
        return np.stack([curves[start : end + 1].mean(axis=0) for start, end in spans])

    every = np.arange(reach + 1)[:, None]
    starts, ends = np.array(lags.spans).T
    unit = carried_on(1.0 * ((starts <= every) & (every <= ends)))
    direct = np.einsum("cd,sl->csld", np.eye(causes), averaged(unit))
    gradients = np.zeros((causes, len(spans), width))
    gradients[:, :, : width - len(lags.own)] = direct.reshape(causes, len(spans), -1)
    gradients[:, :, list(lags.muted)] = 0
    means = gradients @ fit.coefficients
    if lags.own:
        twice = carried_on(unit @ fit.coefficients[: -len(lags.own)].reshape(-1, causes))
        for place, lag in enumerate(lags.own, width - len(lags.own)):
            gradients[:, :, place] = averaged(np.pad(twice, [(lag, 0), (0, 0)])).T

    distinct = list(dict.fromkeys(spans))
    firsts, places = [spans.index(s) for s in distinct], [distinct.index(s) for s in spans]
    errors, freedom = fit.errors(gradients[:, firsts].reshape(-1, width), progress)
    errors = errors.reshape(causes, -1, effects)[:, places]
    freedom = np.repeat(freedom.reshape(causes, -1, 1)[:, places], effects, axis=2)
    if fit.spare > 0:
        errors[:, :, fit.noise == 0] = 0
    largest = np.abs(means).max(axis=1, keepdims=True)
    means[(errors == 0) & (np.abs(means) <= 1e-9 * np.maximum(largest, largest.max(axis=0)))] = 0
    found = Responses(means, errors, freedom)
    for (cause, span), reason in _unidentified(fit, gradients, len(lags.own)).items():
        means[cause, span] = errors[cause, span] = np.nan
        found.reasons.update({(cause, span, effect): reason for effect in range(effects)})
    for cause in lags.muted:
        for span in (place for place, span in enumerate(spans) if span.end == 0):
            means[cause, span] = errors[cause, span] = np.nan
            found.reasons[cause, span, 0] = ITSELF
    return found


def _unidentified(fit: Regression, gradients: Floats, own: int) -> dict[tuple[int, int], Reason]:
    """The responses that would change with a dropped column's coefficient, and why.

    Of causes that always go together, the first keeps the joint impact.
    """
    causes, _, width = gradients.shape
    reasons: dict[tuple[int, int], Reason] = {}
    for column, dependence in zip(fit.dropped.tolist(), fit.dependence.T, strict=True):
        if column >= width - own:
            terms = gradients * dependence
            moved = np.abs(terms.sum(axis=2)) > 1e-3 * (np.abs(terms).sum(axis=2) + _TOLERANCE)
            # With next to no noise, the past follows from the causes and has nothing to add.
            if fit.noise[0] * np.sqrt(len(fit.rows)) > 1e-3 * fit.sizes[column] > 0:
                reasons |= dict.fromkeys(((c, s) for c, s in np.argwhere(moved).tolist()), OWN_PAST)
            continue
        cause = column % causes
        parts = np.flatnonzero(np.abs(dependence) * fit.sizes > _TOLERANCE * fit.sizes[column])
        reason: Reason = tuple(sorted({*(parts % causes).tolist()} - {cause})) or SET_TIMES
        if not fit.sizes[column]:
            reason = NEVER_VARIES if fit.is_constant[column] else SET_TIMES
        moved = np.abs(gradients[cause] @ dependence) > _TOLERANCE
        reasons |= {(cause, span): reason for span in np.flatnonzero(moved).tolist()}
    return reasons
