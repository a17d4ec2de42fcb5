"""Each way to write a time gives the moments that it was written from, or a message."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.timeseries.axis import read_axis
from causalprism.timeseries.columns import choose_subject, choose_time, read_columns

CASES = Path(__file__).parent / "cases" / "diaries"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def upload(columns):
    return cp.Upload("d.csv", pd.DataFrame(columns).assign(level=1.5).to_csv(index=False).encode())


def axis(columns, day_first=None, timezone=None):
    table = cp.read_table(upload(columns))
    read = read_columns(table)
    time, subject = choose_time(read, None), choose_subject(read, None)
    return read_axis(table, read, time, subject, day_first, timezone)


def moments(columns, **options):
    return list(axis(columns, **options)[0])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_shared_diary_gives_its_impact(name):
    case = EXPECTED[name]
    found = cp.impacts(CASES / name, [1], "meal", "level", timezone=case.get("timezone"))
    assert found.to_frame()["alpha"][0] == pytest.approx(case["impact"])


@pytest.mark.parametrize(
    ("spelling", "freq"),
    [
        ("%a %b %e %H:%M:%S %Y", "5h"),
        ("%a %b %d %H:%M:%S CET %Y", "5h"),
        ("%Y%m%d %H:%M", "5h"),
        ("%I:%M %p, %b %d %Y", "5h"),
        ("%Y%m%d%H%M", "5h"),
        ("%Y%m%dT%H%M%S", "5h"),
        ("%d%b%Y:%H:%M:%S", "5h"),
        ("%Y-%m-%d %I %p", "5h"),
        ("%A, %B %d, %Y at %I:%M\u202f%p", "5h"),
        ("%d/%m/%Y %Hh%M", "5h"),
        ("%Y-%m-%d %H:%M:%S,%f", "1500ms"),
        ("%y/%m/%d", "D"),
        ("%y/%m/%d", "MS"),
        ("%d/%m/%y", "D"),
        ("%d-%b-%y", "MS"),
        ("%Y年%m月%d日", "D"),
        ("%m/%Y", "MS"),
        ("%Y%m", "MS"),
        ("%b-%y", "MS"),
        ("%G-W%V", "W-MON"),
        ("%d.%m.%Y %H.%M.%S", "5h"),
        ("%Y-%m-%d_%H-%M-%S", "5h"),
        ("%Y-%m-%d %H%M", "5h"),
        ("%YM%m", "MS"),
        *((packed, "h") for packed in ("%Y%m%d%H", "%y%m%d%H%M")),
        *((packed, "D") for packed in ("%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%Y%j")),
        *((packed, "MS") for packed in ("%Y.%m", "%m.%Y")),
        ("%G%V", "W-MON"),
    ],
)
def test_spellings_newest_first(spelling, freq):
    times = pd.date_range("2023-12-01", periods=70, freq=freq)[::-1]
    assert moments({"when": [time.strftime(spelling) for time in times]}) == list(times)


@pytest.mark.parametrize(("name", "start"), [("ts", 0), ("Days since start", 0), ("x", 1.7e9)])
def test_numbers_that_count_time_are_found(name, start):
    times = [start + 300 * n for n in range(20, 0, -1)]
    assert moments({name: times}) == times


def test_a_log_with_two_times_is_told_how_to_choose():
    series = pd.DataFrame({"date": DAYS, "level": np.sin(np.arange(70))})
    with pytest.raises(cp.InputError, match=r"different orders.*same name.* series\.$"):
        cp.impacts(series, events=pd.DataFrame({"saved": DAYS[::-2], "taken": DAYS[::2]}))


def test_a_start_and_an_end_are_no_rivals():
    ends = DAYS + pd.to_timedelta(np.arange(70) % 3 * 40, "h")
    assert moments({"start": DAYS, "end": ends}) == list(DAYS)


@pytest.mark.parametrize("name", ["days ago", "time_remaining", "Years BP"])
def test_time_that_is_counted_backwards_runs_forwards(name):
    assert moments({name: range(20, 0, -1)}) == list(range(-20, 0))


def test_quarters():
    assert moments({"q": ["2023-Q4", "Q1 2024"]}) == [*pd.to_datetime(["2023-10-01", "2024-01-01"])]


HOURS = pd.date_range("2024-03-20 01:00", periods=60, freq="h")
DAYS, CLOCKS = HOURS.strftime("%Y-%m-%d"), HOURS.strftime("%H:%M")
ENDING = (HOURS - pd.Timedelta("1h")).strftime("%Y-%m-%d"), (HOURS.hour - 1) % 24 + 1


@pytest.mark.parametrize(
    "columns",
    [
        {"date": DAYS, "hr": HOURS.hour},
        {"date": DAYS.str.replace("-", ""), "hour": HOURS.hour},
        {"date": DAYS, "time": HOURS.strftime("%H%M")},
        {"date": DAYS, "time": HOURS.strftime("%I:%M"), "half": HOURS.strftime("%p")},
        {"date": ENDING[0], "hour": ENDING[1]},
        {"when": [f"{day} {hour}:00" for day, hour in zip(*ENDING, strict=True)]},
        {"date": DAYS, "at": HOURS.strftime("%I %p")},
        {"date": DAYS, "sunrise": "06:10", "start": CLOCKS, "end": np.roll(CLOCKS, -1)},
        {"date": DAYS.where(~DAYS.duplicated(), ""), "time": CLOCKS},
        {"date": [DAYS[0], *[""] * 59], "time": CLOCKS},
        {"when": CLOCKS.where(DAYS.duplicated(), DAYS + " " + CLOCKS)},
    ],
)
def test_a_day_and_a_time_of_day_apart(columns):
    assert moments(columns) == list(HOURS)


@pytest.mark.parametrize("order", [1, -1])
def test_times_of_day_pass_midnight(order):
    assert (np.diff(moments({"time": CLOCKS[::order]})) == order * pd.Timedelta("1h")).all()


DAYS = pd.date_range("2024-01-01", periods=70)
AUTUMN = pd.date_range("2024-10-27", periods=20, freq="20min", tz="Europe/Berlin")


@pytest.mark.parametrize("spelling", ["%F %R %Z", "%a %b %d %Y %T GMT%z (%Z)", "%F %T%z"])
@pytest.mark.parametrize("timezone", [None, "Europe/Berlin"])
def test_zones_across_a_change_of_the_clocks(spelling, timezone):
    times = moments({"when": AUTUMN.strftime(spelling)}, timezone=timezone)
    assert (np.diff(times) == pd.Timedelta("20min")).all()


@pytest.mark.parametrize("order", [1, -1])
def test_interleaved_subjects_each_pass_the_repeated_hour(order):
    times = AUTUMN.repeat(2)[::order]
    columns = {"subject": ["a", "b"] * 20, "when": times.strftime("%F %R")}
    assert moments(columns, timezone="Europe/Berlin") == list(times)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"when": [f"KW {n}/2023" for n in range(30, 50)]}, "line 2, 'KW 30/2023'.*time=False"),
        ({"date": pd.date_range("2023-12-01", periods=120).strftime("%d-%b")}, "no year"),
        ({"trial": range(20, 0, -1)}, "counts down.*time='trial'"),
        ({"visit": [f"V{n}" for n in range(20, 0, -1)]}, "counts down"),
        ({"Tag": [*range(40, 30, -1), *range(25, 0, -1)]}, "counts down"),
        ({"saved": DAYS[::-1], "taken": DAYS}, "different orders.*time='saved' or time='taken'"),
        (
            {"date": DAYS.strftime("%Y-%d-%m").where(DAYS.day < 13, DAYS.strftime("%d/%m/%Y"))},
            "swapped",
        ),
        ({"Tag": np.arange(20, 0, -1).repeat(24)}, "counts down"),
        ({"Tag": [*range(20, 0, -1), *range(365, 340, -1)]}, "counts down"),
        ({"Jahr": (2020 - np.arange(40) / 365).round(4)}, "counts down"),
        ({"on": ["Sun", "Sat", "Fri", "Thu", "Wed", "Tue", "Mon"] * 5}, "counts down"),
        (
            {"Datum": pd.date_range("2024", periods=5).repeat(24), "Stunde": [*range(24)] * 5},
            "If it gives the time of day",
        ),
        ({"time": [f"{n % 60}:00" for n in range(20, 70)]}, "minutes and seconds"),
        ({"time": ["1:01:00", "1:00:00", "59:00", "58:00", "57:00"]}, "minutes and seconds"),
        ({"at": ["Tue 10:00", "Mon 10:00"] * 9}, "'Tue 10:00' is not a time"),
        ({"time": [f"visit {n}" for n in range(9)]}, "'visit 0' is not a time"),
        ({"date": [f"Jan-{n}" for n in range(10, 30)]}, "no year"),
        ({"date": ["01/02/24", "02/02/24", "03/02/24"]}, "day or its month first"),
        ({"date": ["2024-01-01 10:00 EST", "2024-01-01 11:00 PST"]}, "several zones"),
        ({"date": ["2024-01-01 10:00+01:00", "2024-01-01 11:00"]}, "offset from UTC"),
        ({"date": ["2024-01-01 10:00", "2024-01-01 10:75"]}, "line 3.*not a time"),
    ],
)
def test_unclear_times_never_give_way_to_the_order_of_rows(columns, message):
    with pytest.raises(cp.InputError, match=message):
        cp.impacts(upload(columns))


@pytest.mark.parametrize("seed", range(5))
def test_a_measurement_that_drifts_down_is_no_counter(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"weight": (90 - rng.normal(0.1, 0.3, 60).cumsum()).round(1)})
    frame["run"] = rng.integers(2, size=60)
    assert "There is no time column, so a step is 1 row." in cp.impacts(frame, [1]).remarks()


@pytest.mark.parametrize(
    "columns",
    [
        {"date": "%F", "hour": "%H", "minute": "%M"},
        *({name: how} for name in ("time", "taken") for how in ("%H%M", "%H.%M", "%H%M%S")),
    ],
)
def test_numbers_that_give_the_time_of_day(columns):
    times = pd.date_range("2024-03-20 18:00", periods=60, freq="15min")
    read = moments({name: times.strftime(spelling) for name, spelling in columns.items()})
    assert (np.diff(read) == pd.Timedelta("15min")).all()


@pytest.mark.parametrize("decimals", [4, 10])
def test_a_spreadsheets_serial_numbers_are_dates(decimals):
    serials = (45292 + np.arange(60) / 24).round(decimals)  # Excel shows 45292 as 1 January 2024
    assert moments({"time": serials}) == list(pd.date_range("2024", periods=60, freq="h"))
    assert moments({"time": 45292 + np.arange(60) / 4})[1] == 45292.25


def test_hours_that_run_past_a_day_may_come_in_any_order():
    hours = np.random.default_rng(0).permutation(58)
    assert moments({"time": [f"{n}:00" for n in hours]}) == list(pd.to_timedelta(hours, "h"))


@pytest.mark.parametrize("spell", [str, pd.Timedelta.isoformat])
def test_spans_of_time(spell):
    spans = pd.to_timedelta(np.arange(60), "h")
    assert moments({"elapsed": [*map(spell, spans)]}) == list(spans)


def test_readings_out_of_range_count_as_the_extremes():
    table = cp.read_table(CASES / "dexcom-low.csv")
    assert table.numbers("Glucose Value (mg/dL)")[30] == 100
    assert "out of range (Low)" in " ".join(cp.impacts(table, [1], "meal").notes)
    cells = [*range(1, 9), "<LOD", "< 0.5", "HIGH", ">400", "ND"]
    numbers = cp.read_table(pd.DataFrame({"x": map(str, cells)})).numbers("x")
    np.testing.assert_array_equal(numbers[8:], [0.5, 0.5, 400, 400, np.nan])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["about 620.4", *(f"{1200 + n}.5" for n in range(20))], "faulty"),
        (["about 1000.5", *["1000.5", "1010.5"] * 20], "faulty"),
        (["3+", *["1", "2"] * 20], "category"),
        (["Marker 1", "Marker 2", "novel 3"] * 7, "category"),
        (["up\nand away", "down", "down"] * 7, "category"),
    ],
)
def test_what_only_resembles_a_date_is_none(cells, kind):
    assert read_columns(cp.read_table(pd.DataFrame({"x": cells})))["x"].kind == kind


@pytest.mark.parametrize(
    ("freq", "parts"),
    [
        ("W-MON", {"year": "%G", "week": "%V"}),
        ("MS", {"Month": "%m", "Year": "%Y"}),
        ("MS", {"year": "%Y", "month": "%b"}),
        ("D", {"year": "%Y", "month": "%m", "day": "%d"}),
        ("95min", {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"}),
    ],
)
@pytest.mark.parametrize("rows", [10, 200])
@pytest.mark.parametrize("way", [1, -1])
def test_the_parts_of_a_date_are_joined_across_new_year(freq, parts, rows, way):
    times = pd.date_range(end="2021-01-01 03:00", periods=4, freq=freq, normalize=freq != "95min")
    times = pd.date_range(times[0], periods=rows, freq=freq)[::way]
    assert moments({name: times.strftime(code) for name, code in parts.items()}) == list(times)


def test_weeks_that_run_on_need_no_year():
    assert moments({"year": [2020, 2020, 2021], "week": [51, 52, 53]}) == [51, 52, 53]


def test_parts_that_make_no_date_are_asked_about():
    with pytest.raises(cp.InputError, match="'year' and 'week' seem to give the time"):
        moments({"year": [2, 2, 3, 3], "week": [51, 52, 1, 2]})
