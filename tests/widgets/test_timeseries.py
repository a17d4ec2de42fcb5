"""The Time series tab, through the actions that its controls send."""

import io
import json
import re
import threading
from html import unescape

import ipywidgets
import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.analysis.question import Question
from causalprism_widgets import ImpactStepper, TimeSeries, figures

EXACT = cp.Story(days=12, noise=0, missing=0)


def upload(tab, frame, name="diary.csv", **options):
    data = frame.to_csv(index=False, **options).encode()
    tab.toolbar.act("upload", file=cp.Upload(name, data))
    return tab.found


def pick_windows(tab, *windows):
    for _ in tab.store.question.windows[1:]:
        tab.table_editor.act("remove_window", index=1)
    for index, window in enumerate(windows):
        if index:
            tab.table_editor.act("add_window")
        for side, lag in enumerate(window):
            tab.table_editor.act("lag", index=index, side=side, value=lag)


def impact(tab, cause, effect, start):
    frame = tab.found.to_frame().set_index(["cause", "effect", "start"]).sort_index()
    return frame.loc[(cause, effect, start), "alpha"]


def text(panel):
    return " ".join(unescape(re.sub("<[^>]*>", " ", panel.html)).split())


def actions(panel, name):
    """The arguments of each control on screen that sends that action."""
    found = re.findall(f'data-action="{name}" data-args="([^"]*)"', panel.html)
    return [json.loads(unescape(arguments)) for arguments in found]


def walk(tab):
    """Show every step, explain its last number, and save the report. Nothing may go wrong."""
    tab.stepper.view = "responses"
    for arguments in actions(tab.stepper, "picture"):
        tab.stepper.act("picture", **arguments)
        tab.stepper.job.wait()
        assert not re.search(r"\b(nan|None|inf)\b|np\.", text(tab.stepper))
    for place in range(tab.stepper.count):
        tab.stepper.go(place)
        for arguments in actions(tab.stepper, "explain")[-1:]:
            tab.stepper.act("explain", **arguments)
            assert "cp-derivation" in tab.stepper.html
        assert not re.search(r"\b(nan|None|inf)\b|np\.", text(tab.stepper))
    tab.toolbar.act("report")
    tab.toolbar.saving.wait()
    assert [panel.notice for panel in tab.children if panel.notice] == []


def test_a_changed_impact_is_found_again_at_the_same_step():
    tab = TimeSeries(EXACT, step=4)
    tab.story_editor.act("impact", cause="dose", effect="glucose", window=[1, 2], value="-12,5")
    assert impact(tab, "dose", "glucose", 1) == pytest.approx(-12.5)
    assert tab.story.true_impact("dose", "glucose", (1, 2)) == -12.5
    assert tab.stepper.current.kind == "solve"
    assert "−12.5" in text(tab.stepper)
    assert "−12.5" in text(tab.story_editor)


def test_a_dose_with_every_meal_brings_in_algorithm_2():
    tab = TimeSeries(EXACT, step=-1, story_only=True)
    tab.story_editor.act("switch", name="dose_with_every_meal", value=True)
    assert tab.stepper.current.kind == "links"
    assert [step.kind for step in tab.stepper.views.steps].count("choice") == 6
    assert impact(tab, "meal", "glucose", 3) == pytest.approx(45 - 30)
    assert "left out" in text(tab.story_editor)
    assert tab.toolbar not in tab.children
    walk(tab)


def test_a_clicked_number_is_the_one_that_is_explained():
    stepper = ImpactStepper(cp.Story(dose_with_every_meal=True), step=-3)
    stepper.act("explain", key=["x", 2])  # the doses are left out, so this is the first run
    assert "The impact of run [15–30 min]" in text(stepper)


def test_a_refused_setting_leaves_the_story_as_it_was():
    tab = TimeSeries(EXACT)
    tab.story_editor.act("setting", name="persistence", value="2")
    assert "persistence" in tab.story_editor.notice["text"]
    assert tab.story == EXACT
    assert tab.found is not None


