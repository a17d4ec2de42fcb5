import dataclasses
import math
import random

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalprism as cp
from causalprism.study.plan import parse_whole_numbers
from causalprism.study.runs import METRICS, Run

SMALL = cp.StudyPlan(nodes=(3, 5), at_rows=500, rows=(100, 500), at_nodes=3, repeats=2, seed=7)
COIN = cp.Network([cp.Node("X", ["0", "1"], cpd=[0.5, 0.5])])
HALF = cp.Mixture([({}, 0.5), ({"X": "1"}, 0.5)])


@pytest.fixture(scope="module")
def small():
    return cp.run_study(SMALL)


def made_up(recall=1.0, *, family="scale-free", nodes=4, rows=2**14, repeat=0, misplaced=0.0):
    scores = cp.Scores(recall, 1.0, 0.0, 0.0, 0.0, misplaced)
    return Run(family, nodes, rows, repeat, "likelihood", 0, 1, 1, scores)


def test_both_estimators_meet_each_problem_once(small):
    frame = small.to_frame()
    # 2 node counts in 2 families, and 100 rows; the point at 3 nodes and 500 rows is shared.
    assert SMALL.problems == 5 * 2
    assert len(frame) == 2 * SMALL.problems
    assert small.is_complete
    assert not frame.duplicated(["family", "nodes", "rows", "repeat", "method"]).any()
    assert frame[list(METRICS)].stack().between(0, 1 + 1e-12).all()


def test_points_differ_only_in_what_their_curve_varies(small):
    problems = small.to_frame().groupby(["nodes", "repeat"])[["edges", "true_targets"]]
    assert (problems.nunique() == 1).all().all()


def test_a_run_does_not_depend_on_the_rest_of_the_plan(small):
    part = cp.run_study(SMALL, curves="rows", rows=[100], methods="lifting", repeats=1)
    assert set(part.runs) < set(small.runs)
    other = cp.run_study(part.plan, seed=8)
    assert not set(other.runs) & set(small.runs)


def test_the_order_of_finishing_does_not_matter(small):
    shuffled = cp.StudyResult(SMALL, tuple(random.Random(0).sample(small.runs, len(small.runs))))
    pd.testing.assert_frame_equal(shuffled.summary(), small.summary(), check_exact=True)
    assert repr(shuffled) == repr(small)


def test_worker_processes_give_the_same_table(small):
    frame = cp.run_study(SMALL, workers=2).to_frame()
    pd.testing.assert_frame_equal(frame, small.to_frame(), check_exact=True)


def test_a_dask_cluster_gives_the_same_table(small):
    from distributed import Client, LocalCluster, get_task_stream

    here_only = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **here_only) as cluster,
        Client(cluster) as client,
    ):
        with get_task_stream(client) as stream:
            by_address = cp.run_study(SMALL, scheduler=cluster.scheduler_address)
        with joblib.parallel_config(backend="dask"):
            by_config = cp.run_study(SMALL)
    assert len(stream.data) >= SMALL.problems
    for result in (by_address, by_config):
        pd.testing.assert_frame_equal(result.to_frame(), small.to_frame(), check_exact=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_long_study_yields_early_and_can_be_dropped(small, workers):
    runs = cp.study_runs(dataclasses.replace(SMALL, repeats=10_000), workers=workers)
    assert next(runs) in small.runs
    runs.close()


def test_progress_cancels_in_the_middle_of_a_solve():
    calls = []

    def cancel_soon(done, doing):
        calls.append(doing)
        if len(calls) == 3:
            raise cp.Cancelled

    with pytest.raises(cp.Cancelled):
        cp.run_study(progress=cancel_soon)
    assert set(calls) == {"0 of 150 problems"}


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_the_band_is_the_20_and_80_percent_quantiles(recalls):
    runs = tuple(made_up(recall, repeat=n) for n, recall in enumerate(recalls))
    (point,) = cp.StudyResult(cp.StudyPlan(), runs).curve("nodes", "recall").to_dict("records")
    expected = [np.mean(recalls), *np.quantile(recalls, [0.2, 0.8]), len(recalls)]
    assert [point[name] for name in ("mean", "low", "high", "runs")] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gaps", "told"),
    [
        # The standard deviation is 0.158, and t(0.975, 4) = 2.776: 2.776 × 0.158 / √5 = 0.196.
        ([-0.1, 0, 0.1, 0.2, 0.3], "no clear difference (Erdős–Rényi is 0.10 ± 0.20 higher)"),
        ([-0.1, -0.2, -0.3, -0.4, -0.5], ": a difference (Erdős–Rényi is 0.30 ± 0.20 lower)"),
    ],
)
def test_the_families_are_compared_in_pairs(gaps, told):
    runs = [made_up(0.5 + n / 20, repeat=n) for n in range(5)]
    runs += [made_up(0.5 + n / 20 + g, family="erdos-renyi", repeat=n) for n, g in enumerate(gaps)]
    assert told in cp.StudyResult(cp.StudyPlan(), tuple(runs)).findings("family")["likelihood"]


