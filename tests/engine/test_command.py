import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.cli import main
from causalprism.commands import common
from causalprism.formats.tables import writing

CASES = Path(__file__).parent / "cases"
NETWORK = CASES / "networks" / "plain.bif"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with a graph, a baseline, and rows of which 40% had C=no."""
    monkeypatch.chdir(tmp_path)
    network = cp.read_network(NETWORK)
    mixture = cp.Mixture([({}, 0.6), ({"C": "no"}, 0.4)])
    cp.write_table(cp.sample(network, mixture, rows=5000, seed=1), "mixed.csv")
    cp.write_table(cp.sample(network, rows=5000, seed=2), "baseline.csv")
    cp.write_network(network, "graph.dagitty")
    return lambda *words: (main(["disentangle", *map(str, words)]), *capsys.readouterr())


@pytest.mark.parametrize(
    "words",
    [
        [NETWORK, "mixed.csv"],
        [NETWORK, "mixed.csv", "--method", "lifting", "--epsilon", "0.05"],
        ["graph.dagitty", "mixed.csv", "--baseline", "baseline.csv"],
    ],
)
def test_json_holds_the_planted_target(run, words):
    status, out, err = run(*words, "--json")
    assert (status, err) == (0, "")
    printed = json.loads(out, parse_constant=pytest.fail)
    (weight,) = [c["weight"] for c in printed["components"] if c["target"] == {"C": "no"}]
    assert weight == pytest.approx(0.4, abs=0.06)  # about four standard errors
    assert printed["tables"][-1]["rows"] == 5000


def test_table_and_report_are_saved(run, monkeypatch):
    def render(results, inputs, settings):
        return f"{list(results)} {inputs['Mixed']} {settings['Method']}"

    found = {"disentangle": SimpleNamespace(load=lambda: render)}
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: found)
    status, out, _ = run(NETWORK, "mixed.csv", "--table", "out.xlsx", "--report", "out.html")
    assert status == 0
    assert "do(C=no)" in out
    assert "do(C=no)" in set(pd.read_excel("out.xlsx", engine="openpyxl")["target"])
    assert Path("out.html").read_text() == "[''] mixed.csv likelihood"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([NETWORK, "absent.csv"], "Cannot read absent.csv"),
        (["mixed.csv", NETWORK], "no edge list"),
        ([NETWORK, NETWORK], "not a table"),
        (["graph.dagitty", "mixed.csv"], "baseline rows are needed"),
        ([NETWORK, CASES / "tables" / "unknown-state.csv"], "line 3"),
        ([NETWORK, CASES / "tables" / "states-none-true.csv"], "no column for C"),
        ([NETWORK, "mixed.csv", "--table", "./mixed.csv"], "also uses that file"),
        ([NETWORK, "mixed.csv", "--graph-out", "g.bif"], ".csv or .dagitty"),
        ([NETWORK, "mixed.csv", "--report", "baseline.csv"], "ends in .html"),
        ([NETWORK, "mixed.csv", "--report", "absent/out.html"], "no folder absent"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(run, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(*words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_sachs_conditions(run, public_data):
    cells = pd.read_csv(public_data / "sachs" / "sachs.2005.discrete.txt", sep="\t")
    blocks = ["PKA", "baseline", "Akt", "PKC", "PIP2", "Mek", "baseline", "PKC up", "baseline"]
    cells.assign(drug=np.repeat(blocks, 600)).query("drug in ['baseline', 'Mek']").to_csv("c.csv")
    words = [public_data / "networks" / "sachs.bif", "c.csv", "--condition", "drug", "--json"]
    assert run(*words)[2].endswith("Try --column Plcg=plc\n")
    result = json.loads(run(*words, "--column", "Plcg=plc")[1])["conditions"]["Mek"]
    assert (result["rows"], result["baseline_rows"]) == (600, 1800)


def test_measurements_with_no_graph_give_changes_and_a_graph(run):
    rng = np.random.default_rng(0)
    is_drug = np.arange(3000) % 2
    mek = rng.normal(10, 1, 3000) - 4 * is_drug * (rng.random(3000) < 0.5)
    cells = {"Mek": mek, "Erk": mek + rng.normal(size=3000), "plate": rng.choice([*"ab"], 3000)}
    pd.DataFrame(cells).assign(well=np.where(is_drug, "drug", "control")).to_csv("cells.csv")
    outputs = "--changes", "changes.csv", "--graph-out", "graph.csv"
    status, _, err = run("cells.csv", "--condition", "well", "--covariate", "plate", *outputs)
    assert (status, err) == (0, "")
    (change,) = pd.read_csv("changes.csv").to_dict("records")
    assert (change["condition"], change["node"]) == ("drug", "Mek")
    assert change["size"] == pytest.approx(-4, abs=0.3)
    assert list(cp.read_graph("graph.csv").edges) == [("Mek", "Erk")]


def test_too_many_rows_for_a_sheet_are_refused_before_the_solve(run, monkeypatch):
    monkeypatch.setattr(writing, "_SHEET_ROWS", 4999)
    status, out, err = run(NETWORK, "mixed.csv", "--rows", "r.xlsx")
    assert (status, out) == (2, "")
    assert "5,000 rows for r.xlsx" in err


def test_one_output_that_fails_loses_no_other(run, monkeypatch):
    def full_disk(frame):
        raise OSError("The disk is full")

    monkeypatch.setattr(writing, "table_to_xlsx", full_disk)
    status, out, err = run(NETWORK, "mixed.csv", "--table", "t.xlsx", "--rows", "r.csv")
    assert (status, err) == (2, "causalprism: The disk is full\n")
    assert "do(C=no)" in out
    assert len(pd.read_csv("r.csv")) == 5000


def test_files_are_saved_with_standard_output_closed(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert run(NETWORK, "mixed.csv", "--table", "t.csv")[0] == 0
    assert "do(C=no)" in Path("t.csv").read_text("utf-8")


def test_running_out_of_memory_is_one_message(capsys):
    assert common.exit_status(lambda: np.empty(2**59, np.uint8)) == 2
    assert "not enough memory" in capsys.readouterr().err


def test_sheets_are_chosen_by_flags(run):
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as book:
        for name in ("mixed", "baseline"):
            pd.read_csv(f"{name}.csv")[:900].to_excel(book, sheet_name=name, index=False)
    words = ["graph.dagitty", "--baseline", "book.xlsx", "book.xlsx"]
    assert run(*words)[2].endswith("Try --sheet mixed or --sheet baseline\n")
    assert "do(C=no)" in run(*words, "--sheet", "mixed", "--baseline-sheet", "baseline")[1]


def test_ctrl_c_is_quiet(capsys):
    def interrupted():
        raise KeyboardInterrupt

    assert common.exit_status(interrupted) == 130
    assert capsys.readouterr().err == "causalprism: interrupted.\n"


def test_help_loads_no_solver():
    code = "import sys, causalprism.cli; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
