"""How often each target is found again when both samples are drawn anew from themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalprism.blas import one_thread
from causalprism.mixtures.likelihood.sample import Pulse, distinct, unwatched
from causalprism.mixtures.likelihood.search import search
from causalprism.mixtures.likelihood.tables import tabulate
from causalprism.mixtures.likelihood.values import Coded
from causalprism.model.network import Network
from causalprism.model.rows import Rows
from causalprism.progress import Progress, silent


def stability(
    network: Network,
    mixed: Rows,
    baseline: Rows | None,
    targets: Sequence[Coded],
    generators: Sequence[np.random.Generator],
    progress: Progress,
) -> tuple[float, ...]:
    """One whole search for each generator, on the workers that ``joblib.parallel_config`` gives."""
    import joblib  # only resampling pays for the import

    found: list[tuple[Coded, ...]] = []

    def report() -> None:
        progress(len(found) / len(generators), f"Resampling: {len(found)} of {len(generators)}")

    # A callback cannot reach another process, so there it is called between resamples only.
    pulse = report if joblib.effective_n_jobs(None) == 1 else unwatched
    jobs = (joblib.delayed(_search_again)(network, mixed, baseline, g, pulse) for g in generators)
    report()
    for again in joblib.Parallel(return_as="generator_unordered")(jobs):
        found.append(again)
        report()
    return tuple(sum(target in again for again in found) / len(found) for target in targets)


def _search_again(
    network: Network, mixed: Rows, baseline: Rows | None, rng: np.random.Generator, pulse: Pulse
) -> tuple[Coded, ...]:
    mixed = distinct(network, _resampled(mixed, rng), pulse)
    baseline = None if baseline is None else _resampled(baseline, rng)
    with one_thread():
        return search(*tabulate(network, mixed, baseline, pulse), rng, silent).fit.targets


def _resampled(rows: Rows, rng: np.random.Generator) -> Rows:
    counts = np.ones(len(rows)) if rows.counts is None else rows.counts
    draws = max(round(rows.total), 1)
    return replace(rows, counts=rng.multinomial(draws, counts / counts.sum()).astype(float))
