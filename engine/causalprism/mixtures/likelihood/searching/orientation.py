"""Letting the mixed rows choose among the graphs that suit the baseline equally.

Under an edge that points the wrong way, a change at either end shows as a change at both. So of
those graphs, the one that needs the fewest changes is taken.
"""

from collections.abc import Iterator
from itertools import islice

from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import by_node, is_soft
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.searching.revise import rechosen
from causalprism.mixtures.likelihood.searching.search import climb
from causalprism.mixtures.likelihood.structure.orders import Edge, Parents, Structure
from causalprism.progress import silent

_MOST_TRIALS = 30
_MOST_DOUBTED = 4
_CLEARLY = 2.0


def oriented(fit: Fit, baseline: Baseline, prices: Prices) -> tuple[Fit, Parents, list[Edge]]:
    """The best fit, its graph, and the edges whose direction neither sample settles."""
    structure, parents = baseline.structure, baseline.parents
    if structure is None:
        return fit, parents, []
    tried: dict[frozenset[int], bool] = {}
    for _ in range(_MOST_TRIALS):
        changed = [by_node(target).keys() for target in fit.targets]
        for edge in structure.added(parents):
            is_suspect = frozenset(edge) not in tried and any(set(edge) <= own for own in changed)
            if is_suspect and (turned := structure.turned(parents, edge)):
                break
        else:
            break
        trial = _under(fit, baseline, turned, prices)
        saved = prices.total(fit.targets) - prices.total(trial.targets)
        if saved > _CLEARLY:
            tried.clear()
            fit, parents = climb(trial, prices, silent).settled(within=0.02), turned
        tried[frozenset(edge)] = abs(saved) > _CLEARLY
    changed = [by_node(target).keys() for target in fit.targets]
    # A target that changes one end alone has settled the edge too.
    is_settled = {
        edge: tried.get(frozenset(edge)) or any(len(own & edge) == 1 for own in changed)
        for edge in structure.added(parents)
    }
    open_edges = [e for e, s in is_settled.items() if not s and structure.turned(parents, e)]
    return fit, parents, open_edges + list(_doubted(fit, baseline, structure, parents, prices))


def _doubted(
    fit: Fit, baseline: Baseline, structure: Structure, parents: Parents, prices: Prices
) -> Iterator[Edge]:
    """The given edges that would need fewer soft changes if turned. They still stay as given."""
    changed = [by_node(target).keys() for target in fit.targets if is_soft(target)]
    given = ((parent, node) for node, own in enumerate(structure.given) for parent in own)
    suspects = (
        edge
        for edge in given
        if any(set(edge) <= own for own in changed) and all(baseline.is_linked[n] for n in edge)
    )
    for edge in islice(suspects, _MOST_DOUBTED):
        if turned := structure.turned(parents, edge):
            trial = _under(fit, baseline, turned, prices)
            if prices.total(fit.targets) - prices.total(trial.targets) > _CLEARLY:
                yield edge


def _under(fit: Fit, baseline: Baseline, parents: Parents, prices: Prices) -> Fit:
    """The same rows in each target, with the changes that another graph needs."""
    held = fit.held
    mechanisms = baseline.mechanisms(fit.sample, parents).with_drift(fit.mechanisms.drift)
    soft = [place for place, target in enumerate(fit.targets) if is_soft(target)]
    mechanisms, targets = rechosen(
        mechanisms.refitted(held, fit.targets), held, fit.targets, prices, soft
    )
    trial = Fit.of(mechanisms, dict(zip(targets, fit.weights, strict=True)))
    return trial if soft else climb(trial, prices, silent)
