import pandas as pd
from playwright.sync_api import expect

from browsing import PATIENCE_MS


def test_run_cancel_download_and_ask_for_rows(app):
    page = app.page
    app.example("Example C.1")
    app.press("Study")
    app.wait_for(".cp-curves")
    app.type("Numbers of nodes", "3, 5")
    app.type("Numbers of rows", "100, 1000")
    app.type("Problems at each point", "1000")
    page.get_by_role("button", name="Run the study").click()
    curves = page.locator(".cp-study-curve")
    for place, points in enumerate([4, 4, 8]):
        expect(curves.nth(place).locator(".point")).to_have_count(points, timeout=PATIENCE_MS)
    app.press("Cancel")
    status = page.locator(".cp-study-status")
    expect(status).to_contain_text("of 6,000 problems")
    solved = int(status.inner_text().removeprefix("Stopped after ").split()[0])

    page.get_by_label("Metric", exact=True).select_option(label="Misplaced weight")
    expect(curves.first.locator(".ytitle")).to_have_text("Misplaced weight")
    app.press("Download CSV")
    assert len(pd.read_csv(app.download("Every run"))) == 2 * solved

    planner = page.locator(".cp-planner")
    expect(planner).to_contain_text("Example C.1")
    app.type("Most misplaced weight, in percent", "20")
    app.press("Find the rows needed")
    expect(planner.locator("output.settled")).to_have_count(2, timeout=PATIENCE_MS)
    expect(planner.locator(".point").first).to_be_visible()
    overflowing = "cards => cards.filter(c => c.scrollHeight > c.clientHeight + 1).length"
    assert page.locator(".cp-study :is(.cp-card, .cp-scroll)").evaluate_all(overflowing) == 0

    app.press("Workbench")
    app.example("Example C.2")
    app.press("Study")
    expect(planner).to_contain_text("Example C.2")
    expect(planner.locator("output")).to_have_count(0)
