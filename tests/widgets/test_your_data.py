import io
import json
import shlex
import subprocess
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

import causalprism as cp
from causalprism.analysis.script import Reading, Script, Solving
from causalprism.cli import main
from causalprism_widgets import YourData
from causalprism_widgets.yourdata import panel as panel_module
from causalprism_widgets.yourdata.inputs import Sheet
from your_data_tools import csv, page, run, saved

NETWORK = cp.Network(
    [
        cp.Node("A", ["no", "yes"], cpd=[0.4, 0.6]),
        cp.Node("B", ["no", "yes"], ["A"], cpd=[[0.7, 0.3], [0.2, 0.8]]),
        cp.Node("C", ["no", "yes"], ["B"], cpd=[[0.6, 0.4], [0.1, 0.9]]),
    ]
)
PLANTED = {"B": "no"}
MIXED = cp.sample(NETWORK, cp.Mixture([({}, 0.6), (PLANTED, 0.4)]), rows=4000, seed=1)
BASELINE = cp.sample(NETWORK, rows=4000, seed=2)
GRAPH = cp.Upload("graph.txt", b"A -> B\nB -> C\n")


def together(**parts):
    return pd.concat(parts, names=["drug"]).reset_index(level=0)


def finds_planted(result):
    # About three standard errors of the weight, at 4,000 rows.
    return result.mixture.weight(PLANTED) == pytest.approx(0.4, abs=0.05)


@pytest.fixture
def panel():
    panel = YourData()
    panel.act("open_graph", file=GRAPH)
    panel.act("open_table", role="mixed", file=csv("treated.csv", MIXED))
    panel.act("open_table", role="baseline", file=csv("control.csv", BASELINE))
    return panel


@pytest.mark.parametrize("layout", ["two files", "conditions"])
def test_the_sample_gives_the_examples_targets(layout):
    panel = YourData()
    panel.act("sample", layout=layout)
    panel.job.wait()
    assert set(panel.result.mixture.targets) == set(cp.example("knock-out").mixture.targets)
    archive = zipfile.ZipFile(io.BytesIO(panel.act("save_samples").data))
    assert set(panel.inputs.script().inputs().values()) <= set(archive.namelist())


@pytest.mark.parametrize(
    ("action", "file", "message"),
    [
        ("open_table", cp.Upload("cut.csv", b"A,B,C\nno,no,no\nno,no,yes\nno,n"), "cut short"),
        ("open_table", cp.Upload("paper.pdf", b"%PDF-1.7"), "not a table"),
        ("open_graph", cp.Upload("cut.bif", b"network x {}\nvariable A { type"), "cut.bif"),
        ("open_graph", cp.Upload("loop.txt", b"A -> B\nB -> A"), "cycle"),
    ],
)
def test_a_file_that_cannot_be_read_changes_nothing(panel, action, file, message):
    result, before = run(panel), panel.inputs
    panel.act(action, file=file, **({"role": "mixed"} if action == "open_table" else {}))
    assert message in panel.notice["text"]
    assert panel.inputs is before
    assert panel.result is result


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (MIXED.drop(columns="C"), "has no column for C"),
        (
            MIXED.astype(str).replace({"A": {"yes": "maybe"}}),
            "'maybe', which is none of the states",
        ),
    ],
)
def test_a_table_that_does_not_match_gives_one_message_and_can_be_undone(table, message):
    panel = YourData(NETWORK, MIXED)
    result = run(panel)
    panel.act("open_table", role="mixed", file=csv("bad.csv", table))
    (alert,) = page(panel).select("[role=alert]")
    assert message in alert.text
    assert (panel.notice, panel.result, panel.model) == ({}, None, NETWORK)
    panel.act("pane", value="result")
    assert "from earlier inputs" in panel.html
    panel.act("undo")
    assert panel.result is result


def test_each_refusal_with_a_remedy_is_settled_in_one_click():
    rng = np.random.default_rng(1)
    table = together(DMSO=BASELINE, drug=MIXED).rename(columns={"A": "Alpha1"})
    table["C"] = (table["C"] == "yes") + rng.normal(0, 0.1, len(table))
    panel = YourData(cp.Upload("g.txt", b"Alpha -> B\nB -> C"), table, condition="drug")
    remedies = []
    while offered := panel.matching.remedies:
        remedies.append(offered[0].label)
        panel.act("remedy")
    assert remedies == ["Take DMSO as the baseline", "Use Alpha1 for Alpha"]
    panel.act("node_levels", node="C", value="2")
    result = run(panel)
    assert result.network["C"].states == ("low", "high")
    assert finds_planted(result)


def test_the_likely_baseline_is_offered_wherever_it_is_in_the_list():
    table = together(**{"MEK inhibitor": MIXED, "0.1% DMSO": BASELINE})
    offered = YourData(GRAPH, table, condition="drug").matching.remedies
    assert [answer.label for answer in offered] == ["Take 0.1% DMSO as the baseline"]


