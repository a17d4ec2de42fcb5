"""One knock-out, in a world that breaks the paper's assumptions one at a time."""

import itertools
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from causalprism.analysis.mixtures import disentangle
from causalprism.arrays import Floats
from causalprism.mixtures.result import Result
from causalprism.model.graphs import Graph
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.sampling import generator, sample
from causalprism.problems.network_edits import remove_edge, scaled_to_one, set_cpd

NODE, SHARE = "Kinase", 0.6
"""The node that is hit, and the share of the mixed rows in which it is."""
EDGE = ("Kinase", "Factor")
"""The edge that the analyst's graph may lack."""
ROWS = 2_000

_SWITCH, _FOLLOWS = ("off", "on"), [[0.7, 0.3], [0.3, 0.7]]
PATHWAY = Network(
    [
        Node("Receptor", _SWITCH, cpd=[0.5, 0.5]),
        Node("Kinase", _SWITCH, ["Receptor"], cpd=[[0.5, 0.5], [0.2, 0.8]]),
        Node("Brake", _SWITCH, ["Receptor"], cpd=_FOLLOWS),
        Node("Factor", _SWITCH, ["Kinase"], cpd=_FOLLOWS),
        Node("Repair", _SWITCH, ["Brake"], cpd=_FOLLOWS),
        Node("Reporter", _SWITCH, ["Factor"], cpd=_FOLLOWS),
        Node("Growth", _SWITCH, ["Factor"], cpd=_FOLLOWS),
    ]
)
_SETTINGS = np.array(list(itertools.product((0, 1), repeat=len(PATHWAY))))
_CODES = dict(zip(PATHWAY.names, _SETTINGS.T, strict=True))


@dataclass(frozen=True)
class World:
    """With no flaw, the mixed rows are 0.4 no intervention + 0.6 do(Kinase=off)."""

    odds: float = np.inf
    """How many times a hit multiplies the odds that the kinase is off. A do() has no limit."""
    lacks_edge: bool = False
    drift: float = 0.0
    """Between the batches, the odds in each row of each CPD rise or fall by this share."""
    seed: int = 0

    @property
    def graph(self) -> Graph:
        """What the analyst believes."""
        return self._believed.graph

    def simplest_dos(self) -> Mixture:
        """The mixture of do()s that has exactly the mixed rows' distribution, and sets least.

        There always is one, since a do() of every node makes any single row. It is a linear
        programme over all targets, given the true probabilities, so noise plays no part.
        """
        from scipy.optimize import linprog  # slow to import

        untouched, hit = (np.prod(_factors(network), axis=0) for network in self._batch)
        choices = [
            [(None, alone), *((state, _CODES[name] == code) for code, state in enumerate(_SWITCH))]
            for name, alone in zip(PATHWAY.names, _factors(self._believed), strict=True)
        ]
        states = list(itertools.product(*([state for state, _ in one] for one in choices)))
        under = reduce(
            lambda so_far, one: (so_far[:, None] * [row for _, row in one]).reshape(-1, len(hit)),
            choices,
            np.ones((1, len(hit))),
        )
        sizes = [sum(state is not None for state in one) for one in states]
        mixed = (1 - SHARE) * untouched + SHARE * hit
        weights = np.asarray(linprog(sizes, A_eq=under.T, b_eq=mixed).x)
        (used,) = np.nonzero(weights > 1e-7)
        return Mixture(
            (
                {
                    name: state
                    for name, state in zip(PATHWAY.names, states[k], strict=True)
                    if state
                },
                weights[k] / weights[used].sum(),
            )
            for k in used
        )

    def estimate(self) -> Result:
        """What the default makes of ``ROWS`` mixed rows, and as many of the baseline."""
        rng, (untouched, hit) = generator(self.seed), self._batch
        hits = int(rng.binomial(ROWS, SHARE))
        parts = [sample(hit, rows=hits, seed=rng), sample(untouched, rows=ROWS - hits, seed=rng)]
        mixed = pd.concat(parts, ignore_index=True)
        return disentangle(self.graph, mixed, baseline=sample(PATHWAY, rows=ROWS, seed=rng))

    @cached_property
    def _batch(self) -> tuple[Network, Network]:
        """The networks of the mixed rows: those that escaped, and those that were hit."""
        rng, batch = generator(self.seed + 1), PATHWAY
        for node in PATHWAY:
            factors = (1 + self.drift) ** rng.choice([-1.0, 1.0], len(node.cpd))
            batch = set_cpd(batch, node.name, _tilted(node.cpd, factors))
        return batch, set_cpd(batch, NODE, _tilted(batch[NODE].cpd, 1 / self.odds))

    @cached_property
    def _believed(self) -> Network:
        """The analyst's graph, with the CPDs that an endless baseline would give it."""
        if not self.lacks_edge:
            return PATHWAY
        joint, child = np.prod(_factors(PATHWAY), axis=0), EDGE[1]
        return set_cpd(remove_edge(PATHWAY, *EDGE), child, np.bincount(_CODES[child], joint))


def blamed(mixture: Mixture) -> list[str]:
    """The nodes that some target names, though nothing hit them."""
    named = {name for target in mixture.targets for name in target}
    return [name for name in PATHWAY.names if name in named - {NODE}]


def _factors(network: Network) -> list[Floats]:
    """Each node's own probability at each setting of all the nodes."""
    return [node.cpd[network.cpd_rows(node.name, _CODES), _CODES[node.name]] for node in network]


def _tilted(cpd: Floats, factors: Floats | float) -> Floats:
    """The odds of each row's second state, multiplied."""
    return scaled_to_one(np.column_stack([cpd[:, 0], cpd[:, 1] * factors]))
