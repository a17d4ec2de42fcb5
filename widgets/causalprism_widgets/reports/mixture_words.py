"""A mixture's result in plain words: its answer in one sentence, and each of its changes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.result import Result
from causalprism.model.changes import Change
from causalprism.model.mixture import Target
from causalprism.phrases import listing, plural
from causalprism_widgets import numerals
from causalprism_widgets.figures.bars import percent

_WIDE = 0.2
"""An interval that is wider than this is stated in the place of its estimate."""
_VERBS = {"raised": "raises", "lowered": "lowers", "changed": "changes"}


class ChangeLine(NamedTuple):
    node: str
    how: str
    size: str
    interval: str


def is_rough(result: Result) -> bool:
    """Whether it is lifting's answer from sampled rows, which cannot tell a target from noise."""
    return result.method == "lifting" and bool(result.rows)


def heaviest_targets(result: Result) -> list[Target]:
    """The interventions, by falling weight."""
    return sorted(filter(None, result.mixture.targets), key=lambda t: -result.mixture.weight(t))


def leading_targets(result: Result) -> dict[str, list[Target]]:
    """The targets that change each node. Both are in order of how much the change leads."""
    ranked = (
        (0 if target.is_hard else rank, place, node, target)
        for place, target in enumerate(heaviest_targets(result))
        for rank, node in enumerate(target)
    )
    by_node: dict[str, list[Target]] = {}
    for *_, node, target in sorted(ranked, key=lambda one: one[:2]):
        by_node.setdefault(node, []).append(target)
    return by_node


def headline(result: Result) -> str:
    if not (targets := heaviest_targets(result)):
        return "No intervention was found."
    first, weight = targets[0], result.mixture.weight
    if is_rough(result):
        return (
            f"Lifting suggests that the heaviest intervention {_deed(first)}, "
            f"in roughly {weight(first):.0%} of the rows."
        )
    low, high = result.hit_interval or (0, 0)
    share = f"between {low:.0%} and {high:.0%}" if high - low > _WIDE else percent(1 - weight({}))
    hit = f"hit {share} of the rows"
    if len(targets) == 1:
        return f"One intervention {hit}: it {_deed(first)}."
    second, other = targets[1], "the other" if len(targets) == 2 else "the next"
    more = {node: value for node, value in second.items() if not _is_alike(first.get(node), value)}
    if more and len(second) - len(more) == len(first):
        rest = f", and {other} also {_deed(more)}"
    else:
        rest = f", and {other} {_deed(second)}" if len(first) + len(second) <= 3 else ""
    return f"{len(targets):,} interventions {hit}: the heaviest {_deed(first)}{rest}."


def change_lines(result: Estimate) -> dict[int, list[ChangeLine]]:
    """By each component's place in the mixture, with its leading change first."""
    categories = {one.name for one in result.variables if one.kind == "category"}
    targets, lines = result.mixture.targets, dict[int, list[ChangeLine]]()
    for line in result.change_lines:
        node, place = line["node"], line["component"]
        amounts = _amounts(line, is_share=node in categories)
        how = _how(line["kind"], targets[place][node])
        lines.setdefault(place, []).append(ChangeLine(node, how, *amounts))
    return lines


def response_lines(result: Estimate) -> dict[int, list[ChangeLine]]:
    """Likewise, the further genes that respond."""
    lines: dict[int, list[ChangeLine]] = {}
    for line in result.response_lines:
        how = "rises in response" if line["size"] > 1 else "falls in response"
        own = ChangeLine(line["node"], how, *_amounts(line, is_share=False))
        lines.setdefault(line["component"], []).append(own)
    return lines


def _is_alike(one: str | None, other: str) -> bool:
    if isinstance(one, Change) and isinstance(other, Change):
        return one.direction == other.direction
    return one == other


def _deed(target: Mapping[str, str]) -> str:
    """``sets A to off``, or ``lowers Mek and changes 3 more nodes``."""
    pairs = list(target.items())
    said = pairs if len(pairs) <= 2 else pairs[:1]
    objects: dict[str, list[str]] = {}
    for node, value in said:
        if isinstance(value, Change):
            objects.setdefault(_VERBS[value.direction], []).append(node)
        else:
            objects.setdefault("sets", []).append(f"{node} to {value}")
    deeds = [f"{verb} {listing(nodes)}" for verb, nodes in objects.items()]
    if rest := len(pairs) - len(said):
        deeds.append(f"changes {plural(rest, 'more node')}")
    return listing(deeds)


def _how(kind: str, value: str) -> str:
    if not isinstance(value, Change):
        return f"set to {value}"
    if value.startswith("towards"):
        return f"pushed {value}"
    if kind == "set":
        return f"set near {value.removeprefix('≈')}"
    moved = "reshaped" if value.direction == "changed" else value.direction
    return f"{moved}, and follows its parents differently" if kind == "another function" else moved


def _amounts(line: Mapping[str, Any], *, is_share: bool) -> tuple[str, str]:
    """The size and its interval: a factor, a rise in a state's share, or in the column's units."""
    numbers = [line[name] * (100 if is_share else 1) for name in ("size", "low", "high")]
    margin = max((numbers[2] - numbers[1]) / 2, is_share)  # a tenth of a point is fine enough
    size, low, high = (numerals.within(one, margin) for one in numbers)
    if line["kind"] == "multiplied":
        return "×" + size, low + " to " + high
    return "+" * (numbers[0] > 0) + size + " points" * is_share, low + " to " + high
