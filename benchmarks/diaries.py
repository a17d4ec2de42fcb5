"""Simulated diaries whose impacts are known. They share no code with the estimator.

Each function takes a random generator and gives a table, the arguments of ``cp.impacts``, and the
true response of each cause on each effect, from lag 1 on. Any other response is zero.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import causalprism as cp

HOURS = 24 * 60
WINDOWS = [(1, 2), (3, 6)]
BOX = [2, 2, 1, 1, 1, 1]


def noise(random, count=HOURS, persistence=0.8):
    """AR(1) noise with variance 1."""
    shocks = random.normal(size=count + 200) * np.sqrt(1 - persistence**2)
    return lfilter([1], [1, -persistence], shocks)[200:]


def after(events, response):
    return np.convolve(events, [0, *response])[: len(events)]


def hourly(**columns):
    count = len(next(iter(columns.values())))
    return pd.DataFrame({"time": pd.date_range("2025-01-06", periods=count, freq="h"), **columns})


def diary(random, chance=0.08, background=0, persistence=0.8, blanks=0, count=HOURS):
    """A meal with an impact, and a walk with none, both at the same chance."""
    meal, walk = random.random((2, count)) < chance
    level = 10 + after(meal, BOX) + background + noise(random, count, persistence)
    level[random.random(count) < blanks] = np.nan
    return hourly(meal=meal, walk=walk, level=level), {}, {("meal", "level"): BOX}


def set_hour(random):
    hour = np.arange(HOURS) % 24
    cycle = 2 * np.sin(2 * np.pi * hour / 24) + 2 * (hour == 9)
    return diary(random, np.where(hour == 8, 0.7, 0.01), cycle)


def set_weekday(random):
    day = np.arange(420) % 7
    table, *rest = diary(random, np.where(day == 4, 0.6, 0.03), 2.0 * (day >= 5), 0.5, count=420)
    return table.assign(time=pd.date_range("2024-01-01", periods=420)), *rest


def trend(random):
    along = np.linspace(0, 1, HOURS)
    return diary(random, 0.01 + 0.2 * along, 6 * along**2)


def when_high(random, blanks=0, sensor=0, count=HOURS):
    """A dose is likely while the reading is high. ``sensor`` adds noise that does not persist."""
    response = [-0.5, -1, -1, -1, -0.5, -0.5]
    level = np.r_[noise(random, count, 0.9) + sensor * random.normal(size=count), np.zeros(7)]
    dose, draws = np.zeros(count, bool), random.random(count)
    for now in range(count):
        if draws[now] < (0.5 if level[now] > 0.7 else 0.02):
            dose[now] = True
            level[now + 1 : now + 7] += response
    level = np.where(random.random(count) < blanks, np.nan, 10 + level[:count])
    walk = random.random(count) < 0.08
    return hourly(dose=dose, walk=walk, level=level), {}, {("dose", "level"): response}


def larger_meal(random):
    carbs = (random.random(HOURS) < 0.12) * random.gamma(4, 12, HOURS).round(1)
    dose = random.random(HOURS) < np.where(carbs > 0, np.minimum(carbs / 80, 0.95), 0.01)
    per_gram, per_dose = np.multiply(BOX, 0.04), [0, 0, -1, -1, -1, -1]
    level = 10 + after(carbs, per_gram) + after(dose, per_dose) + noise(random)
    truth = {("carbs", "level"): per_gram, ("dose", "level"): per_dose}
    return hourly(carbs=carbs, dose=dose, level=level), {}, truth


def outlasting(random):
    """A drug acts for 30 hours, and a walk tends to follow it by 10 to 28."""
    drug, walk = random.random(HOURS) < 0.03, random.random(HOURS) < 0.01
    later = np.flatnonzero(drug) + random.integers(10, 29, drug.sum())
    walk[later[later < HOURS]] = True
    level = 10 + after(drug, [2] * 30) + noise(random)
    return hourly(drug=drug, walk=walk, level=level), {}, {("drug", "level"): [2] * 30}


def subjects(random, make=diary, people=10, spread=0.4, daily=False, **options):
    """Each subject has its own level, and its own multiple of the mean response."""
    tables = []
    for name in range(people):
        table, arguments, truth = make(random, **options)
        for (cause, effect), response in truth.items():
            table[effect] += spread * random.normal() * after(table[cause], response)
        table["level"] += 3 * random.normal()
        if daily:
            table["time"] = pd.date_range("2025-01-06", periods=len(table))
        tables.append(table.assign(mouse=f"m{name}"))
    return pd.concat(tables, ignore_index=True), arguments, truth


def fortnights(random, persistence=0.5, impact=0.0, feedback=0.0, measured=False):
    """200 subjects × 14 days. With ``measured``, the cause is a measurement as well."""
    level, cause = np.zeros((2, 200, 34))
    own = random.normal(size=200)
    for day in range(1, 34):
        level[:, day] = persistence * level[:, day - 1] + impact * cause[:, day - 1]
        level[:, day] += random.normal(size=200)
        urge = feedback * level[:, day] + random.normal(size=200)
        cause[:, day] = urge + own if measured else urge > 0.7
    table = pd.DataFrame(
        {
            "subject": np.repeat(np.arange(200), 14),
            "day": np.tile(np.arange(14), 200),
            "pill": cause[:, 20:].ravel(),
            "level": (level[:, 20:] + 2 * own[:, None]).ravel(),
        }
    )
    truth = {("pill", "level"): [impact, impact * persistence]}
    if measured:
        truth = {("pill", "level"): [impact], ("level", "level"): [persistence]}
    return table, {"windows": None}, truth


def measurements(random, is_fork, windows=(1, 2, 3), blanks=0):
    """x moves c a step later. Then x moves e after two steps, or in a chain c does after one."""
    x = noise(random, 2000, 0.5)
    c = after(x, [0.8]) + random.normal(size=2000)
    e = (after(x, [0, 0.8]) if is_fork else after(c, [0.8])) + random.normal(size=2000)
    truth = {("x", "x"): [0.5], ("x", "c"): [0.8]}
    truth |= {("x", "e"): [0, 0.8]} if is_fork else {("c", "e"): [0.8]}
    table = pd.DataFrame({"x": x, "c": c, "e": e}).mask(random.random((2000, 3)) < blanks)
    return table, {"windows": windows}, truth


USUAL = {
    "Events at random": diary,
    "… with noise that does not persist": partial(diary, persistence=0),
    "… with 20% of the readings blank": partial(diary, blanks=0.2),
    "Events at a set hour, with a daily cycle": set_hour,
    "Events on a set weekday, with a weekly cycle": set_weekday,
    "Events grow commoner along a trend": trend,
    "Treated when the reading is high": when_high,
    "A dose is likelier with a larger meal": larger_meal,
    "Another event outlasts the windows": outlasting,
    "Very persistent noise": partial(diary, persistence=0.97),
    "Ten subjects whose impacts differ": partial(subjects, count=600),
    "A fork of measurements": partial(measurements, is_fork=True),
    "A chain of measurements": partial(measurements, is_fork=False),
    "200 subjects × 14 days, pure noise": partial(fortnights, persistence=0, measured=True),
    "200 subjects × 14 days, treated when high": partial(fortnights, impact=-0.5, feedback=0.8),
}


def changed(make, change):
    """The diary of ``make``, once ``change`` has had its way with the table."""

    def simulate(random):
        table, *rest = make(random)
        return change(table, random), *rest

    return simulate


def with_outliers(table, random, column="level", share=0.01, size=15):
    wild = random.random(len(table)) < share
    return table.assign(
        **{column: table[column] + wild * size * random.choice([-1, 1], len(table))}
    )


def with_typo(table, random):
    table.loc[random.choice(np.flatnonzero(table["carbs"] > 0)), "carbs"] *= 100
    return table


def level_change(random, jumps=1, size=8.0):
    is_high = np.searchsorted(np.sort(random.integers(100, 1300, jumps)), np.arange(HOURS)) % 2
    return diary(random, np.where(is_high, 0.2, 0.02), size * is_high)


def when_rising(random):
    """An event is likely after a quick rise, whatever the level."""
    level = np.r_[lfilter([1], [1, -1.6, 0.7], 0.3 * random.normal(size=HOURS)), np.zeros(7)]
    snack, draws = np.zeros(HOURS, bool), random.random(HOURS)
    for now in range(1, HOURS):
        if draws[now] < (0.5 if level[now] - level[now - 1] > 0.5 else 0.02):
            snack[now] = True
            level[now + 1 : now + 7] += BOX
    return hourly(snack=snack, level=level[:HOURS]), {}, {("snack", "level"): BOX}


def own_hours(random, count):
    """Events come at one hour, at which this subject's level is high anyway."""
    since = (np.arange(count) - random.integers(24)) % 24
    return diary(random, np.where(since == 0, 0.7, 0.01), 2.0 * (since < 4), count=count)


