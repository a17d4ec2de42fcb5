"""Solving every condition of an experiment against one baseline, and setting them side by side."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from causalprism.columns.experiment import Experiment
from causalprism.errors import InputError
from causalprism.formats.tables.screens import genes_named
from causalprism.mixtures.result import Result
from causalprism.mixtures.solve import solve
from causalprism.model.changes import effect_on
from causalprism.model.rows import Observations
from causalprism.phrases import listing
from causalprism.progress import Progress, part, silent

FALSE_DISCOVERY_RATE = 0.05
_MOST_IN_A_TASK = 16
"""Each task carries the fitted baseline to its worker, so it solves several conditions."""


class Conditions(dict[str, Result]):
    """The result of each condition, by its name."""

    def summary(self) -> pd.DataFrame:
        """A row for each condition: the share of its cells that were hit, and by what.

        ``own_gene_leads`` is None where no node has the condition's name. ``q_value`` is the false
        discovery rate at which the condition would just be called.
        """
        nodes = {name.upper(): name for result in islice(self.values(), 1) for name in result.graph}
        lines = [_line(name, result, genes_named(name, nodes)) for name, result in self.items()]
        table = pd.DataFrame(lines).astype({"own_gene_leads": object})
        return table.assign(q_value=_q_values(self))

    def __repr__(self) -> str:
        return self._shown().to_string(index=False, float_format="{:.3g}".format, na_rep="")

    def _repr_html_(self) -> str:
        table = self._shown().to_html(
            index=False, float_format="{:.3g}".format, na_rep="", border=0
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'

    def _shown(self) -> pd.DataFrame:
        """The summary without its empty columns."""
        table = self.summary()
        return table.where(table.notna() & (table != "")).dropna(axis="columns", how="all")


def solve_conditions(
    experiment: Experiment, *, progress: Progress = silent, **options: Any
) -> Conditions:
    """``solve`` for each condition, on the workers that ``joblib.parallel_config`` gives."""
    names = list(experiment.mixed)
    if len(names) == 1:
        return Conditions(
            {names[0]: solve(experiment.observations(names[0]), progress=progress, **options)}
        )
    import joblib  # a lone table need not pay for the import

    if options.get("method", "likelihood") == "likelihood":
        from causalprism.mixtures.likelihood import fit_baseline

        options["fitted"] = fit_baseline(experiment.observations(names[0]), part(progress, 0, 0))
    workers, results = joblib.effective_n_jobs(None), Conditions()
    size = 1 if workers == 1 else int(np.clip(len(names) / (4 * workers), 1, _MOST_IN_A_TASK))

    def tasks() -> Iterator[Any]:
        for first in range(0, len(names), size):
            samples = {name: experiment.observations(name) for name in names[first : first + size]}
            # A callback cannot reach another process, so there it is called between tasks only.
            own = part(progress, first / len(names), (first + 1) / len(names))
            yield joblib.delayed(_solve_each)(samples, own if workers == 1 else silent, options)

    for solved in joblib.Parallel(return_as="generator", batch_size=1)(tasks()):
        results |= solved
        progress(len(results) / len(names), f"Solved {len(results):,} of {len(names):,} conditions")
    for (name, result), q_value in zip(list(results.items()), _q_values(results), strict=True):
        if q_value > FALSE_DISCOVERY_RATE and any(result.mixture.targets):
            results[name] = result.withdrawn(len(names))
    return results


def conditions_frame(results: Mapping[str, Result]) -> pd.DataFrame:
    """Every result's ``to_frame()`` in one table, with a ``condition`` column if there are any."""
    return _stacked({name: result.to_frame() for name, result in results.items()})


def changes_frame(results: Mapping[str, Any]) -> pd.DataFrame:
    """Likewise, every estimate's ``changes()``."""
    return _stacked({name: estimate.changes() for name, estimate in results.items()})


def _stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    if list(frames) == [""]:
        return frames[""]
    untyped = {name: frame.astype(object) for name, frame in frames.items()}  # some are empty
    stacked = pd.concat(untyped, names=["condition"]).infer_objects()
    return stacked.reset_index(level=0).reset_index(drop=True)


def _solve_each(
    samples: Mapping[str, Observations], progress: Progress, options: Mapping[str, Any]
) -> dict[str, Result]:
    results = {}
    for name, observations in samples.items():
        try:
            results[name] = solve(observations, progress=_naming(progress, name), **options)
        except InputError as error:
            raise InputError(f"Condition {name}: {error}") from error
    return results


def _naming(progress: Progress, name: str) -> Progress:
    return lambda done, doing: progress(done, f"{name}: {doing}")


def _q_values(results: Mapping[str, Result]) -> list[float]:
    """Benjamini and Hochberg's. Lifting makes no test, so it has none."""
    from scipy.stats import false_discovery_control

    p_values = [result.p_value for result in results.values()]
    if None in p_values:
        return [np.nan] * len(p_values)
    return [float(q) for q in false_discovery_control(np.array(p_values))]


def _line(name: str, result: Result, own_genes: list[str]) -> dict[str, Any]:
    targets = [target for target, _ in sorted(result.mixture, key=lambda pair: -pair[1]) if target]
    low, high = result.hit_interval or (np.nan, np.nan)
    leading = next(iter(targets), dict[str, str]())
    return {
        "condition": name,
        "cells": round(result.rows or 0),
        "hit": min(math.fsum(map(result.mixture.weight, targets)), 1.0),
        "low": low,
        "high": high,
        "leading": listing((effect_on(*pair) for pair in leading.items()), most=3),
        "own_gene_leads": any(node in own_genes for node in islice(leading, len(own_genes)))
        if own_genes
        else None,
        "second": str(targets[1]) if targets[1:] else "",
    }