@pytest.fixture
def chosen():
    """A solved panel in which the condition, the baseline and a column were chosen by hand."""
    panel = YourData(GRAPH, keep_draft=True)
    table = together(water=BASELINE, drug=MIXED).rename(columns={"A": "first"})
    panel.act("open_table", role="mixed", file=csv("right.csv", table))
    panel.act("condition", value="drug")
    panel.act("add_control", value="water")
    panel.act("column", node="A", value="first")
    run(panel)
    return panel


def test_choices_outlast_a_wrong_table(chosen):
    right, reading = chosen.inputs.tables.mixed.source, chosen.inputs.reading
    chosen.act("open_table", role="mixed", file=csv("wrong.csv", pd.DataFrame({"x": [1, 2]})))
    assert chosen.inputs.reading == Reading()
    chosen.act("open_table", role="mixed", file=right)
    assert chosen.inputs.reading == reading


def test_a_draft_brings_back_the_files_the_choices_and_the_result(chosen):
    chosen.act("move_node", name="A", x=5, y=7)
    _, text, files = chosen.draft()
    reloaded = YourData(keep_draft=True)
    reloaded.act("restore", draft=text, **files)
    reloaded.job.wait()
    assert reloaded.result.mixture == chosen.result.mixture
    assert reloaded.draft() == chosen.draft()
    reloaded.act("restore", draft=text[:-9], **files)
    assert "could not be restored" in reloaded.notice["text"]
    assert reloaded.result


def test_the_script_follows_the_result_and_its_command_needs_no_path(chosen):
    chosen.act("method", value="lifting")
    chosen.act("pane", value="script")
    command = page(chosen).pre.text
    assert "from earlier inputs" in chosen.html
    assert "lifting" not in command + chosen.act("save_script").data.decode()
    assert Path(shlex.split(command)[0]).is_file()


def test_the_sheets_of_one_workbook_are_chosen_kept_and_scripted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pd.ExcelWriter("book.xlsx") as book:
        BASELINE[:300].to_excel(book, sheet_name="before", index=False)
        MIXED[:200].to_excel(book, sheet_name="after", index=False)
    Path(GRAPH.name).write_bytes(GRAPH.data)
    panel, file = YourData(GRAPH), cp.Upload("book.xlsx", Path("book.xlsx").read_bytes())
    for role, name in [("mixed", "after"), ("baseline", "before")]:
        panel.act("open_table", role=role, file=file)
        assert f"Which sheet of book.xlsx holds the {role} rows?" in panel.html
        panel.act("sheet", name=name)
    _, text, files = panel.draft()
    reloaded, scope = YourData(), {}
    reloaded.act("restore", draft=text, **files)
    exec(reloaded.inputs.script().python(), scope)
    assert run(reloaded).rows == scope["result"].rows == 200


def test_counts_are_settled_in_the_page():
    tallies = [rows.value_counts().reset_index() for rows in (MIXED, BASELINE)]
    panel = YourData(GRAPH, *tallies)
    panel.act("remedy")
    assert run(panel).rows == 4000


def test_a_graph_is_drawn_over_the_columns_and_survives_being_replaced():
    table = together(control=BASELINE, drug=MIXED).assign(cell=[f"c{i}" for i in range(8000)])
    panel = YourData()
    panel.act("open_table", role="mixed", file=csv("all.csv", table))
    panel.act("draw")
    assert list(panel.model) == ["A", "B", "C"]  # neither the condition nor the identifier
    panel.act("add_edge", source="A", target="B")
    panel.act("choose_end", end=0, value="B")
    panel.act("choose_end", end=1, value="C")
    panel.act("connect")
    result = run(panel)
    assert finds_planted(result)

    panel.act("move_node", name="A", x=5, y=5)
    panel.act("add_edge", source="C", target="A")
    assert "A → B → C → A is a cycle" in panel.notice["text"]
    assert "fault refused" in panel.html
    for action, args in [("open_graph", {"file": GRAPH}), ("clear", {})]:
        panel.act(action, **args)
        assert "Undo brings it back" in panel.notice["text"]
        panel.act("undo")
    assert panel.result is result
    assert cp.read_graph(cp.Upload(*panel.act("save_graph"))).edges == NETWORK.graph.edges

    reloaded = YourData(keep_draft=True)
    reloaded.act("restore", draft=panel.draft().text)
    assert reloaded.model.edges == NETWORK.graph.edges


def test_an_edit_during_a_solve_drops_its_result(panel, monkeypatch):
    started, released = threading.Event(), threading.Event()
    solve, threads = panel_module.solve_conditions, []

    def slow(experiment, progress):
        threads.append(threading.current_thread())
        started.set()
        released.wait(20)
        return solve(experiment)

    monkeypatch.setattr(panel_module, "solve_conditions", slow)
    panel.act("run")
    started.wait(20)
    assert "Cancel" in panel.html
    panel.act("remove_edge", source="B", target="C")
    released.set()
    threads[0].join()
    assert panel.outcome is None


def test_lifting_and_stability(panel):
    panel.act("resamples", value="3")
    assert run(panel).stability == (1, 1)
    assert "Found again" in panel.html
    panel.act("method", value="lifting")
    panel.act("epsilon", value="0,05")
    assert finds_planted(run(panel))
    assert "most probable target" not in panel.html
    assert b"Epsilon" in saved(panel, "report.html")


