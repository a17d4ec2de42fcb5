"""From observations to an estimate."""

from dataclasses import replace

import numpy as np

from causalprism.arrays import Seed
from causalprism.blas import one_thread
from causalprism.errors import InputError
from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.reporting.checks import steadiness
from causalprism.mixtures.likelihood.reporting.summary import summary
from causalprism.mixtures.likelihood.result import Estimate
from causalprism.mixtures.likelihood.sample import Distinct
from causalprism.mixtures.likelihood.stability import stability
from causalprism.model.rows import Observations, Rows
from causalprism.model.sampling import generator
from causalprism.progress import Progress, part, silent, watching


def fit_baseline(observations: Observations, progress: Progress = silent) -> Baseline:
    """The part of the work that all conditions with this baseline share."""
    variables, rows = observations.variables, observations.baseline
    for name, some in (("mixed", observations.mixed), ("baseline", rows)):
        _refuse_unusable(name, some)
    with one_thread(), watching(progress) as watch:
        watch(0, "Fitting the baseline")
        sample = None if rows is None else Distinct.of(rows, variables).sample
        return Baseline(variables, observations.graph, sample, observations.known)


def estimate(
    observations: Observations,
    *,
    seed: Seed = 0,
    resamples: int = 0,
    progress: Progress = silent,
    baseline: Baseline | None = None,
) -> Estimate:
    """The mixture of greatest merit, with intervals and checks.

    ``resamples`` whole searches on resampled rows give each target's stability. A ``baseline``
    that is already fitted saves fitting it again.
    """
    if not isinstance(resamples, int | np.integer) or resamples < 0:
        raise InputError(f"The number of resamples is a whole number from 0 up; got {resamples!r}.")
    _refuse_unusable("mixed", observations.mixed)
    rng, own = generator(seed), part(progress, 0, 1 / (1 + resamples))
    baseline = baseline or fit_baseline(observations, part(own, 0, 0.1))
    with one_thread(), watching(own) as watch:
        watch(0.1, "Counting the rows")
        mixed = Distinct.of(observations.mixed, observations.variables)
        answer = Answer(baseline, mixed.sample, rng, part(watch, 0.1, 0.85))
        watch(0.85, "Working out the intervals")
        result = summary(observations, mixed, answer)
    if resamples:
        shares = stability(
            observations, answer, rng.spawn(resamples), part(progress, 1 / (1 + resamples), 1)
        )
        result = replace(
            result,
            stability=shares,
            resamples=int(resamples),
            checks=(*result.checks, steadiness(result.mixture, shares)),
        )
    progress(1, "Done")
    return result


def _refuse_unusable(name: str, rows: Rows | None) -> None:
    if rows is None:
        return
    if rows.counts is not None and not (np.isfinite(rows.counts) & (rows.counts >= 0)).all():
        raise InputError(f"A count of the {name} rows is negative or is not a number.")
    if rows.total <= 0:
        raise InputError(f"There are no {name} rows.")
