"""The tab's inputs as a draft for the browser to keep, and back."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from causalprism.analysis.script import Reading, Solving
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.phrases import plural
from causalprism.problems.sketch import Outline, Sketch
from causalprism_widgets.keeping import Draft
from causalprism_widgets.yourdata.inputs import Inputs, Sheet, Tables


class _Kept(msgspec.Struct):
    """A field that is added here, or to the options, needs a default for the drafts without it."""

    outline: Outline
    reading: Reading = msgspec.field(default_factory=Reading)
    chosen: Reading = msgspec.field(default_factory=Reading)
    solving: Solving = msgspec.field(default_factory=Solving)
    was_run: bool = False


def draft_of(inputs: Inputs, *, was_run: bool) -> Draft:
    sketch, tables = inputs.sketch, inputs.tables
    sources = {role: sheet.source for role, sheet in tables.sheets.items()}
    files = {r: s for r, s in {**sources, "graph": sketch.upload}.items() if isinstance(s, Upload)}
    names = [table.name for table in tables.present.values()][:1]
    if sketch.graph:
        names.append(sketch.file_name or f"a drawn graph of {plural(len(sketch.graph), 'node')}")
    kept = _Kept(sketch.outline, tables.reading, tables.chosen, inputs.solving, was_run)
    return Draft(", ".join(names), msgspec.json.encode(kept).decode(), files)


def inputs_of(text: str, files: Mapping[str, Upload]) -> tuple[Inputs, bool]:
    """The inputs, and whether they had been run."""
    try:
        # Release 0.1 kept the outline alone.
        kept = msgspec.json.decode(text, type=_Kept | Outline)
    except msgspec.DecodeError as error:
        raise InputError(f"It is damaged: {error}.") from error
    kept = kept if isinstance(kept, _Kept) else _Kept(kept)
    sketch = Sketch.from_outline(kept.outline)
    if "graph" in files:
        sketch = replace(Sketch.read(files["graph"]), positions=sketch.positions)
    mixed, baseline = (
        Sheet.read(files[role], role, sketch.graph, name) if role in files else None
        for role, name in (("mixed", kept.reading.sheet), ("baseline", kept.reading.baseline_sheet))
    )
    tables = Tables(mixed, baseline, kept.reading, kept.chosen)
    return Inputs(sketch, tables, kept.solving), kept.was_run
