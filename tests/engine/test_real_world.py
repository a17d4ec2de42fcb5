"""The default estimator outside the paper's world. The simulators share no code with it."""

import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from benchmarks import worlds
from benchmarks.real_world import CONTROLS, POOLS, pooled_cells, sorted_share
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS

import causalprism as cp
from chains import CHAIN, chain, check, nodes, solved


class TestMeasurements:
    def test_a_shift_is_named_with_its_size_and_its_response_is_not(self):
        result = solved(share=0.4)
        assert nodes(result) == [(), ("Mek",)]
        (change,) = result.changes().itertuples()
        assert (change.component, change.kind) == (1, "shifted")
        assert change.low < -3 < change.high < change.low + 0.5
        assert result.intervals[1][0] < 0.4 < result.intervals[1][1]
        assert result.network is None

    def test_a_shift_of_all_rows_is_the_regression_coefficient(self):
        mixed, baseline = chain(2000, 1, share=1, shift=1), chain(2000, 2)
        both = pd.concat([mixed.assign(hit=1), baseline.assign(hit=0)]).assign(one=1)
        expected = OLS(both.Mek, both[["one", "Raf", "hit"]]).fit()
        (change,) = cp.disentangle(CHAIN, mixed, baseline=baseline).changes().itertuples()
        assert change.size == pytest.approx(expected.params.hit, abs=expected.bse.hit)
        assert change.high - change.low >= 0.9 * 2 * 1.96 * expected.bse.hit

    def test_a_node_that_is_set_gives_its_value(self):
        (change,) = solved(share=0.3, level=2.0).changes().itertuples()
        assert (change.node, change.kind) == ("Mek", "set")
        assert change.value == pytest.approx(2, abs=0.05)

    def test_an_off_target_hit_stays_apart(self):
        result = solved(share=0.6, off_target=0.2)
        found = worlds.by_nodes(result.mixture)
        expected = {(): 0.4, ("Mek",): 0.4, ("Mek", "Erk"): 0.2}
        assert found == pytest.approx({frozenset(k): v for k, v in expected.items()}, abs=0.03)

    def test_rows_that_escape_an_off_target_do_not_hide_in_a_wider_change(self):
        apart = 0
        for seed in range(8):
            mixed, baseline = chain(3000, seed, share=0.33, off_target=0.25), chain(3000, 99 - seed)
            mixed.loc[:749, "Erk"] -= 0.5  # so that the off-target moves it by 2.5
            found = worlds.by_nodes(cp.disentangle(CHAIN, mixed, baseline=baseline).mixture)
            apart += found.get(frozenset(["Mek"])) == pytest.approx(0.08, abs=0.04)
        assert apart >= 7

    def test_the_stronger_change_leads(self):
        result = solved(share=0.4, shift=-1.5, off_target=0.4)
        assert list(result.changes().node) == ["Erk", "Mek"]

    def test_skewed_intensities_give_a_size_in_their_own_units(self):
        # A typical cell has 100, and the hit divides that by e to the 1.5.
        result = solved(share=0.4, through=lambda table: 100 * np.exp(table / 2))
        (change,) = result.changes().itertuples()
        assert change.size == pytest.approx(100 * np.exp(-1.5) - 100, rel=0.06)

    def test_cutting_into_levels_invents_no_target(self):
        result = solved(share=0.4, options={"levels": 3})
        assert nodes(result) == [(), ("Mek",)]
        assert result.network["Erk"].states == ("low", "mid", "high")

    def test_a_category_may_have_a_measured_parent_and_child(self):
        def table(seed, share):
            rng, rows = np.random.default_rng(seed), chain(3000, seed, share=share)
            is_dead = rows.Erk + rng.logistic(size=3000) < 0
            return rows.assign(
                Fate=np.where(is_dead, "dead", "alive"), Size=rng.normal(2 * is_dead)
            )

        graph = nx.DiGraph([*CHAIN.edges, ("Erk", "Fate"), ("Fate", "Size")])
        assert nodes(cp.disentangle(graph, table(1, 0.4), baseline=table(2, 0))) == [(), ("Mek",)]

    @pytest.mark.parametrize(("rough", "missing"), [(False, 0), (True, 0.2), (True, None)])
    def test_five_targets_among_twelve_nodes(self, rough, missing):
        scores = []
        for seed in range(4):
            world = worlds.MeasuredWorld(np.random.default_rng([900, seed]), rough=rough)
            truth = world.experiment(missing=missing or 0)
            graph = None if missing is None else truth.graph
            result = cp.disentangle(graph, truth.mixed, baseline=truth.baseline)
            scores.append(worlds.node_scores(truth.weights, result.mixture))
        recall, precision, misplaced = np.mean(scores, axis=0)
        # Four problems only, so the bounds are wider than the benchmark's means.
        assert min(recall, precision) >= 0.9
        assert misplaced <= 0.08


