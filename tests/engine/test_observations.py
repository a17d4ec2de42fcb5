"""Expected values are counted by hand from the few rows in each test."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalprism as cp
from causalprism.columns.experiment import observe

CASES = Path(__file__).parent / "cases"
ONE = nx.DiGraph({"A": []})
TWO = nx.DiGraph([("A", "B")])


def network(name):
    return cp.read_network(CASES / "networks" / f"{name}.bif")


def case(table, model):
    return observe(network(model), CASES / "tables" / f"{table}.csv")


def csv(text):
    return cp.Upload("rows.csv", text.encode())


def shown(seen):
    """Each mixed row as its states, joined by spaces."""
    names = {one.name: dict(enumerate(one.states)) for one in seen.variables}
    columns = [[names[n].get(code, "_") for code in seen.mixed.codes[n]] for n in names]
    return [" ".join(row) for row in zip(*columns, strict=True)]


def twice(model, table, **options):
    """The table as the mixed rows, and under other labels as the baseline."""
    frame = cp.read_table(table).frame
    return cp.match_tables(model, table, frame.set_axis(frame.index + 1), **options).observations()


def test_none_na_and_true_are_states():
    seen = case("states-none-true", "states-none-true")
    assert shown(seen) == ["None TRUE", "None TRUE", "NA FALSE", "NA FALSE", "NA TRUE"]
    assert seen.mixed.left_out == 0


def test_floats_are_states_and_blanks_are_counted():
    path = CASES / "tables" / "floats-and-blank.csv"
    for table in (path, pd.read_csv(path)):
        seen = shown(observe(network("states-1-2"), table))
        assert [row for row in seen if "_" not in row] == ["1 1", "2 2", "1 2", "2 1"]
        assert len(seen) == 5
        assert twice(TWO, table).network.states["A"] == ("1", "2")
    result = cp.disentangle(network("states-1-2"), path, method="lifting")
    assert result.rows_left_out == 1
    assert "left out 1 incomplete row" in repr(result)


def test_export():
    seen = case("export", "plain")
    assert shown(seen) == ["a0 b0 no", "a1 b1 yes", "a1 b2 yes"]
    assert "export.csv: did not use the column cell id." in seen.notes


def test_unknown_state():
    with pytest.raises(cp.InputError, match=r"line 3: column A holds 'ko'.* a0 and a1"):
        case("unknown-state", "plain")


def test_states_that_pandas_blanked_are_not_dropped():
    frame = pd.DataFrame({"A": ["None", None], "B": [True, False]})
    with pytest.raises(cp.InputError, match="keep_default_na"):
        observe(network("states-none-true"), frame)


def test_exact_names_come_first():
    genes = cp.Network([cp.Node(n, ["AA", "Aa", "aa"], cpd=[0.25, 0.5, 0.25]) for n in "gG"])
    assert shown(observe(genes, csv("G,g\nAa,aa \n"))) == ["aa Aa"]
    with pytest.raises(cp.InputError, match="'aA', which could be any"):
        observe(genes, csv("G,g\naA,aa\n"))
    with pytest.raises(cp.InputError, match="no column for g"):
        observe(genes, csv("G,x\nAA,aa\n"))


@pytest.mark.parametrize(
    ("values", "states"),
    [
        (["10", "2", "2.0", "NA", "-1"], ("-1", "2", "10")),
        (["high", "Low", "low", "low ", "None"], ("None", "low", "high")),
        (["w10", "w2", "N/A"], ("w2", "w10")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["EU", "NA"], ("EU", "NA")),
        (pd.Categorical(["b"], ["b", "NA", "a"]), ("b", "NA", "a")),
    ],
)
def test_states_of_a_bare_graph(values, states):
    frame = pd.DataFrame({"A": values})
    assert twice(ONE, frame).network.states["A"] == states


def test_a_declared_word_may_stand_beside_numbers():
    mixed = pd.DataFrame({"A": pd.Categorical(["0", "KO", "1"])})
    assert shown(observe(ONE, mixed, pd.DataFrame({"A": [0, 1, 1]}))) == ["0", "KO", "1"]


def test_a_baseline_frees_a_column_from_states_it_never_shows():
    rows = csv("A,B\n1,yes\n2,yes\n")
    seen = twice(network("default-row"), rows)
    assert seen.network.states == {"A": ("1", "2"), "B": ("no", "yes")}
    with pytest.raises(cp.InputError, match="holds '1'"):
        observe(network("default-row"), rows)


def test_a_similar_column_is_suggested_and_never_assumed():
    graph, rows = nx.DiGraph([("Plcg", "B")]), csv("plc,b\nx,y\n")
    with pytest.raises(cp.InputError, match=r"columns=\{'Plcg': 'plc'\}"):
        twice(graph, rows)
    assert shown(twice(graph, rows, columns={"Plcg": "plc"})) == ["x y"]


def test_counts_weigh_as_repeated_rows():
    model = network("default-row")
    rows = cp.sample(model, cp.Mixture([({}, 0.6), ({"B": "no"}, 0.4)]), rows=5000, seed=1)
    counted = rows.value_counts().reset_index()
    weighed, repeated = cp.disentangle(model, counted, counts="Count"), cp.disentangle(model, rows)
    assert weighed.mixture.targets == repeated.mixture.targets
    assert weighed.mixture.weights == pytest.approx(repeated.mixture.weights, abs=1e-4)
    with pytest.raises(cp.InputError, match="counts='count'"):
        observe(model, counted)


def test_levels_are_cut_at_the_baselines_quantiles():
    baseline = pd.DataFrame({"A": np.arange(1.0, 10), "B": [0, 1, 0] * 3})
    experiment = cp.match_tables(TWO, csv("A;B\n3;0\n3,5;1\n99;1\n;1\n"), baseline, levels=3)
    assert shown(experiment.observations()) == ["low 0", "mid 1", "high 1", "_ 1"]
    first, second = experiment.readings()
    assert (first.columns[0].cuts, first.columns[1].cuts) == ((3, 6), ())
    assert first.columns[0].states == {"low": 3, "mid": 3, "high": 3}
    assert (second.rows, second.left_out, second.columns[0].missing) == (4, 0, 1)


@pytest.mark.parametrize(
    ("values", "counts", "cuts"),
    [([0, 1, 2, 3], [7, 1, 1, 1], (0,)), ([0, 1, 2, 3], [1, 1, 1, 7], (2,))],
)
def test_ties_leave_no_level_empty(values, counts, cuts):
    frame = pd.DataFrame({"A": values, "n": counts})
    assert twice(ONE, frame, levels=3, counts="n").variables[0].cuts == cuts


@pytest.mark.parametrize(
    ("mixed", "baseline", "options", "message"),
    [
        ({"A": [0, 1, 1] * 40}, None, {}, "very same rows"),
        ({"A": ["0", "1", "failed", "1"]}, {"A": [0, 1, 1]}, {}, "row 2.*'failed'.*only numbers"),
        ({"A": [1.5, 2.5], "u": 9}, None, {"depth": "u"}, "no node holds whole numbers"),
        ({"A": [1, 2]}, None, {"covariates": ["A"]}, "cannot also hold"),
        ({"A": [f"w{i}" for i in range(96)]}, None, {}, "identifier"),
        ({"A": [0, 1]}, {"A": ["no", "yes"]}, {}, "same names in both"),
        ({"A": ["x"], "n": [-1]}, None, {"counts": "n"}, "no count"),
        ({"A": "x", "n": [f"{n}%" for n in range(9)]}, None, {"counts": "n"}, "percentages"),
        ({"A": ["x", "y"], "n": ["1.200", "80"]}, None, {"counts": "n"}, "decimals or thousands"),
        ({"A": ["x"], "n": [0]}, {"A": ["x"], "n": [1]}, {"counts": "n"}, "no rows to use"),
        ({"A": ["x"], "n": [2]}, {"A": ["x"], "m": [2]}, {"counts": "n"}, "no column 'n'"),
        ({"A": [1.5]}, None, {"levels": 1}, "from 2 to"),
        ({"A": [*"123456789", "(5)"] * 3}, None, {"levels": 2}, "not a number"),
        ({"A": [1.5]}, None, {"levels": {"Q": 2}}, "no node 'Q'"),
    ],
)
def test_refusals(mixed, baseline, options, message):
    with pytest.raises(cp.InputError, match=message):
        observe(ONE, pd.DataFrame(mixed), pd.DataFrame(baseline or mixed), **options)


def test_each_condition_is_solved_against_the_control():
    model = network("plain")
    planted = {"Control": {}, "ko": {"A": "a0"}, "drug": {"C": "no"}}
    parts = {
        name: cp.sample(model, cp.Mixture([({}, 0.5), (target, 0.5)]), rows=4000, seed=seed)
        for seed, (name, target) in enumerate(planted.items())
    }
    table = pd.concat(part.assign(group=name) for name, part in parts.items())
    results = cp.disentangle_conditions(model.graph, table, condition="group")
    assert list(results) == ["ko", "drug"]
    for name, result in results.items():
        alone = cp.disentangle(model.graph, parts[name], baseline=parts["Control"])
        assert result.mixture == alone.mixture
        assert result.mixture.weight(planted[name]) == pytest.approx(0.5, abs=0.06)


def test_controls_pool_and_unlabelled_rows_are_counted():
    rows = csv("A,g\nx,a\ny,b\nx,c\ny, C\nx,\n")
    seen = cp.match_tables(ONE, rows, condition="g", control=["a", "B"]).observations("c")
    assert (list(seen.baseline.labels), list(seen.mixed.labels)) == ([2, 3], [4, 5])
    assert seen.mixed.left_out == 1
    with pytest.raises(cp.InputError, match="which of a, b and c is the baseline"):
        cp.match_tables(ONE, rows, condition="g")
