"""The Workbench under Voilà, with only the mouse and the keyboard."""

import contextlib
import re
import time
import urllib.error
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

import causalprism as cp
from browsing import Visit, kill, served_app

C2_ANSWER = {"do(V1=0)": "1/2", "do(V1=0, V2=0)": "1/3", "do(V1=0, V2=0, V3=0)": "1/6"}


def open_file(app, path):
    app.upload(app.page.locator("label", has_text="Open"), path)


def test_draw_type_mix_step_and_reload(app):
    app.press("New")
    for across, down in [(0.15, 0.7), (0.5, 0.25), (0.8, 0.7)]:
        app.click_canvas(across, down)
    app.connect("V1", "V2")
    app.connect("V2", "V3")
    app.type("P(V3=0 | V2=0)", "0.9")
    app.type("P(V3=0 | V2=1)", "1/3")
    app.node("V2").click()
    app.type("P(V2=0 | V1=0)", "0.2", then="Tab")
    for text in ("0.8", "0.65", "0.35"):
        app.page.keyboard.type(text)
        app.page.keyboard.press("Tab")
    app.add_target({"V2": "1"}, "0.3")
    app.add_target({"V2": "1", "V3": "0"}, "0.45")
    while app.page.get_by_role("button", name="Next", exact=True).is_enabled():
        app.press("Next")
    answer = {"no intervention": "0.25", "do(V2=1)": "0.3", "do(V2=1, V3=0)": "0.45"}
    assert app.answer() == answer
    saved = cp.read_problem(cp.Upload("saved.json", app.download("Save").read_bytes()))
    assert saved.network["V2"].cpd.tolist() == [[0.2, 0.8], [0.65, 0.35]]

    app.reload()
    expect(app.page.get_by_label("P(V3=1 | V2=1)")).to_have_value("2/3")
    app.press("Last")
    assert app.answer() == answer


def test_mistakes_are_named_and_lose_nothing(app):
    page = app.page
    app.connect("V3", "V1")
    expect(app.notice).to_contain_text("V1 → V3 → V1 is a cycle")
    expect(app.canvas.locator(".cp-edge.fault")).to_have_count(2)

    app.type("Weight of target 1", "-0.2")
    expect(app.notice).to_contain_text("cannot be -0.2")
    expect(page.get_by_label("Weight of target 1", exact=True)).to_have_value("0.5")

    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    for first, second in [("0.5", "0.4"), ("0.7", "0.2")]:
        app.type("P(V3=0 | V1=1, V2=0)", first, then="Tab")
        page.keyboard.type(f"{second}\n")
        expect(page.locator(".cp-cpd [role=alert]")).to_contain_text("sums to 0.9")
        app.press("Revert")

    app.node("V2").click()
    page.keyboard.press("Delete")
    expect(app.notice).to_contain_text("V2 was also taken out of 2 targets")
    app.press("Last")
    assert app.answer() == {"do(V1=0)": "5/6", "do(V1=0, V3=0)": "1/6"}
    page.keyboard.press("ControlOrMeta+z")
    expect(page.locator(".cp-answer tbody tr")).to_have_count(3)
    assert app.answer() == C2_ANSWER

    name = "<b>$x_1$"
    app.node("V1").dblclick()
    page.keyboard.type(f"{name}\n")
    expect(page.locator(".cp-answer")).to_contain_text(f"do({name}=0)")
    app.settle()
    expect(app.canvas.locator("text", has_text=name)).to_be_visible()
    expect(page.locator(".flow cp-plot .textpoint", has_text=name)).to_be_visible()
    expect(page.locator(".cp-app mjx-container")).to_have_count(0)


