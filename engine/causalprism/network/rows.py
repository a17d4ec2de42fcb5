"""Rows of data in the form that the solvers read, and the counts that estimate CPDs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalprism.arrays import Codes, Floats
from causalprism.network.model import Network


@dataclass(frozen=True)
class Rows:
    """Complete rows, as one column of state codes for each node."""

    codes: Mapping[str, Codes]
    labels: pd.Index
    """What the user's table calls each row."""
    counts: Floats | None = None
    """How many observations each row stands for, where that is not one."""
    left_out: int = 0
    """How many of the user's rows were incomplete."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def total(self) -> float:
        """The number of observations."""
        return float(len(self) if self.counts is None else self.counts.sum())


@dataclass(frozen=True)
class Observations:
    """All that a finite-sample solver is given.

    With a ``baseline``, only the graph and states of ``network`` count, and the solver estimates
    the CPDs. Without one, its CPDs are taken as known.
    """

    network: Network
    mixed: Rows
    baseline: Rows | None = None
    notes: tuple[str, ...] = ()
    """Sentences on how the tables were read."""


def family_counts(network: Network, name: str, rows: Rows) -> Floats:
    """How often each state of ``name`` meets each setting of its parents, shaped like its CPD."""
    cpd = network[name].cpd
    cells = network.cpd_rows(name, rows.codes)
    cells *= cpd.shape[1]
    cells += rows.codes[name]
    return np.bincount(cells, rows.counts, minlength=cpd.size).reshape(cpd.shape).astype(float)
