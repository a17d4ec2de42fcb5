"""Where the app's notebook and the lessons are."""

import json
from importlib.metadata import distribution
from pathlib import Path

APP = "app.ipynb"
MYSTERY = "mystery.ipynb"


def folder() -> Path:
    """The checkout's ``notebooks/`` if this runs from one, and otherwise the installed copy."""
    in_checkout = Path(__file__).parents[2] / "notebooks"
    if (in_checkout / APP).is_file():
        return in_checkout
    installed = next(file for file in distribution("causalprism").files or () if file.name == APP)
    return Path(str(installed.locate())).resolve().parent


def lessons() -> dict[str, str]:
    """The title of each lesson and then of the mystery, by its path from the app's notebook."""
    root = folder()
    return {
        path.relative_to(root).as_posix(): json.loads(path.read_bytes())["metadata"].get(
            "title", path.stem
        )
        for path in [*sorted(root.glob("lessons/*.ipynb")), root / MYSTERY]
    }