def test_moving_pasting_explaining_and_a_burst_of_clicks(app):
    page = app.page
    start = app.node("V2").bounding_box()
    app.node("V2").hover()
    page.mouse.down()
    page.mouse.move(start["x"] + 140, start["y"] + 20, steps=4)
    page.mouse.up()
    app.settle()
    assert app.node("V2").bounding_box()["x"] > start["x"] + 100

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('0,1\\t0,9\\r\\n20%\\t80%\\r\\n')")
    page.get_by_label("P(V3=0 | V1=1, V2=0)").click()
    page.keyboard.press("ControlOrMeta+v")
    expect(page.get_by_label("P(V3=1 | V1=1, V2=1)")).to_have_value("0.8")

    for name, times in [("Next", 30), ("Back", 2)]:
        page.get_by_role("button", name=name, exact=True).click(click_count=times)
    app.settle()
    expect(page.locator(".cp-transport output")).to_have_text("Step 7 of 9")
    drawn = """plots => plots.map(plot => JSON.stringify(plot.firstChild.data.map(t => t.x))
        == JSON.stringify(JSON.parse(plot.dataset.figure).data.map(t => t.x)))"""
    assert page.locator("cp-plot").evaluate_all(drawn) == [True, True]
    page.locator(".cp-matrix button").first.click()
    expect(page.locator(".cp-derivations")).to_contain_text("P(V3=0 | V1=0, V2=0)")

    app.press("Sampled")
    app.type("Rows", "20.000")
    expect(page.get_by_label("Rows", exact=True)).to_have_value("20000")
    page.locator(".cp-narration").click()
    page.keyboard.press("End")
    expect(page.locator(".cp-answer th", has_text="the default")).to_be_visible()


def test_a_link_and_a_handout_carry_the_problem(app, browser, server, tmp_path):
    app.example("knock-out")
    app.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    app.press("Copy link")
    expect(app.notice).to_contain_text("Link copied")
    link = app.page.evaluate("navigator.clipboard.readText()")
    assert "token" not in link
    app.example("C.1")
    app.press("More")
    handout = app.download("Export a handout with every step").rename(tmp_path / "handout.html")

    app.page.goto("about:blank")
    app.open(link)
    title = app.page.get_by_label("Title of the problem")
    expect(title).to_have_value("A gene knock-out that strays")
    app.press("Undo")
    expect(title).to_have_value(re.compile("C.1"))

    app.open(handout.as_uri())
    expect(app.page.locator("article")).to_have_count(6)
    expect(app.page.locator("cp-plot .main-svg").first).to_be_visible()


def test_real_networks(app, public_data):
    open_file(app, public_data / "networks" / "sachs.bif")
    app.add_target({"Mek": "LOW"}, "0.3")
    app.add_target({"Mek": "LOW", "PKA": "HIGH"}, "0.2")
    app.add_target({"Mek": "LOW", "PKA": "HIGH", "Akt": "LOW"}, "0.15")
    app.press("Last")
    assert app.answer() == {
        "no intervention": "0.35",
        "do(Mek=LOW)": "0.3",
        "do(PKA=HIGH, Mek=LOW)": "0.2",
        "do(PKA=HIGH, Mek=LOW, Akt=LOW)": "0.15",
    }
    open_file(app, public_data / "networks" / "alarm.bif")
    app.press("Enlarge the canvas")
    app.add_target({"HR": "LOW", "CO": "LOW"}, "0.4")
    app.press("Shrink the canvas")
    app.press("Last")
    assert app.answer() == {"no intervention": "0.6", "do(HR=LOW, CO=LOW)": "0.4"}


def test_the_server_needs_its_token_and_listens_on_loopback_only(server):
    listening = [c for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(server.address.partition("?")[0]) as page:
        assert "/login" in page.url
    with pytest.raises(urllib.error.HTTPError, match="403"):
        opener.open(server.address.partition("?")[0] + "voila/api/contents")


def test_ten_sessions_keep_their_own_state_and_outlive_their_kernels(browser):
    with served_app() as server, contextlib.closing(browser.new_context()) as context:
        visits = [Visit(context).open(server.address) for _ in range(10)]
        for number, visit in enumerate(visits):
            visit.type("Weight of target 1", f"0.0{number}1")
        for number, visit in enumerate(visits):
            weight = visit.page.get_by_label("Weight of no intervention")
            expect(weight).to_have_text(f"{0.5 - float(f'0.0{number}1'):.3f}")
        for visit in visits[1:]:
            visit.page.goto("about:blank")
        # The kernels of the pages that left end, which leaves this page's and a preheated one.
        deadline = time.monotonic() + 30
        while len(server.children()) > 2 and time.monotonic() < deadline:
            time.sleep(0.2)
        assert len(server.children()) <= 2
        for kernel in server.children():
            kill(kernel)
        weight = visits[0].reload().page.get_by_label("Weight of target 1", exact=True)
        expect(weight).to_have_value("0.001")
