"""The problem value: its edits, and how it is saved."""

import base64
import contextlib
import json
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalprism as cp
from causalprism.problems import mixture_edits as edits
from causalprism.problems.saved import (
    problem_from_json,
    problem_from_link,
    problem_to_json,
    problem_to_link,
)

SAVED = Path(__file__).parents[1] / "saved"
C2 = cp.example("C.2")
names = st.text(min_size=1).filter(str.strip)


def test_version_1_opens_whole():
    """These two files stand for what users have saved. Never write them again."""
    problem = cp.read_problem(SAVED / "version-1.json")
    assert problem == problem_from_link((SAVED / "version-1.link").read_text().strip())
    assert (problem.title, problem.story) == ("Größe <b>", "A story.")
    assert problem.network["V3"].parents == ("V1", "V2")
    assert problem.network["V3"].cpd.tolist() == [
        [0.4, 0.6],
        [0.25, 0.75],
        [0.5, 0.5],
        [2 / 3, 1 / 3],
    ]
    assert problem.components[0] == ({"V1": "0", "V2": "0"}, 1 / 3, 1)
    assert problem.positions["V2"] == (120, -80.5)
    assert problem.settings == cp.Settings(
        sampled=True, rows=500, epsilon=0.01, delta=0.002, seed=7
    )


@given(st.integers(1, 6), st.integers(0, 999), names, names)
def test_whatever_is_saved_opens_the_same(nodes, seed, name, state):
    problem = cp.Problem.of(*cp.random_problem(nodes, seed=seed), title=name)
    with contextlib.suppress(cp.InputError):
        problem = edits.rename_state(edits.rename_node(problem, "V1", name), name, "0", state)
    assert problem_from_json(problem_to_json(problem)) == problem
    assert problem_from_link(problem_to_link(problem)) == problem


def test_a_file_from_a_later_version_says_so():
    with pytest.raises(cp.InputError, match="format version 2"):
        problem_from_json(json.dumps({"format": "causalprism-problem", "version": 2, "new": 1}))


def test_a_cut_link_and_a_bomb_are_refused():
    with pytest.raises(cp.InputError, match="link is cut short"):
        problem_from_link(problem_to_link(C2)[:200])
    bomb = base64.urlsafe_b64encode(zlib.compress(bytes(201 * 10**6), 1)).decode()
    with pytest.raises(cp.InputError, match="the limit"):
        problem_from_link(bomb)


def places(value):
    for key in range(len(value)) if isinstance(value, list) else list(value):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "V1", "V3", "0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("V1"), inner),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.data())
def test_a_damaged_file_gives_a_working_problem_or_a_refusal(data):
    saved = json.loads(problem_to_json(C2))
    spots = list(places(saved))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[key] = data.draw(junk)
    try:
        problem = problem_from_json(json.dumps(saved))
        steps = cp.walk(problem).steps
    except cp.InputError:
        return
    assert len(steps) > 2
    assert problem_from_json(problem_to_json(problem)) == problem


@settings(max_examples=200)
@given(st.integers(0, 400), st.text(max_size=3))
def test_a_damaged_link_gives_the_problem_or_a_refusal(place, text):
    link = problem_to_link(C2)
    with contextlib.suppress(cp.InputError):
        assert problem_from_link(link[:place] + text + link[place + 1 :]) == C2


def test_deleting_a_node_takes_it_out_of_the_targets():
    problem = edits.remove_node(C2, "V1")
    assert dict(problem.mixture) == pytest.approx(
        {cp.Target(): 1 / 2, cp.Target(V2="0"): 1 / 3, cp.Target(V2="0", V3="0"): 1 / 6}
    )
    assert [component.colour for component in problem.components] == [1, 2]


def test_renaming_carries_the_targets_and_the_position():
    problem = edits.rename_state(edits.rename_node(C2, "V1", "Gene"), "Gene", "0", "off")
    assert problem.mixture.weight({"Gene": "off", "V2": "0"}) == pytest.approx(1 / 3)
    assert problem.positions["Gene"] == C2.positions["V1"]
    assert problem.positions["V3"] == C2.positions["V3"]


def test_more_weight_comes_from_the_rest_and_then_from_the_others():
    lighter = edits.set_weight(C2, 0, 0.1)
    assert lighter.rest == pytest.approx(0.4)
    assert edits.set_weight(lighter, 1, 0.5).mixture.weights == pytest.approx(
        [7 / 30, 0.1, 0.5, 1 / 6]
    )
    assert edits.set_weight(C2, 0, 0.7).mixture.weights == pytest.approx([0.7, 0.2, 0.1])
