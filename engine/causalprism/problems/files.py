"""Opening any file as a problem, and writing a problem in any format."""

import re
from pathlib import PurePath

from causalprism.formats.networks.python import network_to_python
from causalprism.formats.sources import Source, opened
from causalprism.model.network import Network
from causalprism.problems.network_files import model_in, network_text
from causalprism.problems.problem import Problem
from causalprism.problems.saved import problem_from_json, problem_to_json


def read_problem(source: Source) -> Problem:
    """A saved problem; or a network file, with no intervention; or a graph, as fair coins."""
    with opened(source) as file:
        if file.suffix == ".json" or re.match(rb"\W*\{", file.start):
            return problem_from_json(file.text())
        model, title = model_in(file), PurePath(file.name).stem
    if isinstance(model, Network):
        return Problem(model, title=title)
    story = f"{file.name} holds only a graph, so each node starts as a fair coin."
    coins = Network.from_graph(model, dict.fromkeys(model, ("0", "1")))
    return Problem(coins, title=title, story=story)


def problem_text(problem: Problem, suffix: str) -> str:
    """The content of a file that ends in ``suffix``. Only .json and .py hold the mixture."""
    if suffix == ".json":
        return problem_to_json(problem)
    if suffix == ".py":
        return network_to_python(problem.network, problem.mixture)
    return network_text(problem.network, suffix)
