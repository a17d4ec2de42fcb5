"""How often each target is found again when both samples are drawn anew from themselves."""

from collections.abc import Sequence

import numpy as np

from causalprism.blas import one_thread
from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.reporting.components import Component
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.model.graphs import Graph
from causalprism.model.network import Network
from causalprism.model.rows import Observations
from causalprism.model.variables import Variable
from causalprism.progress import Progress, silent, watching


def stability(
    observations: Observations,
    answer: Answer,
    generators: Sequence[np.random.Generator],
    progress: Progress,
) -> tuple[float, ...]:
    """One whole search for each generator, on the workers that ``joblib.parallel_config`` gives."""
    import joblib  # only resampling pays for the import

    found: list[list[Component]] = []
    given = observations.variables, observations.graph, observations.known
    samples = answer.fit.sample, answer.baseline.sample
    with watching(progress) as watch:
        watch(0, f"Resampling: 0 of {len(generators)}")
        jobs = (joblib.delayed(_search_again)(*given, *samples, rng) for rng in generators)
        for again in joblib.Parallel(return_as="generator_unordered")(jobs):
            found.append(again)
            watch(len(found) / len(generators), f"Resampling: {len(found)} of {len(generators)}")
    return tuple(
        sum(any(one.is_like(other) for other in again) for again in found) / len(found)
        for one in answer.components
    )


def _search_again(
    variables: tuple[Variable, ...],
    graph: Graph | None,
    known: Network | None,
    mixed: Sample,
    baseline: Sample | None,
    rng: np.random.Generator,
) -> list[Component]:
    mixed, baseline = _resampled(mixed, rng), baseline and _resampled(baseline, rng)
    with one_thread():
        return Answer(Baseline(variables, graph, baseline, known), mixed, rng, silent).components


def _resampled(sample: Sample, rng: np.random.Generator) -> Sample:
    draws = rng.multinomial(max(round(sample.total), 1), sample.counts / sample.total)
    return sample.recounted(draws.astype(float))
