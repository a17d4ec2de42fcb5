"""Flaws that could pass for an intervention, or hide one, and how the result allows for them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from benchmarks import flaws, worlds
from scipy.stats import norm

import causalprism as cp
from causalprism.mixtures.likelihood.estimator import fit_baseline
from causalprism.mixtures.likelihood.mechanisms.noise import GAUSSIAN
from causalprism.mixtures.likelihood.sample import Distinct
from chains import CHAIN, chain, check, nodes, solved


def results(draw, flaw, targets, count):
    for seed in range(count):
        rng = np.random.default_rng([903, seed])
        truth = flaw(draw(rng, targets), rng)
        yield truth, cp.disentangle(truth.graph, truth.mixed, baseline=truth.baseline)


def test_drift_that_moves_every_column_is_not_named_in_the_targets():
    scores = [
        worlds.node_scores(truth.weights, result.mixture)
        for truth, result in results(flaws.measured_truth, flaws.drift(0.15), 3, 6)
    ]
    assert np.mean(scores, axis=0)[:2].min() >= 0.85


@pytest.mark.parametrize(
    ("draw", "flaw"),
    [
        pytest.param(flaws.measured_truth, flaws.drift(0.1), id="drift"),
        *(
            pytest.param(flaws.categorical_truth, flaws.OF_CATEGORIES[name], id=name)
            for name in ("rare states", "one state mostly blank")
        ),
    ],
)
def test_a_flaw_alone_is_seldom_an_intervention(draw, flaw):
    assert sum(any(result.mixture.targets) for _, result in results(draw, flaw, 0, 10)) <= 1


def test_a_node_that_ignores_its_added_parent_is_no_second_hit():
    def table(seed, share):
        # A hidden cause links A and B, so the hit on A leaves B where it was.
        hidden, a, b, c = np.random.default_rng(seed).normal(size=(4, 4000))
        a = hidden + a + 3 * (np.arange(4000) < 4000 * share)
        return pd.DataFrame({"A": a, "B": 0.7 * hidden + b, "C": b + 0.7 * hidden + a + c})

    graph = nx.DiGraph([("A", "C"), ("B", "C")])
    result = cp.disentangle(graph, table(1, 0.4), baseline=table(2, 0))
    assert nodes(result) == [(), ("A",)]


def test_a_detection_limit_adds_no_edges():
    clipped = flaws.in_both(lambda table, _: table.clip(lower=-1.3))
    graphs = (result.graph for _, result in results(flaws.measured_truth, clipped, 0, 4))
    assert sum(added for graph in graphs for *_, added in graph.edges(data="added")) <= 1


class TestADetectionLimit:
    """B is moved in 30% of the rows, and the instrument shows nothing past ``limit``."""

    def solved(self, shift, limit, sign, written=None):
        def table(seed, share):
            a, b, c = np.random.default_rng([77, seed]).normal(size=(3, 4000))
            b = 0.7 * (a + b) + shift * (np.arange(4000) < 4000 * share)
            values = pd.DataFrame({"A": a, "B": b, "C": 0.7 * (b + c)})
            return sign * values.where(values > limit, written or limit)

        graph = nx.DiGraph([("A", "B"), ("B", "C")])
        result = cp.disentangle(graph, table(1, 0.3), baseline=table(2, 0))
        assert nodes(result) == [(), ("B",)]
        assert 1 - result.mixture.weight({}) == pytest.approx(0.3, abs=0.04)
        return result.changes().iloc[0]

    @pytest.mark.parametrize("sign", [1, -1])
    @pytest.mark.parametrize(("shift", "limit"), [(-2.5, -1.3), (2, 0)])
    def test_the_size_is_that_of_the_hidden_values(self, shift, limit, sign):
        assert self.solved(shift, limit, sign)["size"] == pytest.approx(sign * shift, abs=0.25)

    @pytest.mark.parametrize("sign", [1, -1])
    @pytest.mark.parametrize("limit", [-1.3, 0])
    def test_a_node_that_is_pushed_out_of_sight_is_set_at_the_limit(self, limit, sign):
        change = self.solved(-8, limit, sign)
        assert (change["kind"], change["value"]) == ("set", sign * limit)

    @pytest.mark.parametrize("sign", [1, -1])
    def test_a_hidden_value_may_be_written_far_beyond_the_limit(self, sign):
        assert self.solved(-2.5, -1.3, sign, -10)["size"] == pytest.approx(sign * -2.5, abs=0.25)

    def test_the_fit_of_a_mostly_hidden_column_settles(self):
        rng = np.random.default_rng(78)
        counts = rng.poisson(np.geomspace(0.05, 0.5, 20), (3000, 20))
        logs = pd.DataFrame(np.log1p(counts * rng.lognormal(0, 0.3, (3000, 1))))
        seen = cp.match_tables(None, logs[:500], logs[500:], depth=False).observations()
        mixed = Distinct.of(seen.mixed, seen.variables).sample
        for start in fit_baseline(seen).mechanisms(mixed).with_drift(0.1).curves.values():
            assert start.refitted({}).log_p.sum() > start.log_p.sum() - 0.5

    def test_what_a_value_tells_is_as_derived_for_a_censored_gaussian(self):
        c = np.linspace(-3, 3, 13)
        seen, edge, hazard = norm.sf(c), norm.pdf(c), norm.pdf(c) ** 2 / norm.cdf(c)
        level, cross = seen + c * edge + hazard, (c**2 + 1) * edge + c * hazard
        scale = 2 * seen + c * cross
        np.testing.assert_allclose(GAUSSIAN.told([c, None]), [level, cross, scale], atol=2e-3)
        np.testing.assert_allclose(GAUSSIAN.told([None, -c]), [level, -cross, scale], atol=2e-3)

    def test_the_noise_has_the_tails_of_scipys_gaussian(self):
        z = np.linspace(-4, 4, 33)
        for side, oracle in ((0, norm.logpdf), (1, norm.logsf), (-1, norm.logcdf)):
            logs = GAUSSIAN.read(z, np.full(len(z), side))[0]
            np.testing.assert_allclose(logs, oracle(z), atol=2e-3)


class TestBlanksThatAChangeCauses:
    def test_the_interval_holds_the_true_share(self):
        result = solved(
            share=0.4, through=lambda table: table.assign(Mek=table.Mek[table.Mek > -3])
        )
        assert nodes(result) == [(), ("Mek",)]
        assert result.hit_interval[0] < 0.4 < result.hit_interval[1]
        assert "Mek is blank" in check(result, "Blanks").sentence

    def test_more_blanks_in_every_column_raise_no_doubt(self):
        mixed = chain(2000, 1, share=0.4)
        rng, baseline = np.random.default_rng(0), chain(2000, 2)
        mixed, baseline = (
            table.mask(rng.random(table.shape) < share)
            for table, share in ((mixed, 0.2), (baseline, 0.05))
        )
        result = cp.disentangle(CHAIN, mixed, baseline=baseline)
        assert all(one.passed for one in result.checks)
        assert np.ptp(result.hit_interval) < 0.1


class TestAGivenEdge:
    def test_that_points_the_wrong_way_is_doubted_and_kept(self):
        graph = nx.DiGraph([("Mek", "Raf"), ("Mek", "Erk")])
        result = solved(graph, share=0.4)
        assert set(result.graph.edges) == set(graph.edges)
        assert any("direction of your edge Mek → Raf" in one for one in result.remarks())

    def test_whose_ends_were_both_hit_is_not(self):
        result = solved(share=0.4, off_target=0.4, shift=3)
        assert set(result.changes().node) == {"Mek", "Erk"}
        assert not result.remarks()


class TestABatchOfCells:
    @staticmethod
    def cells(seed, factors):
        rng = np.random.default_rng(seed)
        depth = rng.lognormal(0, 0.3, (600, 1))
        counts = rng.poisson(depth * factors * rng.gamma(5, 1, (600, 200)))
        return pd.DataFrame(counts).add_prefix("G").assign(umis=(5000 * depth).astype(int))

    @pytest.mark.parametrize(("own", "expected"), [(1, []), (0.1, ["G199"])])
    def test_is_drift_unless_a_gene_is_knocked_down(self, own, expected):
        factors = np.concatenate([np.tile([0.65, 1.5], 13), np.ones(173), [own]])
        result = cp.disentangle(None, self.cells(1, factors), baseline=self.cells(2, 1))
        assert list(result.changes().node) == expected
        assert check(result, "Drift").passed == bool(expected)