def test_a_diary_starts_with_its_events_as_causes_and_gives_their_full_size():
    tab = TimeSeries()
    upload(tab, cp.Story().simulate())
    assert impact(tab, "dose", "glucose", 1) == pytest.approx(0, abs=4)  # +9 with no later window
    assert "meal still acts in the last window" in text(tab.table_editor)
    tab.table_editor.act("add_window")
    assert "still acts" not in text(tab.table_editor)
    pick_windows(tab, ("15min", "30min"), ("45min", "2h"))
    assert tab.store.question.causes == ("meal", "dose", "run")
    assert tab.stepper.view == "responses"
    # The standard error is 1. With the past of glucose as a cause, this reads about 38.
    assert impact(tab, "meal", "glucose", 3) == pytest.approx(45, abs=3)


def test_amounts_that_are_mostly_zero_or_blank_are_events():
    diary = EXACT.simulate()
    diary = diary.assign(meal=diary["meal"] * 60, dose=np.where(diary["dose"], 4, np.nan))
    tab = TimeSeries(diary)
    pick_windows(tab, ("1", "2"), ("3", "8"))
    assert tab.found.effects == ("glucose", "pulse")
    assert impact(tab, "dose", "glucose", 3) == pytest.approx(-30 / 4)
    assert tab.found.paper_alpha[:, 0] == pytest.approx(tab.found.estimates.alpha[:, 0], abs=1e-9)


def test_unclear_dates_are_a_question_that_the_next_file_asks_again():
    tab, diary = TimeSeries(), EXACT.simulate().head(800)
    for _ in range(2):
        assert upload(tab, diary, date_format="%d/%m/%Y %H:%M") is None
        assert "day_first" not in text(tab.stepper)
        tab.stepper.act("answer", **actions(tab.stepper, "answer")[0])
        assert "03 Mar 2025 to 11 Mar 2025" in text(tab.table_editor)


def test_irregular_times_come_with_a_step_to_resample_to():
    diary = EXACT.simulate()
    extra = diary[diary["meal"]].assign(time=lambda rows: rows["time"] + pd.Timedelta("6min"))
    diary = pd.concat([diary.assign(meal=False), extra.assign(dose=False, run=False)])
    tab = TimeSeries()
    assert upload(tab, diary) is None
    assert actions(tab.stepper, "answer") == [{"option": "step", "value": "15 min"}]
    tab.stepper.act("answer", option="step", value="15 min")
    pick_windows(tab, ("1", "2"), ("3", "8"))
    assert impact(tab, "meal", "glucose", 3) == pytest.approx(45)
    upload(
        tab, EXACT.simulate().assign(time=pd.date_range("2025-01-01", periods=1152, freq="5min"))
    )
    assert tab.found.design.timeline.step_text == "5 min"
    assert tab.store.question.windows == (("1", "2"), ("3", "8"))


@pytest.mark.parametrize(
    ("typed", "cuts"),
    [("1.5,3", (1.5, 3)), ("1,5 3", (1.5, 3)), ("3, 1", (1, 3)), ("1,2,3", (1, 2, 3))],
)
def test_levels_as_people_type_them(typed, cuts):
    tab = TimeSeries(EXACT.simulate())
    tab.table_editor.act("cuts", name="pulse", value=typed)
    assert tab.store.question.codings["pulse"].cuts == cuts


def test_levels_that_could_be_one_decimal_number_are_refused():
    tab = TimeSeries(EXACT.simulate())
    tab.table_editor.act("cuts", name="pulse", value="38,39")
    assert "Type 38 39 for two, or 38.39 for one." in tab.table_editor.notice["text"]
    assert "pulse" not in tab.store.question.codings


def test_choices_outlast_a_wrong_table():
    tab = TimeSeries()
    upload(tab, EXACT.simulate())
    tab.table_editor.act("role", role="causes", name="run", value=False)
    chosen = tab.store.question
    upload(tab, pd.DataFrame({"height": np.arange(40.0) % 7, "rain": [0, 1] * 20}), "wrong.csv")
    assert tab.store.question.causes != chosen.causes
    upload(tab, EXACT.simulate())
    assert tab.store.question == chosen


