"""What the data cannot tell apart from the reported mixture.

Setting a node to the value that it would take anyway changes nothing. Nor does setting it to each
of its values in their natural proportions, where those are the same in every row.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Booleans
from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.mechanisms.family import Changes, hard_part
from causalprism.mixtures.likelihood.mechanisms.table_offers import Holding
from causalprism.mixtures.likelihood.reporting.naming import named
from causalprism.mixtures.likelihood.reporting.rivals import Rival
from causalprism.mixtures.likelihood.reporting.sizes import genes_of
from causalprism.model.mixture import Target
from causalprism.phrases import listing, plural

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
    """True if there is nothing to do: the rivals break exclusion, or the interval covers them."""


def ambiguities(
    answer: Answer, targets: list[Target], rivals: Sequence[Rival]
) -> tuple[Ambiguity, ...]:
    """The warnings first, and in each kind the heaviest target first."""
    pairs = list(zip(answer.components, targets, strict=True))
    held, weights = answer.fit.held, answer.fit.weights
    traded = {one.target for one in rivals if np.abs(one.weights - weights).max() > _NOTABLE_WEIGHT}
    found = [one for target in targets for one in _open_ends(answer, target)]
    for component, target in pairs:
        if answer.fit.mechanisms.tables:
            changes = frozenset(component.sizes)
            holding = Holding(
                answer.fit.mechanisms.tables, held[list(component.members)].sum(axis=0), changes
            )
            found += _forced(answer, holding, changes, target)
    for component, target in pairs:
        if genes := genes_of(component.responses):
            sentence = (
                f"{plural(len(genes), 'more gene')} differ in the cells put down to "
                f"{target}, and are listed as responses. Counts alone cannot tell a gene that was "
                "hit from one that follows it, nor show a hit on a gene that is not a column."
            )
            found.append(Ambiguity(target, (), sentence, passed=True))
        if target and traded & set(component.members):
            sentence = (
                f"The share of {target} is a matter of degree: a weaker change in more rows would "
                "look the same. Its interval covers both."
            )
            found.append(Ambiguity(target, (), sentence, passed=True))
    return (*found, *(one for target in targets for one in _proportional(answer, target, targets)))


def folded(found: Sequence[Ambiguity]) -> list[str]:
    """Their sentences, with one for all of a kind where many targets have the same doubt."""
    doubts = [one for one in found if not one.passed and one.alternatives]
    unset = [one for one in doubts if one.target.within(one.alternatives[0])]
    needless = [one for one in doubts if one not in unset]
    sentences = [one.sentence for one in found if not one.alternatives][: 2 * _MOST_SPELT_OUT]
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
        sentences.append(f"In {len(kind)} targets, {summary}: {words}.")
    return sentences


def _open_ends(answer: Answer, target: Target) -> Iterator[Ambiguity]:
    """An edge whose direction is open, and both of whose ends the target changes."""
    for edge in answer.open_edges:
        cause, effect = (answer.baseline.variables[node].name for node in edge)
        if cause in target and effect in target:
            why = (
                f"The direction between {cause} and {effect} is open"
                if edge in answer.added
                else f"Check the direction of your edge {cause} → {effect}. Turned round, it needs "
                "fewer changes"
            )
            sentence = (
                f"{why}, so in the rows put down to {target.brief()}, either change may be a "
                "response to the other."
            )
            yield Ambiguity(target, (), sentence)


def _forced(
    answer: Answer, holding: Holding, changes: Changes, target: Target
) -> Iterator[Ambiguity]:
    values, variables = holding.tables.cells.values, answer.baseline.variables
    doubtful = [values[at] for at in np.flatnonzero(_invisible(answer, holding, changes))]
    pairs = {one: next(iter(named(frozenset([one]), variables).items())) for one in doubtful}
    if unset := [pairs[one] for one in doubtful if one.node not in holding.changes]:
        words = listing(map("=".join, unset), most=5)
        sentence = (
            f"In the rows put down to {target}, setting {'any of ' * (len(unset) > 1)}{words} "
            "could go unnoticed, since that is nearly always the value there anyway."
        )
        yield Ambiguity(target, tuple(target.lifted(*pair) for pair in unset), sentence)
    if needless := [pairs[one] for one in doubtful if one in changes]:
        words = listing(map("=".join, needless), most=5)
        sentence = (
            f"Some or all of the rows put down to {target} may show {words} without having been "
            "set: the data do not rule out that the CPDs give that by themselves."
        )
        others = (Target(one for one in target.items() if one != pair) for pair in needless)
        yield Ambiguity(target, tuple(others), sentence)


def _invisible(answer: Answer, holding: Holding, changes: Changes) -> Booleans:
    """For each value, whether a notable part of a target could set it, or not, unnoticed.

    Setting a value shows only through the exceptions that it removes. Their count is uncertain by
    chance, and through the CPD.
    """
    tables, cells, counts = holding.tables, holding.tables.cells, holding.tables.counts
    held, rows = holding.held.sum() + 1e-300, cells.totals(holding.tally)
    totals, place = (
        tables.divisors(counts)[cells.setting],
        np.repeat(np.arange(len(cells.sizes)), cells.sizes),
    )
    is_changed = holding.is_changed[place]
    exceptions = rows * np.clip(1 - counts / totals, 1e-12, 1)
    expected = cells.by_value(exceptions) + 1e-12
    # A row that may belong to another target counts for less.
    variance = held / (holding.held @ holding.shares + 1e-300) / expected
    unknown = np.zeros(len(place), dtype=bool)
    if not tables.is_fixed:
        from_others = np.maximum(totals - rows * ~holding.is_changed[cells.node], 0.01)
        variance += cells.by_value(exceptions * rows / from_others) / expected**2
        unseen = cells.by_value(rows * (from_others < tables.unseen_totals[cells.setting] + 1))
        unknown = (unseen > _NEARLY_ALWAYS * held) & is_changed
    total = answer.fit.sample.total
    price = answer.prices.least(frozenset(hard_part(changes)), ()) + np.log(len(place)) + 3
    hidden = held / total * np.sqrt(2 * price * variance)
    usual = (expected < (1 - _NEARLY_ALWAYS) * held) & (
        hidden > min(held / total / 2, _NOTABLE_WEIGHT)
    )
    # A target that holds a row or two may show a value by chance.
    luck = cells.by_value(holding.tally * np.log(totals / counts))
    by_chance = (cells.by_value(holding.tally) > 0) & is_changed & (luck < -np.log(0.05))
    return np.asarray((usual | unknown | by_chance) & (cells.sizes[place] > 1))


def _proportional(answer: Answer, target: Target, targets: list[Target]) -> Iterator[Ambiguity]:
    """The nodes whose parents ``target`` fixes. Roots are named once, or beside a rival."""
    is_plainest = target == min(targets, key=len)
    lifts = {n for t in targets if target.within(t) and len(t) == len(target) + 1 for n in t}
    variables = answer.baseline.variables
    nodes = [
        node
        for node, parents in zip(variables, answer.parents, strict=False)
        if node.name not in target
        and node.kind == "category"
        and len(node.states) > 1
        and all(
            target.get(variables[parent].name) in variables[parent].states for parent in parents
        )
        and (parents or is_plainest or node.name in lifts)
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