def same_step(random):
    table, *rest = diary(random)
    return table.assign(level=table["level"] + 3 * table["meal"]), *rest


def weekend_hours(random):
    hour, is_weekend = np.arange(HOURS * 2) % 24, np.arange(HOURS * 2) // 24 % 7 >= 5
    since = hour - np.where(is_weekend, 11, 7)
    bump = 3.0 * ((since > 0) & (since < 5))
    return diary(random, np.where(since == 0, 0.7, 0.01), bump, count=HOURS * 2)


def hidden_cycle(random):
    """A rota of 17 hours, which no calendar has, drives both the events and the level."""
    phase = np.arange(HOURS) % 17
    table, *rest = diary(random, np.where(phase == 0, 0.6, 0.01), 2.0 * (phase == 2))
    return table.drop(columns="time"), *rest


def counts(random):
    meal, walk = random.random((2, HOURS)) < 0.08
    level = random.poisson(2 * np.exp(0.4 * noise(random)) + after(meal, BOX))
    table = hourly(meal=meal, walk=walk, level=level)
    return table, {}, {("meal", "level"): BOX}


def _limited(table, _):
    return table.assign(level=table["level"].clip(upper=table["level"].quantile(0.85)))


def _blank_if_high(table, random, top=0.2, chance=0.7):
    is_high = table["level"] > table["level"].quantile(1 - top)
    return table.assign(level=table["level"].mask(is_high & (random.random(len(table)) < chance)))


