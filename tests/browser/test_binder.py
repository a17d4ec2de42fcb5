"""An environment built from binder/ alone, and its server started as Binder starts it."""

import json
import os
import re
import secrets
import shutil
import sys
import time
import tomllib
from types import SimpleNamespace
from urllib.parse import unquote

import nbformat
import psutil
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from playwright.sync_api import expect
from uv import find_uv_bin

import causalprism as cp
from browsing import PATIENCE_MS, Visit, free_port, running
from packaging_tools import ROOT, copy_project, run

BASE_URL = "/binder/jupyter/user/someone-causalprism-x1y2/"
LAUNCH = "https://binder.example/v2/gh/someone/causalprism/HEAD"
# As on mybinder.org, whose own file of settings outranks the environment's.
HOST_SETTINGS = {
    "ServerApp": {"tornado_settings": {"headers": {"Content-Security-Policy": "frame-ancestors *"}}}
}


def build(repository, venv):
    """Binder's steps, with uv for pip where that saves minutes. Gives the server's variables."""
    runtime = (repository / "binder/runtime.txt").read_text().strip()
    if runtime != "python-{}.{}".format(*sys.version_info):
        pytest.skip(f"the pins are for {runtime}")
    uv = find_uv_bin()
    run(uv, "venv", "--seed", "--python", sys.executable, venv)
    run(uv, "pip", "install", "--python", venv, "-r", repository / "binder/requirements.txt")
    outside = ("PYTHON", "JUPYTER", "IPYTHON", "XDG_", "VIRTUAL_ENV")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(outside)}
    # On Binder the repository is the home folder. So nothing here reaches the user's own settings.
    variables |= {"HOME": str(repository), "PATH": os.pathsep.join([str(venv / "bin"), os.defpath])}
    run(repository / "binder/postBuild", cwd=repository, env=variables)
    return variables


