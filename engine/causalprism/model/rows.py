"""Rows of data in the form that the solvers read, and the counts that estimate CPDs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism.arrays import MISSING as MISSING
from causalprism.arrays import Booleans, Codes, Floats, Integers
from causalprism.model.graphs import Graph
from causalprism.model.network import Network
from causalprism.model.variables import Variable


@dataclass(frozen=True)
class Rows:
    """One column for each variable. A measurement that was cut has both codes and numbers."""

    codes: Mapping[str, Codes]
    """For each variable with states. A blank is ``MISSING``."""
    labels: pd.Index
    """What the user's table calls each row."""
    counts: Floats | None = None
    """How many observations each row stands for, where that is not one."""
    left_out: int = 0
    """How many of the user's rows could not be used."""
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    """For each measurement and count. A blank is NaN."""
    depth: Floats | None = None
    """Each row's total, of which its counts are a part."""
    name: str = "The table"
    """What notes call these rows."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def total(self) -> float:
        """The number of observations."""
        return float(len(self) if self.counts is None else self.counts.sum())

    def is_blank(self, name: str) -> Booleans:
        codes = self.codes.get(name)
        return np.isnan(self.numbers[name]) if codes is None else np.equal(codes, MISSING)

    def take(self, positions: Integers) -> Rows:
        return replace(
            self,
            codes={name: column[positions] for name, column in self.codes.items()},
            labels=self.labels[positions],
            counts=None if self.counts is None else self.counts[positions],
            numbers={name: column[positions] for name, column in self.numbers.items()},
            depth=None if self.depth is None else self.depth[positions],
        )


@dataclass(frozen=True)
class Observations:
    """All that a finite-sample solver is given: baseline rows, or else a ``known`` network."""

    variables: tuple[Variable, ...]
    """The nodes, and then the covariates."""
    graph: Graph | None
    """Over the nodes alone. Without one, the default estimator learns it."""
    mixed: Rows
    baseline: Rows | None = None
    known: Network | None = None
    """The network whose CPDs are taken as true, where there is no baseline."""
    notes: tuple[str, ...] = ()
    """Sentences on how the tables were read."""

    @classmethod
    def of(cls, network: Network, mixed: Rows, baseline: Rows | None = None) -> Observations:
        """Rows over a network's nodes. With a baseline, only its graph and states count."""
        variables = tuple(Variable(node.name, states=node.states) for node in network)
        return cls(variables, network.graph, mixed, baseline, None if baseline else network)

    @cached_property
    def network(self) -> Network:
        """The known network, or else the graph with its states, if every node has some."""
        if self.known is not None:
            return self.known
        assert self.graph is not None
        return Network.from_graph(self.graph, {one.name: one.states for one in self.variables})


def family_counts(network: Network, name: str, rows: Rows) -> Floats:
    """How often each state of ``name`` meets each setting of its parents, shaped like its CPD."""
    cpd = network[name].cpd
    cells = network.cpd_rows(name, rows.codes)
    cells *= cpd.shape[1]
    cells += rows.codes[name]
    return np.bincount(cells, rows.counts, minlength=cpd.size).reshape(cpd.shape).astype(float)
