"""Networks, their exchange with pgmpy, and their edits."""

import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import causalprism as cp
from causalprism.formats.number_entry import parse_number, parse_whole_number
from causalprism.problems import layout
from causalprism.problems import network_edits as edits
from causalprism.problems.pending_rows import read_row

A = cp.Node("A", ["lo", "hi"], cpd=[0.3, 0.7])


def child(cpd):
    return cp.Node("B", ["no", "yes"], ["A"], cpd=cpd)


PAIR = cp.Network([A, child([[0.9, 0.1], [0.2, 0.8]])])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([A, child([[0.8, 0.1], [0.2, 0.8]])], r"P\(B \| A=lo\) sums to 0.9"),
        ([A, child([[0.5, 0.5], [-0.2, 1.2]])], r"P\(B=no \| A=hi\) is -0.2"),
        ([A, child([[0.5, 0.5], [math.nan, 1]])], "nan, which is no probability"),
        ([A, child([0.5, 0.5])], "needs 2 rows of 2 numbers"),
        ([child([[0.5, 0.5]] * 2)], "parent A, which is no node"),
        ([A, A], "node A more than once"),
        ([cp.Node("A", ["x"], ["B"], cpd=1), child(1)], "A → B → A is a cycle"),
    ],
)
def test_a_faulty_network_is_refused_by_name(nodes, message):
    with pytest.raises(cp.InputError, match=message):
        cp.Network(nodes)


@pytest.mark.parametrize("states", [[0, 1], ["a", "a"], ["a", " "], "ab", []])
def test_states_are_distinct_text(states):
    with pytest.raises(cp.InputError, match="Node X"):
        cp.Node("X", states, cpd=[0.5, 0.5])


def test_rounded_rows_are_normalised():
    network = cp.Network([cp.Node("X", ["a", "b", "c"], cpd=[0.33, 0.33, 0.33])])
    assert_allclose(network["X"].cpd, [[1 / 3] * 3])
    with pytest.raises(cp.InputError, match=r"sums to 0\.99"):
        cp.Network([cp.Node("X", ["a", "b"], cpd=[0.495, 0.495])])


def test_a_network_cannot_be_changed_from_outside():
    PAIR.graph.add_edge("B", "C")
    assert list(PAIR.graph.edges) == [("A", "B")]
    with pytest.raises(ValueError, match="read-only"):
        PAIR["A"].cpd[0, 0] = 1


@given(st.integers(1, 6), st.integers(0, 999))
def test_pgmpy_and_pickle_round_trips(nodes, seed):
    network = cp.random_network(nodes, states=(2, 4), seed=seed)
    assert network.to_pgmpy().check_model()
    assert (
        cp.Network.from_pgmpy(network.to_pgmpy()) == network == pickle.loads(pickle.dumps(network))
    )


def test_a_pgmpy_cpd_may_list_a_parents_states_in_its_own_order():
    model = DiscreteBayesianNetwork([("A", "B")])
    names = {"B": ["no", "yes"], "A": ["hi", "lo"]}
    model.add_cpds(
        TabularCPD("A", 2, [[0.3], [0.7]], state_names={"A": ["lo", "hi"]}),
        TabularCPD("B", 2, [[0.2, 0.9], [0.8, 0.1]], ["A"], [2], state_names=names),
    )
    assert cp.Network.from_pgmpy(model) == PAIR


def test_a_cpd_past_the_limit_is_refused_before_it_is_made():
    graph = nx.DiGraph((f"P{i}", "X") for i in range(60))
    with pytest.raises(cp.InputError, match="cells in the CPD of X; the limit is 10,000,000"):
        cp.Network.from_graph(graph, dict.fromkeys(graph, ("0", "1")))


def test_a_new_parent_repeats_the_rows_and_leaves_no_trace():
    grown = edits.add_edge(edits.add_node(PAIR, "C"), "C", "B")
    assert_allclose(grown["B"].cpd, [[0.9, 0.1], [0.9, 0.1], [0.2, 0.8], [0.2, 0.8]])
    assert edits.remove_node(grown, "C") == PAIR


def test_a_new_state_keeps_the_ratios_and_the_childs_rows():
    grown = edits.add_state(PAIR, "A")
    assert_allclose(grown["A"].cpd, [[0.2, 0.7 * 2 / 3, 1 / 3]])
    assert_allclose(grown["B"].cpd, [[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]])
    shrunk = edits.remove_state(grown, "A", "lo")
    assert_allclose(shrunk["B"].cpd, [[0.2, 0.8], [0.5, 0.5]])


def test_an_edge_that_closes_a_cycle_is_refused_with_the_cycle():
    with pytest.raises(cp.InputError, match="A → B → A") as refusal:
        edits.add_edge(PAIR, "B", "A")
    assert refusal.value.cycle == ["A", "B"]


@given(st.integers(1, 45), st.integers(0, 999))
def test_layout_keeps_nodes_apart_and_causes_first(nodes, seed):
    network = cp.random_network(nodes, states=2, family="erdos-renyi", seed=seed)
    at = layout.layered(network.graph)
    assert all(math.dist(a, b) >= 60 for a, b in itertools.combinations(at.values(), 2))
    assert any(all(at[a][axis] < at[b][axis] for a, b in network.edges) for axis in (0, 1))


@pytest.mark.parametrize("text", ["0.25", "0,25", " 1/4 ", "25%", "2.5e-1", ".25"])
def test_typed_numbers(text):
    assert parse_number(text) == 0.25


@pytest.mark.parametrize("text", ["", "x", "1/0", "nan", "inf", "1/2/3"])
def test_text_that_is_no_number(text):
    with pytest.raises(cp.InputError, match="not a number"):
        parse_number(text)


@pytest.mark.parametrize(
    "text", ["16384", "16,384", "16.384", "16 384", "2^14", "2**14", "1.6384e4"]
)
def test_typed_whole_numbers(text):
    assert parse_whole_number(text) == 16384


def test_the_one_untyped_or_blank_cell_takes_the_rest():
    thirds = np.full(3, 1 / 3)
    assert_allclose(read_row(thirds, {0: "0.5", 1: "0.2"}), [0.5, 0.2, 0.3])
    assert_allclose(read_row(thirds, {0: "0.5"}), [0.5, 1 / 3, 1 / 3])
    assert_allclose(read_row(thirds, {0: "0.5", 2: ""}), [0.5, 1 / 3, 1 / 6])
