import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

import causalprism as cp
from causalprism import limits

NETWORK = cp.Network(
    [
        cp.Node("A", ["no", "yes"], cpd=[0.4, 0.6]),
        cp.Node("B", ["<script>", "=1+1"], ["A"], cpd=[[0.7, 0.3], [0.2, 0.8]]),
        cp.Node("C", ["no", "yes"], ["B"], cpd=[[0.6, 0.4], [0.1, 0.9]]),
    ]
)
MIXTURE = cp.Mixture([({}, 0.5), ({"B": "<script>"}, 0.3), ({"A": "no", "C": "yes"}, 0.2)])


@pytest.fixture
def tab(app, tmp_path):
    cp.write_network(NETWORK, tmp_path / "graph.dagitty")
    cp.sample(NETWORK, MIXTURE, rows=20_000, seed=1).to_csv(tmp_path / "treated.csv", index=False)
    cp.sample(NETWORK, rows=20_000, seed=2).to_csv(tmp_path / "control.csv", index=False)
    app.press("Your data")
    return app.wait_for(".cp-data-welcome")


def upload(tab, place, path):
    tab.upload(tab.page.get_by_label(place, exact=True).locator("label.cp-button"), path)


def weights(page):
    rows = page.locator(".cp-weights tbody tr").all()
    cells = [row.locator("td").all_inner_texts() for row in rows]
    return {target.strip(): float(weight.rstrip("%")) / 100 for target, weight, *_ in cells}


def assert_planted(found):
    # About three standard errors of the least certain weight, at 20,000 rows.
    assert found == pytest.approx({str(target): weight for target, weight in MIXTURE}, abs=0.03)


def test_from_files_to_a_table_and_a_report(tab, tmp_path):
    page = tab.page
    upload(tab, "Graph", tmp_path / "graph.dagitty")
    upload(tab, "Mixed rows", tmp_path / "treated.csv")
    dropped = page.evaluate_handle(
        "csv => { const d = new DataTransfer(); d.items.add(new File([csv], 'c.csv')); return d }",
        (tmp_path / "control.csv").read_text(),
    )
    page.get_by_label("Baseline rows", exact=True).dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".cp-data-nodes")).to_contain_text("=1+1")
    tab.press("Run")
    tab.wait_for(".cp-headline")
    assert_planted(weights(page))
    expect(page.get_by_role("img", name="Targets")).to_contain_text("do(B=<script>)")

    (tmp_path / "cut.csv").write_text("A,B,C\nno,=1+1,no\nno,=1+1,yes\nno,=1")
    upload(tab, "Mixed rows", tmp_path / "cut.csv")
    expect(tab.notice).to_contain_text("cut short")
    expect(page.locator(".stale")).to_have_count(0)

    tab.press("Download")
    table = pd.read_csv(tab.download("Targets and weights (CSV)"))
    assert_planted(dict(zip(table["target"], table["weight"], strict=True)))
    report = shutil.copy(tab.download("Report"), tmp_path / "report.html")
    tab.open(report.as_uri(), ready="cp-plot .bars")  # any outside request fails the test
    assert_planted(weights(page))
    expect(page.get_by_role("img", name="Targets")).to_contain_text("do(B=<script>)")


def test_drawing_a_graph_and_uploading_50_mb(tab, tmp_path):
    page = tab.page
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 10**6)
    upload(tab, "Mixed rows", tmp_path / "huge.csv")
    expect(tab.notice).to_contain_text("huge.csv is 201 MB; the limit for an upload is 200 MB.")

    upload(tab, "Baseline rows", tmp_path / "control.csv")
    tab.press("Draw over the columns")
    tab.connect("A", "B")
    for label, name in [("Cause", "B"), ("Effect", "C")]:
        page.get_by_label(label, exact=True).filter(visible=True).press(name)
        tab.settle()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(tab.canvas.locator(".cp-edge")).to_have_count(2)
    tab.connect("C", "A")
    expect(tab.notice).to_contain_text("A → B → C → A is a cycle")
    expect(tab.canvas.locator(".cp-edge.fault")).to_have_count(3)
    tab.press("Done")

    header, rows = (tmp_path / "treated.csv").read_text().split("\n", 1)
    rows = rows.replace("\n", ",some words that make the line longer\n")
    copies = 50 * 10**6 // len(rows) + 1
    (tmp_path / "large.csv").write_text(f"{header},note\n{rows * copies}")
    # On an idle machine the upload would be over before a click from outside arrived.
    page.evaluate("""() => new MutationObserver((_, watcher) => {
        const cancel = document.querySelector("[aria-label='Cancel the upload']");
        if (cancel) watcher.disconnect(), cancel.click();
    }).observe(document.body, { childList: true })""")
    upload(tab, "Mixed rows", tmp_path / "large.csv")
    expect(page.locator(".cp-notice.busy, .cp-progress, [title='large.csv']")).to_have_count(0)
    upload(tab, "Mixed rows", tmp_path / "large.csv")
    tab.wait_for("[title='large.csv']").wait_for(".cp-data-banner.good")
    tab.press("Run")
    tab.wait_for(".cp-headline")
    expect(page.locator(".cp-headline")).to_contain_text(f"From {20_000 * copies:,} rows")
    found = weights(page)
    assert_planted({str(target): found[str(target)] for target in MIXTURE.targets})

    tab.reload(ready=".cp-headline")
    expect(tab.canvas.locator(".cp-edge")).to_have_count(2)
    assert weights(page) == found

    # A file past the limit is not kept, so the page asks before it is left.
    (tmp_path / "larger.csv").write_text(f"{header},note\n{rows * 2 * copies}")
    assert (tmp_path / "larger.csv").stat().st_size > limits.KEPT_BYTES
    upload(tab, "Mixed rows", tmp_path / "larger.csv")
    tab.wait_for("[title='larger.csv']").wait_for(".cp-data-banner.good")
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    tab.reload(ready=".cp-yourdata .cp-edge")
    assert asked == ["beforeunload"]
    expect(tab.notice).to_contain_text("Add larger.csv again")
