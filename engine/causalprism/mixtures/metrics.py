"""How close a recovered mixture is to the true one: Appendix F's metrics, and two more."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from causalprism.model.mixture import Mixture, Target


@dataclass(frozen=True)
class Scores:
    """The empty target counts like any other. An RMSE over no targets is 0."""

    recall: float
    precision: float
    rmse: float
    """Over true and found targets. It divides by their number, so tiny false ones lower it."""
    false_positive_rmse: float
    false_negative_rmse: float
    misplaced_weight: float
    """Half the sum of the absolute errors: the share of weight that is on the wrong target."""


def score(true: Mixture, found: Mixture) -> Scores:
    """Compare a recovered mixture with the true one."""
    real, reported = set(true.targets), set(found.targets)
    errors = {target: true.weight(target) - found.weight(target) for target in real | reported}

    def rmse(targets: Collection[Target]) -> float:
        return math.sqrt(math.fsum(errors[t] ** 2 for t in targets) / max(len(targets), 1))

    return Scores(
        recall=len(real & reported) / len(real),
        precision=len(real & reported) / len(reported),
        rmse=rmse(errors),
        false_positive_rmse=rmse(reported - real),
        false_negative_rmse=rmse(real - reported),
        misplaced_weight=math.fsum(map(abs, errors.values())) / 2,
    )