class TestFlawsInTheData:
    @pytest.mark.parametrize("share", [0, 0.4])
    @pytest.mark.parametrize(
        "flaw",
        [
            pytest.param(lambda t, luck: t.mask(luck < 0.1), id="blanks"),
            pytest.param(lambda t, luck: t.mask(luck < 0.003, t * 100), id="outliers"),
            pytest.param(lambda t, luck: t.clip(lower=-2.2), id="a detection limit"),
            pytest.param(lambda t, luck: pd.concat([t] * 3), id="each row three times"),
            pytest.param(lambda t, luck: t + np.outer(luck[:, 0] < 0.2, [3, 0, 0]), id="two kinds"),
        ],
    )
    def test_they_neither_make_a_target_nor_hide_one(self, flaw, share):
        rng = np.random.default_rng(0)
        result = solved(share=share, through=lambda table: flaw(table, rng.random(table.shape)))
        assert [target[:1] for target in nodes(result)] == [(), ("Mek",)][: 1 + bool(share)]
        assert result.mixture.weight({}) == pytest.approx(1 - share, abs=0.05)
        assert result.rows_left_out < 10

    def test_a_covariate_explains_what_would_pass_for_a_target(self):
        def table(seed, share):
            rows = chain(2000, seed, share=share)
            return rows.assign(batch=np.where(np.arange(2000) < 2000 * share, "new", "old"))

        mixed, baseline = table(1, 0.7), table(2, 0.1)
        assert nodes(cp.disentangle(CHAIN, mixed, baseline=baseline)) == [(), ("Mek",)]
        assert nodes(cp.disentangle(CHAIN, mixed, baseline=baseline, covariates="batch")) == [()]

    def test_a_small_shift_of_every_node_is_drift(self):
        rng = np.random.default_rng(3)
        truth = worlds.MeasuredWorld(rng).experiment(targets=0)
        result = cp.disentangle(
            truth.graph, truth.mixed + rng.normal(0, 0.1, 12), baseline=truth.baseline
        )
        assert nodes(result) == [()]
        assert result.drift > 0
        assert any("drift" in remark for remark in result.remarks())

    def test_a_tiny_baseline_gives_a_doubt_and_not_an_all_clear(self):
        result = cp.disentangle(CHAIN, chain(2000, 1, share=0.15), baseline=chain(25, 2))
        assert result.intervals[result.mixture.targets.index({})][0] < 0.9
        assert not check(result, "Rows").passed


class TestGraph:
    def test_a_missing_edge_is_added_and_marked(self):
        graph = CHAIN.copy()
        graph.remove_edge("Mek", "Erk")
        result = solved(graph, share=0.4)
        assert nodes(result) == [(), ("Mek",)]
        assert dict(nx.get_edge_attributes(result.graph, "added")) == {
            ("Raf", "Mek"): False,
            ("Mek", "Erk"): True,
        }

    @pytest.mark.parametrize(
        "order", [["Raf", "Mek", "Erk"], ["Erk", "Mek", "Raf"], ["Mek", "Erk", "Raf"]]
    )
    def test_a_target_settles_the_directions_that_the_baseline_leaves_open(self, order):
        result = solved(None, share=0.4, through=lambda table: table[order])
        assert set(result.graph.edges) == set(CHAIN.edges)
        assert not any(nx.get_edge_attributes(result.graph, "open").values())

    def test_with_no_target_a_gaussian_chain_stays_open(self):
        result = solved(None)
        assert {*map(frozenset, result.graph.edges)} == {*map(frozenset, CHAIN.edges)}
        assert all(nx.get_edge_attributes(result.graph, "open").values())


