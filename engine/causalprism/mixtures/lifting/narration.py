"""One plain sentence for each step: what is happening, and why."""

from causalprism.mixtures.lifting.steps import Exclude, Lift, Start, Step
from causalprism.phrases import assignments, listing, plural

_LONGEST_SETTING = 3


def heading(step: Step) -> str:
    match step:
        case Start():
            return "Start with no nodes"
        case Lift():
            target = step.target.brief() if step.target else "“no intervention”"
            return f"Add {step.stage.node.name}: lift {target}"
        case Exclude():
            return f"{step.stage.node.name} is lifted"
    return {
        "verified": "Recovered and verified",
        "equivalent": "An equivalent mixture",
        "estimated": "The estimate",
        "none": "No answer",
    }[step.verdict]


def sentence(step: Step) -> str:
    match step:
        case Start():
            return (
                "With every node marginalised out, all interventions look alike. So the whole "
                "weight starts on “no intervention”, and the nodes come back one at a time, in "
                "topological order."
            )
        case Lift():
            return _lift(step)
        case Exclude():
            return _exclude(step)
    return step.explanation


def _lift(step: Lift) -> str:
    name = step.stage.node.name
    question = f"How much of this target's weight also sets {name}?"
    if not step.stage.earlier:
        return (
            f"{question} Compare how often {name} takes each value with how often it would alone."
        )
    setting = step.setting
    where = assignments(setting) if len(setting) <= _LONGEST_SETTING else "the setting below"
    vanishing, subtracted = sum(step.vanishes), len(step.overlapping)
    intruding = len(step.stage.shares) - 1 - vanishing - subtracted
    reasons = [
        f"one {noun} {one}" if count == 1 else f"{plural(count, noun)} {many}"
        for count, noun, one, many in [
            (vanishing, "other target", "vanishes", "vanish"),
            (subtracted, "lifted subset", "is subtracted", "are subtracted"),
            (intruding, "unlifted target", "gets in the way", "get in the way"),
        ]
        if count
    ]
    if not reasons:
        return f"{question} It is the only target so far, so it explains all of P_mix at {where}."
    ending = "" if intruding else ", so only its own lifts are unknown"
    return f"{question} At {where}, {listing(reasons)}{ending}."


def _exclude(step: Exclude) -> str:
    name = step.stage.node.name
    value = assignments({name: step.state})
    if step.pruned:
        return (
            f"Noise left every value of {name} in use, which exclusion forbids, so the lightest, "
            f"{value}, is excluded and its weight goes back to the targets it came from."
        )
    if step.usage[step.state] > 0:
        return (
            f"Later settings will use {value}, although a target sets it, so that one won't vanish."
        )
    if step.stage.number == len(step.stage.network) - 1:
        return f"No target sets {value}, as exclusion promised, and no node is left to add."
    return (
        f"No target sets {value}, so that is its excluded value: at any later setting that uses "
        f"it, each target that sets {name} has probability 0."
    )
