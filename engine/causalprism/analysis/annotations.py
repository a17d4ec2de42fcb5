"""Writing each cell's most probable target back to the AnnData that it came from."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causalprism.errors import InputError
from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.result import Result


def annotate(cells: Any, results: Result | Mapping[str, Result], key: str = "causalprism") -> None:
    """Add the columns ``KEY_target`` and ``KEY_probability`` to the ``obs`` of an AnnData.

    ``results`` is one result, or one for each condition. Cells that none of them solved, such as
    the baseline's, are left blank.
    """
    listed = list(results.values()) if isinstance(results, Mapping) else [results]
    estimates = [result for result in listed if isinstance(result, Estimate)]
    if not listed or len(estimates) < len(listed):
        raise InputError("Only the likelihood method gives each cell's most probable target.")
    found = pd.concat(estimate.row_targets() for estimate in estimates)
    if not (cells.obs_names.is_unique and found.index.is_unique):
        raise InputError("Cells share a name. Call obs_names_make_unique() before solving.")
    if not found.index.isin(cells.obs_names).all():
        raise InputError("The results are of other cells than this AnnData holds.")
    found = found.reindex(cells.obs_names)
    cells.obs[f"{key}_target"] = found["target"].astype(object).astype("category")
    cells.obs[f"{key}_probability"] = found["probability"]
