"""Why exact lifting went wrong: which node breaks exclusion, or which CPD entry is zero."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.lifting.loop import Detour, ImpossibleSetting
from causalprism.mixtures.lifting.steps import Exclude, Lift
from causalprism.model.mixture import Mixture, Target
from causalprism.model.probability import FREE, factors, forced_codes
from causalprism.phrases import assignments, listing

_TOLERANCE = 1e-9


class Fault(NamedTuple):
    node: str
    sentence: str


def contradiction(lift: Lift) -> str | None:
    """What makes an exact system useless, if anything does."""
    b = lift.scaled_b
    if abs(b.sum()) > _TOLERANCE or (b[lift.scaled_a == 0] < -_TOLERANCE).any():
        return "the equations contradict each other"
    if lift.split.kept < 0:
        return f"the lifts of {lift.target} would take more weight than it has"
    return None


def first_fault(
    steps: Sequence[Lift | Exclude], truth: Mixture | None, detour: Detour | None
) -> Fault | None:
    """The cause of the first system that failed, or whose solution is not the true one."""
    if truth is None or not steps:
        return None
    for lift, true_x in _true_solutions(steps, truth):
        if np.abs(lift.x - true_x).max() > _TOLERANCE or contradiction(lift):
            return _intruder(lift, detour) or _no_zero_coordinate(lift, true_x)
    return None


def likely_fault(steps: Sequence[Lift | Exclude]) -> Fault:
    """The best account that the steps alone allow."""
    for step in steps:
        if isinstance(step, Exclude) and step.usage[step.state] > 0:
            return _exclusion(step.stage.node.name, step.stage.node.states)
    for step in steps:
        if isinstance(step, Lift) and not step.scaled_a.all():
            return _zero_entry(step, int(step.scaled_a.argmin()))
    node = steps[-1].stage.node.name
    return Fault(
        node,
        f"Exclusion fails at {node} or an earlier node, or the probabilities do not come from "
        "interventions on this network.",
    )


def zero_factor(blocked: ImpossibleSetting) -> Fault:
    stage, position = blocked.stage, blocked.position
    target, setting = stage.shares[position].target, stage.named(stage.settings[position])
    free = [name for name in setting if name not in target]
    entries = zip(free, factors(stage.network, setting, target).items(), strict=True)
    node, entry = next((name, entry) for name, (entry, value) in entries if value == 0)
    return Fault(
        node,
        f"Positivity fails: {entry} is 0, and the setting that lifts {target} at "
        f"{stage.node.name} needs it.",
    )


def _true_solutions(
    steps: Sequence[Lift | Exclude], truth: Mixture
) -> Iterator[tuple[Lift, Floats]]:
    """Each system with the x that it should give, for as long as the earlier ones were right."""
    network = steps[0].stage.network
    forced, weights = forced_codes(network, truth.targets), np.array(truth.weights)
    so_far = [Target()] * len(truth)
    for step in steps:
        node, codes = step.stage.node, forced[:, step.stage.number]
        if isinstance(step, Exclude):
            so_far = [
                target if code == FREE else target.lifted(node.name, node.states[code])
                for target, code in zip(so_far, codes, strict=True)
            ]
        else:
            lifted = (codes != FREE) & [target == step.target for target in so_far]
            yield step, np.bincount(codes[lifted], weights[lifted], len(node.states)).astype(float)


def _intruder(lift: Lift, detour: Detour | None) -> Fault | None:
    """A target that is not yet lifted, and so should vanish at this setting, but does not."""
    later = range(lift.position + 1, len(lift.stage.shares))
    vanishes = lift.vanishes
    for other in (lift.stage.shares[j].target for j in later if not vanishes[j]):
        name = next((name for name in other if name not in lift.target), None)
        if name is None:
            return Fault(
                lift.stage.node.name,
                f"The order is wrong: {other} is a subset of {lift.target}, so it does not vanish "
                "at that target's setting, and its own lifts are not yet known.",
            )
        if detour and name in detour.fill:
            return Fault(
                name,
                f"The setting is wrong: {other} uses {assignments({name: other[name]})}, so it "
                f"does not vanish while {lift.target} is lifted.",
            )
        return _exclusion(name, lift.stage.network[name].states)
    return None


def _no_zero_coordinate(lift: Lift, true_x: Floats) -> Fault:
    node = lift.stage.node
    if true_x.all():
        return _exclusion(node.name, node.states)
    unused = np.flatnonzero(true_x == 0)
    if not lift.scaled_a[unused].any():
        return _zero_entry(lift, int(unused[0]))
    return Fault(node.name, f"The probabilities at {node.name} are too extreme for float64.")


def _exclusion(name: str, states: Sequence[str]) -> Fault:
    return Fault(
        name, f"Exclusion fails at {name}: the targets use all its values ({listing(states)})."
    )


def _zero_entry(lift: Lift, code: int) -> Fault:
    name = lift.stage.node.name
    return Fault(
        name,
        f"Positivity fails: {lift.a_factors[code]} is 0, so at that setting an intervention on "
        f"{name} cannot be told from what {name} does by itself.",
    )
