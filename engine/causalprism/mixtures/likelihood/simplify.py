"""Making a fit cheaper: removing targets, dropping a node from one, merging several into one.

A second-order model of the likelihood ranks the moves, and only a real refit accepts one.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit, with_lines
from causalprism.mixtures.likelihood.price import Prices
from causalprism.mixtures.likelihood.propose import shrunk_means
from causalprism.mixtures.likelihood.values import Coded
from causalprism.mixtures.likelihood.weights import expand, log_likelihood

Move = tuple[frozenset[Coded], Coded | None]
"""The targets that go, and the one that takes their place."""


def merit(fit: Fit, prices: Prices) -> float:
    """What the search maximises."""
    return fit.evidence - prices.total(fit.targets)


def prune(fit: Fit, prices: Prices, discount: float) -> Fit:
    """Remove, many to a refit, targets that plainly earn less than ``discount`` of their price."""
    while True:
        model = expand(fit.sample, fit.ratios, fit.weights)
        price = discount * np.array([prices.of(target) for target in fit.targets])
        kept, weights = list(range(len(fit.targets))), fit.weights
        reached, needed = 0.0, set()
        while len(kept) > 1:
            curvature = model.curvature[kept][:, kept]
            variance = np.linalg.inv(curvature + np.diag(1e-9 * curvature.diagonal())).diagonal()
            profit = price[kept] - weights[kept] ** 2 / (2 * variance)
            order = [kept[i] for i in np.argsort(-profit, kind="stable") if profit[i] > 0]
            worst = next((index for index in order if index not in needed), None)
            if worst is None:
                break
            moved, _ = model.best([index for index in kept if index != worst])
            value = log_likelihood(fit.sample, fit.ratios, moved)
            if reached - value < price[worst]:
                kept, weights, reached = np.flatnonzero(moved).tolist(), moved, value
            else:
                needed.add(worst)
        if len(kept) == len(fit.targets):
            return fit
        fit = fit.with_mixture({fit.targets[index]: weights[index] for index in kept})


def simplify(fit: Fit, prices: Prices) -> Fit:
    """Make each move that saves more in price than it costs in evidence, CPDs refitted."""
    refused: set[Move] = set()
    slack = _slack(fit)
    while True:
        for move, start in _promising(fit, prices, slack, refused):
            trial = fit.with_mixture(start)
            goal = merit(fit, prices) + prices.total(trial.targets) + 1e-6
            saving = fit.evidence - goal
            if trial.evidence < goal and fit.evidence - trial.evidence < slack * saving:
                trial = trial.settled(goal=goal)
            if trial.evidence >= goal:
                fit = trial.settled()
                break
            refused.add(move)
        else:
            return fit


def _slack(fit: Fit) -> float:
    """How many times smaller the cost of a move can get once the CPDs adapt to it."""
    if fit.tables.known:
        return 1.0
    return float(2 + 2 * fit.sample.total / max(fit.tables.baseline_rows, 1))


def _promising(
    fit: Fit, prices: Prices, slack: float, refused: set[Move]
) -> list[tuple[Move, dict[Coded, float]]]:
    """Moves that may pay, best first, each with the weights that the model expects after it."""
    price = prices.total(fit.targets)
    savings = {}
    for move, least_cost in _moves(fit):
        if move not in refused:
            gone, new = move
            after = [t for t in (*fit.targets, new) if t is not None and t not in gone]
            saving = price - prices.total(after)
            if after and least_cost < slack * saving + 1:
                savings[move] = saving
    others = list(dict.fromkeys(new for _, new in savings if new is not None))
    pool = [*fit.targets, *others]
    weights = np.concatenate([fit.weights, np.zeros(len(others))])
    model = expand(fit.sample, with_lines(fit, others), weights)
    ranked = []
    for (gone, new), saving in savings.items():
        fit.sample.pulse()
        allowed = [index for index, target in enumerate(fit.targets) if target not in gone]
        allowed += [] if new is None else [pool.index(new)]
        moved, gain = model.best(allowed)
        saving = max(saving, price - prices.total([pool[i] for i in allowed if moved[i]]))
        if -gain < slack * saving + 1:
            ranked.append((gain + saving, (gone, new), {pool[i]: moved[i] for i in allowed}))
    return [(move, start) for _, move, start in sorted(ranked, key=lambda entry: -entry[0])]


def _moves(fit: Fit) -> Iterator[tuple[Move, float]]:
    """Each move, with about the least that it can cost: the new target's slope times its weight."""
    total, weights = fit.sample.total, fit.mixture
    for target in fit.targets:
        yield (frozenset([target]), None), 0.0
        for smaller, mean in shrunk_means(fit, target).items() if target else ():
            if smaller not in weights:
                yield (frozenset([target]), smaller), total * weights[target] * (1 - mean)
    for first, second in itertools.combinations(fit.targets, 2):
        common = first & second
        if common not in weights and len(first ^ second) <= 4:
            rows, ratio = fit.ratio(common)
            shortfall = total - fit.sample.counts[rows] @ ratio
            gone = frozenset([first, second])
            yield (gone, common), shortfall * (weights[first] + weights[second])
