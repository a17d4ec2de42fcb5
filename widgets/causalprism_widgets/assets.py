"""The scripts and styles in ``static/``, joined for a widget or for a page that stands alone."""

import gzip
import json
from functools import cache
from importlib.resources import files
from pathlib import Path

STATIC = Path(__file__).parent / "static"

_DRAWING = ("dom", "plot", "graph", "conditions")
_INTERACTION = (
    *("graph-editor", "notices", "connection", "transfers", "address", "shelf", "keeper"),
    *("present", "controls", "view"),
)


def _scripts(*names: str) -> str:
    # anywidget loads a module from a blob, which cannot import the files beside it.
    paths = [*STATIC.glob("vendor/*.js"), *(STATIC / "js" / f"{name}.js" for name in names)]
    return "\n".join(path.read_text("utf-8") for path in paths)


def page_script() -> str:
    """What draws figures and graphs, without a kernel."""
    return _scripts(*_DRAWING)


def widget_script() -> str:
    """It brings the styles, since anywidget would add a copy of them for each widget."""
    return f"const STYLES = {json.dumps(styles())};\n{_scripts(*_DRAWING, *_INTERACTION)}"


def styles() -> str:
    """Every style sheet. ``base.css`` comes first, so that the others override it."""
    sheets = sorted((STATIC / "css").glob("*.css"), key=lambda path: (path.stem != "base", path))
    return "\n".join(sheet.read_text("utf-8") for sheet in sheets)


def plotly_script() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")


@cache
def zipped_plotly_script() -> bytes:
    """For a live page, whose module loader must not take Plotly for itself.

    The first line has Chromium compile it off the main thread.
    """
    start = "//# allFunctionsCalledOnLoad\n(function (define, module, exports) {"
    return gzip.compress(f"{start}{plotly_script()}\n}}).call(window)".encode(), compresslevel=1)
