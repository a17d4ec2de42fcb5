"""Measurements, soft changes and learned graphs, in the Your data tab and in the report."""

import base64
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import causalprism as cp
from causalprism.model.changes import Change
from causalprism.teaching import drug
from causalprism_widgets import YourData, figures, mixture_report
from causalprism_widgets.reports.mixture_words import headline
from your_data_tools import csv, page, run, saved, solved_sample

TREATED = drug.simulate_cells(1500, is_treated=True, seed=3)
UNTREATED = drug.simulate_cells(1500, is_treated=False, seed=4)
DOWN, UP = Change("−2", "lowered"), Change("+3", "raised")


@pytest.fixture(scope="module")
def sample():
    return solved_sample("measurements")


def drawn(html):
    return json.loads(html.select_one("[data-graph]")["data-graph"])


def cells(html, selector):
    return [[cell.text for cell in row.select("td")] for row in html.select(selector)]


def given(components, **more):
    mixture, graph = cp.Mixture(components), cp.random_network(2, seed=1).graph
    return cp.Result(mixture=mixture, graph=graph, network=None, **{"method": "given", **more})


@pytest.mark.parametrize(
    ("components", "sentence"),
    [
        ([({}, 1)], "No intervention was found."),
        (
            [({}, 0.9), ({"A": "off"}, 0.1)],
            "One intervention hit 10.0% of the rows: it sets A to off.",
        ),
        (
            [({"A": DOWN, "B": UP, "C": UP}, 1)],
            "One intervention hit 100% of the rows: it lowers A and changes 2 more nodes.",
        ),
        (
            [({"B": UP}, 0.2), ({}, 0.5), ({"A": DOWN}, 0.3)],
            "2 interventions hit 50.0% of the rows: the heaviest lowers A, and the other raises B.",
        ),
    ],
)
def test_the_answer_is_one_sentence(components, sentence):
    assert headline(given(components)) == sentence


def test_lifting_from_rows_claims_no_count_of_targets_and_warns():
    problem = cp.example("knock-out")
    rows = cp.sample(problem.network, problem.mixture, rows=2000, seed=1)
    lifted, default = (
        BeautifulSoup(
            mixture_report(cp.disentangle(problem.network, rows, method=m)), "html.parser"
        )
        for m in ("lifting", "likelihood")
    )
    assert lifted.select_one(".cp-headline strong").text.startswith("Lifting suggests")
    assert "light targets are noise" in lifted.select_one(".cp-remark.warn").text
    assert not lifted.select(".cp-badge.good")
    assert "natural proportions" not in default.main.text


def test_the_sample_names_the_drug_and_its_off_target_and_marks_the_canvas(sample):
    found = {tuple(sorted(target)): weight for target, weight in sample.result.mixture}
    # About three standard errors of a weight, at 3,000 rows.
    assert found == pytest.approx({tuple(sorted(k)): w for k, w in drug.HITS.items()}, abs=0.03)
    html = page(sample)
    assert "lowers Mek, and the other also lowers Akt" in html.select_one(".cp-headline").text

    graph = drawn(html)
    added = [{e["source"], e["target"]} for e in graph["edges"] if "added" in e["kind"]]
    assert added == [set(drug.UNKNOWN_EDGE)]
    assert not sample.model.has_edge(*drug.UNKNOWN_EDGE), "the user's own graph is left alone"
    colours = [one["style"].split()[-1] for one in html.select(".cp-weights .cp-swatch")]
    marked = {node["name"]: node["colour"] for node in graph["nodes"] if "colour" in node}
    assert marked == {"Mek": colours[0], "Akt": colours[2]}
    changes = [one["style"].split()[-1] for one in html.select(".cp-changes .cp-swatch")]
    assert changes == [colours[0], colours[2], colours[2]]
    mek = json.loads(html.select_one("[aria-label='Distribution of Mek']")["data-figure"])
    assert [trace["line"]["color"] for trace in mek["data"]] == [colours[at] for at in (1, 0, 2)]


def test_changes_are_in_the_columns_units_and_can_be_downloaded(sample):
    node, how, size, interval = cells(page(sample), ".cp-changes tbody tr")[0]
    low, high, size = (float(x.replace("−", "-")) for x in [*interval.split(" to "), size])
    assert (node, how) == ("Mek", "lowered")
    # A fourfold fall takes three quarters from the median cell, which is known to about 1.5%.
    assert low < size == pytest.approx(-0.75 * UNTREATED["Mek"].median(), rel=0.05)
    assert size < high
    table = pd.read_csv(io.BytesIO(saved(sample, "changes.csv")))
    assert table["size"].tolist() == pytest.approx(sample.result.changes()["size"].tolist())
    used = cp.read_graph(cp.Upload("graph.csv", saved(sample, "graph.csv")))
    assert set(used.edges) == set(sample.result.graph.edges)


def test_an_added_edge_cannot_be_removed_and_says_why(sample):
    edge = next(e for e in sample.result.graph.edges if e not in sample.model.edges)
    sample.act("remove_edge", source=edge[0], target=edge[1])
    assert "was added because the baseline" in sample.notice["text"]


