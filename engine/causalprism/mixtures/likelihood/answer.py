"""The whole method on one sample: search, choose the graph, and name what was found."""

from dataclasses import replace

import numpy as np

from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.mechanisms.family import DRIFTS
from causalprism.mixtures.likelihood.reporting.components import Component, components
from causalprism.mixtures.likelihood.reporting.naming import target_of
from causalprism.mixtures.likelihood.reporting.sizes import genes_of
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.searching.orientation import oriented
from causalprism.mixtures.likelihood.searching.polish import polished
from causalprism.mixtures.likelihood.searching.search import search
from causalprism.model.mixture import Target
from causalprism.progress import Progress, part


class Answer:
    def __init__(
        self, baseline: Baseline, mixed: Sample, rng: np.random.Generator, progress: Progress
    ) -> None:
        self.baseline = baseline
        self.prices = baseline.prices(mixed.total)
        fit = search(baseline, mixed, rng, part(progress, 0, 0.9))
        progress(0.9, "Choosing the directions of edges")
        fit, self.parents, self.open_edges = oriented(fit, baseline, self.prices)
        self.fit, self.model, self.near_misses = polished(fit, self.prices)
        self.added = set(baseline.structure.added(self.parents) if baseline.structure else ())
        found, self.drift = components(self.fit, baseline, self.added)
        # Targets that the user could not tell apart by name, as after cutting into levels, are one.
        named: dict[Target, Component] = {}
        for one in found:
            first = named.setdefault(target := target_of(one, baseline.variables), one)
            named[target] = (
                one if first is one else replace(first, members=first.members + one.members)
            )
        self.components = sorted(
            named.values(), key=lambda one: -self.fit.weights[list(one.members)].sum()
        )

    @property
    def untouched(self) -> list[int]:
        """The places of the fit's targets that count as no intervention."""
        return [place for one in self.components if not one.sizes for place in one.members]

    @property
    def unsure(self) -> list[int]:
        return [place for one in self.components for place in one.unsure]

    @property
    def has_wide_drift(self) -> bool:
        """Whether the drift may itself be an intervention. An all-clear is doubted sooner."""
        return bool(self.drift >= DRIFTS[-1 if any(one.sizes for one in self.components) else -2])

    @property
    def has_wide_response(self) -> bool:
        """Whether a target moves so many genes that the faintest of them pass for drift."""
        return any(genes_of(one.responses) for one in self.components)