def test_rows_come_back_in_the_files_order_with_their_own_columns():
    table = together(control=BASELINE, one=MIXED, two=MIXED).sample(frac=1, random_state=1)
    table["cell"] = [f"c{line}" for line in range(2, len(table) + 2)]
    panel = YourData(GRAPH, csv("all.csv", table), condition="drug")
    run(panel)
    rows = pd.read_csv(io.BytesIO(saved(panel, "rows.csv")))
    expected = table[table["drug"] != "control"]
    assert rows["cell"].tolist() == expected["cell"].tolist() == [f"c{n}" for n in rows["line"]]
    hit = (rows["most probable target"] == "do(B=no)").to_numpy()
    assert hit.any()
    assert set(expected["B"][hit]) == {"no"}


@pytest.fixture
def odd(tmp_path, monkeypatch):
    """A solved panel in whose names a shell, a page or a spreadsheet could see code."""
    monkeypatch.chdir(tmp_path)
    table = together(**{"-it's": BASELINE, "=1+1": MIXED, "<b>$(ls)": MIXED}).astype(str)
    table = table.replace({"no": "<script>", "yes": "=1+1"}).rename(columns={"A": "a=b; c"})
    file = csv("-my $cells.csv", table.assign(note="=1+1"))
    Path(file.name).write_bytes(file.data)
    panel = YourData(cp.Upload("g.txt", b'dag { "x=<i>" -> B -> C }'), file, condition="drug")
    Path("g.txt").write_bytes(panel.act("save_graph").data)
    panel.act("add_control", value="-it's")
    panel.act("column", node="x=<i>", value="a=b; c")
    run(panel)
    return panel


def test_odd_names_stay_text(odd):
    assert not page(odd).select("script, i:not(h2 > i), b:not(.cp-data-drop b)")
    odd.shown_condition = "<b>$(ls)"
    for pane in ("script", "tables", "result"):
        odd.act("pane", value=pane)
        assert not page(odd).select("script, i:not(h2 > i), b:not(.cp-data-drop b)")
    assert "do(B=<script>)" in page(odd).text
    report = BeautifulSoup(saved(odd, "report.html"), "html.parser").main
    assert not report.select("script, i, b")
    assert "do(B=<script>)" in report.text
    assert not any("<script>" in plot["data-figure"] for plot in report.select("cp-plot"))
    cell = load_workbook(io.BytesIO(saved(odd, "targets.xlsx"))).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    for ending in ("targets.csv", "rows.csv"):
        cells = pd.read_csv(io.BytesIO(saved(odd, ending)), dtype=str).stack()
        assert "'=1+1" in set(cells)
        assert not cells.str.startswith("=").any()


def test_the_command_and_the_script_repeat_the_analysis(odd, capsys):
    script = odd.inputs.script()
    scope = {}
    exec(script.python(), scope)
    assert {n: r.mixture for n, r in scope["results"].items()} == {
        n: r.mixture for n, r in odd.results.items()
    }
    capsys.readouterr()
    # A real shell splits the line, and prints the words in place of running them.
    shell = f"causalprism() {{ printf '%s\\n' \"$@\"; }}; {script.command()}"
    words = subprocess.check_output(["sh", "-c", shell], text=True).splitlines()
    assert main([*words, "--json", "--rows", "rows.csv"]) == 0
    printed = json.loads(capsys.readouterr().out)["conditions"]
    assert printed["=1+1"]["components"] == odd.results["=1+1"].to_dict()["components"]
    assert Path("rows.csv").read_bytes() == saved(odd, "rows.csv")


@given(st.text(min_size=1).filter(lambda text: "\\\n" not in text))
def test_any_text_is_one_word_of_the_command(text):
    command = Script("g", "m", None, Reading(counts=text), Solving()).command()
    words = shlex.split(command.replace("\\\n", ""))[4:-2]
    assert words == ([f"--counts={text}"] if text.startswith("-") else ["--counts", text])


def test_two_uploads_of_one_name_stay_apart_in_the_script():
    script = YourData(GRAPH, csv("a.csv", MIXED), csv("a.csv", BASELINE)).inputs.script()
    assert (script.mixed, script.baseline) == ("mixed/a.csv", "baseline/a.csv")


def test_large_tables_are_read_side_by_side_and_each_can_be_cancelled(monkeypatch):
    may_read, read = threading.Event(), Sheet.read
    monkeypatch.setattr(Sheet, "read", lambda *given: may_read.wait(20) and read(*given))
    panel = YourData(GRAPH)
    for role, rows in [("mixed", MIXED), ("baseline", BASELINE)]:
        panel.act("open_table", role=role, file=csv(f"{role}.csv", pd.concat([rows] * 60)))
    assert len(page(panel).select(".cp-data-drop .cp-progress")) == 2
    panel.act("run")
    assert "still being read" in panel.notice["text"]
    panel.act("cancel_opening", role="baseline")
    may_read.set()
    panel.opening["mixed"].wait()
    assert list(panel.inputs.tables.present) == ["mixed"]