def test_references_cuts_and_subjects_reach_the_solve():
    random = np.random.default_rng(0)
    ward = pd.DataFrame({"bed": np.repeat(list("abc"), 200), "heat": random.normal(38, 1, 600)})
    ward["drug"] = random.choice(["none", "low", "high"], 600, p=[0.2, 0.6, 0.2])
    moved = ward["drug"].map({"none": 0, "low": 2, "high": 5}) + 3 * (ward["heat"] > 39)
    ward["pain"] = moved.shift() + ward["bed"].map({"a": 0, "b": 10, "c": 20})
    tab = TimeSeries(ward)
    editor = tab.table_editor
    pick_windows(tab, ("1", "1"))
    editor.act("column", role="subject", value="bed")
    editor.act("role", role="causes", name="heat", value=True)
    editor.act("role", role="effects", name="heat", value=False)
    editor.act("cuts", name="heat", value="39")
    editor.act("reference", name="drug", value="none")
    editor.act("reference", name="heat", value="> 39")
    frame = tab.found.to_frame()
    assert dict(zip(frame["state"], frame["alpha"], strict=True)) == pytest.approx(
        {"<= 39": -3, "high": 5, "low": 2}
    )
    tab.stepper.act("excerpt", name="subject", value="2")
    walk(tab)


def test_a_bad_question_hides_the_old_answer_and_a_bad_file_changes_nothing():
    tab = TimeSeries(EXACT.simulate())
    tab.table_editor.act("lag", index=0, side=1, value="soon")
    assert tab.found is None
    assert "'soon' is not a span of time" in text(tab.stepper)
    assert tab.toolbar.act("table", suffix=".csv") is None
    tab.table_editor.act("lag", index=0, side=1, value="2")
    found = tab.found
    tab.toolbar.act("upload", file=cp.Upload("notes.csv", b"a,b\nred,green\nblue,pink\n"))
    assert "no column of numbers" in tab.toolbar.notice["text"]
    assert tab.found is found


def test_a_stray_word_among_readings_is_reported():
    diary = EXACT.simulate().astype({"glucose": object})
    diary["pulse"] += np.arange(len(diary)) / 7
    diary.loc[40, "glucose"] = "oops"
    tab = TimeSeries()
    assert upload(tab, diary) is None
    assert "line 42" in text(tab.stepper)
    tab.table_editor.act("role", role="effects", name="glucose", value=False)
    assert tab.found.effects == ("pulse",)


def test_a_long_solve_can_be_cancelled_or_overtaken(monkeypatch):
    tab, gate, solve = TimeSeries(EXACT.simulate()), threading.Event(), Question.solve
    monkeypatch.setattr("causalprism_widgets.timeseries.store._QUICK_CELLS", 0)
    monkeypatch.setattr(Question, "solve", lambda *given: gate.wait() and solve(*given))
    tab.table_editor.act("add_window")
    assert tab.store.found is None
    assert "Cancel" in text(tab.stepper)
    tab.stepper.act("cancel")
    assert actions(tab.stepper, "solve") == [{}]
    tab.stepper.act("solve")
    tab.table_editor.act("add_window")
    gate.set()
    assert len(tab.found.design.windows) == 4 + 2


@pytest.mark.parametrize(
    "table",
    [
        {"a": [1, 0, 1], "e": [2.5, 3.5, 1.5]},
        {"a": [1] * 30, "e": np.sin(np.arange(30))},
        {"a": [0, 1, 1] * 10, "e": [7.5] * 30},
        {"a": [0, 1, 1] * 10, "e": [2.5] + [None] * 29, "f": np.sin(np.arange(30))},
        {"time": [f"08:{m:02}" for m in range(30)], "a": [0, 1, 1] * 10, "e": np.sin(range(30))},
    ],
    ids=["three rows", "no variation", "flat effect", "blank effect", "times of day"],
)
def test_every_step_of_an_odd_table_is_shown(table):
    tab = TimeSeries()
    assert upload(tab, pd.DataFrame(table)) is not None
    walk(tab)


