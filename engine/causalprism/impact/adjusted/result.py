"""The default method, from a series that was read to its result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism.arrays import Floats, Integers
from causalprism.impact.adjusted import remarks
from causalprism.impact.adjusted.estimator import fit_responses
from causalprism.impact.adjusted.pairs import pairwise_p
from causalprism.impact.adjusted.preparation import Plan, prepare
from causalprism.impact.adjusted.responses import TOO_FEW, Responses
from causalprism.impact.adjusted.subjects import Outcome, fit_subjects
from causalprism.impact.caveats import Caveats
from causalprism.impact.paper.result import PaperImpacts, solve_paper
from causalprism.impact.result import Estimates, Impacts
from causalprism.impact.significance import judge_links, margins, p_values
from causalprism.phrases import listing, plural
from causalprism.progress import Progress, part, silent
from causalprism.timeseries.candidates import Candidates, Cause, list_causes, no_complete_windows
from causalprism.timeseries.series import Series, reference_notes
from causalprism.timeseries.variable import BLANK, UNKNOWN

_UNLIKE_AMOUNTS = 1e-3
"""Whole numbers are codes if responses in proportion to them are this unlikely."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AdjustedImpacts(Impacts):
    source: Series
    curves: Responses
    lags: tuple[int, ...]
    """The lag of each span of ``curves`` that follows the windows."""
    with_factors: bool

    method = "adjusted"

    @cached_property
    def paper(self) -> PaperImpacts:
        variables = tuple(variable.as_events()[0] for variable in self.source.variables)
        source = replace(self.source, variables=variables)
        return solve_paper(source, self.false_discovery_rate, self.with_factors, silent)

    @cached_property
    def paper_alpha(self) -> Floats:
        paper, windows = self.paper, len(self.design.windows)
        units = [
            v.as_events()[1] for v in self.design.variables for _ in range(len(v.events) * windows)
        ]
        # The paper's method may have added a state for the blanks.
        mine = {(cause.variable, cause.state) for cause in self.causes}
        own = [
            c.state not in (BLANK, UNKNOWN) or (c.variable, c.state) in mine for c in paper.causes
        ]
        return np.asarray(paper.estimates.alpha[own] / np.array(units)[:, None])

    def responses(self, effect: str | None = None) -> pd.DataFrame:
        places = range(len(self.effects)) if effect is None else [self._position(effect)]
        means, errors, freedom = (
            values[:, len(self.design.windows) :, places]
            for values in (self.curves.means, self.curves.errors, self.curves.freedom)
        )
        frame = _estimates(means, margins(errors, freedom))
        events = self.causes[:: len(self.design.windows)]
        labels = [
            (event.variable, event.state, self.effects[at], lag)
            for at in places
            for event in events
            for lag in self.lags
        ]
        return pd.DataFrame(labels, columns=["cause", "state", "effect", "lag"]).join(frame)

    def by_subject(self) -> pd.DataFrame:
        return self._by_subject.copy()

    @cached_property
    def _by_subject(self) -> pd.DataFrame:
        plan, frames = prepare(self.source), []
        for place, name in enumerate(self.design.timeline.subject_names):
            diary = plan.diary.of_subject(place)
            parts = [
                fit_responses(diary.of_effects(at), task._replace(spans=task.windows))[0]
                for at, task in plan.tasks
            ]
            found = _joined(parts, plan)
            estimates = _estimates(found.means, margins(found.errors, found.freedom))
            frames.append(self._frame.loc[:, :"end"].join(estimates).assign(subject=name))
        frame = pd.concat(frames, ignore_index=True)
        return frame[["subject", *frame.columns[:-1]]]

    def _fitted(self, at: int) -> Floats:
        timeline, windows = self.design.timeline, len(self.design.windows)
        keys, lags = timeline.keys(self.lags[-1]), np.arange(self.lags[-1] + 1)
        counts = (row for variable in self.design.variables for row in variable.counts)
        moved = np.zeros(len(keys))
        for row, curve in zip(counts, self.curves.means[:, windows:, at], strict=True):
            events = np.bincount(keys, np.nan_to_num(row))
            response = np.interp(lags, self.lags, np.nan_to_num(curve), left=0)
            moved += np.convolve(events, response)[keys]
        moved[timeline.ages < self.lags[-1]] = np.nan
        level = pd.Series(self.values[at] - moved).groupby(timeline.subjects).transform("mean")
        return np.asarray(moved + level.to_numpy())


