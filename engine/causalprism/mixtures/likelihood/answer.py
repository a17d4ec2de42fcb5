"""The whole method on one sample: search, choose the graph, and name what was found."""

import numpy as np

from causalprism.mixtures.likelihood.baseline import Baseline
from causalprism.mixtures.likelihood.components import components
from causalprism.mixtures.likelihood.orientation import oriented
from causalprism.mixtures.likelihood.polish import polished
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.search import search
from causalprism.progress import Progress, part


class Answer:
    def __init__(
        self, baseline: Baseline, mixed: Sample, rng: np.random.Generator, progress: Progress
    ) -> None:
        self.baseline = baseline
        fit = search(baseline, mixed, rng, part(progress, 0, 0.9))
        progress(0.9, "Choosing the directions of edges")
        fit, self.parents, self.open_edges = oriented(fit, baseline)
        self.fit, self.model, self.near_misses = polished(fit, baseline.prices(mixed.total))
        self.components, self.drift = components(self.fit, baseline)
