"""One sample from a known mixture, solved by each estimator and scored."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields

import numpy as np
import pandas as pd

# Loaded before any run, since the limit on threads reaches only the libraries that are loaded.
import causalprism.mixtures.likelihood  # noqa: F401
from causalprism.blas import one_thread
from causalprism.mixtures.metrics import Scores, score
from causalprism.mixtures.solve import Method, solve
from causalprism.model.mixture import NO_INTERVENTION, Mixture
from causalprism.model.network import Network
from causalprism.model.random_problems import random_mixture, random_network
from causalprism.model.rows import Observations, Rows
from causalprism.model.sampling import sample_codes
from causalprism.progress import Progress
from causalprism.study.plan import Point

METRICS = tuple(field.name for field in fields(Scores))
_KEYS = ["family", "nodes", "rows", "repeat", "method"]
_NETWORK, _MIXTURE, _SAMPLE = range(3)


@dataclass(frozen=True)
class Run:
    """How one estimator did on one sample. ``family`` is "given" for a user's own network."""

    family: str
    nodes: int
    rows: int
    repeat: int
    method: Method
    edges: int
    true_targets: int
    found_targets: int
    scores: Scores


@dataclass(frozen=True)
class Trial:
    """All that a worker needs. Its random numbers come from these fields alone."""

    family: str
    network: Network
    mixture: Mixture
    rows: int
    repeat: int
    seed: int
    methods: Sequence[Method]
    known_cpds: bool = False

    def run(self, progress: Progress) -> list[Run]:
        rng = _stream(self.seed, _SAMPLE, len(self.network), self.repeat, self.rows)

        def draw(mixture: Mixture) -> Rows:
            codes = sample_codes(self.network, mixture, self.rows, rng)
            return Rows(codes, pd.RangeIndex(self.rows))

        mixed = draw(self.mixture)
        baseline = None if self.known_cpds else draw(NO_INTERVENTION)
        observations = Observations.of(self.network, mixed, baseline)
        # A sum split among threads rounds differently, and workers differ in their threads.
        with one_thread():
            return [
                self._scored(method, solve(observations, method=method, progress=progress).mixture)
                for method in self.methods
            ]

    def _scored(self, method: Method, found: Mixture) -> Run:
        return Run(
            family=self.family,
            nodes=len(self.network),
            rows=self.rows,
            repeat=self.repeat,
            method=method,
            edges=sum(len(node.parents) for node in self.network),
            true_targets=len(self.mixture),
            found_targets=len(found),
            scores=score(self.mixture, found),
        )


def run_random_problem(
    point: Point, repeat: int, seed: int, methods: Sequence[Method], progress: Progress
) -> list[Run]:
    """The problem does not depend on the rows, nor its mixture and edge count on the family.

    So the points of a curve differ in just the one thing that the curve is about.
    """
    family, nodes, rows = point
    network = random_network(nodes, family=family, seed=_stream(seed, _NETWORK, nodes, repeat))
    mixture = random_mixture(network, seed=_stream(seed, _MIXTURE, nodes, repeat))
    return Trial(family, network, mixture, rows, repeat, seed, methods).run(progress)


def runs_frame(runs: Iterable[Run]) -> pd.DataFrame:
    """A row for each run, in an order that does not depend on when it finished."""
    facts = [field.name for field in fields(Run) if field.name != "scores"]
    records = [vars(run) | asdict(run.scores) for run in runs]
    frame = pd.DataFrame(records, columns=[*facts, *METRICS])
    return frame.astype(dict.fromkeys(METRICS, float)).sort_values(_KEYS, ignore_index=True)


def _stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
