"""Events in logs of their own, amounts and blanks, and times that were noted by hand."""

import json

import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.cli import main

START, HOUR = pd.Timestamp("2025-01-13"), pd.Timedelta("1h")
WINDOWS = ["1:2h", "3:4h"]


def log(seed, count=90, days=(0, 30), **columns):
    random = np.random.default_rng(seed)
    minutes = np.sort(random.integers(days[0] * 1440, days[1] * 1440, count))
    amounts = {name: random.uniform(*span, count).round(1) for name, span in columns.items()}
    return pd.DataFrame({"when": START + pd.to_timedelta(minutes, "min"), **amounts})


def readings(*impacts):
    """Hourly. Each event adds its size to the readings within two hours after it."""
    times = pd.date_range(START, periods=720, freq="h")
    level = np.full(720, 50.0)
    for when, sizes in impacts:
        since = (times.to_numpy()[:, None] - when.to_numpy()) / HOUR
        level += ((since > 0) & (since <= 2)) @ np.broadcast_to(sizes, len(when))
    return pd.DataFrame({"time": times, "level": level})


def first_window(*arguments, **options):
    frame = cp.impacts(*arguments, **options).to_frame()
    assert frame.query("start > 1")["alpha"].abs().max() < 1e-8
    return frame.query("start == 1").set_index("cause")["alpha"].to_dict()


MEALS, DOSES = log(1, carbs=(10, 90), fat=(0, 30)), log(2, units=(1, 8))
SERIES = readings(
    (MEALS["when"], 0.2 * MEALS["carbs"] + 0.05 * MEALS["fat"]), (DOSES["when"], -DOSES["units"])
)
TRUTH = pytest.approx({"carbs": 0.2, "fat": 0.05, "units": -1})


def test_logs_with_a_column_for_each_amount():
    meals = MEALS.assign(kind=["lunch", "dinner"] * 45, note=[f"dish {n}" for n in range(90)])
    assert first_window(SERIES, WINDOWS, events=[meals, DOSES]) == TRUTH
    assert first_window(SERIES, WINDOWS, events=pd.concat([MEALS, DOSES])) == TRUTH


def test_a_long_log_with_types_amounts_and_events_that_have_none():
    runs = log(3)
    long = pd.concat([MEALS, DOSES]).melt("when", var_name="type", value_name="amount").dropna()
    long = pd.concat([long, runs.assign(type="run")])
    series = SERIES.assign(level=SERIES["level"] + readings((runs["when"], -3))["level"])
    found = first_window(series, WINDOWS, events=long)
    assert found == pytest.approx({"carbs": 0.2, "fat": 0.05, "units": -1, "run": -3})


def test_a_log_of_times_alone_is_named_and_names_that_clash_are_told_apart():
    runs = log(3)
    series = readings((runs["when"], -3), (DOSES["when"], 2 * DOSES["units"]))
    logs = {"run": runs, "pen": DOSES.rename(columns={"units": "level"})}
    for method, expected in (("adjusted", ["run", "pen level"]), ("paper", ["run", "pen level"])):
        found = cp.impacts(series, WINDOWS, expected, "level", logs, method)
        assert [cause.variable for cause in found.causes[::2]] == expected
    assert first_window(series, WINDOWS, events=logs) == pytest.approx({"run": -3, "pen level": 2})


def test_events_are_unknown_outside_a_logs_span_in_its_silences_and_at_a_blank_amount():
    doses = log(2, 200, units=(1, 8))
    series, day = readings((doses["when"], -doses["units"])), (doses["when"] - START).dt.days
    kept = doses[day.between(4, 25) & ~day.between(10, 15)].copy()
    kept.loc[kept.index[::9], "units"] = np.nan
    kept.loc[999] = [pd.Timestamp("2205-01-20"), 3]
    assert first_window(series, WINDOWS, events=kept) == pytest.approx({"units": -1})
    assert "long silence" in " ".join(cp.impacts(series, WINDOWS, events=kept).notes)


def test_events_count_while_the_sensor_is_off_and_extra_readings_need_no_option():
    series = SERIES.sample(frac=0.7, random_state=0)
    assert first_window(series, WINDOWS, events=[MEALS, DOSES]) == TRUTH
    scans = series.iloc[::5].assign(time=lambda rows: rows["time"] + pd.Timedelta("7min"))
    assert (
        first_window(pd.concat([series, scans, series[:9]]), WINDOWS, events=[MEALS, DOSES])
        == TRUTH
    )


