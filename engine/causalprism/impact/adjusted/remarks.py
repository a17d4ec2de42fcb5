"""What the default method says of itself: what it adjusted for, and what it doubts."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalprism.impact.adjusted.hidden import HIGH, LOST, LOW
from causalprism.impact.adjusted.preparation import Plan
from causalprism.impact.adjusted.subjects import Outcome
from causalprism.impact.result import Placebo
from causalprism.phrases import listing, plural
from causalprism.timeseries.series import Series
from causalprism.timeseries.windows import Window

_PLACEBO_LEVEL = 0.01
_ROWS_COMPARED, _CAUSES_COMPARED = 50_000, 20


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
    for (at, _), outcome in zip(plan.tasks, outcomes, strict=True):
        if any(account.hidden and not account.is_widened for account in outcome.accounts):
            sentences.append(
                f"{_hidden_readings(series.effects[at[0]], outcome)} That is allowed for, so the "
                "impacts are those on the values that the readings hide."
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
    if any(not a.lags.own for a in noisy):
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
    for (at, _), outcome in zip(plan.tasks, outcomes, strict=True):
        if any(account.is_widened for account in outcome.accounts):
            found.append(
                f"{_hidden_readings(series.effects[at[0]], outcome)} The series are too short to "
                "allow for that, so the true impacts may be larger, and the intervals are wider."
            )
    return tuple(found[:6])


def _hidden_readings(effect: str, outcome: Outcome) -> str:
    kinds = np.concatenate([a.hidden.kinds for a in outcome.accounts if a.hidden])
    ways = {
        LOW: "lie at its lowest value",
        HIGH: "lie at its highest value",
        LOST: "are blank, more often where it is high or low",
    }
    shares = (f"{np.sum(kinds == kind):,} {way}" for kind, way in ways.items() if kind in kinds)
    return f"Of the readings of {effect}, {listing(shares)}."


def on_companions(plan: Plan, events: Sequence[str]) -> Iterator[str]:
    """Amounts that nearly always come together, as a meal's carbohydrate, fat and protein do."""
    given = np.nan_to_num(plan.diary.causes[:_ROWS_COMPARED, :_CAUSES_COMPARED]) != 0
    both = given.T @ given.astype(float)
    counts = both.diagonal() * (2 * both.diagonal() < len(given))
    together = (both >= 0.8 * np.maximum.outer(counts, counts)) & (np.outer(counts, counts) > 0)
    group = np.flatnonzero(together[together.sum(axis=1).argmax()]).tolist()
    if len(group) > 2:
        yield (
            f"{listing(events[at] for at in group)} nearly always come together. Each impact holds "
            "the others fixed, which widens its interval. For the impact of the whole event, keep "
            "just one of them among the causes."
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
