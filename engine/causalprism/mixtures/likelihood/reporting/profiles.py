"""How each changed node is distributed in the baseline, and in the rows that each target hit."""

import itertools
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.sample import Sample

_MOST_NODES = 12
_BINS = 32
_SOME_ROWS = 2**15


@dataclass(frozen=True)
class Profile:
    """The share of rows in each state of a node, or in each bin between its ``edges``."""

    node: str
    states: tuple[str, ...]
    edges: tuple[float, ...]
    is_log: bool
    """Whether the bins widen as on a log scale."""
    baseline: tuple[float, ...]
    """With known CPDs there is no baseline, and these are the rows that left the node alone."""
    hit: dict[int, tuple[float, ...]]
    """By the place of each component that changes the node."""


def profiles(answer: Answer, held: Floats) -> tuple[Profile, ...]:
    """The leading changes of all targets first, then the second changes, and so on."""
    changed = [[change.node for change in one.sizes] for one in answer.components]
    ranked = (
        node for nodes in itertools.zip_longest(*changed) for node in nodes if node is not None
    )
    nodes = list(dict.fromkeys(ranked))[:_MOST_NODES]
    mixed, baseline = answer.fit.sample, answer.baseline.sample
    hit = [mixed.at_most(_SOME_ROWS, rows) for rows in held]
    baseline = baseline and baseline.at_most(_SOME_ROWS)
    return tuple(
        _profile(
            answer,
            node,
            baseline or mixed.recounted([node not in own for own in changed] @ held),
            {place: hit[place] for place, own in enumerate(changed) if node in own},
        )
        for node in nodes
    )


def _profile(answer: Answer, node: int, usual: Sample, hit: dict[int, Sample]) -> Profile:
    variable = answer.baseline.variables[node]
    edges, is_log = np.empty(0), False
    if variable.kind != "category":
        samples = answer.fit.sample, usual
        both = np.concatenate([one.columns[node][:_SOME_ROWS] for one in samples]).astype(float)
        if variable.kind == "count":
            top = np.nanquantile(both, 0.99) + 2
            edges = np.unique(np.linspace(0, top, _BINS + 1).astype(int)) - 0.5
        else:
            scale = answer.baseline.features.scale(node)
            low, high = scale.scores(np.nanquantile(both, [0.001, 0.999]))
            edges = scale.values(np.linspace(low - 0.1, high + 0.1, _BINS + 1))
            is_log = scale.bend is not None
    size = len(edges) - 1 if len(edges) else len(variable.states)

    def shares(sample: Sample) -> tuple[float, ...]:
        column = sample.columns[node]
        if len(edges):
            column = np.where(np.isnan(column), size, edges[1:-1].searchsorted(column))
        counts = np.bincount(np.asarray(column, dtype=np.intp), sample.counts, size)[:size]
        return tuple((counts / (counts.sum() + 1e-300)).tolist())

    states = variable.states if variable.kind == "category" else ()
    by_place = {place: shares(sample) for place, sample in hit.items()}
    return Profile(variable.name, states, tuple(edges.tolist()), is_log, shares(usual), by_place)