def solve_adjusted(
    series: Series, rate: float, with_factors: bool, progress: Progress
) -> AdjustedImpacts:
    list_causes(series.timeline, series.variables, series.windows)
    plan, outcomes = _fit(series, part(progress, 0, 0.45 if series.as_codes else 0.9))
    as_amounts = [*series.as_codes]
    if codes := _codes(series, outcomes):
        variables = (series.as_codes[v.name] if v.name in codes else v for v in series.variables)
        series = replace(series, variables=tuple(variables), as_codes={})
        plan, outcomes = _fit(series, part(progress, 0.45, 0.9))
    progress(0.9, "Testing the links")
    causes = list_causes(series.timeline, series.variables, series.windows)
    curves = _joined([outcome.responses for outcome in outcomes], plan)
    alpha, errors, freedom = (
        values[:, : len(series.windows)].reshape(len(causes), -1)
        for values in (curves.means, curves.errors, curves.freedom)
    )
    measured = np.zeros(len(series.effects), int)
    for (at, _), outcome in zip(plan.tasks, outcomes, strict=True):
        measured[at] = sum(account.times for account in outcome.accounts)
    if not measured.any():
        raise no_complete_windows(series.timeline, plan.lags[-1], series.fill_gaps)
    factors, without = pairwise_p(plan, outcomes, alpha) if with_factors else (0, 0.0)
    caveats = _caveats(curves, causes, len(series.windows), measured)
    events = [cause.event for cause in causes[:: len(series.windows)]]
    return AdjustedImpacts(
        design=Candidates(series.timeline, series.variables, series.windows, causes),
        effects=series.effects,
        values=series.values,
        estimates=Estimates(alpha, errors, freedom, measured, caveats),
        tests=judge_links(p_values(alpha, errors, freedom), rate, factors, without),
        times_used=int(measured.max()),
        adjustments=remarks.adjustments(series, plan, outcomes, events),
        placebo=remarks.placebo(series, plan, outcomes, events),
        doubts=(
            *remarks.doubts(series, plan, outcomes, events),
            *remarks.on_companions(plan, events),
        ),
        read_as=(
            *series.notes,
            f"{measured.max():,} of {plural(len(series.timeline), 'time')} are used.",
            *remarks.on_codes(codes, [name for name in as_amounts if name not in codes]),
            *reference_notes(series.variables),
        ),
        options=series.options | ({} if with_factors else {"Common factors": "ignored"}),
        source=series,
        curves=curves,
        lags=plan.lags,
        with_factors=with_factors,
    )


def _fit(series: Series, progress: Progress) -> tuple[Plan, list[Outcome]]:
    plan, outcomes = prepare(series), []
    for done, (at, task) in enumerate(plan.tasks):
        watch = part(progress, done / len(plan.tasks), (done + 1) / len(plan.tasks))
        outcomes.append(fit_subjects(plan.diary.of_effects(at), task, watch))
    return plan, outcomes


def _codes(series: Series, outcomes: Sequence[Outcome]) -> list[str]:
    """The columns of whole numbers whose responses are far from in proportion to them."""
    tests = np.array([a.unlike_amounts for outcome in outcomes for a in outcome.accounts])
    names = np.array([name for name, v in series.as_codes.items() for _ in v.events])
    if not tests.size:
        return []
    own = {name: tests[:, names == name] for name in series.as_codes}
    return [name for name, p in own.items() if p.min() * p.size < _UNLIKE_AMOUNTS]


def _joined(parts: Sequence[Responses], plan: Plan) -> Responses:
    """The responses of the plan's groups of effects, side by side in the effects' order."""
    causes, spans, _ = parts[0].means.shape
    found = Responses.unknown(causes, spans, plan.diary.effects.shape[1])
    for (at, _), own in zip(plan.tasks, parts, strict=True):
        found.means[..., at], found.errors[..., at] = own.means, own.errors
        found.freedom[..., at] = own.freedom
        found.reasons.update({(c, s, at[e]): why for (c, s, e), why in own.reasons.items()})
    return found


def _estimates(means: Floats, margin: Floats) -> pd.DataFrame:
    columns = {"alpha": means, "low": means - margin, "high": means + margin}
    return pd.DataFrame({name: np.moveaxis(v, 2, 0).ravel() for name, v in columns.items()})


def _caveats(
    curves: Responses, causes: Sequence[Cause], windows: int, measured: Integers
) -> Caveats:
    found: Caveats = defaultdict(list)
    carried = defaultdict(set)
    unsure = np.isnan(curves.errors[:, :windows]) & (measured > 0)
    for event, window, effect in np.argwhere(unsure).tolist():
        reason = curves.reasons.get((event, window, effect), TOO_FEW)
        if not np.isnan(curves.means[event, window, effect]):
            reason = "no interval, as it rests on about one event"
        elif isinstance(reason, tuple):
            for other in reason:
                carried[other, effect].add(causes[event * windows].event)
            names = listing(causes[other * windows].event for other in reason)
            verb = "carries" if len(reason) == 1 else "carry"
            reason = f"indistinguishable from {names}, which {verb} the joint impact"
        found[event * windows + window, reason].append(effect)
    for (event, effect), hidden in carried.items():
        for window in np.flatnonzero(~unsure[event, :, effect]).tolist():
            caveat = f"also carries the impact of {listing(sorted(hidden))}"
            found[event * windows + window, caveat].append(effect)
    return found