def test_the_papers_algorithm_fades_with_nodes_and_the_default_does_not():
    result = cp.run_study(curves="nodes", nodes=(4, 12), at_rows=4096, repeats=4, seed=11)
    recall = result.curve("nodes", "recall").set_index(["method", "nodes"])["mean"]
    assert recall["lifting", 12] < recall["lifting", 4] / 2  # Appendix E.1
    assert recall["likelihood", 12] > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nodes": []}, "at least one number of nodes"),
        ({"nodes": [4, 101]}, "limit is 100"),
        ({"rows": [1.5]}, "whole number from 1 up; got 1.5"),
        ({"at_rows": 2**30}, "cells in 1,073,741,824 rows"),
        ({"repeats": 10**9}, "problems in the study"),
        ({"seed": -1}, "seed is a whole number from 0 up"),
        ({"curves": ["edges"]}, "no curve 'edges'"),
        ({"methods": "magic"}, "no method 'magic'"),
        ({"workers": 0}, "number of workers"),
        ({"workers": 10**6}, "limit is 256"),
        ({"workers": 2, "scheduler": "x"}, "not both"),
        ({"scheduler": " "}, "looks like tcp"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.run_study(**options)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("4,8,12", [4, 8, 12]),
        (" 4, 8 12, ", [4, 8, 12]),
        ("2^8;1e3", [256, 1000]),
        ("1,024, 16,384", [1024, 16384]),
        ("1,000,000", [10**6]),
        ("256,1024", [256, 1024]),
    ],
)
def test_lists_as_people_type_them(text, numbers):
    assert parse_whole_numbers(text) == numbers


def test_a_comma_that_could_mean_two_things_is_refused():
    with pytest.raises(cp.InputError, match="one number or several"):
        parse_whole_numbers("16,384")


def test_rows_needed_agrees_with_the_normal_approximation():
    # The weight of do(X=1) is estimated as 2p − 1, where p is the share of ones, which is 3/4. Its
    # error is within 0.02 in 80% of samples when 1.28 × 2 × √(3/16 / n) = 0.02.
    expected = (1.28 * 2 / 0.02) ** 2 * 3 / 16
    needed = cp.rows_needed(COIN, HALF, tolerance=0.02, known_cpds=True, repeats=40)
    for method in ("likelihood", "lifting"):
        assert abs(math.log2(needed.rows(method) / expected)) < 1.5  # the rows go by doublings
    assert needed.is_complete
    assert needed.to_frame()["rows"].max() == 2 * max(map(needed.rows, ("likelihood", "lifting")))


def test_one_lucky_number_of_rows_is_no_answer():
    question = cp.RowsQuestion(COIN, HALF, repeats=1, most_rows=1024, methods="likelihood")
    misplaced = {64: 0.01, 128: 0.2, 256: 0.05, 512: 0.01}
    runs = tuple(made_up(rows=rows, misplaced=weight) for rows, weight in misplaced.items())
    assert cp.RowsNeeded(question, runs).answer() == "about 256 rows"
    assert cp.RowsNeeded(question, runs[:3]).answer() == "over 128 rows so far"
    assert cp.RowsNeeded(question, runs[:1]).rows() is None


def test_no_rows_are_enough_without_exclusion():
    # Setting a fair coin to each side equally often looks like no intervention.
    both = cp.Mixture([({"X": "0"}, 0.5), ({"X": "1"}, 0.5)])
    needed = cp.rows_needed(COIN, both, repeats=3, most_rows=300)
    assert needed.rows() is None
    assert needed.answer() == "more than 256 rows"
    assert "Exclusion fails at X" in repr(needed)


def test_rows_needed_does_not_depend_on_the_workers():
    frames = [cp.rows_needed(COIN, HALF, repeats=4, workers=n).to_frame() for n in (1, 2)]
    pd.testing.assert_frame_equal(*frames, check_exact=True)