def test_the_report_leads_with_the_answer_and_carries_the_graph_and_the_changes(sample):
    report = BeautifulSoup(saved(sample, "report.html"), "html.parser").main
    assert report.select_one("h1 + * > .cp-headline strong").text == headline(sample.result)
    assert sum("added" in edge["kind"] for edge in drawn(report)["edges"]) == 1
    files = {a["download"]: base64.b64decode(a["href"].split(",")[1]) for a in report("a")}
    assert files == {
        name: saved(sample, name) for name in ("targets.csv", "changes.csv", "graph.csv")
    }


def test_the_figure_shows_the_hit_rows_below_the_baseline(sample):
    figure = figures.changed_nodes(sample.result, nodes=["Mek"]).to_dict()
    ticks = figure["layout"]["xaxis"]
    values = np.log([float(text.replace(",", "")) for text in ticks["ticktext"]])
    scale = np.polyfit(ticks["tickvals"], values, 1)
    usual, hit, _ = (np.average(t["x"], weights=t["y"]) for t in figure["data"])
    assert np.exp(scale[0] * (usual - hit)) == pytest.approx(4, rel=0.2)
    with pytest.raises(cp.InputError, match="no distribution of Erk; it has Mek and Akt"):
        figures.changed_nodes(sample.result, nodes=["Erk"])


def test_a_target_of_many_soft_changes_stays_short_and_legible(sample):
    network = cp.random_network(40, seed=1)
    target = dict.fromkeys(reversed(network.names), Change("−1,230", "lowered"))
    result = replace(given([({}, 0.5), (target, 0.5)]), graph=network.graph)
    matrix = figures.target_matrix(result)
    assert network.names[-1] in matrix.layout.xaxis.ticktext
    assert sorted(matrix.data[1].text) == ["(32)"] + ["−1,230"] * 8
    assert figures.node_shares(result).layout.yaxis.ticktext[0] == f"{network.names[-1]} lowered"

    lines = [{**sample.result.change_lines[0], "node": name} for name in target]
    mixture = cp.Mixture([(target, 0.6), ({}, 0.4)])
    many = replace(sample.result, mixture=mixture, graph=network.graph, change_lines=lines)
    report = BeautifulSoup(
        mixture_report(replace(many, profiles=(), intervals=None)), "html.parser"
    )
    assert len(report.select(".cp-changes tbody tr:not(.further)")) == 3
    assert report.select_one(".cp-changes summary").text == "37 more changes"
    assert len(drawn(report)["nodes"]) < 40


def test_with_no_graph_one_is_learned_scripted_and_can_be_adopted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    panel = YourData()
    for role, table in [("mixed", TREATED), ("baseline", UNTREATED)]:
        file = csv(f"{role}.csv", table.assign(age=rng.normal(50, 9, len(table)).round(1)))
        (tmp_path / file.name).write_bytes(file.data)
        panel.act("open_table", role=role, file=file)
    assert len(page(panel).select(".cp-data-histogram")) == 2 * 8
    panel.act("add_covariate", value="age")
    panel.act("depth", value="none")
    result = run(panel)
    assert set(result.graph) == set(TREATED)
    assert len(drawn(page(panel))["edges"]) == len(result.graph.edges) >= 6

    panel.act("pane", value="script")
    assert "save_scripted_graph" not in panel.html
    command, python = (code.text for code in page(panel).select("pre"))
    assert all(
        part in command for part in ("disentangle mixed.csv", "--covariate age", "--no-depth")
    )
    scope = {}
    exec(python, scope)
    assert scope["result"].mixture == result.mixture
    reloaded, (_, text, files) = YourData(), panel.draft()
    reloaded.act("restore", draft=text, **files)
    reloaded.job.wait()
    assert reloaded.result.mixture == result.mixture

    panel.act("adopt_graph")
    assert set(panel.model.edges) == set(result.graph.edges)
    panel.act("remove_graph")
    panel.act("method", value="lifting")
    panel.act("run")
    assert "Lifting needs a graph" in panel.notice["text"]


def test_a_wide_table_lists_a_few_columns_and_finds_the_others():
    rng = np.random.default_rng(0)
    mixed, baseline = (pd.DataFrame(rng.normal(size=(200, 400))).add_prefix("x") for _ in "ab")
    panel = YourData(None, mixed, baseline)
    assert len(page(panel).select(".cp-data-nodes tbody tr")) == 30
    panel.act("find_node", value="X399")
    assert [name.text for name in page(panel).select(".cp-data-nodes tbody th")] == ["x399"]


def test_lifting_offers_to_cut_measurements_and_the_default_does_not():
    panel = YourData(drug.known_graph(), TREATED[:300], UNTREATED[:300])
    for method, labels in [("lifting", ["Cut into 3 levels"]), ("likelihood", [])]:
        panel.act("method", value=method)
        assert [button.text for button in page(panel).select("[role=alert] button")] == labels
