"""The one entry to the finite-sample solvers."""

from typing import TYPE_CHECKING, Literal, get_args

from causalprism.arrays import Seed
from causalprism.errors import InputError
from causalprism.mixtures.categories import complete_categories
from causalprism.mixtures.lifting.finite import EPSILON, disentangle_finite
from causalprism.mixtures.result import Result
from causalprism.model.network import require_nodes
from causalprism.model.rows import Observations
from causalprism.phrases import listing
from causalprism.progress import Progress, silent

if TYPE_CHECKING:
    from causalprism.mixtures.likelihood.baseline import Baseline

Method = Literal["likelihood", "lifting"]
METHODS: tuple[Method, ...] = get_args(Method)


def solve(
    observations: Observations,
    *,
    method: Method = "likelihood",
    epsilon: float | None = None,
    delta: float | None = None,
    seed: Seed = 0,
    resamples: int = 0,
    progress: Progress = silent,
    fitted: "Baseline | None" = None,
) -> Result:
    """Run one method on rows that are already read.

    ``"likelihood"`` needs no tuning; with ``resamples`` it also measures each target's stability.
    ``"lifting"`` is the paper's algorithm, with its ``epsilon`` (0.001) and ``delta`` (1/rows).
    The default method takes a baseline that is already ``fitted``, when conditions share one.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}; there are {listing(METHODS)}.")
    if not observations.variables:
        require_nodes(observations.network)
    if method == "lifting":
        if resamples:
            raise InputError("Resampling belongs to the likelihood method, not to lifting.")
        epsilon = EPSILON if epsilon is None else epsilon
        observations = complete_categories(observations)
        return disentangle_finite(observations, epsilon=epsilon, delta=delta, progress=progress)
    if epsilon is not None or delta is not None:
        raise InputError(
            "epsilon and delta belong to the lifting method; the default needs neither."
        )
    from causalprism.mixtures.likelihood import estimate

    return estimate(
        observations, seed=seed, resamples=resamples, progress=progress, baseline=fitted
    )