def test_a_finance_file_stays_small_on_screen(public_data):
    tab = TimeSeries(public_data / "finance/returns/random-rels_40_1_3.csv.gz")
    tab.table_editor.act("add_window")
    tab.table_editor.act("add_window")
    assert tab.found.significant.shape == (75, 25)
    tab.stepper.act("go", value=2)
    tab.stepper.act("focus", cause=0)
    tab.stepper.act("excerpt", name="is_whole", value=True)
    assert "<i>α</i><sub>1</sub>" in tab.stepper.html
    assert len(tab.stepper.html) < 300_000
    walk(tab)


def test_the_saved_table_is_the_result_with_its_names_as_text():
    tab = TimeSeries(EXACT.simulate().rename(columns={"meal": "=1+1"}))
    saved = pd.read_csv(io.BytesIO(tab.toolbar.act("table", suffix=".csv").data))
    assert saved["cause"][0] == "'=1+1"
    workbook = io.BytesIO(tab.toolbar.act("table", suffix=".xlsx").data)
    sheet = pd.read_excel(workbook, engine="openpyxl")
    assert sheet["cause"][0] == "=1+1"
    assert sheet["alpha"].tolist() == pytest.approx(tab.found.to_frame()["alpha"].tolist())


def test_the_forest_plot_draws_each_interval_beside_the_truth():
    story = cp.Story()
    found = story.solve()
    traces = figures.forest(found, "glucose", story=story).to_plotly_json()["data"]
    rows = found.impacts_on("glucose")
    assert [trace["x"] for trace in traces[:6]] == rows[["low", "high"]].to_numpy().tolist()
    assert traces[6]["x"] == [25, 45, 0, -30, -10, -20]


def test_a_window_is_shaded_from_its_first_lag_to_its_last():
    series = pd.DataFrame({"a": np.isin(range(30), [10, 20]), "e": np.sin(np.arange(30))})
    found = cp.impacts(series, [(2, 4)], "a", "e")
    shade = figures.series_with_windows(found, "e", shaded=found.causes[0]).to_plotly_json()
    assert (shade["data"][1]["x"], shade["data"][1]["width"]) == ([13, 23], [3, 3])


def test_thinning_a_long_series_keeps_its_extremes():
    random = np.random.default_rng(0)
    series = pd.DataFrame({"a": random.random(50_000) < 0.1, "e": random.normal(size=50_000)})
    figure = figures.series_with_windows(cp.impacts(series, [1], "a", "e"), "e").to_plotly_json()
    [line] = [trace["y"] for trace in figure["data"] if trace.get("name") == "e"]
    assert len(line) < 1000
    assert (min(line), max(line)) == (series["e"].min(), series["e"].max())


def test_the_tab_opens_on_the_responses_with_the_paper_and_the_truth_beside_them():
    tab = TimeSeries(cp.Story(days=60))
    tab.story_editor.act("switch", name="dose_when_high", value=True)
    traces = tab.stepper.answer.curves.to_plotly_json()["data"]
    _, true, found, paper = (trace["y"] for trace in traces if trace["yaxis"] == "y2")
    assert true[::2] == [0, 0, *[-30] * 6]
    assert found == pytest.approx(true[::2], abs=3)
    assert paper[0] > 5
    assert "glucose seems to prompt dose" in text(tab.stepper)


def test_state_is_traits_and_a_closed_tab_follows_nothing():
    tab, slider, seen = TimeSeries(EXACT), ipywidgets.IntSlider(max=6), []
    tab.observe(lambda change: seen.append(change.name), ["story", "found"])
    ipywidgets.link((slider, "value"), (tab.stepper, "step"))
    slider.value = 2
    assert (tab.step, tab.stepper.view) == (2, "steps")
    tab.stepper.effect = "pulse"
    assert "on pulse" in text(tab.story_editor).lower()
    assert tab.stepper.views.effect == "pulse"
    tab.story = cp.Story(days=9)
    assert {*seen} == {"story", "found"}
    tab.toolbar.act("undo")
    assert tab.story == EXACT
    tab.close()
    assert tab.store._watchers == []


