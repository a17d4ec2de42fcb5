"""Results on measurements and on screens, used with the mouse at every width."""

import pandas as pd
from playwright.sync_api import expect

import causalprism as cp
from causalprism_widgets import mixture_report

WIDTHS = (390, 820, 1920, 1366)


def names(page):
    return page.locator(".cp-condition-list tbody th button").all_inner_texts()


def test_the_samples_of_measurements_and_of_a_screen(app, tmp_path):
    page = app.page
    app.press("Your data")
    app.wait_for(".cp-data-welcome").press("a drug, in measurements")
    app.wait_for(".cp-profiles .main-svg").check_widths(*WIDTHS)
    expect(app.canvas.locator(".cp-edge.added")).to_have_count(1)
    expect(app.canvas.locator(".cp-node[style] > text")).to_have_text(["Mek", "Akt"])
    report = app.download("Report").rename(tmp_path / "report.html")
    app.press("Tables")
    app.check_widths(*WIDTHS)

    app.press("Remove the graph, and learn one")
    app.press("Run")
    app.wait_for(".cp-data-graph cp-graph .cp-edge.added").check_widths(*WIDTHS)
    assert len(pd.read_csv(app.download("Download the graph"))) >= 7

    app.press("Sample data")
    app.press("A CRISPR screen, in counts, with no graph")
    app.wait_for(".cp-condition-grid").check_widths(*WIDTHS)
    app.press("Condition")
    listed = names(page)
    assert listed == sorted(listed)
    row = page.locator(".cp-condition-grid tbody tr").last
    guide = row.locator("th").inner_text()
    row.locator("td").first.click()
    app.wait_for(".cp-profiles .main-svg").check_widths(*WIDTHS)
    expect(page.locator(".cp-data-opened h2")).to_have_text(guide)
    expect(page.locator(".cp-changes .response").first).to_be_hidden()
    page.keyboard.press("Enter")  # the way back has the focus
    expect(page.locator(".cp-condition-list")).to_be_visible()
    assert names(page) == listed

    app.open(report.as_uri(), ready=".cp-profiles .main-svg").check_widths(*WIDTHS)
    expect(page.locator("cp-graph .cp-edge.added")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Every change").click()
    assert set(pd.read_csv(download.value.path())["node"]) == {"Mek", "Akt"}


def test_a_report_of_500_conditions_sorts_finds_pages_and_opens(visit, tmp_path):
    network = cp.example("knock-out").network
    found = [
        cp.disentangle(network, cp.sample(network, mixture, rows=2000, seed=1))
        for mixture in (
            cp.Mixture([({}, 1 - share), ({"Kinase": "off"}, share)]) for share in (0, 0.4, 0.9)
        )
    ]
    results = {f"guide {n}": found[n % 2] for n in range(1, 500)} | {"<b>best": found[2]}
    (tmp_path / "report.html").write_text(mixture_report(results), "utf-8")
    page = visit.page
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_role("status")).to_have_text("1–20 of 500")
    page.get_by_role("button", name="Share hit").click()
    assert names(page)[0] == "<b>best"
    for label in ("Condition", "Next conditions"):
        page.get_by_role("button", name=label, exact=True).click()
    assert names(page)[:2] == ["guide 20", "guide 21"]
    page.get_by_label("Find a condition or node").press_sequentially("e 41")
    assert names(page) == ["guide 41", *(f"guide {n}" for n in range(410, 420))]
    page.locator(".cp-condition-list tbody tr").first.click()
    opened = page.locator("#condition-41")
    expect(opened.get_by_role("img", name="Targets")).to_contain_text("do(Kinase=off)")
    expect(page.locator("h2", has_text="Condition").filter(visible=True)).to_have_count(1)
    page.get_by_role("link", name="Back to all conditions").click()
    expect(page.get_by_role("status")).to_have_text("1–11 of 11")
    visit.check_widths(*WIDTHS)
