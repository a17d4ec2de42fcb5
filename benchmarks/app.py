"""How fast the app loads and answers, in Chromium. Pass a BIF file to time it as well."""

import statistics
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
from playwright.sync_api import Browser, sync_playwright
from tests.browsing import Visit, free_port, launch, running, served_app

import causalprism as cp
from benchmarks.harness import PUBLIC_DATA, has_public_data, print_table
from causalprism.problems.examples import EXAMPLES

# From the event until the kernel's answer is on the page, and until every figure is painted too.
TIME_AN_EVENT = """async (control, value) => {
  const frame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  if (value === null) control.click();
  else {
    control.value = value;
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  do await frame();
  while (document.querySelector(".cp[aria-busy]"));
  const text = performance.now() - start;
  while (document.querySelector("cp-plot[aria-busy]")) await frame();
  await new Promise((resolve) => setTimeout(resolve));
  return [text, performance.now() - start];
}"""
SECONDS_TO_PREHEAT = 8
LOADS = 5
CLICKS = 40


def milliseconds(control: Any, value: str | None = None) -> list[float]:
    return list(control.evaluate(TIME_AN_EVENT, value))


def time_workbench(visit: Visit, name: str) -> dict[str, object]:
    page = visit.page
    next_button = page.get_by_role("button", name="Next", exact=True)
    nexts = []
    for _ in range(CLICKS):
        if not next_button.is_enabled():
            milliseconds(page.get_by_role("button", name="First", exact=True))
        nexts.append(milliseconds(next_button))
    edits = []
    for number, move in enumerate(["Last", "Back", "Back", "Back"] * (CLICKS // 4)):
        milliseconds(page.get_by_role("button", name=move, exact=True))
        weight = page.get_by_label("Weight of target 1", exact=True)
        edits.append(milliseconds(weight, f"0.0{number % 8 + 1}"))
    row: dict[str, object] = {"problem": name}
    for event, times in [("Next", nexts), ("edit", edits)]:
        text, whole = zip(*times, strict=True)
        row[f"{event}, text"] = statistics.median(text)
        row[f"{event}, figures"] = statistics.median(whole)
        row[f"{event}, worst"] = max(whole)
    return row


def responses(visit: Visit, networks: list[Path]) -> Iterator[dict[str, object]]:
    for name in EXAMPLES:
        visit.example(cp.example(name).title)
        yield time_workbench(visit, name)
    for path in networks:
        network = cp.read_network(path)
        mixture = cp.random_mixture(network, targets=3, size=(1, 3), seed=0)
        with tempfile.TemporaryDirectory() as folder:
            cp.save_problem(cp.Problem.of(network, mixture), Path(folder, "problem.json"))
            visit.upload(visit.page.locator("label", has_text="Open"), Path(folder, "problem.json"))
        yield time_workbench(visit, path.stem)


def time_loads(browser: Browser, address: str, ready: str) -> dict[str, float]:
    """Medians over fresh profiles, so that nothing is cached."""
    usable, drawn, sent = [], [], []
    for _ in range(LOADS):
        time.sleep(SECONDS_TO_PREHEAT)
        with closing(browser.new_context(viewport={"width": 1366, "height": 768})) as context:
            visit, sizes = Visit(context), []
            watcher = context.new_cdp_session(visit.page)
            watcher.send("Network.enable")
            watcher.on(
                "Network.loadingFinished", lambda e, s=sizes: s.append(e["encodedDataLength"])
            )
            visit.page.on(
                "websocket",
                lambda ws, s=sizes: ws.on("framereceived", lambda frame: s.append(len(frame))),
            )
            start = time.perf_counter()
            visit.page.goto(address, wait_until="commit")
            visit.page.wait_for_function("ready => document.querySelector(ready)", arg=ready)
            usable.append(time.perf_counter() - start)
            visit.settle()
            drawn.append(time.perf_counter() - start)
            sent.append(sum(sizes) / 1e6)
            visit.page.goto("about:blank")
    medians = map(statistics.median, (usable, drawn, sent))
    return dict(zip(("usable, s", "figures drawn, s", "MB sent"), medians, strict=True))


@contextmanager
def one_button_page(*options: str) -> Iterator[str]:
    """Plain Voilà. It takes our template, as its own waits for a stylesheet from a CDN."""
    with tempfile.TemporaryDirectory() as folder:
        cell = nbformat.v4.new_code_cell("import ipywidgets\nipywidgets.Button(description='Go')")
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel})
        nbformat.write(notebook, Path(folder, "button.ipynb"))
        port = free_port()
        command = [sys.executable, "-m", "voila", "button.ipynb", f"--port={port}", "--no-browser"]
        quiet = ["--template=causalprism", "--Voila.ip=127.0.0.1", "--Voila.log_level=ERROR"]
        with running([*command, *quiet, *options], cwd=folder):
            address = f"http://127.0.0.1:{port}/"
            for _ in range(100):
                with suppress(OSError), urllib.request.urlopen(f"{address}voila/static/voila.js"):
                    break
                time.sleep(0.2)
            yield address


def main(files: list[str]) -> None:
    networks = [Path(file) for file in files]
    if has_public_data("the alarm network"):
        networks.append(PUBLIC_DATA / "networks" / "alarm.bif")
    with sync_playwright() as playwright, closing(launch(playwright)) as browser:
        with served_app() as server:
            loads = [{"page": "Workbench", **time_loads(browser, server.address, ".cp-narration")}]
            visit = Visit(browser.new_context(viewport={"width": 1366, "height": 768}))
            visit.open(server.address)
            print_table("Milliseconds until repainted", responses(visit, networks))
            visit.page.close()
        for name, options in [
            ("one button", []),
            ("one button, preheated", ["--preheat_kernel=True"]),
        ]:
            with one_button_page(*options) as address:
                loads.append({"page": name, **time_loads(browser, address, ".jupyter-button")})
    for load in loads:
        load["Workbench ÷ this"] = loads[0]["usable, s"] / load["usable, s"]
    print_table("From the request for a page", loads)


if __name__ == "__main__":
    main(sys.argv[1:])
