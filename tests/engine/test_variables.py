"""What each column becomes: a category, a measurement, a count, a covariate or nothing."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.analysis.script import Reading, Script, Solving
from causalprism.columns.suggestions import likely_condition
from causalprism.model.rows import MISSING


def kinds(experiment):
    return {one.name: one.kind for one in experiment.variables}


def halves(model, frame, **options):
    return cp.match_tables(model, frame.iloc[::2], frame.iloc[1::2], **options)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "cell_id": rng.permutation(400),
            "Sample ID": rng.integers(6, size=400),
            "acquired": 7000 + 3 * np.arange(400),
            "batch": rng.choice(["a", "b"], 400),
            "arm": ["drug", "placebo"] * 200,
            "lipid": rng.lognormal(size=400),
            "age": rng.integers(20, 80, 400),
            "grade": rng.integers(7, size=400),
            "smokes": rng.choice(["no", "yes"], 400),
        }
    )


@pytest.fixture
def screen():
    rng = np.random.default_rng(1)
    means = rng.lognormal(size=(600, 1), sigma=0.4) * rng.lognormal(size=30)
    genes = pd.DataFrame(rng.poisson(means)).add_prefix("G")
    labels = {"treatment": rng.choice(["x", "y"], 600), "mito": rng.random(600)}
    return genes.assign(reads_kept=genes.sum(axis=1), **labels)


def test_with_no_graph_identifiers_and_labels_are_no_nodes(people):
    experiment = halves(None, people)
    measured, states = "measurement", "category"
    assert kinds(experiment) == {
        "lipid": measured,
        "age": measured,
        "grade": states,
        "smokes": states,
    }
    assert "cell_id, Sample ID, acquired, batch and arm" in experiment.notes[0]
    seen = experiment.observations()
    assert seen.graph is None
    assert np.array_equal(seen.mixed.numbers["lipid"], people["lipid"][::2])


def test_a_column_that_names_the_drug_is_no_node(people):
    people["given"] = ["DMSO" if row % 2 or row < 200 else "U0126" for row in range(400)]
    assert "given" not in kinds(halves(None, people))
    assert "given" in kinds(halves(None, people, columns={"given": "given"}))


def test_covariates_follow_the_nodes_and_are_not_cut(people):
    graph = nx.DiGraph([("smokes", "lipid")])
    experiment = halves(graph, people, covariates=["Batch", "age"], levels=2)
    described = [(v.name, v.states, v.is_covariate) for v in experiment.variables]
    assert described == [
        ("smokes", ("no", "yes"), False),
        ("lipid", ("low", "high"), False),
        ("batch", ("a", "b"), True),
        ("age", (), True),
    ]
    rows = experiment.observations().mixed
    (cut,) = experiment.variables[1].cuts
    assert np.array_equal(rows.codes["lipid"], rows.numbers["lipid"] > cut)


def test_a_row_stays_while_any_node_has_a_value(people):
    people.loc[[0, 2], "lipid"] = np.nan
    people.loc[[2, 4], "smokes"] = "#DIV/0!", "ND"
    experiment = halves(nx.DiGraph([("smokes", "lipid")]), people)
    rows = experiment.observations().mixed
    assert (list(rows.labels[:2]), rows.left_out) == ([0, 4], 1)
    assert np.isnan(rows.numbers["lipid"][0])
    assert rows.codes["smokes"][1] == MISSING
    assert "In column smokes, read #DIV/0! as blank and ND as blank." in experiment.notes


def test_both_samples_share_the_bins_of_a_histogram(people):
    first, second = (r.columns[0] for r in halves(None, people).readings(names=["lipid"]))
    assert first.bins == second.bins
    assert sum(first.histogram) == sum(second.histogram) == 200
    assert first.histogram[0] == (people["lipid"][1::2] < first.bins[1]).sum()


@pytest.mark.parametrize("options", [{}, {"depth": "reads_kept"}])
@pytest.mark.parametrize("graph", [None, nx.DiGraph([("G1", "G2"), ("G2", "G3")])])
def test_the_total_of_raw_counts_is_their_depth(screen, graph, options):
    experiment = halves(graph, screen, **options)
    assert kinds(experiment) == dict.fromkeys(graph or screen.columns[:30], "count")
    assert np.array_equal(experiment.observations().mixed.depth, screen["reads_kept"][::2])


def test_counts_are_added_up_where_no_column_is_their_total(screen):
    experiment = halves(None, screen.drop(columns="reads_kept"))
    assert np.array_equal(experiment.baseline_rows.depth, screen["reads_kept"][1::2])
    assert "30 columns look like raw counts" in experiment.notes[0]
    assert "count" not in kinds(halves(None, screen, depth=False)).values()


@pytest.mark.parametrize(("low", "high", "kind"), [(0, 5, "category"), (50, 150, "measurement")])
def test_other_whole_numbers_are_no_counts(low, high, kind):
    answers = pd.DataFrame(np.random.default_rng(2).integers(low, high, (600, 30)))
    assert {*kinds(halves(None, answers.add_prefix("Q"))).values()} == {kind}


@pytest.mark.parametrize("graph", [None, nx.DiGraph([("A", "B")])])
def test_a_frequency_table_is_refused_whatever_heads_its_counts(graph):
    settings = {"A": [*"xxyy"], "B": [*"uvuv"]}
    mixed, baseline = (pd.DataFrame(settings | {"cells": [n, 9, 30, 2]}) for n in (90, 10))
    with pytest.raises(cp.InputError, match="counts='cells'"):
        cp.match_tables(graph, mixed, baseline)
    assert cp.match_tables(graph, mixed, baseline, counts="cells").baseline_rows.total == 51


def test_a_node_may_have_another_name_in_each_table():
    graph = nx.DiGraph({"Plcg": []})
    mixed, baseline = pd.DataFrame({"plc": [*"xyy"]}), pd.DataFrame({"plcg1": [*"xxy"]})
    columns = {}
    for _ in range(2):
        with pytest.raises(cp.InputError) as refusal:
            cp.match_tables(graph, mixed, baseline, columns=columns)
        columns = refusal.value.answers[0].value
    read = cp.match_tables(graph, mixed, baseline, columns=columns).readings()
    assert [reading.columns[0].states["x"] for reading in read] == [2, 1]
    command = Script(
        None, "m.csv", None, Reading(columns=columns, depth=False), Solving()
    ).command()
    words = "disentangle m.csv --column Plcg=plc --column Plcg=plcg1 --no-depth"
    assert words in command.replace(" \\\n   ", "")


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (None, {}, "needs a graph"),
        (nx.DiGraph({"lipid": []}), {}, "lipid need cutting. Pass levels=3"),
        (nx.DiGraph({"smokes": []}), {"covariates": "age"}, "no covariates"),
    ],
)
def test_what_lifting_refuses(people, graph, options, message):
    with pytest.raises(cp.InputError, match=message):
        cp.disentangle(graph, people[::2], baseline=people[1::2], method="lifting", **options)


def test_the_public_screen(public_data):
    experiment = cp.match_tables(None, public_data / "screen" / "cells.csv.gz", condition="gene")
    assert list(kinds(experiment).values()) == ["count"] * 299
    assert "column umis" in " ".join(experiment.notes)


def two_tables(mixed, usual):
    return cp.match_tables(None, pd.DataFrame(mixed), pd.DataFrame(usual))


@pytest.mark.parametrize(
    "word", ["#WAARDE!", "#¿NOMBRE?", "Err:504", "####", "\\N", "(null)", "–", "no data", "-1.#IND"]
)
def test_any_programs_word_for_no_value_is_no_state(word):
    read = two_tables({"x": ["lo", "hi", word] * 9}, {"x": ["lo", "hi"] * 9})
    assert read.variables[0].states == ("hi", "lo")


def test_a_code_for_no_reading_is_blank_only_where_it_lies_apart():
    numbers, other = np.linspace(1, 9, 30), ["a", "b"] * 15 + ["a"]
    for scale, blanks in ((1, 1), (-100, 0)):
        read = two_tables(*({"x": [*numbers * scale, last], "y": other} for last in (-999, 1)))
        assert np.isnan(read.observations().mixed.numbers["x"]).sum() == blanks


def test_an_instruments_clock_and_counters_are_no_nodes():
    rng = np.random.default_rng(0)
    mixed, usual = (
        {"Time": np.sort(rng.random(60)), "ObjectNumber": [*range(30)] * 2, "x": rng.random(60)}
        for _ in range(2)
    )
    assert [one.name for one in two_tables(mixed, usual).variables] == ["x"]


@pytest.mark.parametrize("numbers", [np.arange(200) // 4, np.sqrt(np.arange(200))])
def test_a_number_that_runs_on_from_sample_to_sample_is_no_node(numbers):
    x = np.random.default_rng(0).random(200)
    frame = pd.DataFrame({"ptno": numbers, "x": x, "sorted": np.r_[*np.sort(x.reshape(2, -1))]})
    assert [*kinds(cp.match_tables(None, frame[100:], frame[:100]))] == ["x", "sorted"]
    frame["arm"] = np.repeat(["control", "drug"], 100)
    assert [*kinds(cp.match_tables(None, frame, condition="arm"))] == ["x", "sorted"]


@pytest.mark.parametrize(
    "again",
    [
        lambda frame: frame.sample(frac=1, random_state=0),
        lambda frame: frame[frame.columns[::-1]],
        lambda frame: cp.Upload("again.csv", frame.to_csv(sep=";", decimal=",").encode()),
    ],
)
def test_the_mixed_rows_are_no_baseline_however_they_are_saved(people, again):
    with pytest.raises(cp.InputError, match="very same rows"):
        cp.match_tables(None, people, again(people))


def test_samples_with_few_settings_may_be_alike_by_chance():
    assert two_tables({"A": [0, 1] * 100}, {"A": [1, 0] * 100}).variables


@pytest.mark.parametrize(("unit", "message"), [(" g", "mg in .* g in"), ("", "no unit in")])
def test_a_column_has_the_same_unit_in_both_tables(unit, message):
    mixed, usual = ({"x": [f"{n / 7}{mark}" for n in range(30)]} for mark in (" mg", unit))
    with pytest.raises(cp.InputError, match=message):
        two_tables(mixed, usual)


def test_a_frequency_table_with_replicates_is_asked_about():
    rows = {"A": [*"uuvv"] * 2, "B": [*"xyxy"] * 2}
    with pytest.raises(cp.InputError, match=r"each setting 2 times.*counts='cells'"):
        two_tables(rows | {"cells": [9, 200, 31, 4, 12, 190, 30, 7]}, rows | {"cells": range(8)})


def test_a_column_named_condition_is_suggested_though_no_control_is_plain():
    table = cp.read_table(pd.DataFrame({"condition": ["cd3", "pma"] * 9, "x": range(18)}))
    assert likely_condition(table, []) == "condition"


def test_rounded_numbers_are_measurements_beside_other_measurements():
    rng = np.random.default_rng(0)
    mixed, usual = (
        {
            "rounded": rng.integers(0, 12, 300),
            "stage": rng.integers(0, 4, 300),
            "x": rng.random(300),
        }
        for _ in range(2)
    )
    kinds = [one.kind for one in two_tables(mixed, usual).variables]
    assert kinds == ["measurement", "category", "measurement"]
    rare = [*[0] * 298, 3.49, 2.71]
    assert two_tables(mixed | {"y": rare}, usual | {"y": rare}).variables[3].kind == "measurement"
    del mixed["x"]
    assert {one.kind for one in two_tables(mixed, usual).variables} == {"category"}


def test_a_few_stray_codes_do_not_make_numbered_states_counts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 3, (2000, 12))).add_prefix("V")
    table = table.mask(rng.random(table.shape) < 0.001, 9)
    assert set(kinds(halves(None, table)).values()) == {"category"}


def test_a_small_table_of_mostly_rare_genes_is_counts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.poisson([8] * 10 + [0.1] * 30, (200, 40))).add_prefix("G")
    assert set(kinds(halves(None, table)).values()) == {"count"}


def test_an_initial_is_the_same_state_as_its_word():
    table = pd.DataFrame(
        {"wet": ["yes", "no", "Y", "yes", "N", "no"] * 20, "base": list("ACGTNY") * 20}
    )
    wet, base = (
        halves(None, pd.concat([table, table[1:]], ignore_index=True)).observations().variables
    )
    assert (wet.states, base.states) == (("no", "yes"), tuple("ACGNTY"))
