"""Simulated data, as the files that an analyst would bring."""

import io
import zipfile
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import pandas as pd

from causalprism.columns.roles import Reading
from causalprism.formats.sources import Upload
from causalprism.formats.tables.writing import table_to_csv
from causalprism.model.mixture import NO_INTERVENTION, Mixture
from causalprism.model.sampling import sample
from causalprism.problems.examples import example
from causalprism.problems.network_files import network_text
from causalprism.teaching import drug
from causalprism.teaching.screen import simulate_screen

_CELLS = 8000
_CLEANER_GUIDE = Mixture([({}, 0.3), ({"Kinase": "off"}, 0.7)])


class Sample(NamedTuple):
    graph: Upload | None
    mixed: Upload
    baseline: Upload | None = None
    reading: Reading = Reading()


@cache
def _knock_out() -> Sample:
    graph, cells = _guides()
    mixed, baseline = cells["guide 1"], cells["control"]
    return Sample(graph, _file("knock-out.csv", mixed), _file("control.csv", baseline))


@cache
def _two_guides() -> Sample:
    graph, cells = _guides()
    together = pd.concat(cells, names=["guide"]).reset_index(level=0)
    return Sample(graph, _file("all-guides.csv", together), reading=Reading(condition="guide"))


@cache
def _drug() -> Sample:
    return Sample(
        Upload("signalling.dagitty", network_text(drug.known_graph(), ".dagitty").encode()),
        _file("drug.csv", drug.simulate_cells(is_treated=True, seed=1)),
        _file("untreated.csv", drug.simulate_cells(is_treated=False, seed=2)),
    )


@cache
def _screen() -> Sample:
    reading = Reading(condition="guide", covariates=("batch",), depth="umis")
    return Sample(None, _file("screen.csv", simulate_screen().cells), reading=reading)


SAMPLES: dict[str, Callable[[], Sample]] = {
    "two files": _knock_out,
    "conditions": _two_guides,
    "measurements": _drug,
    "screen": _screen,
}


def sample_archive() -> bytes:
    files = {file.name: file.data for make in SAMPLES.values() for file in make()[:3] if file}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as folder:
        for name, data in files.items():
            folder.writestr(name, data)
    return archive.getvalue()


@cache
def _guides() -> tuple[Upload, dict[str, pd.DataFrame]]:
    """The knock-out example's graph, and the cells of each guide."""
    problem = example("knock-out")
    guides = {"control": NO_INTERVENTION, "guide 1": problem.mixture, "guide 2": _CLEANER_GUIDE}
    cells = {
        guide: sample(problem.network, mixture, rows=_CELLS, seed=seed)
        for seed, (guide, mixture) in enumerate(guides.items())
    }
    return Upload("pathway.dagitty", network_text(problem.network, ".dagitty").encode()), cells


def _file(name: str, cells: pd.DataFrame) -> Upload:
    table = cells.copy()
    table.insert(0, "cell", [f"cell-{row}" for row in range(1, len(table) + 1)])
    return Upload(name, table_to_csv(table))
