"""The mathematics of the explorables and of the mystery mixture."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalprism as cp
from causalprism.model.assumptions import exclusion_faults, positivity_faults
from causalprism.teaching import blends, flaws, samples, zeros
from causalprism.teaching.line import SolutionLine
from causalprism.teaching.mystery import LEVELS, Mystery
from causalprism.teaching.overlaps import Diary
from causalprism.teaching.screen import simulate_screen

quickly = settings(max_examples=40, deadline=None, derandomize=True)
LAMP = cp.example("look-alike").network
ROOM = cp.Mixture([({}, 0.5), ({"Switch": "off"}, 0.3), ({"Lamp": "lit"}, 0.2)])


def test_contributions_are_weight_times_the_truncated_product():
    by_hand = [[0.2, 0.24, 0], [0.05, 0.06, 0.1], [0.025, 0, 0], [0.225, 0, 0.1]]
    np.testing.assert_allclose(blends.contributions(LAMP, ROOM), by_hand)
    np.testing.assert_allclose(
        blends.contributions(LAMP, ROOM, 1), [[0.25, 0.3, 0.1], [0.25, 0, 0.1]]
    )


def test_contributions_refuse_a_network_that_they_would_show_in_part():
    large = cp.example("knock-out")
    with pytest.raises(cp.InputError, match="16 settings"):
        blends.contributions(large.network, large.mixture)


@quickly
@given(seed=st.integers(0, 999), share=st.floats(0.01, 1))
def test_a_look_alike_has_the_same_distribution_and_breaks_exclusion(seed, share):
    problem = Mystery("medium", seed).answer
    network, mixture = problem.network, problem.mixture
    twin = blends.look_alike(network, mixture, share * mixture.weight({}))
    np.testing.assert_allclose(
        *(blends.contributions(network, one).sum(axis=1) for one in (mixture, twin))
    )
    assert exclusion_faults(network, twin) == ["A"]


def test_rows_are_hit_in_proportion_and_obey_their_targets():
    rows = blends.hit_rows(LAMP, ROOM, 40)
    assert [sum(hit == target for hit, _ in rows) for target in ROOM.targets] == [20, 12, 8]
    assert all(target.within(row) for target, row in rows)


@quickly
@given(alone=st.floats(0.05, 0.95), mixed=st.floats(0, 1), along=st.floats(0, 1))
def test_every_point_of_the_line_solves_the_system_and_one_is_the_corner(alone, mixed, along):
    line = SolutionLine(alone, mixed)
    np.testing.assert_allclose(line.matrix @ line.at(along), line.b, atol=1e-9)
    # The value that became rarer is never forced, so it is left alone in this share of rows.
    entry = 1 - min(mixed / alone, (1 - mixed) / (1 - alone))
    assert line.corner.sum() == pytest.approx(entry, abs=1e-9)
    standings = [line.standing(entry + shift) for shift in (-0.01, 0, 0.01)]
    assert standings == ["negative", "corner", "no zero"]


def test_an_entry_is_set_and_the_rest_of_its_row_keeps_its_ratios():
    changed = zeros.with_entry(cp.example("knock-out"), "Kinase", 0, 1, 0)
    np.testing.assert_allclose(changed.network["Kinase"].cpd, [[0.6, 0, 0.4], [0.1, 0.2, 0.7]])


def test_example_b1_never_reads_the_row_with_its_zero():
    assert set(zeros.readers(cp.walk(cp.example("B.1")))) == {("V1", 0), ("V2", 0)}


def test_rows_read_are_those_that_match_each_setting():
    walkthrough = cp.walk(samples.sampled(samples.problem_of_size(5, 3), rows=500))
    table, network = pd.DataFrame(walkthrough.observations.mixed.codes), walkthrough.network
    counted = [
        sum(all(row[n] == network[n].code(s) for n, s in step.setting.items()) for row in rows)
        for rows in [table.to_dict("records")]
        for step in walkthrough.steps
        if hasattr(step, "setting")
    ]
    assert samples.rows_read(walkthrough)["rows"].tolist() == counted


@pytest.mark.parametrize("delta", [0.02, 0.05, 0.1])
def test_delta_alone_decides_a_weight_when_the_baseline_has_a_zero(delta):
    mended = delta / (1 + 2 * delta)
    found = samples.rare_value(100, 0, 1, delta).mixture
    assert found.weight({"Alarm": "quiet"}) == pytest.approx(1 - 0.01 / mended)
    assert samples.rare_value(100, 2, 1, delta).mixture.weight({}) == pytest.approx(0.5)


times = st.frozensets(st.integers(0, 22), min_size=1, max_size=8)


@quickly
@given(meals=times, doses=times, width=st.integers(1, 6))
def test_a_diary_gives_back_its_impacts_unless_a_is_singular(meals, doses, width):
    diary = Diary([meals, doses], [40, -15], width)
    by_hand = [
        100
        + 40 * sum(1 <= now - then <= width for then in meals)
        - 15 * sum(1 <= now - then <= width for then in doses)
        for now in range(24)
    ]
    assert diary.effect.tolist() == by_hand
    if np.linalg.matrix_rank(diary.system.matrix) == 2:
        np.testing.assert_allclose(diary.alpha, [40, -15])
    else:
        assert np.isnan(diary.alpha).sum() == 1


@quickly
@given(level=st.sampled_from(list(LEVELS)), seed=st.integers(0, 10**6))
def test_a_mystery_is_fair(level, seed):
    mystery = Mystery(level, seed)
    network, hidden = mystery.answer.network, mystery.answer.mixture
    assert mystery.answer == Mystery(level, seed).answer
    assert not exclusion_faults(network, hidden)
    assert not positivity_faults(network)
    assert len(hidden) == LEVELS[level].targets + 1
    parts = np.array(hidden.weights) * LEVELS[level].parts
    np.testing.assert_allclose(parts, parts.round())
    assert mystery.fit(cp.disentangle_exact(network, hidden).mixture).verdict == "solved"
    assert mystery.fit(blends.look_alike(network, hidden, 0.05)).verdict == "look-alike"
    assert mystery.fit(mystery.blank.mixture).verdict == "off"


def test_fit_and_hints_follow_the_guess():
    mystery = Mystery("easy", 1)
    one, both = {"A": "0"}, {"A": "0", "B": "0"}
    assert str(mystery.answer.mixture) == "0.2 no intervention + 0.4 do(A=0) + 0.4 do(A=0, B=0)"
    halfway = cp.Mixture([({}, 0.2), (one, 0.8)])
    # The weight 0.4 that should force B=0 gives B=1 instead, 8 times in 10.
    assert mystery.fit(halfway).distance == pytest.approx(0.4 * 0.8)
    assert mystery.hints(halfway) == [
        "No target uses A=1 or B=1.",
        "You have A right. Next is B, which is forced in 40% of the rows.",
        "You lack a target that sets 2 nodes: try do(A=0, B=0).",
    ]
    light = cp.Mixture([({}, 0.5), (one, 0.4), (both, 0.1)])
    assert mystery.hints(light)[-1] == "You have every target. Give do(A=0, B=0) more weight."
    assert mystery.hints(cp.Mixture([({"B": "1"}, 1)]))[-1] == "do(B=1) is not among the targets."


@pytest.mark.parametrize(("level", "seed", "words"), [("evil", 1, "warm-up"), ("easy", -1, "seed")])
def test_a_bad_level_or_seed_is_named(level, seed, words):
    with pytest.raises(cp.InputError, match=words):
        Mystery(level, seed)


@pytest.mark.parametrize("odds", [np.inf, 10])
def test_the_simplest_dos_have_the_distribution_of_a_soft_hit(odds):
    mixture = flaws.World(odds=odds).simplest_dos()
    for receptor, off in [("off", 0.5), ("on", 0.2)]:
        pushed = off / (off + (1 - off) / odds)
        chance = cp.probability(flaws.PATHWAY, {"Receptor": receptor, "Kinase": "off"}, mixture)
        assert chance == pytest.approx(0.5 * (0.4 * off + 0.6 * pushed), abs=1e-6)
    assert flaws.blamed(mixture) == ([] if odds == np.inf else ["Receptor"])


@pytest.mark.parametrize(
    "flaw", [{"odds": 10}, {"lacks_edge": True}, {"drift": 0.1}, {"odds": 10, "drift": 0.2}]
)
def test_in_most_draws_of_a_flawed_world_only_the_default_names_the_right_node(flaw):
    worlds = [flaws.World(**flaw, seed=seed) for seed in range(100, 112)]
    named = [{name for target in w.estimate().mixture.targets for name in target} for w in worlds]
    assert named.count({flaws.NODE}) >= 8
    assert all(flaws.blamed(world.simplest_dos()) for world in worlds[:3])


def test_most_simulated_screens_show_what_the_lesson_says():
    errors, idle, off_targets = [], [], []
    for seed in range(100, 105):
        screen = simulate_screen(seed=seed)
        results = cp.disentangle_conditions(
            None, screen.cells, condition="guide", covariates=["batch"], depth="umis"
        )
        for guide in screen.guides:
            mixture = results[guide.name].mixture
            hit = sum(weight for target, weight in mixture if target)
            (errors if guide.gene else idle).append(abs(hit - guide.hit))
            if guide.off_target:
                off_targets.append(any(guide.off_target in target for target in mixture.targets))
    assert np.quantile(errors, 0.75) < 0.1
    assert sum(share > 0 for share in idle) <= 1
    assert sum(off_targets) >= 3
