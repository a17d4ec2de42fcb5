"""The one entry to the finite-sample solvers."""

from collections.abc import Mapping
from typing import Literal, get_args

from causalprism.arrays import Seed
from causalprism.errors import InputError
from causalprism.files.levels import Levels
from causalprism.files.observations import observe
from causalprism.files.tables import TableSource
from causalprism.mixtures.lifting.finite import EPSILON, disentangle_finite
from causalprism.mixtures.result import Result
from causalprism.network.graphs import Graph
from causalprism.network.model import Network, require_nodes
from causalprism.network.rows import Observations
from causalprism.phrases import listing
from causalprism.progress import Progress, silent

Method = Literal["likelihood", "lifting"]
METHODS: tuple[Method, ...] = get_args(Method)


def disentangle(
    model: Network | Graph,
    mixed: TableSource,
    *,
    baseline: TableSource | None = None,
    method: Method = "likelihood",
    counts: str | None = None,
    levels: Levels = None,
    columns: Mapping[str, str] | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    seed: Seed = 0,
    resamples: int = 0,
    progress: Progress = silent,
) -> Result:
    """Find the interventions that hit the ``mixed`` rows, and the share of each.

    With ``baseline`` rows, which no intervention hit, the CPDs are estimated and ``model`` may be
    a bare graph. Without them it is a ``Network``, whose CPDs are taken as known. ``counts``,
    ``levels`` and ``columns`` say how to read the tables; see ``match_tables``. The other options
    are those of ``solve``.
    """
    observations = observe(model, mixed, baseline, counts=counts, levels=levels, columns=columns)
    return solve(
        observations,
        method=method,
        epsilon=epsilon,
        delta=delta,
        seed=seed,
        resamples=resamples,
        progress=progress,
    )


def solve(
    observations: Observations,
    *,
    method: Method = "likelihood",
    epsilon: float | None = None,
    delta: float | None = None,
    seed: Seed = 0,
    resamples: int = 0,
    progress: Progress = silent,
) -> Result:
    """Run one method on rows that are already read.

    ``"likelihood"`` needs no tuning; with ``resamples`` it also measures each target's stability.
    ``"lifting"`` is the paper's algorithm, with its ``epsilon`` (0.001) and ``delta`` (1/rows).
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}; there are {listing(METHODS)}.")
    require_nodes(observations.network)
    if method == "lifting":
        if resamples:
            raise InputError("Resampling belongs to the likelihood method, not to lifting.")
        epsilon = EPSILON if epsilon is None else epsilon
        return disentangle_finite(observations, epsilon=epsilon, delta=delta, progress=progress)
    if epsilon is not None or delta is not None:
        raise InputError(
            "epsilon and delta belong to the lifting method; the default needs neither."
        )
    from causalprism.mixtures.likelihood import estimate

    return estimate(observations, seed=seed, resamples=resamples, progress=progress)
