"""Starting the app, and using it in Chromium as a person does."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect

PATIENCE_MS = 90_000
expect.set_options(timeout=20_000)

# Whatever passes the window's edge or its card's, unless the user can scroll to it.
_MISFITS = """() => {
  const scrolls = (one) => one && !one.matches(".cp-app, .jupyter-widgets, .cp-page")
    && (/auto|scroll/.test(getComputedStyle(one).overflowX) || scrolls(one.parentElement));
  const parts = ".cp-card, cp-plot, .cp-button, .cp-field, .cp-switch, .cp-table, .cp-matrix";
  return [...document.querySelectorAll(parts)].filter((one) => {
    const { left, right, width, height } = one.getBoundingClientRect();
    const card = one.parentElement.closest(".cp-card")?.getBoundingClientRect();
    const isOut = left < (card?.left ?? 0) - 1 || right > (card?.right ?? innerWidth) + 1;
    const isCut = isOut && (one.matches(".cp-matrix") || !scrolls(one.parentElement));
    const isMisshapen = one.matches("cp-plot") && (width < 140 || height > 3 * width);
    return one.checkVisibility() && (isCut || isMisshapen);
  }).map((one) => one.outerHTML.slice(0, 120))
    .concat(document.documentElement.scrollWidth > innerWidth ? ["the page"] : []);
}"""


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    """A Chromium that can resolve no name, so that nothing it asks for leaves the machine."""
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=find_chromium(), args=[no_names])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill(process):
    """Kill a process, and wait for its last thread. Until then its parent sees it as alive."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process.kill()
        while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            time.sleep(0.01)


@contextlib.contextmanager
def running(command, **options):
    """A server process. It is ended afterwards with its kernels, and its log is printed."""
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, **options)
        try:
            yield process
        finally:
            family = [process, *process.children(recursive=True)] if process.poll() is None else []
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            process.communicate()
            log.seek(0)
            print(log.read()[-4000:], file=sys.stderr, end="")


@contextlib.contextmanager
def served_app(scripts=None, *, opens_browser=False):
    """``causalprism-app`` in a folder of its own. Yields the process, with its ``address``."""
    command = [(scripts or Path(sys.executable).parent) / "causalprism-app"]
    command += ["--port", str(free_port()), *["--no-browser"] * (not opens_browser)]
    # Without bytecode, each kernel of a new environment would compile its libraries again.
    unwanted = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH" if scripts else "")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, cwd=folder, env=environment) as process,
    ):
        process.address = next(line.strip() for line in process.stdout if line.startswith("http"))
        yield process


class Visit:
    """One browser tab. It notes each console error, and each request off this machine."""

    def __init__(self, context):
        self.page = context.new_page()
        self.page.set_default_timeout(30_000)
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("console", self._note_console)
        self.page.on("request", self._note_request)

    def _note_request(self, request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            self.problems.append(f"outside request: {request.url}")

    def _note_console(self, message):
        # On this race of ipywidgets the page loads itself again; see voila-template/retry.js.
        if message.type == "error" and "widget model not found" not in message.text:
            self.problems.append(f"{message.text} {message.location.get('url')}")

    def open(self, address, ready=".cp-narration"):
        self.page.goto(address, timeout=PATIENCE_MS)
        return self.wait_for(ready)

    def reload(self, ready=".cp-narration"):
        self.page.reload(timeout=PATIENCE_MS)
        return self.wait_for(ready)

    def wait_for(self, selector):
        self.page.locator(selector).first.wait_for(timeout=PATIENCE_MS)
        self.settle()
        return self

    def settle(self):
        """Wait until the kernel has answered every request, and every figure is drawn."""
        idle = "() => !document.querySelector('.cp[aria-busy], [aria-busy]:is(cp-plot, cp-keeper)')"
        self.page.wait_for_function(idle, timeout=PATIENCE_MS)

    def check_widths(self, *widths):
        """At each width of the window, nothing is cut off, and no figure is misshapen."""
        for width in widths:
            self.page.set_viewport_size({"width": width, "height": 768})
            self.page.evaluate("new Promise(requestAnimationFrame)")
            misfits = self.page.evaluate(_MISFITS)
            assert not misfits, f"at {width} px: {misfits}"
        self.settle()

    def press(self, name):
        """Click the visible button, or the menu, of that name."""
        button = self.page.get_by_role("button", name=name, exact=True)
        menu = self.page.locator("summary").filter(has_text=re.compile(f"^{re.escape(name)}$"))
        button.or_(menu).filter(visible=True).first.click()
        # Playwright would scroll to an item that is clipped away, where a person could not.
        for opened in self.page.locator(".cp-menu[open] > div").all():
            expect(opened).to_be_in_viewport(ratio=0.99)
        self.settle()

    def type(self, label, text, then="Enter"):
        self.page.get_by_label(label, exact=True).click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.type(text)
        self.page.keyboard.press(then)
        self.settle()

    def upload(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            button.click()
        chooser.value.set_files(path)
        self.settle()

    def download(self, name):
        """Press a button, and give the path of the file that arrives."""
        with self.page.expect_download(timeout=PATIENCE_MS) as download:
            self.press(name)
        return download.value.path()

    def example(self, title):
        self.press("Examples")
        self.page.get_by_role("button", name=title).click()
        self.settle()

    @property
    def notice(self):
        return self.page.locator(".cp-notice")

    @property
    def canvas(self):
        return self.page.locator("cp-graph-editor").filter(visible=True)

    def node(self, name):
        title = self.page.locator("title", has_text=re.compile(f"^{re.escape(name)}( = .*)?$"))
        return self.canvas.locator(".cp-node").filter(has=title).locator("rect")

    def click_canvas(self, across, down):
        """Click at these shares of the canvas's width and height."""
        box = self.canvas.bounding_box()
        self.page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])
        self.settle()

    def connect(self, parent, child):
        self.node(parent).hover()
        self.page.mouse.down()
        box = self.node(child).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=6)
        self.page.mouse.up()
        self.settle()

    def add_target(self, values, weight):
        self.press("Add a target")
        for name, state in values.items():
            self.node(name).click()
            self.press(f"Set {name} to {state}")
        self.type(f"Weight of target {self.page.locator('.cp-component').count() - 1}", weight)

    def answer(self):
        """The last step's table: the recovered weight of each target, as shown."""
        rows = self.page.locator(".cp-answer tbody tr").all()
        cells = [row.locator("td").all_inner_texts() for row in rows]
        return {target.strip(): weights[-1].strip() for target, *weights in cells}
