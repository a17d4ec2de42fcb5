"""The default estimator: against statsmodels, without noise, and where the paper's method fails."""

import numpy as np
import pandas as pd
import pytest
from benchmarks import diaries
from benchmarks.diaries import AWKWARD, BOX, USUAL, WINDOWS, after
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.stats import norm, ttest_1samp
from statsmodels.api import OLS

import causalprism as cp


def table_of(simulate, seed=0, **options):
    return simulate(np.random.default_rng(seed), **options)[0]


def test_responses_and_their_bands_are_those_of_an_autoregression_by_statsmodels():
    random = np.random.default_rng(0)
    meal = 1.0 * (random.random(20_000) < 0.1)
    level = lfilter([1], [1, -0.5, -0.2], after(meal, [2, 1]) + random.normal(size=20_000))
    series = pd.DataFrame({"meal": meal, "level": level})

    found = cp.impacts(series, [(1, 4)])

    # Eight own lags, the cause's to eight past the window, and a broken line of 23 pieces.
    lags = [series["meal"].shift(k) for k in range(1, 13)]
    lags += [series["level"].shift(k) for k in range(1, 9)]
    along = np.linspace(0, 23, 20_000 - 12)
    trend = np.maximum(1 - np.abs(along[:, None] - np.arange(24)), 0)
    oracle = OLS(level[12:], np.hstack([pd.concat(lags, axis=1)[12:], trend])).fit()

    def response(coefficients):
        return lfilter([1], np.r_[1, -coefficients[12:20]], coefficients[:4])

    slopes = (np.array([response(row) for row in oracle.params + 1e-6 * np.eye(44)])).T
    slopes = (slopes - response(oracle.params)[:, None]) / 1e-6
    errors = np.sqrt(np.diag(slopes @ oracle.cov_params() @ slopes.T))
    curve = found.responses()
    assert " ".join(curve) == "cause state effect lag alpha low high"
    assert list(curve["alpha"]) == pytest.approx(response(oracle.params), abs=1e-9)
    assert found.to_frame()["alpha"][0] == pytest.approx(curve["alpha"].mean())
    # Errors from 200 blocks differ from the classical ones by about 5%.
    assert list((curve["high"] - curve["alpha"]) / 1.97) == pytest.approx(errors, rel=0.15)


@given(
    seed=st.integers(0, 9999),
    times=st.sampled_from([30, 31, 45, 80, 500]),
    windows=st.sampled_from([[(1, 1)], [(1, 1), (2, 3)], [(1, 2), (3, 5)], [(0, 0), (1, 2)]]),
    blanks=st.sampled_from([0, 0.1]),
)
def test_without_noise_impacts_come_back_exactly(seed, times, windows, blanks):
    random = np.random.default_rng(seed)
    series = diaries.hourly(
        meal=random.permutation(times) % 3 == 0,
        grams=(random.permutation(times) % 3 == 0) * random.uniform(10, 60, times),
    )
    truth = random.normal(size=(2, len(windows))) * (random.random((2, len(windows))) < 0.7)
    level = 100 + sum(
        size * series[name].astype(float).shift(lag)
        for name, sizes in zip(["meal", "grams"], truth, strict=True)
        for (start, end), size in zip(windows, sizes, strict=True)
        for lag in range(start, end + 1)
    )
    series["level"] = level.fillna(7).mask(random.random(times) < blanks)

    frame = cp.impacts(series, windows, ["meal", "grams"], "level").to_frame()

    assert list(frame["alpha"]) == pytest.approx(truth.ravel(), abs=1e-8)
    assert list(frame["significant"]) == list(truth.ravel() != 0)


@pytest.mark.parametrize(
    "response",
    [[3, 1, 4, 1, 5, 9], [2] * 40, list(0.7 ** np.arange(150))],
    ids=["ragged", "long", "inert"],
)
def test_without_noise_any_response_comes_back_beside_a_cycle_and_a_trend(response):
    meal, steps = np.random.default_rng(0).random(2000) < 0.1, np.arange(2000)
    level = after(meal, response) + np.cos(steps % 24) + steps / 500
    curve = cp.impacts(diaries.hourly(meal=meal, level=level), WINDOWS).responses()
    assert list(curve["alpha"]) == pytest.approx(response[:6], abs=1e-6)


RIGHT = USUAL | AWKWARD


@pytest.mark.parametrize("name", RIGHT)
def test_no_diary_gets_a_confident_wrong_answer(name):
    """``python -m benchmarks.impacts coverage`` measures 200 runs. Here each error is a z-score."""
    frame = pd.concat(diaries.judge(RIGHT[name], seed) for seed in range(4)).dropna()
    misses = (frame["alpha"] - frame["truth"]) / (frame["high"] - frame["alpha"]) * 2
    assert len(frame) > 3
    assert np.sqrt((misses**2).mean()) < 1.6


