"""The direction of imports: each of the engine's folders imports only from earlier ones."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WIDGET_STACK = (
    "anywidget",
    "ipywidgets",
    "traitlets",
    "voila",
    "IPython",
    "causalprism_widgets.view",
)
DRAWING = ("causalprism_widgets", "plotly", "matplotlib", "jinja2")
LAYERS = [
    *("model", "formats", "columns", "timeseries"),
    *("mixtures", "impact"),
    *("problems", "analysis", "study", "teaching", "commands"),
]
SERIES_READERS = ("columns", "events", "logs", "reading", "roles", "splits", "summary")
READING = ("causalprism.formats", *(f"causalprism.timeseries.{name}" for name in SERIES_READERS))


def layers_after(layer):
    return tuple(f"causalprism.{name}" for name in [*LAYERS[LAYERS.index(layer) + 1 :], "cli"])


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("engine/causalprism", WIDGET_STACK + DRAWING),
        *((f"engine/causalprism/{layer}", layers_after(layer)) for layer in LAYERS[:-1]),
        ("engine/causalprism/mixtures", (*READING, "causalprism.columns")),
        ("engine/causalprism/impact", (*READING, "causalprism.mixtures")),
        ("engine/causalprism/mixtures/lifting", ("causalprism.mixtures.likelihood",)),
        ("engine/causalprism/mixtures/likelihood", ("causalprism.mixtures.lifting",)),
        ("widgets/causalprism_widgets/figures", (*WIDGET_STACK, "causalprism_widgets.rendering")),
        ("widgets/causalprism_widgets/reports", WIDGET_STACK),
    ],
)
def test_a_layer_imports_nothing_above_it(folder, forbidden):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    wrong = [
        (path.name, name)
        for path in files
        for name in imported_by(path)
        if any(f"{name}.".startswith(f"{package}.") for package in forbidden)
    ]
    assert wrong == []


def test_the_app_starts_without_the_slowest_imports():
    code = "import sys, causalprism_widgets; causalprism_widgets.App(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "causalprism.mixtures.lifting.exact" in loaded
    assert not {"pgmpy", "scipy.stats", "statsmodels"} & set(loaded)
