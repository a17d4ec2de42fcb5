"""The app from a phone to a projector, by touch and by keyboard."""

from playwright.sync_api import expect

import causalprism as cp
from browsing import Visit

WIDTHS = (390, 820, 990, 1920, 1366)


def test_every_tab_and_handout_fits_every_width(app, tmp_path):
    page = app.page
    network = cp.random_network(2, states=6, seed=1)
    problem = cp.Problem.of(network, cp.random_mixture(network, targets=2, seed=1))
    cp.save_problem(problem, tmp_path / "six.json")
    app.check_widths(*WIDTHS)
    app.upload(page.locator("label", has_text="Open"), tmp_path / "six.json")
    app.press("Next")
    app.check_widths(*WIDTHS)
    app.press("More")
    handout = app.download("Export a handout with every step").rename(tmp_path / "handout.html")

    size = page.locator(".cp-narration h2").bounding_box()["height"]
    page.set_viewport_size({"width": 1920, "height": 1080})
    app.press("Present")
    stepper = page.locator(".cp-stepper")
    assert stepper.bounding_box()["width"] > page.evaluate("innerWidth") - 2
    assert page.locator(".cp-narration h2").bounding_box()["height"] > 1.7 * size
    page.keyboard.press("PageDown")
    expect(stepper).to_contain_text("Step 3 of")
    page.keyboard.press("Escape")
    page.wait_for_function(
        "!document.fullscreenElement && !document.querySelector('.cp-stepper[popover]')"
    )

    app.example(cp.example("knock-out").title)
    for name in ("Sampled", "Last"):  # a long table of false targets
        app.press(name)
    app.wait_for(".cp-answer small").check_widths(*WIDTHS)

    for name, ready in [("Time series", ".cp-series cp-plot"), ("Study", ".cp-planner")]:
        app.press(name)
        app.wait_for(ready).check_widths(*WIDTHS)
    app.press("Your data")
    app.wait_for(".cp-data-welcome").check_widths(*WIDTHS)
    app.press("Try sample data")
    app.wait_for(".cp-headline").check_widths(*WIDTHS)
    report = app.download("Report").rename(tmp_path / "report.html")
    for file in (handout, report):
        app.open(file.as_uri(), ready="cp-plot .main-svg").check_widths(*WIDTHS)


def test_a_phone_steps_guesses_and_draws(browser, server):
    phone = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
    with browser.new_context(**phone) as context:
        visit = Visit(context)
        page, screen = visit.page, context.new_cdp_session(visit.page)
        page.goto(server.address)
        next_step = page.get_by_role("button", name="Next", exact=True)
        next_step.wait_for()
        assert page.evaluate("'Plotly' in window"), "loading it now would hold up a click"
        expect(next_step).to_be_in_viewport(ratio=1)
        page.get_by_label("Predict first").tap()
        next_step.tap()
        page.get_by_label("Guess for 0").fill("1")
        page.keyboard.press("Enter")
        expect(page.locator(".cp-marks .good")).to_have_count(2)

        def middle(name):
            box = visit.node(name).bounding_box()
            return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

        def swipe(start, end):
            for step in range(7):
                x, y = (a + (b - a) * step / 6 for a, b in zip(start, end, strict=True))
                kind = "touchMove" if step else "touchStart"
                touch = {"type": kind, "touchPoints": [{"x": x, "y": y}]}
                screen.send("Input.dispatchTouchEvent", touch)
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        visit.canvas.tap(position={"x": 30, "y": 30})
        expect(visit.node("V4")).to_be_visible()
        visit.canvas.scroll_into_view_if_needed()
        swipe(middle("V4"), middle("V1"))
        expect(visit.canvas.locator(".cp-edge")).to_have_count(4)
        # From empty space, a finger scrolls the page.
        box = visit.canvas.bounding_box()
        swipe((350, box["y"] + 20), (350, box["y"] + 150))
        assert visit.canvas.bounding_box()["y"] > box["y"] + 50
        assert visit.problems == []
        page.goto("about:blank")
