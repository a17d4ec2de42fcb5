"""Installed outside the checkout, the app opens."""

import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from browsing import served_app
from packaging_tools import copy_project, run


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = tmp_path_factory.mktemp("repository")
    copy_project(copy)
    run("git", "init", "-q", cwd=copy)
    run("git", "add", "-A", cwd=copy)
    run(
        "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm.", cwd=copy
    )
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_app_opens(visit, repository, tmp_path, source):
    uv = (sys.executable, "-m", "uv", "--quiet")
    if source == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", tmp_path, repository)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        requirement = f"causalprism @ git+{repository.as_uri()}"
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(tmp_path / "env")}))
    run(*uv, "pip", "install", "--python", scripts / "python", requirement)
    with served_app(scripts) as server:
        visit.open(server.address).press("Last")
        assert visit.answer()["do(V1=0, V2=0)"] == "1/3"
        visit.page.goto("about:blank")
