"""Counts, and the many conditions of a CRISPR screen."""

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

import causalprism as cp
from causalprism.cli import main
from causalprism.mixtures.likelihood import fit_baseline
from causalprism.teaching.screen import simulate_screen

LABELS = ["guide", "gene", "rep"]


@pytest.fixture(scope="module")
def screen():
    return simulate_screen(seed=11)


@pytest.fixture(scope="module")
def results(screen):
    return cp.disentangle_conditions(None, screen.cells, condition="guide", covariates="batch")


def test_each_guide_gets_its_gene_its_factor_and_its_share(screen, results):
    table, covered = results.summary().set_index("condition"), []
    for guide in screen.guides:
        line = table.loc[guide.name]
        assert line.cells == 300
        if guide.gene is None:
            assert line.hit == 0
            continue
        # A gene downstream may mark the cells more strongly than the guide's own.
        assert line.own_gene_leads or guide.downstream
        tables = results[guide.name].changes(), results[guide.name].responses()
        change = next(row for one in tables for row in one.itertuples() if row.node == guide.gene)
        assert change.kind == "multiplied"
        covered += [change.low <= 1 / 4 <= change.high, line.low <= guide.hit <= line.high]
    assert np.mean(covered) >= 0.8  # twelve intervals


def test_only_the_guide_with_an_off_target_has_a_second_target(screen, results):
    second = results.summary().second
    assert screen.guides[0].off_target in second[0]
    assert not second[1:].any()


def test_a_wide_response_is_kept_out_of_the_target(screen, results):
    guide = next(one for one in screen.guides if one.downstream)
    result = results[guide.name]
    assert len(result.changes()) <= 2
    assert len(set(result.responses().node) & set(guide.downstream)) >= 3


def test_q_values_are_benjamini_and_hochbergs(results):
    expected = multipletests([result.p_value for result in results.values()], method="fdr_bh")[1]
    assert list(results.summary().q_value) == pytest.approx(expected)


def test_a_faint_find_is_withdrawn_among_many_conditions():
    network = cp.Network([cp.Node("X", ["on", "off"], cpd=[0.3, 0.7])])
    # 352 of 1,000 is 3.6 standard errors above 300: enough alone, and not as one of 400.
    lines = [(f"c{n}", *pair) for n in range(400) for pair in (("on", 300), ("off", 700))]
    lines[:2] = [("c0", "on", 352), ("c0", "off", 648)]
    table = pd.DataFrame(lines, columns=["well", "X", "n"])
    alone = cp.disentangle(network, table[:2].drop(columns="well"), counts="n")
    among = cp.disentangle_conditions(network, table, condition="well", counts="n")["c0"]
    assert {"X": "on"} in alone.mixture.targets
    assert among.mixture.targets == ({},)
    assert any("hint of do(X=on)" in remark for remark in among.remarks())


def test_a_programme_is_not_taken_for_its_genes_own_noise():
    rng = np.random.default_rng(5)
    rates = 30 * np.exp(np.outer(rng.normal(size=2000), np.arange(60) < 20) * 0.7)
    table = pd.DataFrame(rng.poisson(rates * rng.gamma(20, 0.05, rates.shape))).add_prefix("G")
    table = table.assign(umis=5000)
    experiment = cp.match_tables(None, table[:100], table[100:], depth="umis")
    baseline = fit_baseline(experiment.observations())
    (genes,) = baseline.mechanisms(baseline.sample).families
    assert genes.baseline.dispersions == pytest.approx(0.05, abs=0.02)


def test_a_response_that_no_one_gene_shows_is_found():
    def cells(seed, share):
        rng = np.random.default_rng(seed)
        lowered = np.outer(np.arange(1300) < 1300 * share, np.arange(100) < 8)
        rates = 2.5 * np.where(lowered, 0.3, 1) * rng.gamma(4, 0.25, lowered.shape)
        return pd.DataFrame(rng.poisson(rates)).add_prefix("G").assign(umis=5000)

    for seed in range(4):
        result = cp.disentangle(None, cells(seed, 0.12), baseline=cells(9 + seed, 0), depth="umis")
        assert result.mixture.weight({}) == pytest.approx(0.88, abs=0.05)


def test_controls_of_half_the_depth_still_show_the_hit(screen):
    guide, cells = screen.guides[2], screen.cells.set_index("guide").filter(regex="^G")
    controls = cells.loc["NT"]
    thinned = controls * 0 + np.random.default_rng(0).binomial(controls, 0.5)
    result = cp.disentangle(None, cells.loc[guide.name], baseline=thinned)
    assert list(result.changes().node) == [guide.gene]


def test_a_gene_that_the_controls_never_show_is_given_half_a_count():
    cells = pd.DataFrame(np.random.default_rng(0).poisson(5, (200, 20))).assign(rare=0, umis=5000)
    seen = cp.match_tables(None, cells[:120], cells[120:], depth="umis").observations()
    baseline = fit_baseline(seen)
    counts = baseline.mechanisms(baseline.sample).families[0]
    assert counts.cells.means[-1].sum() == pytest.approx(0.5, rel=0.1)


