"""The Time series tab, used with the mouse."""

import shutil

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

    app.press("First")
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
    expect(page.locator("cp-plot .plot-container")).to_have_count(4)
    expect(page.locator(".cp-impacts")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
