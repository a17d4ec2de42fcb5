"""What the data cannot tell apart from the reported mixture.

Setting a node to the value that it would take anyway changes nothing. Nor does setting it to each
of its values in their natural proportions, where those are the same in every row.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Booleans
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.holding import Holding
from causalprism.mixtures.likelihood.price import Prices
from causalprism.model.mixture import Target
from causalprism.model.network import Network
from causalprism.phrases import listing

_NEARLY_ALWAYS = 0.9
_NOTABLE_WEIGHT = 0.05
_MOST_SPELT_OUT = 2


@dataclass(frozen=True)
class Ambiguity:
    target: Target
    """The reported target that has rivals."""
    alternatives: tuple[Target, ...]
    """Targets that could hold some or all of its weight."""
    sentence: str
    passed: bool = False
    """True if the rivals break exclusion, so that assuming exclusion settles the matter."""


def ambiguities(fit: Fit, network: Network) -> tuple[Ambiguity, ...]:
    """The warnings first, and in each kind the heaviest target first."""
    order = np.argsort(-fit.weights, kind="stable").tolist()
    prices = Prices(fit.sample.values, fit.sample.total)
    targets = [fit.sample.values.named(fit.targets[index]) for index in order]
    forced = [one for index in order for one in _forced(fit, index, prices)]
    return (*forced, *(one for t in targets for one in _proportional(network, t, targets)))


def folded(found: Sequence[Ambiguity]) -> list[str]:
    """Their sentences, with one for all of a kind where many targets have the same doubt."""
    doubts = [one for one in found if not one.passed]
    unset = [one for one in doubts if one.target.within(one.alternatives[0])]
    needless = [one for one in doubts if one not in unset]
    sentences = []
    for kind, summary in (
        (unset, "setting a value that is nearly always there anyway could go unnoticed"),
        (needless, "a value that is reported as set may come from the CPDs alone"),
    ):
        if len(kind) <= _MOST_SPELT_OUT:
            sentences += [one.sentence for one in kind]
            continue
        pairs = Counter(
            pair
            for one in kind
            for other in one.alternatives
            for pair in other.items() ^ one.target.items()
        )
        words = listing((f"{'='.join(pair)} (in {n})" for pair, n in pairs.most_common()), most=5)
        sentences.append(
            f"In {len(kind)} targets, {summary}: {words}. The ambiguities give each target's own."
        )
    # Nearly every target has rivals that break exclusion, so only the first are spelt out.
    return sentences + [one.sentence for one in found if one.passed][:_MOST_SPELT_OUT]


def _forced(fit: Fit, index: int, prices: Prices) -> Iterator[Ambiguity]:
    values, coded = fit.sample.values, fit.targets[index]
    holding, target = Holding(fit, index), values.named(coded)
    doubtful = np.flatnonzero(_invisible(fit, index, holding, prices)).tolist()
    unset = [value for value in doubtful if not holding.is_set[values.node[value]]]
    if unset:
        words = listing(("=".join(values.pairs[value]) for value in unset), most=5)
        sentence = (
            f"In the rows put down to {target}, setting {'any of ' * (len(unset) > 1)}{words} "
            "could go unnoticed, since that is nearly always the value there anyway."
        )
        yield Ambiguity(target, tuple(values.named(coded | {v}) for v in unset), sentence)
    if needless := [value for value in doubtful if value in coded]:
        words = listing(("=".join(values.pairs[value]) for value in needless), most=5)
        sentence = (
            f"Some or all of the rows put down to {target} may show {words} without having been "
            "set: the data do not rule out that the CPDs give that by themselves."
        )
        yield Ambiguity(target, tuple(values.named(coded - {v}) for v in needless), sentence)


def _invisible(fit: Fit, index: int, holding: Holding, prices: Prices) -> Booleans:
    """For each value, whether a notable part of a target could set it, or not, unnoticed.

    Setting a value shows only through the exceptions that it removes. Their count is uncertain by
    chance, and through the CPD.
    """
    tables, values, counts = fit.tables, fit.sample.values, fit.cpds.counts
    held, rows = holding.held.sum() + 1e-300, tables.totals(holding.tally)
    totals = fit.divisors[tables.setting]
    exceptions = rows * np.clip(1 - counts / totals, 1e-12, 1)
    expected = np.bincount(tables.value, exceptions, len(values)) + 1e-12
    # A row that may belong to another target counts for less.
    variance = held / (holding.held @ holding.shares + 1e-300) / expected
    unknown = np.zeros(len(values), dtype=bool)
    if not tables.known:
        from_others = np.maximum(totals - rows * ~holding.is_set[tables.node], 0.01)
        variance += np.bincount(tables.value, exceptions * rows / from_others) / expected**2
        unseen = np.bincount(tables.value, rows * (from_others < tables.totals(tables.pseudo) + 1))
        unknown = (unseen > _NEARLY_ALWAYS * held) & holding.is_set[values.node]
    weight = fit.weights[index]
    price = prices.least(fit.targets[index], 1) + np.log(len(values)) + 3
    hidden = weight * np.sqrt(2 * price * variance)
    usual = (expected < (1 - _NEARLY_ALWAYS) * held) & (hidden > min(weight / 2, _NOTABLE_WEIGHT))
    # A target that holds a row or two may show a value by chance.
    luck = np.bincount(tables.value, holding.tally * np.log(totals / counts), len(values))
    shown = np.bincount(tables.value, holding.tally, len(values)) > 0
    by_chance = shown & holding.is_set[values.node] & (luck < -np.log(0.05))
    return np.asarray((usual | unknown | by_chance) & (values.sizes[values.node] > 1))


def _proportional(network: Network, target: Target, targets: list[Target]) -> Iterator[Ambiguity]:
    """The nodes whose parents ``target`` fixes. Roots are named once, or beside a rival."""
    is_plainest = target == min(targets, key=len)
    lifts = {n for t in targets if target.within(t) and len(t) == len(target) + 1 for n in t}
    nodes = [
        node
        for node in network
        if node.name not in target
        and len(node.states) > 1
        and all(parent in target for parent in node.parents)
        and (node.parents or is_plainest or node.name in lifts)
    ]
    if nodes:
        names = listing((node.name for node in nodes), most=4)
        sentence = (
            f"Setting {names if len(nodes) == 1 else f'one of {names}'} to every state in its "
            f"natural proportions{', as well,' if target else ''} would look exactly like "
            f"{target}, which is reported as the simpler."
        )
        rivals = tuple(target.lifted(node.name, state) for node in nodes for state in node.states)
        yield Ambiguity(target, rivals, sentence, passed=True)