def test_depth_is_no_target(screen):
    controls = screen.cells.query("guide == 'NT'").drop(columns=["guide", "batch", "umis"])
    is_deep = controls.sum(axis=1) > controls.sum(axis=1).median()
    assert cp.disentangle(None, controls[is_deep], baseline=controls[~is_deep]).mixture.targets == (
        {},
    )


def test_a_given_graph_explains_a_gene_that_follows_its_parent():
    def table(seed, share):
        rng = np.random.default_rng(seed)
        first = rng.poisson(rng.gamma(8, 5, 1500) / np.where(np.arange(1500) < 1500 * share, 4, 1))
        return pd.DataFrame({"A": first, "B": rng.poisson(2 * first + 1), "umis": 10_000})

    result = cp.disentangle(
        nx.DiGraph([("A", "B")]), table(1, 0.5), baseline=table(2, 0), depth="umis"
    )
    assert list(result.changes().node) == ["A"]
    assert result.hit_interval[0] < 0.5 < result.hit_interval[1]


def test_a_dask_cluster_gives_the_same_table(screen, results):
    from distributed import Client

    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with Client(**cluster), joblib.parallel_config(backend="dask", n_jobs=-1):
        again = cp.disentangle_conditions(None, screen.cells, condition="guide", covariates="batch")
    pd.testing.assert_frame_equal(again.summary(), results.summary())


def test_the_command_saves_the_summary(screen, results, tmp_path):
    screen.cells.to_csv(cells := tmp_path / "cells.csv", index=False)
    options = ["--condition", "guide", "--covariate", "batch", "--summary", str(tmp_path / "s.csv")]
    assert main(["disentangle", str(cells), *options]) == 0
    assert list(pd.read_csv(tmp_path / "s.csv").hit) == pytest.approx(list(results.summary().hit))


class TestTheRealScreen:
    @pytest.fixture
    def cells(self, public_data):
        return pd.read_csv(public_data / "screen" / "cells.csv.gz")

    def test_active_guides_lead_with_their_own_genes_and_inert_ones_give_nothing(self, cells):
        active, inert = ["STAT1", "STAT3", "NFKBIA", "UBE2L6"], ["CD86", "CAV1", "PDCD1LG2"]
        some = cells[cells.gene.isin(["NT", *active, *inert])]
        table = (
            cp.disentangle_conditions(None, some, condition="gene").summary().set_index("condition")
        )
        assert table.own_gene_leads[active].all()
        assert not table.hit[inert].any()

    def test_hit_cells_are_found_among_controls(self, cells):
        controls = cells[cells.gene == "NT"].sample(frac=1, random_state=0)
        mixed = pd.concat(
            [cells[cells.gene == "STAT1"].sample(400, random_state=0), controls[:900]]
        )
        tables = [one.drop(columns=LABELS) for one in (mixed, controls[900:2300])]
        untouched = cp.disentangle(None, tables[0], baseline=tables[1]).row_probabilities()[
            "no intervention"
        ]
        assert roc_auc_score(mixed.gene == "NT", untouched) >= 0.88  # one split of many

    def test_controls_split_by_depth_give_nothing(self, cells):
        controls = cells.query("gene == 'NT'").drop(columns=LABELS)
        is_deep = controls.umis > controls.umis.median()
        for own in (is_deep, ~is_deep):
            result = cp.disentangle(None, controls[own], baseline=controls[~own])
            assert result.mixture.targets == ({},)

    @pytest.mark.parametrize("seed", range(3))
    def test_few_controls_give_no_rare_gene_a_large_factor(self, cells, seed):
        mixed, baseline = (cells[cells.gene == one].drop(columns=LABELS) for one in ("STAT1", "NT"))
        result = cp.disentangle(None, mixed, baseline=baseline.sample(120, random_state=seed))
        assert max(*result.changes()["size"], *result.responses()["size"]) < 20

    def test_a_knock_out_is_found_at_depths_that_the_controls_lack(self, cells):
        is_deep = cells.umis > cells.umis.median()
        mixed, baseline = (
            cells[is_deep & (cells.gene == "STAT1")],
            cells[~is_deep & (cells.gene == "NT")],
        )
        result = cp.disentangle(
            None, mixed.drop(columns=LABELS), baseline=baseline.drop(columns=LABELS)
        )
        assert result.changes().node[0] == "STAT1"

    @pytest.mark.parametrize("share", [1, 0.8])
    @pytest.mark.parametrize("batches", [(3, 2), (1, 2), (3, 1)])
    def test_one_batch_against_another_gives_nothing(self, cells, batches, share):
        cells = cells.sample(frac=share, random_state=0)
        mixed, baseline = (
            cells.query(f"gene == 'NT' and rep == 'rep_{n}'").drop(columns=LABELS) for n in batches
        )
        assert cp.disentangle(None, mixed, baseline=baseline).mixture.targets == ({},)