def test_intervals_cover_when_doses_follow_high_readings_that_may_be_blank():
    scores = diaries.score(AWKWARD["Treated when high, 20% blank"], range(100))
    assert 0.92 <= scores["coverage"] <= 0.98
    assert scores["false discoveries"] <= 0.05


@pytest.mark.parametrize("simulate", [diaries.set_hour, diaries.trend, diaries.when_high])
def test_the_papers_method_does_fail_on_these_diaries(simulate):
    first = diaries.judge(simulate, 0, method="paper", causes=table_of(simulate).columns[1:3]).iloc[
        0
    ]
    assert not first["low"] <= first["truth"] <= first["high"]


def test_with_random_events_intervals_are_about_as_narrow_as_the_papers():
    def width(name, **options):
        return diaries.score(
            USUAL[name], range(8), causes=["meal", "walk"], effects="level", **options
        )["width"]

    for name in list(USUAL)[:2]:
        assert width(name) < 1.2 * width(name, method="paper")
    assert width("… with 20% of the readings blank") < 1.3 * width("Events at random")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("15% of the readings at an upper limit", "lie at its highest value"),
        ("High readings are all blank", "are blank, more often where it is high"),
        ("40 subjects × 3 days, each with its own hours", "each subject's own cycle"),
    ],
)
def test_what_would_bias_the_impacts_is_allowed_for_and_said(name, words):
    assert words in " ".join(cp.impacts(table_of(AWKWARD[name])).adjustments)
    assert words not in " ".join(cp.impacts(table_of(diaries.diary)).remarks())
    # Of 100 intervals at 95%, fewer than 87 cover once in a thousand tries.
    assert diaries.score(AWKWARD[name], range(25))["coverage"] >= 0.87


def test_readings_at_a_limit_give_the_impact_of_tobins_likelihood():
    """With no inertia, an oracle needs only the meal. The fit's further lags add a little noise."""
    random = np.random.default_rng(0)
    meal = random.random(20_000) < 0.2
    level, fed = np.minimum(after(meal, [2]) + random.normal(size=20_000), 1.5), after(meal, [1])

    def loss(guess):
        means, noise = guess[0] + guess[1] * fed, np.exp(guess[2])
        each = np.where(
            level < 1.5, norm.logpdf(level, means, noise), norm.logsf(1.5, means, noise)
        )
        return -each.sum()

    oracle = minimize(loss, [0, 1, 0], method="Nelder-Mead").x[1]
    found = cp.impacts(pd.DataFrame({"meal": meal, "level": level}), [1]).to_frame()
    assert found["alpha"][0] == pytest.approx(oracle, abs=0.03)


def test_a_floor_of_zero_is_no_limit():
    series = table_of(diaries.diary).assign(level=lambda t: (t["level"] - 9.5).clip(lower=0))
    assert "lowest value" not in " ".join(cp.impacts(series).remarks())


def test_short_series_at_a_limit_get_wider_intervals_and_a_doubt():
    found = cp.impacts(table_of(AWKWARD["15% at a limit, 40 subjects × 50 times"]), WINDOWS)
    assert "intervals are wider" in found.warnings()[0]
    assert "doubt" in found.headline()


@pytest.mark.parametrize("every", [3, 12])
def test_an_event_that_unseen_readings_prompt_gets_no_number(every):
    series = table_of(diaries.when_high, count=6000)
    series["level"] = series["level"].where(series.index % every == 0)
    frame = cp.impacts(series, [(1, 2)]).to_frame(details=True).set_index("cause")
    assert frame["alpha"].isna().to_dict() == {"dose": True, "walk": False}
    assert "seems to prompt it" in frame["note"]["dose"]


def test_a_step_that_averages_over_the_feedback_is_doubted():
    series = table_of(diaries.when_high, count=4000)
    assert "averages readings" in cp.impacts(series, [1], step="4h").warnings()[0]


