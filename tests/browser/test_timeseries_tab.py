"""The Time series tab, used with the mouse."""

import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import causalprism as cp

MARKUP = "<img src=x>"


def number(text):
    return float(text.replace("−", "-"))


def test_the_story_and_then_a_dated_diary_give_their_planted_impacts(app, tmp_path):
    page, tab = app.page, app.page.locator(".cp-series")
    heading = tab.locator(".cp-narration h2")
    app.press("Time series")
    expect(heading).to_have_text("glucose rises with meal, and falls with dose and run")
    app.press("The paper's steps")
    expect(heading).to_have_text("Mark the windows")

    app.type("Noise", "0")
    app.type("Impact of dose on glucose, 45 min–2 h", "-17")
    expect(page.get_by_label("Found for dose on glucose, 45 min–2 h")).to_have_text("−17.0")
    page.get_by_label("A dose with every meal").click()
    expect(page.get_by_label("Found for meal on glucose, 45 min–2 h")).to_have_text("28.0*")
    for _ in range(5):
        app.press("Next")
    expect(heading).to_have_text("Leave out dose [45 min–2 h]")

    # Ten days from the 3rd of March, so that no date shows whether its day comes first.
    story = cp.Story(days=10, noise=0.05).with_impact("meal", "glucose", (3, 8), 37)
    diary = story.simulate().rename(columns={"run": MARKUP})
    diary.to_csv(tmp_path / "diary.csv", index=False, date_format="%d/%m/%Y %H:%M")
    app.upload(tab.locator("label", has_text="Upload a table"), tmp_path / "diary.csv")
    app.press("Day first")
    for _ in range(3):
        app.press("Remove window 2")
    app.type("Start of window 1", "15min")
    app.type("End of window 1", "30min")
    app.press("Add a window")
    app.type("End of window 2", "2h")
    expect(tab.locator(".cp-window output")).to_have_text(["15–30 min", "45 min–2 h"])

    expect(tab.locator(".curves")).to_contain_text(MARKUP)
    app.press("The paper's steps")
    expect(tab.locator(".main")).to_contain_text("in steps of 15 min")
    for title in ("Compare averages", "Set up A·α = B", "Check the rank", "Solve for the impacts"):
        app.press("Next")
        expect(heading).to_have_text(title)
    # The interval is about ±0.25 wide.
    solved = tab.locator(".cp-solution .cp-number").nth(1)
    assert number(solved.inner_text()) == pytest.approx(37, abs=0.5)
    solved.click()
    expect(tab.locator(".cp-derivations")).to_contain_text("The impact of meal [45 min–2 h]")

    app.press("Last")
    shown = tab.locator(".cp-impacts tr.link", has_text="meal").nth(1).locator(".impact")
    assert number(shown.inner_text()) == pytest.approx(37, abs=0.5)
    expect(tab.locator('.cp-edge[data-source="meal"][data-target="glucose"]')).to_have_count(1)
    expect(tab.locator("cp-plot")).to_contain_text(f"{MARKUP}, 15–30 min")

    app.press("Table")
    saved = pd.read_csv(app.download("Every impact as CSV"))
    assert saved["alpha"][1] == pytest.approx(37, abs=0.5)
    report = shutil.copy(app.download("Report"), tmp_path / "report.html")
    app.open(report.as_uri(), ready="cp-plot .main-svg")
    expect(page.locator("cp-plot .plot-container")).to_have_count(6)
    expect(page.locator(".cp-impacts")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_logs_and_choices_survive_a_reload_and_fit_every_screen(app, tmp_path):
    tab = app.page.locator(".cp-series")
    diary = cp.Story(days=20, noise=0.3, dose_when_high=True).simulate()
    diary[["time", "glucose"]].to_csv(tmp_path / "glucose.csv", index=False)
    log = diary.melt("time", ["meal", "dose", "run"], "type").query("value")[["time", "type"]]
    log.assign(time=log["time"] + pd.Timedelta("4min")).to_csv(tmp_path / "log.csv", index=False)
    app.press("Time series")
    app.upload(tab.locator("label", has_text="Upload a table"), tmp_path / "glucose.csv")
    app.upload(tab.locator("label", has_text="Add an event log"), tmp_path / "log.csv")
    app.press("Remove window 1")

    app.reload(ready=".cp-series .cp-impacts")

    expect(tab.locator(".cp-window output")).to_have_text(["30 min", "45 min–1 h", "75 min–2 h"])
    shown = tab.locator(".cp-impacts tr.link", has_text="dose").last.locator(".impact")
    assert number(shown.inner_text()) == pytest.approx(-30, abs=2)
    app.check_widths(390, 820, 1920)
    app.press("The paper's steps")
    for _ in range(6):
        app.press("Next")
        app.check_widths(390, 820)
    app.press("Story")
    app.check_widths(390, 820, 1366)
    report = shutil.copy(app.download("Report"), tmp_path / "report.html")
    app.open(report.as_uri(), ready="cp-plot .main-svg").check_widths(390, 820, 1366)


def test_the_labels_of_arrows_that_cross_stay_apart(app, tmp_path):
    random = np.random.default_rng(0)
    events = pd.DataFrame(random.random((400, 2)) < 0.2, columns=["a", "b"])
    effects = events.shift(fill_value=False).astype(float) @ np.array([[20.1, -6.13], [-7.5, 3.25]])
    events.join(effects.set_axis(["e", "f"], axis=1) + 50).to_csv(tmp_path / "x.csv", index=False)
    app.press("Time series")
    app.upload(app.page.locator("label", has_text="Upload a table"), tmp_path / "x.csv")
    app.press("Links")
    labels = app.page.locator(".cp-edge-label")
    expect(labels).to_have_text(["+20.1", "−7.5", "−6.13", "+3.25"])
    boxes = [label.bounding_box() for label in labels.all()]
    for one, other in combinations(boxes, 2):
        across, down = abs(one["x"] - other["x"]), abs(one["y"] - other["y"])
        assert across > max(one["width"], other["width"]) or down > one["height"]