def test_each_subject_gets_its_own_events():
    logs = [log(seed, units=(1, 8)).assign(patient=name) for seed, name in enumerate("ab")]
    series = [
        readings((own["when"], size * own["units"])).assign(patient=own["patient"][0])
        for own, size in zip(logs, (1, 3), strict=True)
    ]
    found = cp.impacts(pd.concat(series), WINDOWS[:1], events=pd.concat(logs[::-1]))
    assert found.by_subject()["alpha"].tolist() == pytest.approx([1, 3])
    assert found.to_frame()["alpha"][0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (DOSES.drop(columns="when"), "no time column"),
        (DOSES.assign(when=DOSES["when"] + 9000 * HOUR), "No event of events falls within"),
        (DOSES.assign(when=DOSES["when"].dt.tz_localize("UTC")), "only one gives its offset"),
        (pd.DataFrame({"time": [1.5, 2.5, 7], "units": [1.5, 2, 3]}), "different kinds"),
        (DOSES.astype(str).replace(str(DOSES["units"][5]), "lots"), "'lots'"),
    ],
)
def test_a_log_that_does_not_fit_is_refused(events, message):
    with pytest.raises(cp.InputError, match=message):
        cp.impacts(SERIES, events=events)


def test_the_command_takes_logs_and_saves_the_responses(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"level": SERIES, "meals": MEALS, "doses": DOSES}.items():
        table.to_csv(f"{name}.csv", index=False, date_format="%d/%m/%Y %H:%M")
    assert (
        main(
            [
                "impacts",
                "level.csv",
                "--events",
                "meals.csv",
                "doses.csv",
                "--responses",
                "r.csv",
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["method"] == "adjusted"
    curve = pd.read_csv("r.csv").query("cause == 'units'")["alpha"]
    assert curve.tolist() == pytest.approx([-1, -1, 0, 0, 0, 0, 0, 0], abs=1e-9)


def test_insulin_lowers_glucose_and_food_raises_it(public_data):
    rows = []
    for path in sorted((public_data / "diabetes").glob("*-glucose.csv.gz")):
        logs = [str(path).replace("glucose.csv", f"{kind}.csv") for kind in ("meals", "boluses")]
        rows.append(cp.impacts(path, ["75min:2h"], events=logs).to_frame().set_index("cause"))
    insulin, food = (pd.concat(rows).loc[cause] for cause in ("bolus_dose", "carbs_g"))
    assert (insulin["alpha"] < 0).sum() >= 6
    assert (insulin["low"] < 0).all()
    assert (food["alpha"] > 0).tolist() == [True] * 7


def diary(times=600, freq="h", rate=0.15):
    meal = np.random.default_rng(0).random(times) < rate
    when = pd.date_range(START, periods=times, freq=freq)
    return pd.DataFrame({"time": when, "meal": meal, "level": 5 + 12.0 * np.r_[0, meal[:-1]]})


@pytest.mark.parametrize("method", ["adjusted", "paper"])
@pytest.mark.parametrize(("minutes", "step"), [(3, None), (10, None), (10, "1h"), (20, None)])
def test_rows_timed_by_hand_go_to_their_nearest_step(minutes, step, method):
    series = diary()
    off = np.random.default_rng(minutes).integers(-minutes, minutes + 1, len(series))
    series["time"] += pd.to_timedelta(off, "min")
    series = series.sample(frac=0.9, random_state=0)
    found = first_window(series, ["1h", "2h"], "meal", method=method, step=step)
    assert found == pytest.approx({"meal": 12})


@pytest.mark.parametrize("method", ["adjusted", "paper"])
def test_two_events_in_a_step_count_twice(method):
    series = diary(2400, "15min")
    hourly = series["meal"].groupby(series.index // 4).sum()
    series["level"] = hourly.shift().repeat(4).to_numpy()
    found = first_window(series, [1, 2], "meal", "level", method=method, step="1h")
    assert found == pytest.approx({"meal": 1})


@pytest.mark.parametrize("method", ["adjusted", "paper"])
def test_a_few_written_noes_leave_the_blanks_as_no(method):
    series = diary()
    series["meal"] = np.where(series["meal"], "yes", np.where(series.index % 90, None, "no"))
    assert first_window(series, [1, 2], "meal", method=method) == pytest.approx({"meal": 12})


@pytest.mark.parametrize("causes", [None, ["rare", "common"]])
def test_two_columns_of_doses_read_their_blanks_alike(causes):
    random = np.random.default_rng(0)
    doses = pd.DataFrame(random.uniform(1, 9, (600, 2)), columns=["rare", "common"])
    doses = doses.mask(random.random((600, 2)) < [0.8, 0.4])
    series = doses.assign(level=50 + (doses.fillna(0) @ [2, -1]).shift())
    assert first_window(series, [1, 2], causes) == pytest.approx({"rare": 2, "common": -1})