@pytest.fixture(scope="module")
def binder(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("binder")
    repository, venv = folder / "home", folder / "venv"
    copy_project(repository)
    variables = build(repository, venv)
    host, _, request = LAUNCH.partition("v2/")
    variables |= {"BINDER_LAUNCH_HOST": host, "BINDER_REQUEST": f"v2/{request}"}
    (repository / ".jupyter").mkdir(exist_ok=True)
    (repository / ".jupyter/jupyter_server_config.json").write_text(json.dumps(HOST_SETTINGS))
    port, token = free_port(), secrets.token_hex(16)
    command = [
        repository / "binder/start",
        "jupyter-lab",
        "--ip=127.0.0.1",
        f"--port={port}",
        f"--ServerApp.base_url={BASE_URL}",
        f"--ServerApp.token={token}",
        "--ServerApp.trust_xheaders=True",
        "--no-browser",
        "--allow-root",
        # Otherwise the server itself would ask jupyter.org and PyPI for news.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    with running(command, cwd=repository, env=variables) as process:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not any(each.status == "LISTEN" for each in process.net_connections()):
            assert process.poll() is None, "the server ended"
            assert time.monotonic() < deadline, "the server did not start"
            time.sleep(0.1)
        yield SimpleNamespace(
            address=lambda path: f"http://127.0.0.1:{port}{BASE_URL}{path}?token={token}",
            process=process,
            repository=repository,
            venv=venv,
        )
    shutil.rmtree(folder)


def test_the_pins_are_plain_and_meet_the_projects_requirements():
    lines = (ROOT / "binder/requirements.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+", line)] == []
    pins = dict(line.split("==") for line in lines)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin, f"{wanted} is not pinned; see docs/binder.md"
        assert pin in wanted.specifier


def test_the_pins_leave_nothing_open(binder):
    installed = run(find_uv_bin(), "pip", "freeze", "--python", binder.venv).splitlines()
    pins = (ROOT / "binder/requirements.txt").read_text().splitlines()
    unpinned = {Requirement(line).name for line in set(installed) - set(pins)}
    assert unpinned <= {"causalprism", "pip", "setuptools", "wheel"}


def test_the_app_steps_through_c1_takes_20_mb_and_opens_a_lesson(visit, binder, tmp_path):
    responses = []
    visit.page.on("response", lambda response: responses.append(response))
    app = visit.open(binder.address("voila/render/notebooks/app.ipynb"))
    assert [one.url for one in responses if "jupyterlab-plotly" in one.url] == []
    assert responses[0].headers["content-security-policy"] == "frame-ancestors *"
    script = next(one for one in responses if "voila.js" in one.url)
    assert script.headers["content-encoding"] == "gzip"

    app.example("Example C.1")
    for _ in cp.walk(cp.example("C.1")).steps[1:]:
        app.press("Next")
    # Appendix C.1
    assert app.answer() == {"do(V1=0)": "1/2", "do(V1=0, V2=0)": "1/2"}

    app.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    app.press("Copy link")
    expect(app.notice).to_contain_text("Link copied")
    launch, _, page = app.page.evaluate("navigator.clipboard.readText()").partition("?urlpath=")
    assert launch == LAUNCH
    app.press("New")
    # Binder sends the student to that path of a new session, with its token.
    path, _, problem = unquote(page).partition("#")
    app.page.goto(f"{binder.address(path)}#{problem}")
    expect(app.page.get_by_label("Title of the problem")).to_have_value(cp.example("C.1").title)

    padded = tmp_path / "padded.bif"
    network = cp.random_network(5, seed=0)
    cp.write_network(network, padded)
    # The padding comes first, so the network is read only if the last piece arrives.
    padded.write_text(f"// {'x' * 996}\n" * 20_000 + padded.read_text())
    assert padded.stat().st_size > 20e6
    app.upload(app.page.locator(".cp-toolbar label", has_text="Open"), padded)
    expect(app.page.get_by_label("Title of the problem")).to_have_value(
        "padded", timeout=PATIENCE_MS
    )
    expect(app.canvas.locator(".cp-node")).to_have_count(len(network))

    app.press("Lessons")
    link = app.page.locator(".cp-header a").first.evaluate("link => link.href")
    lesson = Visit(app.page.context).open(link, ready=".cp")
    assert lesson.problems == []
    family = [binder.process, *binder.process.children(recursive=True)]
    assert sum(process.memory_info().rss for process in family) < 1e9

    # This is how Binder ends an idle kernel.
    kernel = app.page.evaluate("JSON.parse(window['jupyter-config-data'].text).kernelId")
    assert app.page.request.delete(binder.address(f"api/kernels/{kernel}")).ok
    again = app.page.locator(".cp-stopped").get_by_role("link", name="Launch again")
    expect(again).to_have_attribute("href", re.compile(f"^{LAUNCH}.urlpath=voila.*%23problem%3D"))

    # Otherwise each reload would leave a kernel behind, until Binder's memory ran out.
    for tab in (lesson, app):
        tab.page.goto("about:blank")
    # That page's farewell to its kernel, which is gone, gets a 404.
    app.problems[:] = [one for one in app.problems if f"shutdown/{kernel}" not in one]
    _, alive = psutil.wait_procs(family[1:], timeout=30)
    assert alive == []


def test_the_workbench_works_in_jupyterlab(visit, binder):
    cell = nbformat.v4.new_code_cell("from causalprism_widgets import Workbench\n\nWorkbench()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata=kernel)
    nbformat.write(notebook, binder.repository / "bench.ipynb")
    page = visit.open(binder.address("lab/tree/bench.ipynb"), ready=".jp-Notebook .cm-content").page
    page.get_by_text("(ipykernel) | Idle").wait_for(timeout=PATIENCE_MS)
    page.locator(".jp-Notebook .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    # Running the cell again removes the panel that has just asked for plotly.js.
    page.locator(".cp-stepper").wait_for(timeout=PATIENCE_MS)
    first_run = page.locator(".cp-stepper").element_handle()
    page.keyboard.press("Control+Enter")
    first_run.wait_for_element_state("hidden")
    takes_clicks = "document.querySelector('.cp:not([inert])') && ['Plotly' in window]"
    assert page.wait_for_function(takes_clicks, timeout=PATIENCE_MS).json_value() == [True]
    visit.wait_for(".cp-narration")
    visit.press("Next")
    expect(page.locator(".cp-stepper")).to_contain_text("Step 2 of")
    expect(page.locator(".cp-stepper cp-plot .scatterlayer .trace").first).to_be_attached()

    page.set_viewport_size({"width": 1280, "height": 768})
    for panel in page.locator(".cp-workbench, .cp-stepper").all():
        assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    for item in ("Settings", "Theme", "JupyterLab Dark"):
        page.locator(".lm-MenuBar, .lm-Menu").get_by_text(item, exact=True).click()
    dark = "rgb(34, 39, 51)"  # --card
    expect(page.locator(".cp-card").first).to_have_css("background-color", dark)
    expect(page.locator("cp-plot .main-svg").first).to_have_css("background-color", dark)
