"""From observations to an estimate."""

import time

import numpy as np

from causalprism.arrays import Seed
from causalprism.blas import one_thread
from causalprism.errors import InputError
from causalprism.mixtures.likelihood import checks
from causalprism.mixtures.likelihood.ambiguity import ambiguities
from causalprism.mixtures.likelihood.independence import dependences
from causalprism.mixtures.likelihood.intervals import intervals
from causalprism.mixtures.likelihood.result import Estimate
from causalprism.mixtures.likelihood.sample import distinct
from causalprism.mixtures.likelihood.search import search
from causalprism.mixtures.likelihood.stability import stability
from causalprism.mixtures.likelihood.tables import fitted_network, tabulate
from causalprism.model.mixture import Mixture
from causalprism.model.network import require_nodes
from causalprism.model.rows import Observations
from causalprism.model.sampling import generator
from causalprism.progress import Progress, part, silent

_SECONDS_BETWEEN_REPORTS = 0.05


def estimate(
    observations: Observations, *, seed: Seed = 0, resamples: int = 0, progress: Progress = silent
) -> Estimate:
    """The mixture of greatest penalised likelihood, with intervals and checks.

    ``resamples`` whole searches on resampled rows give each target's stability.
    """
    _refuse_unusable(observations, resamples)
    with one_thread():
        return _estimate(observations, generator(seed), int(resamples), progress)


def _estimate(
    observations: Observations, rng: np.random.Generator, resamples: int, progress: Progress
) -> Estimate:
    network = observations.network
    watch = _Watch(part(progress, 0, 1 / (1 + resamples)))
    watch(0, "Counting the rows")
    mixed = distinct(network, observations.mixed, watch.pulse)
    baseline = observations.baseline
    baseline = None if baseline is None else distinct(network, baseline, watch.pulse)
    sample, tables = tabulate(network, mixed, baseline, watch.pulse)
    fit, rivals = search(sample, tables, rng, part(watch, 0.05, 0.85))

    watch(0.85, "Working out the intervals")
    weights, bounds = fit.weights, intervals(fit, rivals)
    order = np.argsort(-weights, kind="stable")
    targets = [fit.targets[index] for index in order]
    mixture = Mixture(zip(map(sample.values.named, targets), weights[order], strict=True))
    watch(0.92, "Checking the model")
    doubts = ambiguities(fit, network)
    if baseline is None:
        found = [checks.impossible_rows(fit)]
    else:
        broken = dependences(network, baseline, rng, watch.pulse)
        found = [checks.independences(broken), *checks.coverage(fit, network)]
        network = fitted_network(network, fit.tables, fit.cpds.counts, watch.pulse)

    shares = None
    if resamples:
        rest = _Watch(part(progress, 1 / (1 + resamples), 1))
        shares = stability(network, mixed, baseline, targets, rng.spawn(resamples), rest)
    progress(1, "Done")
    return Estimate(
        mixture=mixture,
        method="likelihood",
        network=network,
        intervals=tuple(map(tuple, bounds[order].tolist())),
        rows=observations.mixed.total,
        baseline_rows=None if baseline is None else baseline.total,
        rows_left_out=sum(
            rows.left_out for rows in (observations.mixed, observations.baseline) if rows
        ),
        notes=observations.notes,
        mixed=observations.mixed,
        checks=(*found, checks.enough_rows(fit), checks.simplicity(mixture, shares)),
        ambiguities=doubts,
        stability=shares,
        resamples=resamples,
    )


def _refuse_unusable(observations: Observations, resamples: int) -> None:
    if not isinstance(resamples, int | np.integer) or resamples < 0:
        raise InputError(f"The number of resamples is a whole number from 0 up; got {resamples!r}.")
    require_nodes(observations.network)
    for name, rows in (("mixed", observations.mixed), ("baseline", observations.baseline)):
        if rows is None:
            continue
        if rows.counts is not None and not (np.isfinite(rows.counts) & (rows.counts >= 0)).all():
            raise InputError(f"A count of the {name} rows is negative or is not a number.")
        if rows.total <= 0:
            raise InputError(f"There are no {name} rows.")


class _Watch:
    """A progress callback that can be pulsed at any rate, and passes on only a few a second."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._state = (0.0, "")
        self._due = 0.0

    def __call__(self, done: float, doing: str) -> None:
        if (done, doing) != self._state:
            self._state, self._due = (float(done), doing), 0.0
        self.pulse()

    def pulse(self) -> None:
        if time.monotonic() >= self._due:
            self._progress(*self._state)
            self._due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
