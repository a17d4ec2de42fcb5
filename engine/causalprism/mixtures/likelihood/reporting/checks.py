"""Checks, in plain words, of what the estimate takes for granted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from causalprism.mixtures.likelihood.answer import Answer
from causalprism.mixtures.likelihood.mechanisms.tables import IMPOSSIBLE, Tables
from causalprism.mixtures.likelihood.reporting.rivals import Rival
from causalprism.mixtures.likelihood.searching.propose import MOST_TARGETS
from causalprism.model.graphs import Graph
from causalprism.model.mixture import Mixture
from causalprism.phrases import listing, plural

_FEW_ROWS = 100
_NOTABLE_SHARE = 0.05
_STABLE = 0.5


@dataclass(frozen=True)
class Check:
    name: str
    """A short heading, the same whether it passes or not."""
    passed: bool
    sentence: str
    is_news: bool = False
    """Whether it is worth printing although it passed."""


def all_checks(
    answer: Answer, graph: Graph, is_learned: bool, rivals: Sequence[Rival], copies: int
) -> Iterator[Check]:
    tables, has_baseline = answer.fit.mechanisms.tables, answer.baseline.sample is not None
    if has_baseline and any(answer.baseline.is_linked):
        yield _learned_graph(graph) if is_learned else _given_graph(graph)
    if tables and has_baseline:
        yield _states(answer, tables)
        yield _settings(answer, tables)
    elif tables:
        yield _zeros(tables)
    yield from _blanks(answer, rivals)
    yield _drift(answer)
    yield _rows(answer, copies)
    yield _targets(answer, rivals)


def steadiness(mixture: Mixture, stability: Sequence[float]) -> Check:
    shaky = float(np.dot(mixture.weights, np.less(stability, _STABLE)))
    if shaky <= _NOTABLE_SHARE:
        return Check("Stability", True, "Most resamples find the same targets.")
    sentence = (
        f"{_percent(shaky).capitalize()} of the weight is on targets that most resamples do not "
        "find. More rows would settle them."
    )
    return Check("Stability", False, sentence)


def _edges(graph: Graph, mark: str) -> list[str]:
    return [f"{a} → {b}" for a, b, marks in graph.edges(data=True) if marks[mark]]


def _open_edges(graph: Graph) -> str:
    edges = _edges(graph, "open")
    return f" The data leave open the direction of {listing(edges, most=6)}." if edges else ""


def _given_graph(graph: Graph) -> Check:
    if not (added := _edges(graph, "added")):
        return Check("Graph", True, "The baseline agrees with the graph.")
    sentence = (
        f"The baseline shows links that the graph lacks, so {listing(added, most=6)} "
        f"{'were' if added[1:] else 'was'} added. Such a link may also come from a common cause "
        f"that is not a column.{_open_edges(graph)}"
    )
    return Check("Graph", False, sentence)


def _learned_graph(graph: Graph) -> Check:
    sentence = f"A graph of {plural(len(graph.edges), 'edge')} was learned.{_open_edges(graph)}"
    return Check("Graph", True, sentence, is_news=True)


def _states(answer: Answer, tables: Tables) -> Check:
    variables, cells = answer.baseline.variables, tables.cells
    in_baseline = np.concatenate([answer.baseline.prior(one).frequencies for one in cells.shapes])
    is_new = (cells.by_value(tables.uses.shown) > 0) & (in_baseline == 0)
    pairs = (
        (variables[cells.values[at].node], cells.values[at].start[0])
        for at in np.flatnonzero(is_new)
    )
    if not (new := [f"{variable.name}={variable.states[int(code)]}" for variable, code in pairs]):
        return Check("States", True, "The baseline shows every state that the mixed rows show.")
    sentence = (
        f"The baseline never shows {listing(new)}, which the mixed rows do, so it says nothing "
        "of what follows from there."
    )
    return Check("States", False, sentence)


def _settings(answer: Answer, tables: Tables) -> Check:
    cells, sample = tables.cells, answer.fit.sample
    priors = map(answer.baseline.prior, cells.shapes)
    by_row = [~one.seen[used].any(axis=1) for one, used in zip(priors, cells.used, strict=True)]
    unseen = np.concatenate([*by_row, [False]])[cells.setting]
    if not unseen.any():
        sentence = "The baseline shows every setting of parents that the mixed rows show."
        return Check("Parent settings", True, sentence)
    spans = sample.spans(len(cells.shapes))
    share = (
        sum(sample.counts[s] @ unseen[tables.uses.cells[s]].any(axis=1) for s in spans)
        / sample.total
    )
    by_node = np.bincount(cells.node, tables.uses.shown * unseen)
    worst = (
        cells.shapes[at].node.variable for at in np.argsort(-by_node, kind="stable") if by_node[at]
    )
    nodes = listing((answer.baseline.variables[node].name for node in worst), most=4)
    sentence = (
        f"In {_percent(share)} of the mixed rows, the parents of a node have a setting that the "
        f"baseline never shows (at {nodes}). There its CPD is learnt from the mixed rows."
    )
    return Check("Parent settings", bool(share < _NOTABLE_SHARE), sentence)


def _zeros(tables: Tables) -> Check:
    """With known CPDs: rows that only an intervention can explain."""
    sample, is_zero = (
        tables.uses.sample,
        tables.baseline < 2 * IMPOSSIBLE * tables.cells.totals(tables.baseline),
    )
    spans = sample.spans(len(tables.nodes))
    if not (
        rows := sum(sample.counts[s] @ is_zero[tables.uses.cells[s]].any(axis=1) for s in spans)
    ):
        return Check("Zeros", True, "Every row is possible under the CPDs.")
    sentence = (
        f"The CPDs give probability 0 to {_percent(rows / sample.total)} of the rows, so those are "
        "put down to interventions, however few they are. A zero that should be merely small "
        "would look the same."
    )
    return Check("Zeros", False, sentence)


def _blanks(answer: Answer, rivals: Sequence[Rival]) -> Iterator[Check]:
    nodes = [
        answer.baseline.variables[node].name
        for rival in rivals
        for node in rival.nodes
        if np.abs(rival.weights - answer.fit.weights).sum() > _NOTABLE_SHARE
    ]
    if nodes:
        sentence = (
            f"The two samples differ in how often {listing(nodes, most=4)} "
            f"{'are' if nodes[1:] else 'is'} blank. If values go blank when they are high or low, "
            "the shares are off, so go by their intervals, which allow for that. Where a blank "
            "means a value past a detection limit, write that limit in its place."
        )
        yield Check("Blanks", False, sentence)


def _drift(answer: Answer) -> Check:
    if not answer.drift:
        return Check("Drift", True, "Where no target acts, the mixed rows agree with the baseline.")
    is_large = answer.has_wide_drift
    sentence = (
        f"Many nodes differ {'widely' if is_large else 'a little'} from the baseline in all rows "
        f"alike, as two batches do. This was taken as drift, and not as an intervention."
    )
    if answer.has_wide_response:
        return Check("Drift", True, f"{sentence} It may also be the faintest of the responses.")
    if is_large:
        sentence += " A mild intervention on all rows would look the same."
        sentence += " To tell them apart, use a baseline from the same batch."
    return Check("Drift", not is_large, sentence, is_news=True)


def _rows(answer: Answer, copies: int) -> Check:
    sizes = [
        ("mixed row", answer.fit.sample.total, _FEW_ROWS),
        ("baseline row", answer.baseline.rows, 2 * _FEW_ROWS),
    ]
    repeated = f"Every row occurs {copies} times, and counts once. " * (copies > 1)
    if few := [plural(round(rows), name) for name, rows, enough in sizes if rows < enough]:
        sentence = f"{repeated}With only {listing(few)}, even a heavy target can go unnoticed."
        return Check("Rows", False, sentence)
    sentence = f"{repeated}There are enough rows to find the heavier targets."
    return Check("Rows", True, sentence, is_news=copies > 1)


def _targets(answer: Answer, rivals: Sequence[Rival]) -> Check:
    fit, count = answer.fit, sum(bool(one.sizes) for one in answer.components)
    if len(fit.targets) >= MOST_TARGETS:
        sentence = f"The search stops at {MOST_TARGETS} targets, and the rows may hold more."
        return Check("Targets", False, sentence)
    for rival in rivals:
        if rival.why == "light targets" and (share := 1 - rival.weights.sum()) > _NOTABLE_SHARE:
            sentence = (
                f"Many nodes differ slightly from the baseline. Targets too light to name may have "
                f"hit up to {_percent(share)} of the rows, which count here as no intervention. "
                "More rows would tell."
            )
            return Check("Targets", False, sentence)
    if (share := fit.weights[answer.unsure].sum()) > _NOTABLE_SHARE:
        sentence = (
            f"{_percent(share).capitalize()} of the rows look changed, but the baseline has "
            "too few comparable rows to tell. They count here as no intervention."
        )
        return Check("Targets", False, sentence)
    sentence = f"The rows are explained by {plural(count, 'intervention')}."
    if (
        share := sum(fit.weights[place] for place in answer.untouched if fit.targets[place])
    ) >= 0.01:
        sentence += (
            f" Another {_percent(share)} form groups that the baseline has too, or that drift "
            "explains. They count as untouched."
        )
    return Check("Targets", True, sentence)


def _percent(share: SupportsFloat) -> str:
    return f"{float(share):.0%}" if float(share) >= 0.01 else "under 1%"
