"""Real tables: dates, gaps, subjects and files give the planted impact, or a clear message."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import causalprism as cp


def diary(freq="1h", start="2025-01-05", times=400, seed=0, tz=None):
    """An event ``a`` that moves ``e`` by 2.5 from two to three steps later."""
    a = pd.Series(np.random.default_rng(seed).random(times) < 0.2)
    e = 1 + 2.5 * a.rolling(2).sum().shift(2)
    return pd.DataFrame(
        {"when": pd.date_range(start, periods=times, freq=freq, tz=tz), "a": a, "e": e}
    )


def solve(series, windows=(1, (2, 3)), **options):
    return cp.impacts(series, windows, "a", "e", **options)


def assert_planted(series, **options):
    for method in ("adjusted", "paper"):
        found = solve(series, method=method, **options)
        assert list(found.to_frame()["alpha"]) == pytest.approx([0, 2.5], abs=1e-9)
    return found


def upload(series, **options):
    return cp.Upload("diary.csv", series.to_csv(index=False, **options).encode())


@pytest.mark.parametrize(
    ("spelling", "freq"),
    [
        ("%Y-%m-%d %H:%M:%S", "1h"),
        ("%Y-%m-%dT%H:%M:%SZ", "1h"),
        ("%Y/%m/%d %H:%M", "1h"),
        ("%d/%m/%Y %H:%M", "1h"),
        ("%m/%d/%Y %I:%M %p", "1h"),
        ("%d.%m.%y %H:%M", "1h"),
        ("%d %b %Y %H:%M", "1h"),
        ("%B %d, %Y", "1D"),
        ("%d-%b-%y", "1D"),
        ("%a, %d %b %Y %H:%M:%S GMT", "1h"),
        ("%Y%m%d", "1D"),
        ("%Y-%m", "MS"),
        ("%Y-%m-%d", "ME"),
        ("%Y-%m-%d", "QS"),
        ("%Y-%m-%d", "28D"),
        ("%H:%M", "1min"),
        ("%I:%M:%S %p", "2min"),
    ],
)
def test_date_spellings_with_gaps_and_unsorted_rows(spelling, freq):
    series = diary(freq).rename(columns={"when": "date"}).sample(frac=0.85, random_state=1)
    assert_planted(upload(series, date_format=spelling))


@pytest.mark.parametrize(
    "change",
    [
        lambda series: series.set_index("when"),
        lambda series: series.set_index("when").rename_axis(None).to_period("h"),
        lambda series: series.drop(columns="when"),
        lambda series: series.drop(columns="when").assign(t=series.index / 10),
        lambda series: series.assign(when=series["when"].dt.date, clock=series["when"].dt.time),
        lambda series: series.assign(when=series["when"] + pd.to_timedelta(series.index % 7, "s")),
    ],
)
def test_other_ways_to_give_the_time(change):
    assert_planted(change(diary().drop(index=range(5, 400, 9))))


def test_windows_as_spans_of_time():
    found = assert_planted(diary("15min"), windows=["15min", ("20min", pd.Timedelta("50min"))])
    assert [cause.lags for cause in found.causes] == ["15 min", "30–45 min"]
    with pytest.raises(cp.InputError, match="no whole step of 15 min"):
        solve(diary("15min"), ["20min"])


def test_day_and_month_are_never_guessed():
    file = upload(diary(start="2025-01-02", times=200), date_format="%d/%m/%Y %H:%M")
    with pytest.raises(cp.InputError, match=r"line 2, '02/01/2025 .*day_first"):
        solve(file)
    assert "day_first" in cp.describe_series(file).problem
    assert "199 " not in assert_planted(file, day_first=True).notes[-1]


@pytest.mark.parametrize("start", ["2025-03-25", "2025-10-20"])
@pytest.mark.parametrize("freq", ["1h", "1D"])
def test_changes_of_the_clocks_leave_no_gap(start, freq):
    series = diary(freq, start, tz="Europe/Paris")
    local = series.assign(when=series["when"].dt.tz_localize(None))
    for found in (
        assert_planted(series),
        assert_planted(upload(series)),
        assert_planted(local, timezone="Europe/Paris"),
    ):
        assert "397 of 400 times have complete windows." in found.notes


def test_subjects_have_their_own_baselines_and_windows():
    one, two = diary(seed=1).fillna(1.0), diary(seed=2).fillna(1.0)
    series = pd.concat([one.assign(who="x"), two.assign(who="y", e=two["e"] + 40)])
    with pytest.raises(cp.InputError, match=r"more than once.*subject column"):
        solve(series, subject=False)
    assert_planted(series)
    assert_planted(series.sort_values("when"), subject="who")
    assert_planted(series.rename(columns={"who": "Patient ID"}).drop(columns="when"))
    assert_planted(series.rename(columns={"who": "subject"}).set_index(["subject", "when"]))


def test_irregular_times_get_a_message_or_a_stated_resampling():
    series = diary()
    extra = series.iloc[::4].assign(when=lambda rows: rows["when"] + pd.Timedelta("23min"), a=False)
    series = pd.concat([series, extra])
    with pytest.raises(cp.InputError, match=r"irregular.*Give a step"):
        solve(series)
    assert "500 rows were resampled to 400 times" in assert_planted(series, step="1h").notes[1]


def test_business_days():
    assert "Weekends count as gaps" in " ".join(solve(diary("B")).notes)
    assert "397 of 400" in assert_planted(diary("B"), step="B").notes[-1]


def test_gaps_can_be_taken_as_no_event():
    series = diary()
    series = series[series["a"] | (series.index % 3 == 0)]
    assert_planted(series, step="1h", fill_gaps=True)
    with pytest.raises(cp.InputError, match="No time has complete windows"):
        solve(series, [(1, 30)], step="1h")


def test_a_huge_gap_and_a_huge_window_cost_no_memory():
    series = pd.concat([diary("1s", "1900-01-01"), diary("1s", "2200-01-01", seed=1)])
    assert_planted(series)
    tracemalloc.start()
    solve(series, [(1, 10**9)], fill_gaps=True, method="paper")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_files_as_they_are_saved():
    series = diary()
    assert_planted(upload(series, sep=";", decimal=","))
    assert_planted(upload(series.assign(a=series["a"].map({True: "Yes", False: "no "}))))
    headerless = upload(series[["a", "e"]].dropna().astype(float), header=False)
    assert cp.impacts(headerless, [(2, 3)], [0], [1]).to_frame()["alpha"][0] == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("when", "yesterday", "line 52, 'yesterday' is not a time"),
        ("when", "2025-02-30 01:00:00", "line 52, '2025-02-30 01:00:00' is not a time"),
        ("when", "03/01/2025 01:00", "line 52.*day or its month first"),
        ("e", "High", "line 52: column e holds 'High'"),
        ("e", "inf", "infinite"),
    ],
)
def test_a_bad_cell_is_named(column, cell, message):
    series = diary().astype(str)
    series.loc[50, column] = cell
    with pytest.raises(cp.InputError, match=message):
        cp.impacts(upload(series))


def test_the_description_gives_the_defaults():
    series = diary().assign(row=range(400), mood=["up", "down", "down", "down"] * 100)
    summary = cp.describe_series(upload(series))
    assert (summary.time, summary.subject, summary.step) == ("when", None, "1 h")
    assert (summary.causes, summary.effects) == (("a", "mood"), ("e",))
    columns = {column.name: column for column in summary.columns}
    assert (columns["mood"].states, columns["mood"].reference) == (("down", "up"), "down")
    assert (columns["e"].cuts, columns["e"].blanks) == ((series["e"].median(),), 3)


def test_a_unit_after_a_window_belongs_to_both_of_its_ends():
    found = cp.impacts(cp.Story(days=3).simulate(), ["1:2h", "15–30 min"], "meal")
    assert found.design.windows == ((4, 8), (1, 2))
