"""A finished analysis, with the inputs that it came from, and the files that hand it on."""

from collections.abc import Mapping
from pathlib import PurePath

from causalprism.analysis.conditions import conditions_frame
from causalprism.analysis.mixtures import rows_frame
from causalprism.columns.experiment import Experiment
from causalprism.formats.tables.writing import table_to_csv, table_to_xlsx
from causalprism.mixtures.result import Result
from causalprism_widgets.reports.mixture_files import result_files
from causalprism_widgets.reports.mixture_view import ResultsView
from causalprism_widgets.reports.mixtures import mixture_report
from causalprism_widgets.view import Download, file_name
from causalprism_widgets.yourdata.inputs import Inputs


class Outcome:
    def __init__(self, inputs: Inputs, experiment: Experiment, results: Mapping[str, Result]):
        self.inputs, self.results, self._experiment = inputs, dict(results), experiment
        self.view = ResultsView(results)

    def download(self, ending: str, condition: str = "") -> Download:
        """``report.html``, ``rows.csv``, ``targets.xlsx``, or one of the ``result_files``."""
        script = self.inputs.script()
        if ending == "report.html":
            inputs = script.inputs()
            if script.network and self.inputs.sketch.file_name is None:
                inputs["Network"] = "drawn in the app, and listed below"
            data = mixture_report(self.results, inputs, script.settings()).encode()
        elif ending == "rows.csv":
            data = table_to_csv(rows_frame(self.results, self._experiment))
        elif ending == "targets.xlsx":
            data = table_to_xlsx(conditions_frame(self.results))
        else:
            data = result_files(self.results, condition)[ending].make()
        return Download(file_name(PurePath(script.mixed).stem, f"-{ending}"), data)

    def files(self, condition: str) -> dict[str, str]:
        """The name of each table that can be downloaded, by the ending of its file."""
        tables = result_files(self.results, condition)
        files = {end: f"{one.title} (CSV)" for end, one in tables.items()}
        if self.inputs.solving.method == "likelihood":
            files["rows.csv"] = "Each row's most probable target (CSV)"
        return files | {"targets.xlsx": "Targets and weights (Excel)"}
