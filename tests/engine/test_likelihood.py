"""The default estimator, through ``cp.disentangle``."""

import json
import pickle
import subprocess
import sys

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalprism as cp

CHAIN = cp.Network(
    [
        cp.Node("A", ["0", "1"], cpd=[0.5, 0.5]),
        cp.Node("B", ["0", "1"], ["A"], cpd=[[0.8, 0.2], [0.2, 0.8]]),
        cp.Node("C", ["0", "1", "2"], ["B"], cpd=[[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]),
    ]
)
HIT = cp.Mixture([({}, 0.5), ({"B": "1"}, 0.3), ({"A": "0", "C": "2"}, 0.2)])


def one_node(weight, baseline_rows, rows=1e6, p=0.3):
    """Exact counts of a lone node that is set to "on" in a share ``weight`` of the rows."""
    f = p + weight * (1 - p)
    mixed = pd.DataFrame({"X": ["on", "off"], "n": [f * rows, (1 - f) * rows]})
    baseline = mixed.assign(n=[p * baseline_rows, (1 - p) * baseline_rows])
    return cp.disentangle(nx.empty_graph(["X"], nx.DiGraph), mixed, baseline=baseline, counts="n")


def solved(network, mixture, rows, *, baseline_rows=None, seed=1, **options):
    mixed = cp.sample(network, mixture, rows=rows, seed=seed)
    baseline = cp.sample(network, rows=baseline_rows or rows, seed=seed + 1000)
    return cp.disentangle(network, mixed, baseline=baseline, **options)


def expected_counts(network, mixture, rows):
    """Every setting, with the count that it has on average."""
    states = network.states
    table = pd.MultiIndex.from_product(list(states.values()), names=list(states)).to_frame(False)
    settings = table.to_dict("records")
    return table.assign(n=[rows * cp.probability(network, one, mixture) for one in settings])


def check(result, name):
    return next(one for one in result.checks if one.name == name)


class TestRecovery:
    def test_exact_counts_give_the_exact_weights_heaviest_first(self):
        result = cp.disentangle(CHAIN, expected_counts(CHAIN, HIT, 1e6), counts="n")
        assert result.mixture.targets == HIT.targets
        assert result.mixture.weights == pytest.approx(HIT.weights, abs=1e-5)

    @pytest.mark.parametrize(
        ("nodes", "rows", "least", "most_misplaced"),
        [(4, 2**14, 0.95, 0.03), (12, 2**10, 0.9, 0.07), (12, 2**14, 0.97, 0.02)],
    )
    def test_the_papers_protocol(self, nodes, rows, least, most_misplaced):
        # Six problems only, so the bounds are wider than the benchmark's means.
        problems = [cp.random_problem(nodes, seed=seed) for seed in range(500, 506)]
        scores = pd.DataFrame([cp.score(m, solved(n, m, rows).mixture) for n, m in problems]).mean()
        assert min(scores.recall, scores.precision) >= least
        assert scores.misplaced_weight <= most_misplaced

    def test_large_targets_on_forty_nodes(self):
        network, mixture = cp.random_problem(40, seed=7)
        assert cp.score(mixture, solved(network, mixture, 4000).mixture).misplaced_weight < 0.05

    def test_many_rows_are_searched_in_stages(self):
        network, mixture = cp.random_problem(11, seed=3)
        assert set(solved(network, mixture, 200_000).mixture.targets) == set(mixture.targets)

    @pytest.mark.parametrize(("rows", "baseline_rows"), [(20_000, 300), (500, 20_000)])
    def test_unequal_samples(self, rows, baseline_rows):
        network = cp.random_network(8, seed=2)
        mixture = cp.Mixture([({}, 0.6), ({"V3": "0", "V6": "2"}, 0.4)])
        result = solved(network, mixture, rows, baseline_rows=baseline_rows)
        assert set(result.mixture.targets) == set(mixture.targets)

    def test_a_target_that_the_cpds_can_absorb(self):
        # It is 4 standard errors of the baseline, but almost nothing under the pooled CPD.
        assert one_node(0.042, 4000).mixture.weight({"X": "on"}) == pytest.approx(0.042, abs=0.003)

    def test_both_values_of_a_node_with_an_informative_parent(self):
        mixture = cp.Mixture([({}, 0.45), ({"B": "0"}, 0.35), ({"B": "1"}, 0.2)])
        assert set(solved(CHAIN, mixture, 20_000).mixture.targets) == set(mixture.targets)

    def test_every_row_hit(self):
        mixture = cp.Mixture([({"B": "1"}, 1)])
        assert solved(CHAIN, mixture, 2000).mixture == mixture
        # In drawn rows, chance hints at a second target, and the interval allows for it.
        mixed, baseline = (expected_counts(CHAIN, one, 2000) for one in (mixture, None))
        result = cp.disentangle(CHAIN, mixed, baseline=baseline, counts="n")
        assert 0.99 < result.intervals[0][0] < result.intervals[0][1] == 1

    def test_unperturbed_rows_show_no_intervention(self):
        networks = [cp.random_network(8, seed=seed) for seed in range(40)]
        alarms = [len(solved(n, None, 1000, seed=s).mixture) > 1 for s, n in enumerate(networks)]
        assert sum(alarms) <= 2

    @pytest.mark.parametrize("skew", [(8, 1, 1), (2000, 1, 1)])
    def test_a_skewed_node_with_many_parents_is_not_taken_for_a_target(self, skew):
        parents = [cp.Node(f"P{i}", list("abc"), cpd=[1 / 3] * 3) for i in range(7)]
        cpd = np.random.default_rng(0).dirichlet(skew, 3**7)
        child = cp.Node("X", list("abc"), [parent.name for parent in parents], cpd=cpd)
        assert solved(cp.Network([*parents, child]), None, 4000).mixture.targets == ({},)


class TestIntervals:
    def test_a_target_that_labels_its_own_rows_gets_wilsons_interval(self):
        from statsmodels.stats.proportion import proportion_confint

        network = cp.Network([cp.Node("X", ["usual", "never"], cpd=[1, 0])])
        result = cp.disentangle(network, pd.DataFrame({"X": ["usual"] * 70 + ["never"] * 30}))
        assert result.mixture.weight({"X": "never"}) == pytest.approx(0.3)
        assert result.intervals[1] == pytest.approx(proportion_confint(30, 100, method="wilson"))

    @pytest.mark.parametrize("baseline_rows", [1e4, 1e5, 1e7])
    def test_the_width_counts_the_baselines_noise(self, baseline_rows):
        # One node: π = (f − p) / (1 − p), so the delta method gives the variance by hand.
        p, weight, rows = 0.3, 0.4, 1e5
        f = p + weight * (1 - p)
        variance = f * (1 - f) / rows + (1 - weight) ** 2 * p * (1 - p) / baseline_rows
        line = one_node(weight, baseline_rows, rows, p).to_frame().iloc[1]
        assert (line.target, line.weight) == ("do(X=on)", pytest.approx(weight, abs=1e-3))
        assert line.weight - line.low == pytest.approx(1.96 * variance**0.5 / (1 - p), rel=0.01)
        # A lone node could as well have been pushed softly in every row.
        assert line.high == 1

    def test_the_interval_allows_for_a_target_that_is_too_weak_to_report(self):
        result = one_node(0.03, 4000)  # 2.9 standard errors
        assert result.mixture.targets == ({},)
        # The weight that it would have, and one standard error more.
        assert result.intervals[0][0] == pytest.approx(1 - 0.03 - 0.03 / 2.9, abs=0.003)

    def test_coverage_with_a_small_baseline(self):
        covered = []
        for seed in range(60):
            result = solved(CHAIN, HIT, 4000, baseline_rows=1000, seed=seed)
            for target, (low, high) in zip(result.mixture.targets, result.intervals, strict=True):
                covered.append(low <= HIT.weight(target) <= high)
        assert 0.89 <= np.mean(covered) <= 0.99  # 180 intervals, dependent in threes


class TestWhatTheResultGives:
    def test_row_probabilities_follow_bayes_rule_and_keep_the_labels(self):
        mixed = cp.sample(CHAIN, HIT, rows=3000, seed=1).rename(index="cell {}".format)
        result = cp.disentangle(CHAIN, mixed)
        found = result.row_probabilities()
        assert found.index.equals(mixed.index)
        for label, row in mixed.head(30).iterrows():
            joint = np.array([w * cp.probability(CHAIN, dict(row), t) for t, w in result.mixture])
            assert found.loc[label].to_numpy() == pytest.approx(joint / joint.sum())
        best = result.row_targets()
        assert list(best.target) == list(found.idxmax(axis=1))
        assert list(best.probability) == list(found.max(axis=1))

    def test_node_shares_add_up_the_targets_that_set_each_value(self):
        mixture = cp.Mixture([({}, 0.5), ({"B": "1"}, 0.3), ({"B": "1", "C": "0"}, 0.2)])
        result = cp.disentangle(CHAIN, expected_counts(CHAIN, mixture, 1e6), counts="n")
        shares = result.node_shares().set_index(["node", "state"]).share
        assert len(shares) == 7
        expected = {("B", "1"): 0.5, ("C", "0"): 0.2}
        assert shares[shares > 0].to_dict() == pytest.approx(expected, abs=1e-4)

    def test_it_is_plain_data(self):
        result = solved(CHAIN, HIT, 2000, resamples=2)
        assert list(result.to_frame()) == ["target", "weight", "low", "high", "stability"]
        plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert pickle.loads(pickle.dumps(result)).to_dict() == plain
        assert "do(B=1)" in repr(result)
        assert "do(B=1)" in result._repr_html_()

    def test_the_estimated_cpds_are_free_of_the_interventions(self):
        result = solved(CHAIN, HIT, 50_000)
        for node in CHAIN:
            assert result.network[node.name].cpd == pytest.approx(node.cpd, abs=0.01)

    def test_stability_is_high_for_clear_targets_whatever_the_workers(self):
        clear = solved(CHAIN, HIT, 5000, resamples=6)
        assert min(clear.stability) >= 5 / 6
        alone = solved(CHAIN, HIT, 250, resamples=12)
        with joblib.parallel_config(backend="loky", n_jobs=2):
            together = solved(CHAIN, HIT, 250, resamples=12)
        assert together.stability == alone.stability
        assert min(alone.stability) < 1


class TestAmbiguities:
    def test_a_value_that_the_cpd_forces_is_left_out_and_named(self):
        gate = cp.Node("D", ["0", "1"], ["B"], cpd=[[0.5, 0.5], [0, 1]])
        hidden = {"B": "1", "D": "1"}
        result = solved(cp.Network([*CHAIN, gate]), cp.Mixture([({}, 0.6), (hidden, 0.4)]), 8000)
        assert result.mixture.targets == ({}, {"B": "1"})
        assert result.stand_in(hidden) == {"B": "1"}
        assert result.stand_in({"A": "0"}) is None
        assert any("D=1" in remark for remark in result.remarks())

    def test_a_doubt_that_many_targets_share_is_printed_once(self):
        stuck = cp.Node("D", ["0", "1"], cpd=[0, 1])
        result = solved(cp.Network([*CHAIN, stuck]), HIT, 8000)
        assert all(result.stand_in({**target, "D": "1"}) == target for target in HIT.targets)
        (remark,) = [remark for remark in result.remarks() if "D=1" in remark]
        assert remark.startswith("In 3 targets")
        assert "D=1 (in 3)" in remark

    def test_a_root_set_in_its_natural_proportions_is_no_intervention(self):
        result = solved(CHAIN, cp.Mixture([({"A": "0"}, 0.5), ({"A": "1"}, 0.5)]), 8000)
        assert result.mixture.targets == ({},)
        assert [one.alternatives for one in result.ambiguities] == [({"A": "0"}, {"A": "1"})]

    def test_the_same_holds_below_a_target_that_fixes_the_parents(self):
        both = [({"A": "0", "B": "0"}, 0.4), ({"A": "0", "B": "1"}, 0.1)]
        result = solved(CHAIN, cp.Mixture([({}, 0.5), *both]), 8000)
        assert set(map(str, result.mixture.targets)) == {"no intervention", "do(A=0)"}
        assert any(one.alternatives == (both[0][0], both[1][0]) for one in result.ambiguities)

    def test_a_clear_problem_warns_of_nothing(self):
        result = solved(CHAIN, HIT, 5000)
        assert all(one.passed for one in (*result.checks, *result.ambiguities))


class TestChecks:
    def test_a_missing_edge_is_named(self):
        graph = CHAIN.graph
        graph.remove_edge("B", "C")
        rows = [cp.sample(CHAIN, rows=2000, seed=seed) for seed in (1, 2)]
        found = check(cp.disentangle(graph, rows[0], baseline=rows[1]), "Graph")
        assert not found.passed
        assert "B → C was added" in found.sentence

    def test_an_effect_that_cancels_over_the_other_parent_is_seen(self):
        coins = [cp.Node(name, ["0", "1"], cpd=[0.5, 0.5]) for name in "AB"]
        same, differ = [0.8, 0.2], [0.2, 0.8]
        parity = cp.Node("C", ["0", "1"], ["A", "B"], cpd=[same, differ, differ, same])
        network = cp.Network([*coins, parity])
        graph, rows = network.graph, cp.sample(network, rows=1000, seed=1)
        graph.remove_edge("B", "C")
        assert not check(cp.disentangle(graph, rows[::-1], baseline=rows), "Graph").passed

    def test_a_state_seen_only_in_the_mixed_rows(self):
        baseline = cp.sample(CHAIN, rows=3000, seed=1).astype(str)
        mixed = cp.sample(CHAIN, rows=3000, seed=2).astype(str)
        mixed.loc[:599, "B"] = "9"
        result = cp.disentangle(CHAIN.graph, mixed, baseline=baseline)
        assert result.mixture.targets == ({}, {"B": "9"})
        assert result.mixture.weights == pytest.approx((0.8, 0.2), abs=0.005)
        assert "B=9" in check(result, "States").sentence
        assert "In 20% of the mixed rows" in check(result, "Parent settings").sentence

    def test_one_impossible_row_gets_a_target_and_a_warning(self):
        network = cp.Network([*CHAIN, cp.Node("D", ["0", "1"], cpd=[1, 0])])
        mixed = cp.sample(network, rows=5000, seed=1)
        mixed.loc[0, "D"] = "1"
        result = cp.disentangle(network, mixed)
        assert result.row_targets().target[0] == str(result.stand_in({"D": "1"}))
        assert not check(result, "Zeros").passed


class TestRunning:
    def test_a_seed_repeats(self):
        network, mixture = cp.random_problem(7, seed=1)
        first, again = (solved(network, mixture, 9000, baseline_rows=400) for _ in range(2))
        assert first.to_dict() == again.to_dict()

    def test_progress_rises_to_one(self):
        shares = []
        solved(
            CHAIN, HIT, 9000, baseline_rows=500, resamples=2, progress=lambda s, _: shares.append(s)
        )
        assert shares == sorted(shares)
        assert (shares[0], shares[-1]) == (0, 1)

    @pytest.mark.parametrize("stage", ["Searching", "Resampling: 1"])
    def test_cancelling(self, stage):
        def cancel(done, doing):
            if doing.startswith(stage):
                raise cp.Cancelled

        with pytest.raises(cp.Cancelled):
            solved(CHAIN, HIT, 1000, resamples=3, progress=cancel)

    @pytest.mark.parametrize("resamples", [-1, 2.5, "3"])
    def test_bad_resamples_are_refused(self, resamples):
        with pytest.raises(cp.InputError, match="resamples"):
            solved(CHAIN, HIT, 100, resamples=resamples)

    def test_it_loads_no_slow_package(self):
        script = (
            "import sys, causalprism.mixtures.likelihood\n"
            "print(sorted({'scipy.stats', 'pgmpy', 'joblib'} & set(sys.modules)))"
        )
        assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    nodes=st.integers(1, 6),
    rows=st.sampled_from([1, 2, 7, 300]),
    baseline_rows=st.sampled_from([0, 1, 5, 300]),
    scale=st.sampled_from([0.01, 1, 1, 1e6]),
    zeros=st.booleans(),
    seed=st.integers(0, 10**6),
)
def test_degenerate_input_gives_a_sound_result(nodes, rows, baseline_rows, scale, zeros, seed):
    rng = np.random.default_rng(seed)
    network = cp.random_network(nodes, states=(1, 3), seed=rng)
    if zeros:
        certain = {n.name: np.eye(len(n.states))[n.cpd.argmax(axis=1)] for n in network}
        network = cp.Network.from_graph(network.graph, network.states, certain)
    mixed = cp.sample(network, cp.random_mixture(network, seed=rng), rows=rows, seed=rng)
    counts = scale * np.r_[1, rng.integers(0, 3, rows - 1)]
    baseline = None
    if baseline_rows:
        baseline = cp.sample(network, rows=baseline_rows, seed=rng).assign(n=scale)
    result = cp.disentangle(network, mixed.assign(n=counts), baseline=baseline, counts="n")

    table = result.to_frame()
    assert table.weight.is_monotonic_decreasing
    assert ((table.low >= 0) & (table.low <= table.weight) & (table.weight <= table.high)).all()
    assert table.high.max() <= 1
    probabilities = result.row_probabilities().sum(axis=1)
    assert probabilities[np.flatnonzero(counts)].to_numpy() == pytest.approx(1)
    json.dumps(result.to_dict(), allow_nan=False)


