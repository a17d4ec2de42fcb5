"""Set up a private environment in .venv, and run the app or the tests in it.

    python run.py app [--port N] [--no-browser]
    python run.py lab
    python run.py test [pytest's options]
    python run.py lint

It needs only Python 3.11 or later, with pip.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# Each task's extra, and its commands. The user's options go to the last of them.
TASKS = {
    "app": ("", [["causalprism-app"]]),
    "lab": ("[lab]", [["jupyter-lab", "notebooks"]]),
    "test": ("[test]", [["pytest", "--numprocesses=2", "--dist=loadfile"]]),
    "lint": ("[test,lint]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
}


def install(extra: str) -> None:
    """Install the checkout, unless that was done since the files that pip copies last changed."""
    copied = [ROOT / "pyproject.toml", *sorted((ROOT / "widgets" / "voila-template").iterdir())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in copied)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extra}"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing causalprism into .venv. The first time takes a minute or two.", flush=True)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    run(["python", "-m", "pip", "install", "--quiet", "--editable", f".{extra}"])
    stamp.write_text(digest)


def run(command: list[str]) -> None:
    path = f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}"
    with subprocess.Popen(
        [SCRIPTS / command[0], *command[1:]], cwd=ROOT, env={**os.environ, "PATH": path}
    ) as process:
        try:
            process.wait()
        except KeyboardInterrupt:
            process.wait()  # it got the Ctrl-C too, and is shutting its kernels down
    if process.returncode:
        sys.exit(process.returncode)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"causalprism needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extra, (*first, last) = TASKS[sys.argv[1]]
    install(extra)
    for command in [*first, last + sys.argv[2:]]:
        run(command)


if __name__ == "__main__":
    main()
