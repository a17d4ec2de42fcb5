"""Impacts and their errors for every effect, sharing all work that effects have in common."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats, Integers, Reals
from causalprism.impact.linear import as_index, chunks
from causalprism.impact.paper.design import Design
from causalprism.impact.paper.system import Sample, System, build_system
from causalprism.impact.paper.uncertainty import newey_west
from causalprism.progress import Progress, part, silent

_ROUNDING = 1e-10
"""Residuals and impacts below this share of an effect's spread are only rounding."""


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays are causes × effects, with NaN where there is no estimate."""

    solution: Floats
    """The solution of A·α = B, which includes windows that are never empty."""
    errors: Floats
    freedom: Floats
    residuals: Reals
    """Effects × times, in units of ``noise``, and 0 where an effect is not measured."""
    noise: Floats
    """The root mean square of each effect's residuals."""
    lags: Integers
    """How many lags each effect's errors allow for."""
    stand_ins: list[dict[int, tuple[int, ...]]]
    """For each effect, the causes that Algorithm 2 left out, and those that carry their impact."""
    always: Booleans
    """Whether the window holds the event at every time at which the effect is measured."""
    never: Booleans
    measured: Integers
    """At how many times each effect is measured."""

    @cached_property
    def alpha(self) -> Floats:
        return np.where(self.always, np.nan, self.solution)

    def without_residuals(self) -> "Fit":
        return replace(self, residuals=np.empty((len(self.noise), 0)))


def sample_at(design: Design, measured: Booleans) -> Sample:
    """The sample for an effect that is ``measured`` at some of the design's points."""
    subjects = design.timeline.subjects[design.points]
    if measured.all():
        return Sample(design.counts, subjects)
    return Sample(design.counts.compress(measured, axis=1), subjects[measured])


def estimate(design: Design, values: Floats, progress: Progress) -> tuple[Fit, System | None]:
    """Fit ``values``, effects × the design's points. Also gives the system if all share one."""
    fit = _blank_fit(len(design.causes), *values.shape)
    patterns = defaultdict(list)
    for effect, row in enumerate(values):
        patterns[np.packbits(np.isnan(row)).tobytes()].append(effect)
    system = None
    for number, effects in enumerate(patterns.values()):
        watch = part(progress, number / len(patterns), (number + 1) / len(patterns))
        measured = ~np.isnan(values[effects[0]])
        if not measured.any():
            continue
        system = build_system(sample_at(design, measured), part(watch, 0, 0.25))
        at = as_index(np.flatnonzero(measured))
        group = values[as_index(np.array(effects))][:, at]
        _solve(system, group, fit, np.array(effects), at, part(watch, 0.25, 1))
    return fit, system if len(patterns) == 1 and measured.all() else None


def refit(system: System, values: Floats) -> Fit:
    """Fit other series that are measured at the times of ``system``."""
    fit = _blank_fit(len(system.overlaps), *values.shape)
    _solve(system, values, fit, np.arange(len(values)), slice(None), silent)
    return fit


def fitted_series(design: Design, alpha: Floats, values: Floats) -> Floats:
    """Each subject's baseline plus the impacts, at each point of the timeline that is used."""
    points = design.points
    moved = np.zeros(len(points))
    for impact, counts in zip(np.nan_to_num(alpha), design.counts, strict=True):
        moved += impact * counts
    rest = pd.Series(values[points] - moved)
    fitted = np.full(len(values), np.nan)
    fitted[points] = moved + rest.groupby(design.timeline.subjects[points]).transform("mean")
    return fitted


def _blank_fit(causes: int, effects: int, times: int) -> Fit:
    alpha, errors, freedom = np.full((3, causes, effects), np.nan)
    always, never = np.zeros((2, causes, effects), bool)
    return Fit(
        solution=alpha,
        errors=errors,
        freedom=freedom,
        residuals=np.zeros((effects, times), np.float32),
        noise=np.zeros(effects),
        lags=np.zeros(effects, int),
        stand_ins=[{} for _ in range(effects)],
        always=always,
        never=never,
        measured=np.zeros(effects, int),
    )


def _solve(
    system: System,
    values: Floats,
    fit: Fit,
    effects: Integers,
    at: Integers | slice,
    progress: Progress,
) -> None:
    """Fill in ``fit`` for ``effects``, whose ``values`` are measured ``at`` the same times."""
    sample = system.sample
    fit.measured[effects] = sample.times
    fit.always[:, effects] = sample.fewest > 0
    fit.never[:, effects] = ~sample.subject_w.any(axis=1, keepdims=True)
    if not len(system.varying):
        return
    contrasts = sample.contrasts(values, part(progress, 0, 0.2))
    choices = defaultdict(list)
    for member, column in enumerate(contrasts.T):
        progress(0.2, "Choosing independent causes")
        choices[tuple(system.independent(column).tolist())].append(member)

    for number, (choice, members) in enumerate(choices.items()):
        watch = part(part(progress, 0.2, 1), number / len(choices), (number + 1) / len(choices))
        kept, these = np.array(choice), effects[members]
        causes = system.varying[kept]
        inverse = system.inverse
        if inverse is None:
            inverse = np.linalg.inv(system.matrix[np.ix_(kept, kept)]).astype(float)
        influence = inverse / system.scale[causes]
        alpha = np.zeros((len(contrasts), len(members)))
        alpha[causes] = influence @ contrasts[np.ix_(causes, members)]

        own = values[as_index(np.array(members))]
        residuals, noise, spread = _residuals(sample, own, alpha, part(watch, 0, 0.25))
        found = newey_west(sample, causes, influence, residuals, part(watch, 0.25, 1))
        errors = found.errors * noise
        if sample.times > len(causes) + len(sample.starts):
            errors[:, noise == 0] = 0
        alpha[(np.abs(alpha) <= _ROUNDING * spread) & (noise == 0)] = 0

        cells = np.ix_(causes, these)
        errors[sample.fewest[causes, 0] > 0] = np.nan
        fit.solution[cells], fit.errors[cells] = alpha[causes], errors
        fit.freedom[cells] = found.freedom[:, None]
        fit.noise[these], fit.lags[these] = noise, found.lags
        stand_ins = system.stand_ins(kept)
        for effect, row in zip(these, residuals, strict=True):
            fit.residuals[effect, at] = row
            fit.stand_ins[effect] = stand_ins


def _residuals(
    sample: Sample, values: Floats, alpha: Floats, progress: Progress
) -> tuple[Reals, Floats, Floats]:
    """The residuals scaled to a mean square of 1, their size before that, and each effect's."""
    highest, lowest = values.max(axis=1), values.min(axis=1)
    spread = np.maximum(highest - lowest, 1e-4 * np.maximum(highest, -lowest))
    unit = np.where(spread > 0, spread, 1)[:, None]
    baselines = sample.means(values) - alpha.T @ (sample.subject_w / sample.sizes)
    residuals = np.empty(values.shape, np.float32)
    for at in chunks(sample.times, progress, "Working out the residuals"):
        fitted = alpha.T @ sample.counts[:, at].astype(float)
        fitted += sample.spread(baselines, at)
        np.subtract(values[:, at], fitted, out=fitted)
        np.divide(fitted, unit, out=residuals[:, at], casting="same_kind")
    size = np.sqrt(np.array([np.dot(row, row) for row in residuals], float) / sample.times)
    size[size <= _ROUNDING] = 0
    residuals /= np.where(size > 0, size, np.inf).astype(np.float32)[:, None]
    return residuals, size * spread, spread
