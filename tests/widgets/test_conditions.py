"""A screen's many conditions, in the Your data tab and in the report."""

import io
import json

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import causalprism as cp
from causalprism.teaching.screen import simulate_screen
from causalprism_widgets import YourData, mixture_report
from your_data_tools import csv, page, run, saved, solved_sample


@pytest.fixture(scope="module")
def screen():
    return solved_sample("screen")


def overview(html):
    rows = json.loads(html.select_one("cp-conditions")["data-table"])["rows"]
    return {row["condition"]: row for row in rows}


def test_the_sample_screen_opens_on_its_overview(screen):
    rows = overview(page(screen))
    assert screen.shown_condition == ""
    for guide in simulate_screen().guides:
        row = rows[guide.name]
        # About three standard errors of a share, at 300 cells.
        assert row["hit"] == pytest.approx(guide.hit, abs=0.12)
        assert [mark[:2] for mark in row["marks"][:1]] == [[guide.gene, "▼"]] * bool(guide.gene)
        assert guide.off_target in row["second"] if guide.off_target else not row["second"]
    summary = pd.read_csv(io.BytesIO(saved(screen, "summary.csv")))
    assert summary["hit"].tolist() == pytest.approx([r["hit"] for r in rows.values()], abs=1e-3)


def test_an_opened_condition_keeps_its_responses_apart_and_out_of_the_way(screen):
    guide = max(screen.results, key=lambda name: len(screen.results[name].responses()))
    screen.shown_condition = guide
    html, responses = page(screen), screen.result.responses()
    assert html.select_one("[data-key=overview]").has_attr("hidden")
    assert len(html.select(".cp-changes .response.further")) == len(responses) > 0
    assert html.select(".cp-changes tbody tr:first-child td")[2].text.startswith("×0.")
    table = pd.read_csv(io.BytesIO(saved(screen, "responses.csv")))
    assert table["node"][table["condition"] == guide].tolist() == responses["node"].tolist()
    screen.shown_condition = ""


def test_a_report_of_500_conditions_is_of_a_size_to_send(screen):
    found = list(screen.results.values())
    text = mixture_report({f"guide {n}": found[n % len(found)] for n in range(500)})
    # plotly.js alone is about 5 MB.
    assert len(text.encode()) - len(mixture_report(found[0]).encode()) < 4 * 10**6
    assert text.count('id="condition-') == 500


def test_no_intervention_is_never_what_leads_a_condition():
    network = cp.example("knock-out").network
    light = cp.Mixture([({}, 0.8), ({"Kinase": "off"}, 0.2)])
    rows = {"light": cp.sample(network, light, rows=4000, seed=1)}
    rows["inert"] = cp.sample(network, rows=4000, seed=2)
    results = {name: cp.disentangle(network, one) for name, one in rows.items()}
    report = BeautifulSoup(mixture_report(results), "html.parser")
    assert [row["leading"] for row in overview(report).values()] == ["Kinase=off", ""]
    assert "found in 1 of the 2 conditions" in report.select_one(".cp-headline").text


def test_numbered_control_guides_are_pooled_in_one_click():
    cells = simulate_screen(guides=2, genes=40, controls=600).cells
    is_control = cells["guide"] == "NT"
    cells.loc[is_control, "guide"] = [f"NTg{1 + n % 5}" for n in range(is_control.sum())]
    panel = YourData(None, csv("cells.csv", cells), condition="guide")
    assert "Pool NTg1, NTg2, NTg3 and 2 more as the baseline" in page(panel).text
    panel.act("remedy")
    assert run(panel).baseline_rows == 600


def test_an_h5ad_upload_is_solved_with_its_genes_as_nodes(tmp_path):
    anndata = pytest.importorskip("anndata")
    screen = simulate_screen(guides=2, genes=60, controls=600)
    cells = screen.cells.rename(index=str)
    data = anndata.AnnData(cells.iloc[:, 3:].astype("float32"), obs=cells[["guide", "batch"]])
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "screen.h5ad")
    panel = YourData()
    file = cp.Upload("screen.h5ad", (tmp_path / "screen.h5ad").read_bytes())
    panel.act("open_table", role="mixed", file=file)
    offered = {option.text for option in page(panel).select("[aria-label=Covariate] option")}
    assert "batch" in offered
    assert not offered & set(data.var_names)
    panel.act("add_covariate", value="batch")
    run(panel)
    assert [row["own_gene_leads"] for row in overview(page(panel)).values()] == [True, True]