def test_the_placebo_fails_when_something_unlisted_drives_both():
    """Shifts whose hours differ from one weekday to the next, which the calendar does not hold."""
    random, hour = np.random.default_rng(0), np.arange(24 * 210) % 168
    starts = 24 * np.arange(7) + [3, 9, 14, 6, 20, 11, 17]
    meal = random.random(len(hour)) < np.where(np.isin(hour, starts), 0.5, 0.01)
    series = diaries.hourly(meal=meal, level=diaries.noise(random, len(hour)))
    slow = np.isin(np.arange(len(hour)) // 168 % 10, range(5))
    series["meal"] &= slow | (random.random(len(hour)) < 0.1)
    series["level"] += 3 * slow * np.isin(hour, starts + 1)

    found = cp.impacts(series)

    assert "placebo failed" in found.headline()
    assert found.to_dict()["placebo_passed"] is False
    assert cp.impacts(table_of(diaries.set_hour)).placebo.passed


def test_it_says_what_it_adjusted_for():
    said = cp.impacts(table_of(diaries.outlasting), WINDOWS).adjustments[0]
    for part in ("own last 8 values", "time of day", "weekday", "trend", "impacts that last up to"):
        assert part in said
    assert "time of day" not in cp.impacts(table_of(diaries.set_weekday)).adjustments[0]


def test_with_no_options_the_story_gives_its_own_45():
    found = cp.impacts(cp.Story(days=90).simulate())
    assert {cause.variable for cause in found.causes} == {"meal", "dose", "run"}
    last = found.impacts_on("glucose").iloc[3]
    assert last["low"] < 45 < last["high"] < 48


@pytest.mark.parametrize("switch", ["daily_cycle", "dose_when_high"])
def test_the_storys_switches_break_the_papers_method_and_not_the_default(switch):
    story = cp.Story(days=120, **{switch: True})
    found = story.solve()
    truth = np.array([story.true_impact(c.variable, "glucose", c.window) for c in found.causes])
    assert np.abs(found.estimates.alpha[:, 0] - truth).max() < 2.5
    assert np.abs(found.paper_alpha[:, 0] - truth).max() > 5


def test_lag_0_is_given_on_request_with_its_assumption():
    found = cp.impacts(table_of(diaries.same_step), [0, (1, 2)], "meal")
    assert list(found.to_frame()["alpha"]) == pytest.approx([3, 2], abs=0.3)
    assert found.responses()["lag"].tolist() == [0, 1, 2]
    assert "direction is assumed" in found.warnings()[-1]


def test_the_mean_over_subjects_is_a_t_test_on_their_own_impacts():
    found = cp.impacts(table_of(diaries.subjects, people=5, count=400), WINDOWS)
    own = found.by_subject().query("cause == 'meal' and start == 1")
    mean = found.to_frame().iloc[0]
    assert own["subject"].tolist() == ["m0", "m1", "m2", "m3", "m4"]
    assert (mean["low"], mean["high"]) == pytest.approx(
        ttest_1samp(own["alpha"], 0).confidence_interval()
    )


def test_a_column_that_splits_the_rows_is_found_or_asked_about():
    mice = table_of(diaries.subjects, people=3, count=300)
    numbered = mice.assign(mouse=mice["mouse"].str[1].astype(int) + 5).sample(
        frac=1, random_state=0
    )
    assert cp.describe_series(numbered).subject == "mouse"
    with pytest.raises(cp.InputError, match=r"'mouse' splits the rows.*subject='mouse'"):
        cp.impacts(mice.drop(columns="time"))
    assert len(cp.impacts(mice.drop(columns="time"), subject=False).causes) == 4 * 4


def test_causes_that_cannot_be_told_apart_get_no_number():
    series = table_of(diaries.diary).assign(
        twin=lambda t: t["meal"], alarm=np.arange(1440) % 24 == 7
    )
    notes = cp.impacts(series, [1]).to_frame(details=True).set_index("cause")
    assert notes["alpha"].isna().tolist() == [False, False, True, True]
    assert notes["note"]["meal"] == "also carries the impact of twin"
    assert "set times" in notes["note"]["alarm"]


def test_whole_numbers_are_amounts_unless_their_responses_say_otherwise():
    random = np.random.default_rng(0)
    kind = random.integers(1, 5, 2000) * (random.random(2000) < 0.2)
    noise = diaries.noise(random, 2000)

    def states(sizes, causes=None):
        series = pd.DataFrame({"kind": kind, "e": after(np.take(sizes, kind), BOX) + noise})
        frame = cp.impacts(series, [1], causes).to_frame()
        return dict(zip(frame["state"], frame["alpha"] / 2, strict=True))

    assert states([0, 1, 2, 3, 4]) == pytest.approx({"per unit": 1}, abs=0.1)
    assert states([0, 2, -1, 0, 1]) == pytest.approx({"1": 2, "2": -1, "3": 0, "4": 1}, abs=0.2)
    assert list(states([0, 1, 2, 3, 4], {"kind": cp.Coding(categories=True)})) == list("1234")
    assert list(states([0, 2, -1, 0, 1], {"kind": cp.Coding(categories=False)})) == ["per unit"]


def test_rain_lowers_bicycle_rentals(public_data):
    found = cp.impacts(public_data / "bikes/hour.csv.gz", [0, 1], "weathersit", "cnt")
    assert (found.to_frame().query("state == '3'")["high"] < -10).tolist() == [True, True]


def test_each_fmri_trial_type_gets_a_response(public_data):
    peaks = cp.impacts(public_data / "fmri/events.csv").responses().query("lag == 3")
    assert peaks["state"].tolist() == list("123456")
    assert (peaks["low"] > 0).all()


def test_amounts_that_come_together_are_named():
    series, random = table_of(diaries.larger_meal), np.random.default_rng(0)
    fed = {name: (series["carbs"] > 0) * random.uniform(5, 30, 1440) for name in ("fat", "fibre")}
    assert "carbs per unit, fat per unit and fibre per unit nearly always come" in " ".join(
        cp.impacts(series.assign(**fed)).warnings()
    )
    assert "come together" not in " ".join(cp.impacts(series).remarks())
