"""Exact lifting (Theorem 3.1), which sees the mixture only through probability queries."""

from collections.abc import Callable, Mapping

import numpy as np

from causalprism.arrays import Codes, Floats
from causalprism.errors import InputError
from causalprism.mixtures.lifting import diagnosis, lemma
from causalprism.mixtures.lifting.loop import Detour, ImpossibleSetting, Queries, lift_all
from causalprism.mixtures.lifting.result import LiftingResult, NotRecoverable
from causalprism.mixtures.lifting.steps import Exclude, Finish, Lift, Split, Stage, Start
from causalprism.model.mixture import NO_INTERVENTION, Mixture
from causalprism.model.network import Network, as_network, require_nodes
from causalprism.model.probability import MixtureQueries
from causalprism.model.sampling import sample_codes
from causalprism.progress import Progress, silent

Query = Callable[[Mapping[str, str]], float]
"""P_mix of a setting of the first nodes in ``network.order``."""

_TOLERANCE = 1e-8
_PROBES_PER_TARGET = 24


def disentangle_exact(
    network: Network,
    mixture: Mixture | Query,
    *,
    detour: Detour | None = None,
    progress: Progress = silent,
) -> LiftingResult:
    """Recover a mixture from its probabilities, and verify the answer with further queries.

    Where exclusion or positivity fails, the answer may be another mixture with the same
    distribution, and the result says so. If there is no answer, ``NotRecoverable`` is raised. Both
    name the node or the CPD entry at fault.
    """
    network = as_network(network)
    require_nodes(network)
    if isinstance(mixture, Mixture):
        return _run(network, MixtureQueries(network, mixture), mixture, detour, progress)
    if not callable(mixture):
        raise InputError(f"Expected a Mixture or a function, not a {type(mixture).__name__}.")
    return _run(network, _in_batches(network, mixture), None, detour, progress)


class _ExactRules:
    forces_exclusion = False

    def split(self, stage: Stage, position: int, a: Floats, b: Floats) -> Split:
        weight = stage.shares[position].weight
        x, zero = lemma.solve(a, b)
        kept = weight - float(x.sum())
        return Split(x, 0.0 if abs(kept) <= lemma.ROUNDING and x.any() else kept, zero)


def _run(
    network: Network,
    queries: Queries,
    truth: Mixture | None,
    detour: Detour | None,
    progress: Progress,
) -> LiftingResult:
    """``truth`` serves only to explain a failure, after the lifting is over."""
    steps: list[Lift | Exclude] = []
    try:
        for step in lift_all(network, queries, _ExactRules(), progress, detour):
            steps.append(step)
            if isinstance(step, Lift) and diagnosis.contradiction(step):
                break
    except ImpossibleSetting as blocked:
        fault = diagnosis.first_fault(steps, truth, detour) or diagnosis.zero_factor(blocked)
        finish = _no_answer(fault, "Lifting cannot go on")
    else:
        finish = _judge(network, queries, steps, truth, detour)
    record = (Start(), *steps, finish)
    if finish.mixture is None:
        raise NotRecoverable(finish.explanation, record)
    return LiftingResult(
        mixture=finish.mixture, method="exact", graph=network.graph, network=network, steps=record
    )


def _judge(
    network: Network,
    queries: Queries,
    steps: list[Lift | Exclude],
    truth: Mixture | None,
    detour: Detour | None,
) -> Finish:
    last = steps[-1]
    fault = diagnosis.first_fault(steps, truth, detour)
    if isinstance(last, Lift):
        symptom = f"At {last.stage.node.name}, {diagnosis.contradiction(last)}"
        return _no_answer(fault or diagnosis.likely_fault(steps), symptom)
    found = Mixture(last.shares)
    # A wrong answer may differ only where a true target has its mass, so look there too.
    probes = _probes(network, [found, truth] if fault and truth else [found])
    if not np.allclose(queries(probes), MixtureQueries(network, found)(probes), 0, _TOLERANCE):
        symptom = "What lifting found fails further queries"
        return _no_answer(fault or diagnosis.likely_fault(steps), symptom)
    checked = f"at {len(probes):,} further settings" if len(probes) > 1 else "at a further setting"
    if fault:
        explanation = f"The answer is a different mixture with the same distribution ({checked})."
        return Finish(found, "equivalent", f"{fault.sentence} {explanation}", fault.node)
    return Finish(
        found, "verified", f"Rebuilt from these weights, the distribution matches P_mix {checked}."
    )


def _no_answer(fault: diagnosis.Fault, symptom: str) -> Finish:
    return Finish(None, "none", f"{fault.sentence} {symptom}, so there is no answer.", fault.node)


def _probes(network: Network, mixtures: list[Mixture]) -> Codes:
    """Distinct settings, drawn alike from each target and from no intervention."""
    targets = dict.fromkeys(t for mixture in [NO_INTERVENTION, *mixtures] for t in mixture.targets)
    even = Mixture((target, 1 / len(targets)) for target in targets)
    codes = sample_codes(network, even, _PROBES_PER_TARGET * len(even), np.random.default_rng(0))
    return np.unique(np.column_stack(list(codes.values())), axis=0)


def _in_batches(network: Network, query: Query) -> Queries:
    nodes = [network[name] for name in network.order]

    def queries(settings: Codes) -> Floats:
        answers = np.array(
            [
                query(
                    {node.name: node.states[code] for node, code in zip(nodes, row, strict=False)}
                )
                for row in settings
            ],
            dtype=float,
        )
        for answer in answers[~((answers >= 0) & (answers <= 1 + _TOLERANCE))][:1]:
            raise InputError(f"A query was answered with {answer:g}, which is no probability.")
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(answers))

    return queries