def test_the_missing_field_is_in_per_cent():
    tab = TimeSeries(EXACT)
    for typed, share in (("10", 0.1), ("2,5%", 0.025)):
        tab.story_editor.act("setting", name="missing", value=typed)
        assert tab.story.missing == share


def test_logs_come_and_go_and_a_draft_holds_them():
    diary, tab = EXACT.simulate(), TimeSeries(keep_draft=True)
    upload(tab, diary[["time", "glucose"]])
    for name in ("meal", "dose", "run", "run"):
        data = diary.loc[diary[name], ["time"]].to_csv(index=False).encode()
        tab.toolbar.act("upload", file=cp.Upload(f"{name}.csv", data), is_log=True)
    assert tab.store.question.causes == ("meal", "dose", "run")
    assert impact(tab, "dose", "glucose", 5) == pytest.approx(-30)
    tab.table_editor.act("cuts", name="glucose", value="100")

    draft, later = tab.toolbar.draft(), TimeSeries(keep_draft=True)
    later.toolbar.act("restore", draft=draft.text, **draft.files)

    assert later.store.question == tab.store.question
    assert impact(later, "dose", "glucose", 5) == pytest.approx(-30)
    walk(later)
    later.table_editor.act("remove_log", index=1)
    assert later.store.question.causes == ("meal", "run")
    later.toolbar.act("restore", draft="{}")
    assert "damaged" in later.toolbar.notice["text"]


def test_the_tab_asks_about_codes_subjects_and_sheets():
    random = np.random.default_rng(0)
    trials = pd.DataFrame(
        {"mouse": np.repeat(list("abc"), 200), "kind": random.integers(0, 4, 600)}
    )
    trials["kind"] *= random.random(600) < 0.4
    trials["signal"] = 2.5 * trials["kind"].shift() + random.normal(size=600)
    with pd.ExcelWriter(workbook := io.BytesIO()) as writer:
        for sheet in ("pilot", "study"):
            trials.to_excel(writer, sheet_name=sheet, index=False)
    tab = TimeSeries()
    tab.toolbar.act("upload", file=cp.Upload("mice.xlsx", workbook.getvalue()))
    assert "Which sheet of mice.xlsx?" in text(tab.toolbar)
    tab.toolbar.act("sheet", value="study")
    assert "Are they separate series" in text(tab.stepper)
    tab.stepper.act("answer", **actions(tab.stepper, "answer")[0])
    assert "Are 1 to 3 amounts, or codes?" in text(tab.table_editor)
    assert {*tab.found.to_frame()["state"]} == {"per unit"}
    tab.table_editor.act("categories", name="kind", value=True)
    assert {*tab.found.to_frame()["state"]} == {"1", "2", "3"}
    walk(tab)


def test_measurements_alone_ask_for_a_log_and_the_picture_opens_where_its_events_begin():
    diary = cp.Story(days=20, missing=0).simulate()
    tab = TimeSeries()
    upload(tab, diary[["time", "glucose"]])
    assert "There is no cause yet but the past of glucose" in text(tab.stepper)
    late = diary[1000:]
    meals = late.loc[late["meal"] > 0, ["time", "meal"]]
    log = cp.Upload("meals.csv", meals.to_csv(index=False).encode())
    tab.toolbar.act("upload", file=log, is_log=True)
    points = tab.stepper.excerpt.points(tab.found.design)
    assert points.start > 900
    assert any(time in points for time in meals.index)
    assert "glucose rises with meal" in text(tab.stepper)


def test_the_papers_steps_say_so_when_they_mislead():
    for story, misleads in [(cp.Story(), False), (cp.Story(dose_when_high=True), True)]:
        stepper = ImpactStepper(story, effect="glucose", step=-1)
        assert ("take your answer from Responses" in text(stepper)) == misleads


def test_the_right_side_is_not_called_the_shift_that_the_step_before_shows():
    averages, system = (ImpactStepper(EXACT, effect="glucose", step=step) for step in (1, 2))
    equations = system.views.equations
    assert not np.allclose(equations.right_side, equations.shifts)
    assert "Shift" in text(averages)
    assert "its apparent impact B, the shift scaled to one event" in text(system)