class TestPublicData:
    def test_alarm(self, public_data):
        network = cp.read_network(public_data / "networks" / "alarm.bif")
        mixture = cp.random_mixture(network, targets=6, size=(1, 3), seed=4)
        assert cp.score(mixture, solved(network, mixture, 2**14).mixture).misplaced_weight < 0.05

    def test_what_is_missed_on_asia_is_named(self, public_data):
        network, missed = cp.read_network(public_data / "networks" / "asia.bif"), 0
        for seed in range(6):
            mixture = cp.random_mixture(network, targets=6, size=(1, 3), seed=seed)
            result = solved(network, mixture, 2**14)
            missed += len(set(mixture.targets) - set(result.mixture.targets))
            assert all(result.stand_in(target) is not None for target in mixture.targets)
        assert missed

    def test_sachs_cells_with_akt_inhibited(self, public_data):
        graph = cp.read_network(public_data / "networks" / "sachs.bif").graph
        cells = pd.read_csv(public_data / "sachs" / "sachs.2005.discrete.txt", sep="\t")
        cells.columns = [next(n for n in graph if n.lower().startswith(c)) for c in cells]
        block = cells.index // 600 + 1
        result = cp.disentangle(graph, cells[block == 3], baseline=cells[block.isin([2, 7, 9])])
        assert result.node_shares().set_index(["node", "state"]).share["Akt", "1"] >= 0.8
        assert "links that the graph lacks" in check(result, "Graph").sentence