class TestCategories:
    @pytest.mark.parametrize("seed", range(4))
    def test_a_soft_change_names_its_node_alone_and_its_interval_covers(self, seed):
        rng = np.random.default_rng([901, seed])
        network = cp.random_network(8, seed=rng)
        changed = worlds.with_cpds(network, lambda cpd: rng.dirichlet([1] * 3, len(cpd)), ["V4"])
        mixed = pd.concat(cp.sample(one, rows=4096, seed=rng) for one in (network, changed))
        result = cp.disentangle(
            network.graph, mixed, baseline=cp.sample(network, rows=8192, seed=rng)
        )
        assert set(result.changes().node) == {"V4"}
        assert result.hit_interval[0] <= 0.5 <= result.hit_interval[1]

    def test_hard_targets_under_drift_a_missing_edge_and_blanks(self):
        rng, scores = np.random.default_rng(902), []
        for _ in range(5):
            network = cp.random_network(10, seed=rng)
            mixture = cp.random_mixture(network, targets=4, size=(1, 3), seed=rng)
            mixed = cp.sample(worlds.jittered(network, 0.1, rng), mixture, rows=8192, seed=rng)
            tables = [
                t.mask(rng.random(t.shape) < 0.03)
                for t in (mixed, cp.sample(network, rows=8192, seed=rng))
            ]
            graph = worlds.without_edges(network.graph, 1, rng)
            scores.append(
                cp.score(mixture, cp.disentangle(graph, tables[0], baseline=tables[1]).mixture)
            )
        assert pd.DataFrame(scores)[["recall", "precision"]].mean().min() >= 0.85

    def test_fifty_clear_targets_strain_nothing(self):
        network = cp.Network(cp.Node(f"G{n}", ["on", "off"], cpd=[0.99, 0.01]) for n in range(50))
        mixture = cp.Mixture([({}, 0.1), *(({name: "off"}, 0.018) for name in network.names)])
        mixed, baseline = (
            cp.sample(network, mixture, rows=20_000, seed=1),
            cp.sample(network, rows=20_000, seed=2),
        )
        result = cp.disentangle(network.graph, mixed, baseline=baseline)
        assert set(result.mixture.targets) == set(mixture.targets)
        assert all(one.passed for one in result.checks)

    def test_the_interval_allows_for_fifty_targets_too_light_to_name(self):
        network = cp.random_network(50, seed=1)
        mixture = cp.Mixture([({}, 0.1), *(({name: "0"}, 0.018) for name in network.names)])
        mixed, baseline = (
            cp.sample(network, mixture, rows=8192, seed=1),
            cp.sample(network, rows=8192, seed=2),
        )
        result = cp.disentangle(network.graph, mixed, baseline=baseline)
        assert result.intervals[result.mixture.targets.index({})][0] <= 0.1

    def test_intervals_on_example_c2_allow_for_its_faint_third_target(self):
        problem, covered = cp.example("C.2"), []
        for seed in range(60):
            mixed = cp.sample(problem.network, problem.mixture, rows=1000, seed=seed)
            baseline = cp.sample(problem.network, rows=1000, seed=1000 + seed)
            result = cp.disentangle(problem.network, mixed, baseline=baseline)
            pairs = zip(result.mixture.targets, result.intervals, strict=True)
            covered += [low <= problem.mixture.weight(t) <= high for t, (low, high) in pairs]
        assert np.mean(covered) >= 0.88  # about 140 intervals


