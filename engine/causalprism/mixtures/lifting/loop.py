"""The lifting loop, which the exact and the finite-sample algorithm share.

Start from the empty target with weight 1, and add the nodes in topological order. For each new
node, take the current targets with subsets before supersets. At a setting that gives every earlier
node outside the target its excluded value, all targets but its subsets vanish, and those are
already lifted. What is left is the system of Lemma 4.1.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from causalprism import limits
from causalprism.arrays import Codes, Floats, Integers
from causalprism.mixtures.lifting.steps import (
    Exclude,
    Flow,
    Lift,
    Removal,
    Share,
    Split,
    Stage,
    flows_of,
)
from causalprism.model.mixture import Target
from causalprism.model.network import Network
from causalprism.model.probability import FREE, Factorisation
from causalprism.progress import Progress

Queries = Callable[[Codes], Floats]
"""log P_mix of each setting of the first nodes in topological order."""


class Rules(Protocol):
    """What the two algorithms do differently."""

    forces_exclusion: bool

    def split(self, stage: Stage, position: int, a: Floats, b: Floats) -> Split:
        """Solve one system, which is scaled so that c = 1."""


@dataclass(frozen=True)
class Detour:
    """Departures from the algorithm, for seeing why it is as it is."""

    supersets_first: bool = False
    fill: Mapping[str, str] = field(default_factory=dict)
    """Values to use in place of these nodes' excluded values."""


class ImpossibleSetting(Exception):
    """A zero in a CPD makes c = 0, so the system says nothing."""

    def __init__(self, stage: Stage, position: int) -> None:
        super().__init__()
        self.stage, self.position = stage, position


def lift_all(
    network: Network,
    queries: Queries,
    rules: Rules,
    progress: Progress,
    detour: Detour | None = None,
) -> Iterator[Lift | Exclude]:
    """Every step, in order. The last ``Exclude`` holds the mixture."""
    detour = detour or Detour()
    factorisation = Factorisation(network)
    shares = [Share(Target(), 1.0)]
    forced: Integers = np.empty((1, 0), dtype=np.int16)
    excluded = np.empty(0, dtype=np.uint8)
    for number, name in enumerate(network.order):
        progress(number / len(network), f"Lifting {name}")
        limits.require_within(limits.LIFTED_TARGETS, len(shares), f"targets to lift at {name}")
        sizes = (forced != FREE).sum(axis=1)
        order = np.argsort(-sizes if detour.supersets_first else sizes, kind="stable")
        forced = forced[order]
        settings = np.where(forced == FREE, excluded, forced).astype(np.uint8)
        logs = factorisation.log_targets(settings, forced)
        stage = Stage(network, number, tuple(shares[i] for i in order), excluded, settings, logs)
        lifts = []
        for lift in _lift_stage(stage, factorisation, queries, rules):
            lifts.append(lift)
            yield lift
        end, origins = _exclude(stage, lifts, rules, detour.fill.get(name))
        yield end
        shares = end.shares
        codes = [stage.node.code(t[name]) if name in t else FREE for t, _ in shares]
        forced = np.column_stack([forced[origins], np.array(codes, dtype=np.int16)])
        excluded = np.append(excluded, np.uint8(stage.node.code(end.state)))


def _lift_stage(
    stage: Stage, factorisation: Factorisation, queries: Queries, rules: Rules
) -> Iterator[Lift]:
    """Divide each target's weight among its lifts. Every probability here is divided by c."""
    targets, states = len(stage.shares), len(stage.node.states)
    new_values = np.tile(np.arange(states, dtype=np.uint8), targets)
    settings = np.column_stack([stage.settings.repeat(states, axis=0), new_values])
    all_a = factorisation.entries(settings)[:, -1].reshape(targets, states)
    log_mixture = queries(settings).reshape(targets, states)
    x, kept = np.zeros((targets, states)), np.zeros((targets, 1))
    for i, (_, weight) in enumerate(stage.shares):
        log_c, a = stage.log_probabilities[i, i], all_a[i]
        if log_c == -np.inf:
            raise ImpossibleSetting(stage, i)
        mixture = _ratio(log_mixture[i], log_c)
        done = np.flatnonzero(stage.log_probabilities[:i, i] > -np.inf)
        overlaps = _ratio(stage.log_probabilities[done, i, None], log_c) * (
            kept[done] * a + x[done]
        )
        b = mixture - weight * a - overlaps.sum(axis=0)
        split = rules.split(stage, i, a, b)
        x[i], kept[i] = split.x, split.kept
        yield Lift(stage, i, a, b, mixture, done, overlaps, split)


def _ratio(logs: Floats, log_c: float) -> Floats:
    # The cap keeps squares finite. A ratio that large fails the system whatever its size.
    return np.exp(np.minimum(logs - log_c, 200))


def _exclude(
    stage: Stage, lifts: list[Lift], rules: Rules, fill: str | None
) -> tuple[Exclude, list[int]]:
    """Choose the new node's excluded value. Also gives the position that each flow comes from."""
    node = stage.node
    x = np.array([lift.x for lift in lifts])
    kept = np.array([lift.split.kept for lift in lifts])
    usage = x.sum(axis=0)
    # Among unused values, one that is never impossible blocks no later step, and the likeliest
    # gives the best conditioned systems.
    likelihood = np.array([lift.weight for lift in lifts]) @ [lift.scaled_a for lift in lifts]
    code = int(np.lexsort([-likelihood, (node.cpd == 0).any(axis=0), usage])[0])
    pruned = []
    if rules.forces_exclusion:
        pruned = [
            Removal(lifts[i].lifts[code], float(x[i, code]), "uses the excluded value")
            for i in np.flatnonzero(x[:, code])
        ]
        kept += x[:, code]
        x[:, code] = 0
    flows: list[Flow] = []
    origins: list[int] = []
    for i, remainder in enumerate(kept.tolist()):
        flows += flows_of(stage, i, x[i], remainder)
        origins += [i] * (len(flows) - len(origins))
    used = dict(zip(node.states, usage.tolist(), strict=True))
    return Exclude(stage, used, fill or node.states[code], tuple(flows), tuple(pruned)), origins
