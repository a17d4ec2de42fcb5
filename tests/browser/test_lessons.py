"""Each lesson as a Voilà page. Opening one runs every cell of its notebook."""

import json
import re
import time
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from browsing import PATIENCE_MS, served_app
from causalprism_widgets import notebooks

PATHS = list(notebooks.lessons())
_LATEX = re.compile(r"\$|\\[a-zA-Z]{2,}")
_EVERYTHING_IS_DRAWN = """() =>
    [...document.querySelectorAll('.jp-CodeCell:not(.jp-mod-noOutputs)')]
        .every(c => c.innerText.trim())
    && [...document.querySelectorAll('cp-plot')].every(plot => plot.querySelector('.main-svg'))"""


def address(server, path, query=""):
    parts = urlsplit(server.address)
    return f"http://{parts.netloc}/voila/render/{path}?{parts.query}{query}"


def check_page(visit, path):
    page = visit.page
    page.wait_for_function(_EVERYTHING_IS_DRAWN, timeout=PATIENCE_MS)
    notebook = json.loads((notebooks.folder() / path).read_bytes())
    assert page.title() == notebook["metadata"]["title"]
    prose = "".join("".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "markdown")
    formulas = prose.replace("$$", "$").count("$") // 2
    expect(page.locator(".jp-RenderedMarkdown mjx-container")).to_have_count(formulas)
    words = page.locator("body").inner_text()
    assert not _LATEX.search(words)
    assert not re.search("Traceback|Error|error when executing|could not be drawn", words)
    assert page.locator("mjx-merror, .cp-notice").count() == 0
    assert page.evaluate("document.documentElement.scrollHeight > innerHeight")
    visit.check_widths(390, 1366)


@pytest.fixture
def lesson(visit, server):
    def open_lesson(number, query=""):
        visit.open(address(server, PATHS[number - 1], query), "cp-plot .main-svg")
        check_page(visit, PATHS[number - 1])
        return visit.page

    return open_lesson


def slide(page, label, *keys):
    slider = page.get_by_role("slider", name=label, exact=True).last
    for key in keys:
        slider.press(key)


def test_1_mixtures(lesson):
    page = lesson(1)
    assert page.locator(".lesson-code").count() == 0
    expect(page.get_by_text("Uses every value of Switch")).to_be_visible()
    slide(page, "Weight moved out of “no intervention”", "Home")
    expect(page.get_by_text("Leaves a value of each node unused")).to_have_count(2)


def test_2_lifting(lesson, visit):
    page = lesson(2)
    slide(page, "λ, along the line", "End")
    expect(page.get_by_text("A look-alike.")).to_be_visible()
    visit.type("Guess for green", "3/8", then="Tab")
    visit.press("Check")
    expect(page.locator(".cp-marks .good")).to_have_count(2)
    expect(page.locator(".cp-marks .warn")).to_contain_text("it is 0.125")
    assert "Example C.1" in visit.download("Download the handout").read_text("utf-8")


def test_3_order_and_setting(lesson, visit):
    page = lesson(3)
    visit.press("supersets first")
    expect(page.get_by_text("The order is wrong")).to_be_visible()
    expect(page.get_by_text("No solution: the equations contradict")).to_be_visible()


def test_4_zeros(lesson, visit):
    page = lesson(4)
    visit.press("P(V1=1)")
    expect(page.get_by_text("Positivity fails: P(V1=1) is 0")).to_be_visible()


def test_5_finite_samples(lesson):
    page = lesson(5)
    slide(page, "Mend zeros with δ", "ArrowRight", "ArrowRight")
    expect(page.get_by_role("row", name="do(Alarm=quiet)")).to_contain_text("0.78")


def test_6_analysis(lesson, visit):
    page = lesson(6)
    expect(page.locator(".lesson-code")).to_have_count(page.locator(".jp-CodeCell").count())
    expect(page.locator(".lesson-code", has_text="cp.read_graph(")).to_be_visible()
    expect(page.locator(".jp-OutputArea", has_text="100% of the true targets")).to_be_visible()
    slide(page, "cells", "Home")
    expect(page.locator("cp-plot")).not_to_contain_text("do(Paralog=off)")
    expect(page.get_by_text("a heavy target can even be false")).to_be_visible()
    assert "do(Kinase=off)" in visit.download("Download report.html").read_text("utf-8")


def test_7_impacts(lesson):
    page = lesson(7)
    page.get_by_role("button", name="dose at 17").last.click()
    expect(page.get_by_text("A has full rank, and its one solution")).to_have_count(2)
    feedback = page.locator(".cp-series").last
    paper = feedback.locator(".cp-impacts tr", has_text="dose").first.locator(".paper")
    expect(paper).to_have_text("7.26")
    feedback.get_by_label("Persistence").fill("0")
    page.keyboard.press("Enter")
    expect(paper).to_have_text(re.compile(r"^−?0\.\d+$"))


def test_8_real_world(lesson, visit):
    page = lesson(8)
    visit.press("left out")
    expect(page.get_by_text("Blames Receptor and Factor")).to_be_visible()
    expect(page.get_by_text("Names Kinase, and nothing else.")).to_have_count(5)


def test_a_student_solves_the_mystery_that_a_link_names(lesson, visit):
    page = lesson(len(PATHS), "&level=hard&seed=1")
    expect(page.get_by_role("button", name="Hard")).to_have_attribute("aria-pressed", "true")
    visit.press("Warm-up")
    expect(page).to_have_url(re.compile(r"mystery.ipynb\?level=warm-up&seed=1$"))
    visit.press("Hint")
    visit.press("Another hint")
    expect(page.locator(".cp-feedback")).to_contain_text("A, which is forced in 40% of the rows")
    visit.add_target({"A": "0"}, "0.4")
    expect(page.locator(".cp-feedback")).to_contain_text("Solved.")
    visit.reload(ready=".cp-feedback.verified")
    visit.press("Reveal")
    visit.press("Last")
    assert visit.answer() == {"no intervention": "0.6", "do(A=0)": "0.4"}


def test_the_app_with_its_heaviest_lesson_open_stays_under_a_gigabyte(visit):
    with served_app() as server:
        visit.open(server.address).press("Lessons")
        links = visit.page.locator(".cp-header .cp-menu a")
        expect(links).to_have_text(list(notebooks.lessons().values()))
        with visit.page.expect_popup() as popup:
            links.nth(5).click()
        popup.value.get_by_text("Download report.html").wait_for(timeout=PATIENCE_MS)
        deadline = time.monotonic() + 30  # the app's spare kernel starts a little later
        while len(server.children()) < 3 and time.monotonic() < deadline:
            time.sleep(0.2)
        family = [server, *server.children(recursive=True)]
        # Shared pages count once in PSS, which only Linux has.
        sizes = [process.memory_full_info() for process in family]
        total = sum(getattr(size, "pss", size.uss) for size in sizes)
        print(f"{total / 1e6:.0f} MB in {len(family)} processes")
        for page in (popup.value, visit.page):
            page.goto("about:blank")
    assert len(family) >= 4, "the server, the app, its spare and the lesson"
    assert total < 1e9
