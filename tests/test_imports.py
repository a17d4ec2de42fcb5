"""The direction of imports: files → problem → solver → result → figures → panels."""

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
ABOVE_SOLVERS = ("causalprism.cli", "causalprism.commands")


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
        (
            "engine/causalprism/network",
            ("causalprism.mixtures", "causalprism.files", "causalprism.timeseries", *ABOVE_SOLVERS),
        ),
        (
            "engine/causalprism/mixtures",
            ("causalprism.timeseries", "causalprism.study", *ABOVE_SOLVERS),
        ),
        (
            "engine/causalprism/mixtures/lifting",
            ("causalprism.files", "causalprism.mixtures.likelihood"),
        ),
        (
            "engine/causalprism/mixtures/likelihood",
            ("causalprism.files", "causalprism.mixtures.lifting"),
        ),
        ("engine/causalprism/timeseries", ("causalprism.mixtures.lifting", *ABOVE_SOLVERS)),
        (
            "engine/causalprism/files",
            ("causalprism.timeseries", "causalprism.mixtures.solve", *ABOVE_SOLVERS),
        ),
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
