"""Sample data, drawn from the knock-out example, as the files that an analyst would bring."""

import io
import zipfile
from functools import cache

import pandas as pd

from causalprism.formats.sources import Upload
from causalprism.formats.tables.writing import table_to_csv
from causalprism.model.mixture import NO_INTERVENTION, Mixture
from causalprism.model.sampling import sample
from causalprism.problems.examples import example
from causalprism.problems.network_files import network_text

GRAPH = "pathway.dagitty"
LAYOUTS = {
    "two files": {"mixed": "knock-out.csv", "baseline": "control.csv"},
    "conditions": {"mixed": "all-guides.csv"},
}
_CELLS = 8000
_CLEANER_GUIDE = Mixture([({}, 0.3), ({"Kinase": "off"}, 0.7)])


@cache
def sample_files() -> dict[str, Upload]:
    problem = example("knock-out")
    guides = {"control": NO_INTERVENTION, "guide 1": problem.mixture, "guide 2": _CLEANER_GUIDE}
    cells = {
        guide: sample(problem.network, mixture, rows=_CELLS, seed=seed)
        for seed, (guide, mixture) in enumerate(guides.items())
    }
    together = pd.concat(cells, names=["guide"]).reset_index(level=0)
    tables = {
        "control.csv": cells["control"],
        "knock-out.csv": cells["guide 1"],
        "all-guides.csv": together,
    }
    files = {GRAPH: network_text(problem.network, ".dagitty").encode()}
    for name, table in tables.items():
        table.insert(0, "cell", [f"cell-{row}" for row in range(1, len(table) + 1)])
        files[name] = table_to_csv(table)
    return {name: Upload(name, data) for name, data in files.items()}


def sample_archive() -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as folder:
        for file in sample_files().values():
            folder.writestr(file.name, file.data)
    return archive.getvalue()
