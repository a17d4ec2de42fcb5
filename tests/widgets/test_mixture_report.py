import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import causalprism as cp
from causalprism.cli import main
from causalprism_widgets import figures, mixture_report

KNOCK_OUT = cp.example("knock-out")


def result_of(mixture, network=KNOCK_OUT.network, **more):
    return cp.Result(mixture=mixture, graph=network.graph, network=network, method="given", **more)


def test_the_matrix_holds_each_targets_states_weight_and_interval():
    mixture = cp.Mixture([({}, 0.3), ({"Kinase": "off", "Brake": "on"}, 0.7)])
    figure = figures.target_matrix(result_of(mixture, intervals=((0.25, 0.4), (0.6, 0.75))))
    _, cells, bars, _ = figure.to_dict()["data"]
    nodes = figure.layout.xaxis.ticktext
    shown = zip(cells["y"], cells["base"], cells["text"], strict=True)
    assert {(row, nodes[round(at + 0.46)], text) for row, at, text in shown} == {
        (0, "Kinase", "off"),
        (0, "Brake", "on"),
    }
    assert bars["x"] == pytest.approx([0.7, 0.3])
    assert bars["error_x"]["array"] == pytest.approx([0.05, 0.1])
    assert bars["error_x"]["arrayminus"] == pytest.approx([0.1, 0.05])


def test_shares_add_up_the_targets_in_their_own_colours():
    result = result_of(KNOCK_OUT.mixture)
    bars, totals = figures.node_shares(result).to_dict()["data"]
    assert totals["x"] == pytest.approx([0.45 + 0.2 + 0.1, 0.2 + 0.05, 0.1])
    weights = figures.target_matrix(result).to_dict()["data"][2]

    def colours(trace):
        names = [text.split("<br>")[0] for text in trace["hovertext"]]
        return set(zip(names, trace["marker"]["color"], strict=True))

    assert colours(bars) < colours(weights)


def test_a_crowded_matrix_says_what_it_leaves_out():
    network = cp.random_network(70, seed=1)
    result = result_of(cp.Mixture(({name: "0"}, 1 / 70) for name in network.names), network)
    layout = figures.target_matrix(result).layout
    assert layout.xaxis.ticktext[24:] == ("others",)
    assert "60 heaviest of 70" in layout.xaxis2.title.text
    assert layout.height / len(layout.yaxis.ticktext) > 18


def test_a_report_of_nothing_found():
    assert "No intervention was found" in mixture_report(result_of(cp.Mixture([({}, 1)])))


def test_the_sachs_cells_go_from_file_to_report_in_one_command(public_data, tmp_path):
    cells = pd.read_csv(public_data / "sachs" / "sachs.2005.discrete.txt", sep="\t")
    blocks = ["PKA up", "baseline", "Akt", "PKC", "PIP2", "Mek", "baseline", "PKC up", "baseline"]
    cells.assign(drug=np.repeat(blocks, 600)).to_csv(tmp_path / "cells.csv", index=False)
    files = [public_data / "networks" / "sachs.bif", tmp_path / "cells.csv"]
    options = ["--condition", "drug", "--column", "Plcg=plc", "--report", tmp_path / "out.html"]
    assert main(["disentangle", *map(str, files + options)]) == 0
    report = BeautifulSoup((tmp_path / "out.html").read_bytes(), "html.parser")
    assert not report.select("[src], link[href^=http]")
    assert cp.__version__ in report.header.text
    assert {"cells.csv", "Plcg = plc"} <= {fact.text for fact in report.select("dd")}
    sections = {one.h2.text: one for one in report.select("[id^=condition-]")}
    assert len(sections) == 6
    assert "Mek=1" in sections["Condition Mek"].select_one("tbody td").text
    for section in sections.values():
        assert section.select("cp-plot[aria-label=Targets]")
        assert "links that the graph lacks" in section.text