def _blank_after_high(table, random):
    level = table["level"].to_numpy(copy=True)
    for now in np.flatnonzero(random.random(len(level) - 1) < 0.6):
        if level[now] > 11.2:
            level[now + 1] = np.nan
    return table.assign(level=level)


def _blank_after_meals(table, random):
    is_lost = (after(table["meal"], [1, 1]) > 0) & (random.random(len(table)) < 0.8)
    return table.assign(level=table["level"].mask(is_lost))


AWKWARD = {
    "Treated when high, 20% blank": partial(when_high, blanks=0.2),
    "Treated when high, a noisy sensor": partial(when_high, sensor=0.5),
    "Treated when high, 1% outliers": changed(when_high, with_outliers),
    "Treated when high, 15% of the rows lost": changed(
        when_high, lambda table, random: table[random.random(len(table)) > 0.15]
    ),
    "Treated when high, 120 times": partial(when_high, count=120),
    "Treated when high, 60 subjects × 40 times": partial(
        subjects, make=when_high, people=60, spread=0, count=40
    ),
    "A fork, 1% outliers in its root": changed(
        partial(measurements, is_fork=True), partial(with_outliers, column="x")
    ),
    "A fork, 10% blank": partial(measurements, is_fork=True, blanks=0.1),
    "A fork, asked about lag 1 alone": partial(measurements, is_fork=True, windows=None),
    "One amount is 100 times too large": changed(larger_meal, with_typo),
    "The level and the event rate jump": level_change,
    "… four times": partial(level_change, jumps=4, size=5.0),
    "An event follows a quick rise": when_rising,
    "Noise with heavy tails": changed(
        diary,
        lambda table, random: table.assign(level=table["level"] + random.standard_t(2, HOURS)),
    ),
    "Ten subjects, each with its own hours": partial(subjects, make=own_hours, count=250),
    "An impact within the same step": same_step,
    "Other hours at the weekend": weekend_hours,
    "A daily cycle, with no dates": changed(set_hour, lambda table, _: table.drop(columns="time")),
    "A hidden cycle of 17 steps": hidden_cycle,
    "A random walk": partial(diary, persistence=0.9999, background=0),
    "Counts": counts,
    "About five events": partial(diary, chance=0.0035),
    "60 times": partial(diary, count=60, chance=0.2),
    "60% of the readings blank": partial(diary, blanks=0.6),
    "Readings mostly blank after an event": changed(diary, _blank_after_meals),
    "Three subjects whose impacts differ": partial(subjects, people=3, count=600),
    "Five short subjects whose impacts differ": partial(subjects, people=5, count=80, chance=0.15),
    "15% of the readings at an upper limit": changed(diary, _limited),
    "High readings are mostly blank": changed(diary, _blank_if_high),
    "High readings are all blank": changed(diary, partial(_blank_if_high, top=0.15, chance=1)),
    "Blanks follow high readings": changed(diary, _blank_after_high),
    "15% at a limit, 40 subjects × 50 times": changed(
        partial(subjects, people=40, count=50), _limited
    ),
    "Treated when high, every third reading kept": changed(
        partial(when_high, count=4000),
        lambda table, _: table.assign(level=table["level"].where(table.index % 3 == 0)),
    ),
    "40 subjects × 3 days, each with its own hours": partial(
        subjects, make=own_hours, people=40, count=72
    ),
}


def judge(simulate, seed, **options):
    """One run's table of impacts, with the truth beside each, and whether the result warned."""
    table, arguments, truth = simulate(np.random.default_rng(seed))
    found = cp.impacts(table, **{"windows": WINDOWS, **arguments, **options})
    frame = found.to_frame()
    responses = (
        [*truth.get(pair, []), *[0] * 9] for pair in zip(frame.cause, frame.effect, strict=True)
    )
    true = [
        np.mean(r[a - 1 : b]) for r, a, b in zip(responses, frame.start, frame.end, strict=True)
    ]
    doubts = bool(found.doubts) or not (found.placebo is None or found.placebo.passed)
    return frame.assign(truth=true, warned=doubts)


def score(simulate, seeds, **options):
    frames = [judge(simulate, seed, **options) for seed in seeds]
    false = [(f.significant & (f.truth == 0)).sum() / max(f.significant.sum(), 1) for f in frames]
    every = pd.concat(frames)
    whole = every.dropna()
    return {
        "coverage": whole.truth.between(whole.low, whole.high).mean(),
        "false discoveries": np.mean(false),
        "width": (whole.high - whole.low).mean(),
        "no interval": 1 - len(whole) / len(every),
        "warned": every.warned.mean(),
    }
