"""All that is learnt from the baseline alone, once for any number of conditions."""

from __future__ import annotations

import math

from causalprism.mixtures.likelihood.mechanisms.cells import Shape
from causalprism.mixtures.likelihood.mechanisms.count_fitting import BaselineCounts, fit_counts
from causalprism.mixtures.likelihood.mechanisms.counts import Counts
from causalprism.mixtures.likelihood.mechanisms.curve import BaselineCurve
from causalprism.mixtures.likelihood.mechanisms.curve_fitting import fit_curves
from causalprism.mixtures.likelihood.mechanisms.curves import Curves
from causalprism.mixtures.likelihood.mechanisms.family import Family
from causalprism.mixtures.likelihood.mechanisms.features import Design, Features
from causalprism.mixtures.likelihood.mechanisms.misfit import misfits
from causalprism.mixtures.likelihood.mechanisms.prior import Prior, choose_prior
from causalprism.mixtures.likelihood.mechanisms.tables import Tables
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.mixtures.likelihood.structure.orders import Parents, Structure
from causalprism.mixtures.likelihood.structure.scores import Scores
from causalprism.model.graphs import Graph
from causalprism.model.network import Network, cpd_shape
from causalprism.model.variables import Kind, Variable
from causalprism.progress import pulse

_GRAPH_ROWS = 2**14
_COUNT_CELLS = 2**24
_MISFIT_ROWS = 2**13
Relatives = tuple[int, tuple[int, ...]]
"""A node, and its parents with the covariates."""


class Baseline:
    """The mechanisms that the baseline's rows give, or else those of a ``known`` network."""

    def __init__(
        self,
        variables: tuple[Variable, ...],
        graph: Graph | None,
        sample: Sample | None,
        known: Network | None = None,
    ) -> None:
        self.variables, self.sample, self.known = variables, sample, known
        self.rows = math.inf if sample is None else sample.total
        self.nodes = nodes = [one for one in variables if not one.is_covariate]
        self.is_linked = [node.kind != "count" for node in nodes]
        self.features = Features(variables, sample)
        place = {node.name: at for at, node in enumerate(nodes)}
        named = [known[n].parents if known else graph.pred[n] if graph else () for n in place]
        self.parents: Parents = tuple(tuple(place[name] for name in own) for own in named)
        self.structure = None
        if sample is not None and any(self.is_linked):
            scores = Scores(self.features, sample.at_most(_GRAPH_ROWS), len(nodes))
            self.structure = Structure(self.parents, scores, self.is_linked)
            self.parents = self.structure.parents
        self._priors: dict[Shape, Prior] = {}
        self._curves: dict[Relatives, BaselineCurve] = {}
        self._genes: BaselineCounts | None = None
        self.misfits = [0.0] * len(nodes)
        if sample is not None and (measured := self._by_kind(self.parents).get("measurement")):
            for node, misfit in misfits(
                self._measurements(measured, sample.at_most(_MISFIT_ROWS))
            ).items():
                self.misfits[node] = misfit
        if sample is not None and not all(self.is_linked):
            self.mechanisms(sample.at_most(1))  # fitted now, so that workers need not each do it

    @property
    def has_kinds(self) -> bool:
        """Whether the measurements show groups or patterns that their curves do not."""
        return any(self.misfits)

    @property
    def is_repaired(self) -> bool:
        return self.structure is not None and self.structure.given != self.parents

    def prices(self, rows: float) -> Prices:
        return Prices(self.nodes, rows, self.rows, self.misfits, is_repaired=self.is_repaired)

    def mechanisms(self, mixed: Sample, parents: Parents | None = None) -> Mechanisms:
        """On the ``mixed`` rows, before those have had any say."""
        by_kind = self._by_kind(parents or self.parents)
        builders = {
            "category": self._tables,
            "measurement": self._measurements,
            "count": self._counts,
        }
        families = (
            build(by_kind[kind], mixed) for kind, build in builders.items() if kind in by_kind
        )
        return Mechanisms(mixed, tuple(families))

    def prior(self, shape: Shape) -> Prior:
        if shape not in self._priors:
            assert self.sample is not None
            pulse()
            self._priors[shape] = choose_prior(shape.counts(self.sample), shape.parent_sizes)
        return self._priors[shape]

    def _by_kind(self, parents: Parents) -> dict[Kind, list[Relatives]]:
        by_kind: dict[Kind, list[Relatives]] = {}
        covariates = range(len(self.nodes), len(self.variables))
        for node, own in enumerate(parents):
            by_kind.setdefault(self.variables[node].kind, []).append((node, (*own, *covariates)))
        return by_kind

    def _tables(self, families: list[Relatives], mixed: Sample) -> Family:
        shapes = []
        for node, parents in families:
            own, *axes = (self.features.discrete(one, len(parents)) for one in (node, *parents))
            shapes.append(Shape(own, tuple(axes)))
            cpd_shape(self.variables[node].name, own.size, shapes[-1].parent_sizes)
        if self.known:
            return Tables.known(shapes, [node.cpd for node in self.known], mixed)
        return Tables.estimated(shapes, [self.prior(shape) for shape in shapes], mixed)

    def _counts(self, families: list[Relatives], mixed: Sample) -> Family:
        assert self.sample is not None
        if self._genes is None:
            covariates = tuple(range(len(self.nodes), len(self.variables)))
            design = Design(self.features, self.sample.at_most(_COUNT_CELLS // len(families)))
            self._genes = fit_counts(
                {node: self.parents[node] for node, _ in families}, covariates, design
            )
        return Counts.start(self._genes, mixed)

    def _measurements(self, families: list[Relatives], mixed: Sample) -> Curves:
        assert self.sample is not None
        if new := [one for one in families if one not in self._curves]:
            curves = fit_curves(dict(new), Design(self.features, self.sample))
            self._curves |= dict(zip(new, curves, strict=True))
        return Curves.start([self._curves[one] for one in families], Design(self.features, mixed))