class TestSachs:
    @pytest.fixture
    def cells(self, public_data):
        return pd.read_csv(public_data / "sachs" / "cells.csv")

    @pytest.fixture(params=["graph", "no graph"])
    def graph(self, request, public_data):
        return (
            cp.read_graph(public_data / "sachs" / "edges.txt") if request.param == "graph" else None
        )

    @pytest.mark.parametrize(("drugs", "least"), list(zip(POOLS, [0.92, 0.95, 0.9], strict=True)))
    def test_pooled_cells_are_sorted_back(self, cells, graph, drugs, least):
        shares = []
        for seed in range(3):
            mixed, baseline, conditions = pooled_cells(cells, drugs, np.random.default_rng(seed))
            result = cp.disentangle(graph, mixed, baseline=baseline)
            shares.append(sorted_share(conditions, result))
            untouched = (conditions == "control").mean()
            assert result.mixture.weight({}) == pytest.approx(untouched, abs=0.05)
        assert np.median(shares) >= least  # a split now and then joins two drugs

    def test_controls_against_controls(self, cells, graph):
        controls = cells[cells.condition.isin(CONTROLS)].drop(columns="condition")
        halves = controls[:877], controls[877:]
        for mixed, baseline in [(controls[::2], controls[1::2]), halves, halves[::-1]]:
            assert cp.disentangle(graph, mixed, baseline=baseline).mixture.targets == ({},)

    def test_each_strong_drug_stands_out_from_the_controls(self, cells, graph):
        strong = cells[cells.condition.isin([*CONTROLS, "psitect", "u0126"])]
        table = cp.disentangle_conditions(
            graph, strong, condition="condition", control=CONTROLS
        ).summary()
        assert (table.low > 0.5).all()  # most cells of each
        assert table.leading[0].startswith("pip2")

    def test_a_condition_with_no_target_has_a_share_of_exactly_zero(self, cells):
        table = cp.disentangle_conditions(None, cells, condition="condition", control="cd3cd28")
        assert set(table.summary().query("leading == ''").hit) == {0}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40)
@given(
    rows=st.sampled_from([25, 60, 400]),
    baseline_rows=st.sampled_from([25, 400]),
    scale=st.sampled_from([1e-9, 1, 1e9]),
    blank=st.sampled_from([0, 0.3]),
    has_graph=st.booleans(),
    oddity=st.sampled_from(["copy", "mostly zero", "far", "none"]),
    seed=st.integers(0, 10**6),
)
def test_odd_measurements_give_a_sound_result(
    rows, baseline_rows, scale, blank, has_graph, oddity, seed
):
    rng, tables = (
        np.random.default_rng(seed),
        [chain(rows, seed, share=0.4), chain(baseline_rows, seed + 1)],
    )
    for table in tables:
        if oddity == "copy":
            table["Erk"] = 2 * table.Mek
        elif oddity == "mostly zero":
            table["Raf"] = table.Raf.clip(lower=-0.2) + 0.2
    tables[0].loc[:5, "Mek"] += 1e4 * (oddity == "far")
    mixed, baseline = (scale * table.mask(rng.random(table.shape) < blank) for table in tables)
    result = cp.disentangle(CHAIN if has_graph else None, mixed, baseline=baseline)

    table = result.to_frame()
    assert ((table.low >= 0) & (table.low <= table.weight) & (table.weight <= table.high)).all()
    assert result.row_probabilities().sum(axis=1).to_numpy() == pytest.approx(1)
    changes = result.changes()
    assert ((changes.low <= changes["size"]) & (changes["size"] <= changes.high)).all()
    assert nx.is_directed_acyclic_graph(result.graph)
    assert pickle.loads(pickle.dumps(result)).mixture == result.mixture
    json.dumps(result.to_dict(), allow_nan=False)


@settings(max_examples=5)
@given(scale=st.floats(0.01, 100), offset=st.floats(-5, 0))
def test_a_change_of_units_changes_only_the_sizes(scale, offset):
    plain, scaled = (
        solved(share=0.4, rows=500),
        solved(share=0.4, rows=500, through=lambda t: scale * (t + offset)),
    )
    assert scaled.mixture.weights == pytest.approx(plain.mixture.weights, abs=0.005)
    assert list(scaled.changes()["size"]) == pytest.approx(
        list(scale * plain.changes()["size"]), rel=0.01
    )
