"""What the default method says of itself: what it adjusted for, and what it doubts."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from causalprism.impact.adjusted.checks import have_own_habits
from causalprism.impact.adjusted.preparation import Plan
from causalprism.impact.adjusted.subjects import Outcome
from causalprism.impact.result import Placebo
from causalprism.phrases import listing, plural
from causalprism.timeseries.series import Series
from causalprism.timeseries.windows import Window

_PLACEBO_LEVEL = 0.01
_LEAST_AT_LIMIT = 0.02


def adjustments(
    series: Series, plan: Plan, outcomes: Sequence[Outcome], events: Sequence[str]
) -> tuple[str, ...]:
    """Phrases that complete "Adjusted for …", and then full sentences."""
    accounts = [account for outcome in outcomes for account in outcome.accounts]
    reach = max(window.end for window in series.windows)
    past = max((max(account.lags.own, default=0) for account in accounts), default=0)
    horizon = max((account.lags.horizon for account in accounts), default=0)
    shifts = max((account.shifts for account in accounts), default=0)
    parts = [
        *["the other causes"] * (len(events) > 1),
        *[f"the effect's own last {plural(past, 'value').removeprefix('1 ')}"] * bool(past),
        *dict.fromkeys(part for account in accounts for part in account.calendar),
        *[plural(shifts, "jump") + " in its level"] * bool(shifts),
        *[f"impacts that last up to {_span(series, horizon)}"] * (horizon > reach),
    ]
    sentences = [f"Adjusted for {listing(parts, most=20)}."] * bool(parts)
    if accounts and not any(account.residuals.any() for account in accounts):
        sentences = ["The fit is exact: nothing is left as noise."]
    subjects, alone = len(series.timeline.subject_names), max(o.fitted_alone for o in outcomes)
    if subjects > 1:
        left_out = f" The other {subjects - alone:,} are too short." * (0 < alone < subjects)
        sentences.append(
            f"Each impact is the mean over {plural(alone or subjects, 'subject')}, "
            f"{'each fitted alone' if alone else 'fitted together as they are short'}, and its "
            f"interval counts the spread between them.{left_out}"
        )
    if plan.strays:
        sentences.append(
            f"Not used, as they lie so far from the rest that they would sway the fit: "
            f"{plural(sum(plan.strays.values()), 'value')} of {listing(plan.strays)}."
        )
    return (*sentences, *_on_the_same_step(series, plan, outcomes, events))


def _on_the_same_step(
    series: Series, plan: Plan, outcomes: Sequence[Outcome], events: Sequence[str]
) -> Iterator[str]:
    if plan.lags[0] == 0:
        return
    for (at, _), outcome in list(zip(plan.tasks, outcomes, strict=True))[:4]:
        effect, accounts = series.effects[at[0]], outcome.accounts
        prompted = {cause for account in accounts for cause in account.prompted}
        at_once = [a.lags.muted for a in accounts if a.lags.spans[0].start == 0]
        acting = {cause for muted in at_once for cause in range(len(events)) if cause not in muted}
        if prompted:
            yield (
                f"{effect} seems to prompt {listing(events[c] for c in sorted(prompted))}, so what "
                "they share within a step is not counted as an impact. If it is one, add a "
                "window at lag 0."
            )
        if acting:
            yield (
                f"{effect} seems to be moved within the same step by "
                f"{listing(events[c] for c in sorted(acting))}, which is allowed for. Add a window "
                "at lag 0 to see by how much."
            )


def placebo(
    series: Series, plan: Plan, outcomes: Sequence[Outcome], events: Sequence[str]
) -> Placebo | None:
    tests = [
        (account.placebo, at, account.placebo_shift)
        for (at, _), outcome in zip(plan.tasks, outcomes, strict=True)
        for account in outcome.accounts
        if account.residuals.any()
    ]
    if not tests:
        return None
    count = sum(np.count_nonzero(~np.isnan(p)) for p, _, _ in tests)
    failed = dict.fromkeys(
        f"{events[cause]} on {series.effects[at[effect]]}"
        for p, at, _ in tests
        for cause, effect in np.argwhere(p * count < _PLACEBO_LEVEL).tolist()
    )
    moved = f"Causes that were moved by {tests[0][2]}"
    if not failed:
        return Placebo(True, f"The placebo passed. {moved} show no impact.")
    return Placebo(
        False,
        f"The placebo failed for {listing(failed, most=4)}. {moved} still seem to act, so "
        "something that is not in the table may drive both. Do not trust these impacts until it "
        "is among the causes.",
    )


def doubts(
    series: Series, plan: Plan, outcomes: Sequence[Outcome], events: Sequence[str]
) -> tuple[str, ...]:
    found = []
    accounts = [
        (task, a) for (_, task), o in zip(plan.tasks, outcomes, strict=True) for a in o.accounts
    ]
    noisy = [
        account for task, account in accounts if not task.own_causes and account.residuals.any()
    ]
    if any(not a.lags.own or (a.prompted and a.lags.own[0] > 1) for a in noisy):
        found.append(
            "Too few readings follow one another to adjust fully for the effect's own past. If it "
            "prompts events, as a high reading prompts a dose, their impacts are wrong. Fewer "
            "windows or causes may help."
        )
    placement = series.timeline.placement
    if any(a.prompted for a in noisy) and len(placement.rows) >= 2 * placement.size:
        found.append(
            "The effect prompts events, and each step averages readings from before and after "
            "them, which biases their impacts. Use a step as short as that of the readings."
        )
    is_pooled = len(plan.diary.starts) > 1 and not all(o.fitted_alone for o in outcomes)
    if noisy and is_pooled and have_own_habits(plan.diary):
        found.append(
            "The subjects keep different habits, and their series are too short to give each a "
            "cycle of its own. If their cycles differ too, the impacts are wrong."
        )
    alone = [at[0] for at, task in plan.tasks if not task.own_causes][:20]
    for at in alone:
        found += _at_a_limit(series, at)
        found += _blank_after(series, plan, at, events)
    return tuple(found[:6])


def _at_a_limit(series: Series, at: int) -> Iterator[str]:
    values = series.values[at][~np.isnan(series.values[at])]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 20:
        return
    for end, near, word in ((0, counts[1:6], "lowest"), (-1, counts[-6:-1], "highest")):
        is_piled = counts[end] > max(_LEAST_AT_LIMIT * len(values), 4 * near.max())
        if is_piled and distinct[end] != 0:
            yield (
                f"{counts[end] / len(values):.0%} of {series.effects[at]} lies at its {word} "
                f"value, {distinct[end]:g}. If that is an instrument's limit, the true impacts are "
                "larger than those on these readings."
            )


def _blank_after(series: Series, plan: Plan, at: int, events: Sequence[str]) -> Iterator[str]:
    """Blanks that follow high or low readings probably hide higher or lower ones."""
    values = plan.diary.effects[:, at]
    is_blank, before = np.isnan(values[1:]), values[:-1]
    is_blank, before = is_blank[~np.isnan(before)], before[~np.isnan(before)]
    if (
        is_blank.sum() < max(10, _LEAST_AT_LIMIT * len(before))
        or is_blank.all()
        or not before.std()
    ):
        return
    lean = (before[is_blank].mean() - before[~is_blank].mean()) / before.std()
    if abs(lean) > max(0.3, -ndtri(1e-4) * np.sqrt(1 / is_blank.sum() + 1 / (~is_blank).sum())):
        yield (
            f"Blanks in {series.effects[at]} tend to follow {'high' if lean > 0 else 'low'} "
            "readings. If such values go unrecorded, the true impacts are larger than these."
        )


def on_codes(codes: Sequence[str], amounts: Sequence[str]) -> Iterator[str]:
    if codes:
        yield (
            f"The whole numbers in {listing(codes)} are read as categories, since their responses "
            "are not in proportion to them."
        )
    if amounts:
        yield (
            f"The whole numbers in {listing(amounts)} are read as amounts. If they are codes, such "
            "as trial types, have them read as categories."
        )


def _span(series: Series, lag: int) -> str:
    return Window(lag, lag).text(series.timeline.step)
