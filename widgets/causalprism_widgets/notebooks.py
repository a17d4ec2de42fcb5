"""Where the app's notebook and the lessons are."""

from importlib.metadata import distribution
from pathlib import Path

APP = "app.ipynb"


def folder() -> Path:
    """The checkout's ``notebooks/`` if this runs from one, and otherwise the installed copy."""
    in_checkout = Path(__file__).parents[2] / "notebooks"
    if (in_checkout / APP).is_file():
        return in_checkout
    installed = next(file for file in distribution("causalprism").files or () if file.name == APP)
    return Path(str(installed.locate())).resolve().parent
