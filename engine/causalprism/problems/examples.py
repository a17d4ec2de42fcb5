"""Problems to start from: the paper's three examples, two failures, and a story."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from causalprism.errors import InputError
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.phrases import listing
from causalprism.problems.problem import Problem

_BINARY = ("0", "1")


def _two_nodes(second_cpd: list[list[float]]) -> Network:
    return Network(
        [Node("V1", _BINARY, cpd=[1 / 2, 1 / 2]), Node("V2", _BINARY, ["V1"], cpd=second_cpd)]
    )


_NESTED_PAIR = Mixture([({"V1": "0"}, 1 / 2), ({"V1": "0", "V2": "0"}, 1 / 2)])


def _c1() -> Problem:
    return Problem.of(
        _two_nodes([[1 / 2, 1 / 2], [1 / 2, 1 / 2]]),
        _NESTED_PAIR,
        title="Example C.1: two coins",
        story="Two fair coins. In every row something held V1 at 0, and in half of them it held V2 "
        "at 0 as well. Two small linear systems find that out from the probabilities alone.",
    )


def _c2() -> Problem:
    # The paper leaves the numbers open. These keep every system in small fractions.
    network = Network(
        [
            Node("V1", _BINARY, cpd=[1 / 4, 3 / 4]),
            Node("V2", _BINARY, ["V1"], cpd=[[1 / 3, 2 / 3], [3 / 4, 1 / 4]]),
            Node(
                "V3",
                _BINARY,
                ["V1", "V2"],
                cpd=[[2 / 5, 3 / 5], [1 / 4, 3 / 4], [1 / 2, 1 / 2], [2 / 3, 1 / 3]],
            ),
        ]
    )
    mixture = Mixture(
        [
            ({"V1": "0"}, 1 / 2),
            ({"V1": "0", "V2": "0"}, 1 / 3),
            ({"V1": "0", "V2": "0", "V3": "0"}, 1 / 6),
        ]
    )
    return Problem.of(
        network,
        mixture,
        title="Example C.2: three nested targets",
        story="Three interventions are mixed, each inside the next. They overlap, so the order in "
        "which they are lifted, and the setting at which each is examined, both matter.",
    )


def _b1() -> Problem:
    return Problem.of(
        _two_nodes([[1 / 2, 1 / 2], [1, 0]]),
        _NESTED_PAIR,
        title="Example B.1: a harmless zero",
        story="P(V2=1 | V1=1) is 0, so positivity fails. But every target holds V1 at 0, no system "
        "reads that row of the CPD, and the mixture comes back all the same.",
    )


def _lamp() -> Network:
    return Network(
        [
            Node("Switch", ["off", "on"], cpd=[1 / 2, 1 / 2]),
            Node("Lamp", ["dark", "lit"], ["Switch"], cpd=[[4 / 5, 1 / 5], [1 / 10, 9 / 10]]),
        ]
    )


def _equivalent() -> Problem:
    return Problem.of(
        _lamp(),
        Mixture([({}, 1 / 4), ({"Switch": "off"}, 1 / 2), ({"Switch": "on"}, 1 / 4)]),
        title="Exclusion fails: a look-alike",
        story="The switch is forced off in some rows and on in others. Equal parts of the two look "
        "just like a switch left alone, so lifting finds a simpler mixture that no data could tell "
        "from the true one.",
    )


def _unsolvable() -> Problem:
    return Problem.of(
        _lamp(),
        Mixture([({}, 1 / 2), ({"Lamp": "dark"}, 1 / 4), ({"Lamp": "lit"}, 1 / 4)]),
        title="Exclusion fails: no answer",
        story="The lamp is forced dark in some rows and lit in others. Lifting assumes that one of "
        "the two never happens, and its answer then fails the final check.",
    )


def _knockout() -> Problem:
    levels, switch = ("off", "low", "high"), ("off", "on")
    network = Network(
        [
            Node("Receptor", switch, cpd=[0.3, 0.7]),
            Node("Kinase", levels, ["Receptor"], cpd=[[0.3, 0.5, 0.2], [0.1, 0.2, 0.7]]),
            Node("Paralog", switch, ["Receptor"], cpd=[[0.5, 0.5], [0.2, 0.8]]),
            Node("Brake", switch, ["Kinase"], cpd=[[0.4, 0.6], [0.3, 0.7], [0.1, 0.9]]),
            Node(
                "Factor",
                levels,
                ["Kinase", "Paralog"],
                cpd=[
                    [0.8, 0.1, 0.1],
                    [0.3, 0.5, 0.2],
                    [0.4, 0.4, 0.2],
                    [0.2, 0.4, 0.4],
                    [0.1, 0.4, 0.5],
                    [0.1, 0.1, 0.8],
                ],
            ),
            Node("Reporter", switch, ["Factor"], cpd=[[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]),
            Node(
                "Growth",
                ["slow", "fast"],
                ["Factor", "Brake"],
                cpd=[[0.7, 0.3], [0.9, 0.1], [0.3, 0.7], [0.6, 0.4], [0.1, 0.9], [0.4, 0.6]],
            ),
        ]
    )
    mixture = Mixture(
        [
            ({}, 0.2),
            ({"Kinase": "off"}, 0.45),
            ({"Kinase": "off", "Paralog": "off"}, 0.2),
            ({"Kinase": "off", "Brake": "off"}, 0.1),
            ({"Paralog": "off"}, 0.05),
        ]
    )
    return Problem.of(
        network,
        mixture,
        title="A gene knock-out that strays",
        story="In this made-up pathway, a guide RNA is meant to knock out the kinase. It misses "
        "some cells, and in others it also cuts the kinase's paralog or the brake on growth. The "
        "cells look alike under the microscope. How many were hit cleanly?",
    )


EXAMPLES: dict[str, Callable[[], Problem]] = {
    "C.1": _c1,
    "C.2": _c2,
    "B.1": _b1,
    "look-alike": _equivalent,
    "no answer": _unsolvable,
    "knock-out": _knockout,
}


def example(name: str) -> Problem:
    """A built-in problem: "C.1", "C.2", "B.1", "look-alike", "no answer" or "knock-out"."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}; there are {listing(EXAMPLES)}.")
    return EXAMPLES[name]()


def without_outdated_story(old: Problem, edited: Problem) -> Problem:
    """An example's story tells of its own numbers, so it goes when they change.

    A story that the user wrote is theirs to change, and stays.
    """
    title = _titles_by_story().get(edited.story)
    if title is None or (edited.network, edited.mixture) == (old.network, old.mixture):
        return edited
    return replace(edited, story="", title=edited.title + " (edited)" * (edited.title == title))


@cache
def _titles_by_story() -> dict[str, str]:
    return {problem.story: problem.title for problem in map(example, EXAMPLES)}
