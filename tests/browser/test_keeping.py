"""Nothing that a user does, or that befalls the server, loses work."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

import causalprism as cp
from browsing import Visit, kill, served_app
from causalprism.problems.saved import problem_to_link

SAVED = Path(__file__).parents[1] / "saved"


def saved(app):
    return cp.read_problem(cp.Upload("saved.json", app.download("Save").read_bytes()))


def test_released_drafts_open_and_what_replaces_them_leaves_a_way_back(visit, server):
    drafts = {
        "causalprism.draft": (SAVED / "version-1.link").read_text().strip(),
        "causalprism.draft.graph": (SAVED / "version-1.graph-draft").read_text().strip(),
    }
    page = visit.open(server.address.partition("?")[0], ready=".cp-login").page
    page.evaluate(f"Object.assign(localStorage, {json.dumps(drafts)})")
    released = cp.read_problem(SAVED / "version-1.json")
    assert saved(visit.open(server.address)) == released

    visit.press("Your data")
    expect(visit.canvas.locator(".cp-edge")).to_have_count(2)
    visit.connect("Dose", "Sleep")
    visit.press("Try sample data")
    visit.wait_for(".cp-headline")
    page.evaluate(f"location.hash = 'problem={problem_to_link(cp.example('C.1'))}'")
    title = page.get_by_label("Title of the problem")
    expect(title).to_be_visible()
    expect(title).to_have_value(cp.example("C.1").title)
    visit.settle()

    visit.reload()
    expect(title).to_have_value(cp.example("C.1").title)
    visit.press("Recent")
    visit.press("Open An earlier draft")
    assert saved(visit) == released
    visit.press("Your data")
    visit.wait_for(".cp-headline").press("Recent")
    visit.press("Open a drawn graph of 3 nodes")
    expect(visit.canvas.locator(".cp-edge")).to_have_count(3)

    visit.press("Recent")
    visit.press("Forget all of it")
    expect(page.get_by_text("Nothing is kept in this browser.")).to_be_visible()
    files = """new Promise((done) => indexedDB.open("causalprism").onsuccess = ({ target }) =>
        target.result.transaction("files").objectStore("files").count().onsuccess =
            ({ target }) => done(target.result))"""
    assert page.evaluate(files) == 0


def test_hasty_hands_lose_nothing(app):
    page = app.page
    page.get_by_label("Name of the node").fill("Rain")
    page.get_by_label("P(V3=0 | V1=0, V2=0)").click()
    page.keyboard.type("0.7", delay=120)
    with page.expect_download() as download:
        page.keyboard.press("ControlOrMeta+s")
    problem = cp.read_problem(cp.Upload("saved.json", download.value.path().read_bytes()))
    assert problem.network["Rain"].cpd[0].tolist() == [0.7, 0.3]

    app.type("P(Rain=0 | V1=1, V2=0)", "0.9", then="Tab")
    page.keyboard.type("0.09\n")
    app.node("V1").click()
    expect(page.locator(".cp-cpd footer")).to_contain_text("Rain has red rows")
    assert saved(app).network["Rain"].cpd[2].tolist() == [0.9, 0.1]
    expect(app.notice).to_contain_text("The red rows of Rain are not applied")
    app.reload()
    expect(page.get_by_label("P(Rain=1 | V1=1, V2=0)")).to_have_value("0.09")
    expect(page.locator(".cp-cpd [role=alert]")).to_contain_text("sums to 0.99")

    page.get_by_label("Story of the problem").click()
    page.keyboard.type("Still typing")
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    page.keyboard.press("Tab")
    assert "Still typing" in saved(app).story

    slider = page.get_by_label("Slide the weight of target 1").bounding_box()
    middle = slider["x"] + slider["width"] / 2, slider["y"] + slider["height"] / 2
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(middle[0] + 99, middle[1])
    expect(page.get_by_label("Weight of target 2", exact=True)).to_have_value("0")
    page.wait_for_timeout(2000)
    page.mouse.move(*middle)
    page.mouse.up()
    expect(page.get_by_label("Weight of target 2", exact=True)).to_have_value("1/3")

    for name in ("Remove target 1", "Delete this node"):
        page.get_by_role("button", name=name).dblclick(delay=100)
        app.settle()
    left = saved(app)
    assert (left.network.names, len(left.components)) == (("V1", "V2"), 2)

    app.press("Your data")
    app.press("Try sample data")
    app.wait_for(".cp-headline")
    page.get_by_label("Stability", exact=True).select_option("200")
    page.get_by_role("button", name="Run", exact=True).dblclick(delay=100)
    app.settle()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()


def test_a_link_passes_the_login_and_a_stopped_server_is_told(browser):
    with served_app() as server, browser.new_context() as context:
        origin, _, token = server.address.partition("/?token=")
        link = f"{origin}/voila/render/app.ipynb#problem={problem_to_link(cp.example('B.1'))}"
        visit = Visit(context).open(link, ready=".cp-login")
        page = visit.page
        visit.type("Token", token[::-1])
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        visit.type("Token", server.address)
        title = visit.wait_for(".cp-narration").page.get_by_label("Title of the problem")
        expect(title).to_have_value(cp.example("B.1").title)
        visit.type("Title of the problem", "Mine")

        while len(server.children()) < 2:  # the spare kernel dies too
            page.wait_for_timeout(100)
        for kernel in server.children():
            kill(kernel)
        stopped = page.locator(".cp-stopped")
        expect(stopped).to_contain_text("Python has stopped")
        with page.expect_navigation():
            stopped.get_by_role("button", name="Reload").click()
        visit.wait_for(".cp-narration")
        expect(title).to_have_value("Mine")
        expect(stopped).to_have_count(0)

        for process in [*server.children(), server]:
            kill(process)
        expect(stopped).to_contain_text(re.compile("Your work is kept.*start it again"))
