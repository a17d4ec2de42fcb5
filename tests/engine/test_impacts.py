"""The paper's system, Algorithm 2 and the pitfalls, on series whose impacts are planted."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalprism as cp
from causalprism import limits
from causalprism.impact.linear import keeps_full_rank

WINDOWS = [(1, 1), (2, 5)]
paper = partial(cp.impacts, method="paper")


def count(events, start, end):
    """W by its definition, with NaN where the window reaches before the series."""
    events = pd.Series(np.asarray(events, float))
    return sum(events.shift(lag) for lag in range(start, end + 1))


def events(seed=0, times=600, names="ab", rate=0.15):
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.random(times) < rate for name in names})


def alphas(found, effect="e"):
    frame = found.to_frame().query("effect == @effect")
    return {(row.cause, row.state, row.start, row.end): row.alpha for row in frame.itertuples()}


@given(
    seed=st.integers(0, 999),
    windows=st.sampled_from([[(1, 1)], WINDOWS, [(1, 3), (2, 5)], [(1, 2), (4, 4), (3, 9)]]),
    missing=st.sampled_from([0, 0.2]),
)
def test_theorem_a1_holds_with_overlaps_chains_common_causes_and_missing_values(
    seed, windows, missing
):
    random = np.random.default_rng(seed)
    series = events(seed, names="abc", rate=0.1)
    series["b"] |= series["a"].shift(1, fill_value=False) & (random.random(600) < 0.6)
    series["c"] |= series["a"] & (random.random(600) < 0.5)
    truth = {
        (name, "true", *window): random.choice([0, random.normal()])
        for name in "abc"
        for window in windows
    }
    effect = 7 + sum(size * count(series[key[0]], *key[2:]) for key, size in truth.items())
    # The first rows hold values that no window explains, as if from events before the series.
    series["e"] = effect.fillna(99).mask(random.random(600) < missing)

    found = paper(series, windows, list("abc"))

    assert alphas(found) == pytest.approx(truth, abs=1e-9)
    assert list(found.to_frame()["significant"]) == [size != 0 for size in truth.values()]


def test_defaults_use_every_column_as_a_cause_and_stay_exact():
    series = events(times=3000)
    series["e"] = 2 * count(series["a"], 1, 1) - 0.7 * count(series["b"], 2, 5)
    series["e"] = series["e"].mask(np.random.default_rng(1).random(3000) < 0.2)

    frame = paper(series, WINDOWS).to_frame()

    assert (
        " ".join(frame) == "cause state effect start end alpha low high p_value q_value significant"
    )
    assert list(frame["cause"]) == list("aabbee")
    assert list(frame["alpha"]) == pytest.approx([2, 0, 0, -0.7, 0, 0], abs=1e-9)


def test_a_blank_cause_is_not_taken_for_no_event():
    series = events().astype(float)
    series["e"] = 3 * count(series["a"], 2, 5)
    series.loc[::11, "a"] = np.nan
    assert alphas(paper(series, WINDOWS, "a", "e"))["a", "1", 2, 5] == pytest.approx(3)


def test_blanks_become_a_state_when_they_would_leave_no_window():
    series = events().astype(float)
    series["e"] = 3 * count(series["a"], 2, 5)
    series.loc[::3, "b"] = np.nan
    found = paper(series, WINDOWS, ["a", "b"], "e")
    assert alphas(found)["a", "1", 2, 5] == pytest.approx(3)
    assert "Too few windows are free of blanks in b" in " ".join(found.remarks())


@pytest.mark.parametrize(("mark", "state"), [(1, "1"), ("yes", "true"), ("lunch", "lunch")])
def test_a_column_filled_in_only_at_events_has_no_event_at_its_blanks(mark, state):
    happened = events()["a"]
    series = pd.DataFrame({"a": happened.map({True: mark}), "e": 2 * count(happened, 1, 1)})
    assert alphas(paper(series, [1], "a", "e")) == pytest.approx({("a", state, 1, 1): 2})


def test_states_are_measured_against_a_named_reference():
    states = np.random.default_rng(0).choice(["p", "q", "r"], 500, p=[0.2, 0.2, 0.6])
    series = pd.DataFrame({"x": states, "e": 2 * count(states == "r", 1, 1)})

    by_default, chosen = paper(series, [1], "x"), paper(series, [1], {"x": "P"})

    assert list(by_default.to_frame()["alpha"]) == pytest.approx([-2, -2])
    assert "Impacts are measured against x=r." in by_default.remarks()
    assert alphas(chosen) == pytest.approx({("x", "q", 1, 1): 0, ("x", "r", 1, 1): 2})


def test_numbers_are_cut_at_the_median_or_at_given_levels():
    x = np.random.default_rng(0).permutation(101) * 1.0
    series = pd.DataFrame({"x": x, "e": count(x > 50, 1, 1)})
    assert alphas(paper(series, [1], "x", "e")) == pytest.approx({("x", "> 50", 1, 1): 1})
    assert alphas(paper(series, [1], {"x": [50, 20]}, "e")) == pytest.approx(
        {("x", "20 to 50", 1, 1): 0, ("x", "> 50", 1, 1): 1}
    )
    against_top = paper(series, [1], {"x": cp.Coding((50,), "> 50")}, "e")
    assert alphas(against_top) == pytest.approx({("x", "<= 50", 1, 1): -1})


def test_a_window_that_always_holds_its_event_is_not_estimable_and_biases_nothing():
    series = events(names="a").assign(on=True, never=False, tick=np.arange(600) % 3 == 0)
    series["e"] = 2 * count(series["a"], 2, 5) + 5 * count(series["tick"], 2, 5)

    found = paper(series, [(2, 5)], ["a", "on", "never", "tick"])

    frame = found.to_frame(details=True)
    assert list(frame["alpha"]) == pytest.approx([2, np.nan, np.nan, np.nan], nan_ok=True)
    assert list(frame["significant"]) == [True, False, False, False]
    assert [note.split()[-4] for note in frame["note"][1:]] == ["always", "never", "always"]


def test_causes_that_always_occur_together_are_both_named():
    series = events().assign(twin=lambda table: table["a"])
    series["e"] = 3 * count(series["a"], 1, 1) + count(series["b"], 1, 1)

    found = paper(series, [1], ["a", "b", "twin"])

    assert list(found.to_frame()["alpha"]) == pytest.approx([3, 1, np.nan], nan_ok=True)
    assert found.caveats() == (
        "twin [1 step]: indistinguishable from a [1 step], which carries the joint impact.",
    )
    assert "twin" in found.to_frame(details=True)["note"][0]


@given(seed=st.integers(0, 999), size=st.integers(1, 110), rank=st.integers(1, 70))
def test_algorithm_2_equals_testing_the_rank_of_each_submatrix(seed, size, rank):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(rank, 200))[random.integers(rank, size=size)]
    matrix = vectors @ vectors.T / 200
    kept = []
    for cause in range(size):
        if np.linalg.matrix_rank(matrix[np.ix_([*kept, cause], [*kept, cause])], 1e-8) > len(kept):
            kept.append(cause)
    assert list(np.flatnonzero(keeps_full_rank(matrix))) == kept


def test_algorithm_2_chooses_for_each_effect_by_its_own_shifts():
    series = events(rate=0.3)
    series["b"] &= ~series["a"]
    series["either"] = series["a"] | series["b"]
    a, b = count(series["a"], 1, 1), count(series["b"], 1, 1)
    found = paper(series.assign(e=5 * a + b, f=a + 5 * b), [1], ["a", "b", "either"])
    assert list(found.to_frame()["alpha"]) == pytest.approx(
        [4, np.nan, 1, np.nan, 4, 1], nan_ok=True
    )


def test_the_authors_toy(public_data):
    series = cp.read_table(public_data / "impact-toy" / "events.csv").frame
    series["e"] = cp.read_table(public_data / "impact-toy" / "values.csv").numbers("z")

    found = paper(series, [1], ["x", "y", "z"])

    moved = {key[:2]: alpha for key, alpha in alphas(found).items() if abs(alpha) > 0}
    assert moved == pytest.approx({("x", "Low"): -1, ("x", "High"): 1})
    assert "y=High [1 step]: indistinguishable from x=High [1 step]" in found.caveats()[0]


@pytest.mark.parametrize("subjects", [1, 3])
def test_steps_follow_the_paper_and_every_working_adds_up(subjects):
    series = events().assign(subject=np.arange(600) * subjects // 600)
    noise = np.random.default_rng(1).normal(size=600)
    series["e"] = 2 * count(series["a"], 2, 5) + noise + 10 * series["subject"]
    found = paper(series, WINDOWS, ["a", "b"], "e")

    steps = found.steps("e")

    equations = steps.equations
    assert (
        " ".join(s.kind for s in steps) == "windows averages system rank solve expectations links"
    )
    assert equations.alpha == pytest.approx(found.to_frame()["alpha"])
    assert equations.matrix @ equations.alpha == pytest.approx(equations.right_side)
    workings = [equations.explain_baseline()]
    for c in range(4):
        workings += [equations.explain_matrix(c, x) for x in range(4)]
        workings += [equations.explain_right_side(c), equations.explain_alpha(c)]
        workings.append(equations.explain_alone(c))
    for line in (line for working in workings for line in working):
        arithmetic = "".join(f"{term.sign}({term.value})" for term in line.terms)
        value = eval(arithmetic.translate(str.maketrans("−×÷", "-*/")))
        assert value == pytest.approx(line.result.value, abs=1e-9)


def test_counts_and_corollary_a1_by_hand():
    series = pd.DataFrame({"a": [1, 1, 0, 0, 0, 1, 0, 0, 0], "b": [0, 1, 0, 0, 0, 0, 0, 1, 0]})
    series["e"] = 10 + 2 * count(series["a"], 1, 2) - count(series["b"], 1, 2)

    equations = paper(series, [(1, 2)], ["a", "b"], "e").steps("e").equations

    # From the third row on, W_a = 2 1 0 0 1 1 0 and W_b = 1 1 0 0 0 0 1.
    assert (equations.n, list(equations.z), list(equations.w)) == (7, [4, 3], [5, 3])
    assert equations.overlaps.tolist() == [[5, 2], [3, 3]]
    assert equations.matrix[0, 1] == pytest.approx((7 * 2 - 4 * 3) / (5 * 3))
    assert equations.baseline == pytest.approx(10)
    assert equations.alone == pytest.approx([10 + 2 * 5 / 4, 10 - 1])


def test_the_story_gives_its_own_impacts_back_and_can_be_changed():
    story = cp.Story(noise=0).with_impact("dose", "pulse", (3, 8), 4.5)
    frame = paper(story.simulate(), story.windows, story.causes).to_frame()
    truth = [story.true_impact(r.cause, r.effect, (r.start, r.end)) for r in frame.itertuples()]
    assert list(frame["alpha"]) == pytest.approx(truth, abs=1e-9)
    assert {45, -30, 4.5} <= set(truth)


def test_the_steps_show_algorithm_2_when_the_story_needs_it():
    story = cp.Story(dose_with_every_meal=True)
    steps = paper(story.simulate(), story.windows, story.causes).steps("glucose")
    choices = [step for step in steps if step.kind == "choice"]
    shifts = [abs(steps.equations.shifts[step.cause]) for step in choices]
    assert shifts == sorted(shifts, reverse=True)
    left_out = [(step.cause, step.stand_ins) for step in choices if not step.is_kept]
    assert sorted(left_out) == [(2, (0,)), (3, (1,))]


def test_what_the_figures_are_drawn_from():
    series = pd.DataFrame({"a": [1, 0, 0, 0, 1, 1, 0, 0, 0, 0]})
    series["e"] = 3 + 2 * count(series["a"], 1, 2)
    found = paper(series, [(1, 2)], "a", "e")
    assert found.spans(found.causes[0])[["start", "end"]].to_numpy().tolist() == [[1, 2], [5, 7]]
    assert list(found.series("e")["fitted"]) == pytest.approx(list(series["e"]), nan_ok=True)
    assert list(found.graph().edges(data="alpha")) == [("a", "e", pytest.approx(2))]


@pytest.mark.parametrize("method", ["adjusted", "paper"])
def test_results_print_as_text_and_as_strict_json(method):
    series = events().rename(columns={"a": "<script>"}).assign(b=False, e=np.arange(600.0) % 7)
    found = cp.impacts(series, WINDOWS, method=method)
    assert "<script>" in repr(found)
    assert "<script>" not in found._repr_html_()
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["impacts"][2]["alpha"] is None


@pytest.mark.parametrize("method", ["adjusted", "paper"])
def test_progress_rises_and_can_cancel(method):
    series, seen = cp.Story().simulate(), []
    cp.impacts(series, WINDOWS, method=method, progress=lambda done, doing: seen.append(done))
    assert (np.diff(seen) > -1e-12).all()
    assert (seen[0], seen[-1]) == (0, 1)

    def cancel(done, doing):
        if done > 0.5:
            raise cp.Cancelled

    with pytest.raises(cp.Cancelled):
        cp.impacts(series, WINDOWS, method=method, progress=cancel)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"windows": [(-1, 2)]}, "must not start before its event"),
        ({"windows": [(3, 2)]}, "nor end sooner"),
        ({"windows": [(1, 10**30)]}, "longer than the series"),
        ({"windows": [1.5]}, "whole number"),
        ({"windows": []}, "at least one window"),
        ({"windows": ["30min"]}, "no fixed length"),
        ({"windows": ["soon"]}, "not a span of time"),
        ({"causes": ["c"]}, "no column 'c'"),
        ({"causes": {"word": "z"}}, "word has no state 'z'"),
        ({"causes": {"word": 3}}, "cannot be cut"),
        ({"effects": ["word"]}, "cannot be an effect"),
        ({"false_discovery_rate": 5}, "between 0 and 1"),
        ({"windows": range(1, 500), "causes": {"e": range(20)}}, f"{limits.CANDIDATE_CAUSES:,}"),
    ],
)
@pytest.mark.parametrize("method", ["adjusted", "paper"])
def test_refusals_name_the_cause(options, message, method):
    series = events().assign(e=np.arange(600.0) % 7, word=["x", "y"] * 300)
    with pytest.raises(cp.InputError, match=message):
        cp.impacts(series, method=method, **options)
