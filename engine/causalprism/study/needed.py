"""How many rows does one network and mixture need? Double them until the estimator is reliable."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from math import ceil
from typing import Any

import pandas as pd

from causalprism import limits
from causalprism.mixtures.solve import METHODS, Method
from causalprism.model.assumptions import exclusion_faults, positivity_faults
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network, as_network, require_nodes
from causalprism.phrases import listing
from causalprism.progress import Progress, silent
from causalprism.study.plan import chosen, require_tolerance
from causalprism.study.runs import Run, Trial, runs_frame
from causalprism.study.summary import METHOD_NAMES, METRIC_NAMES, as_text, sentence, summarise
from causalprism.study.workers import as_finished, pool

_FEWEST_ROWS = 2**6
_USUAL_MOST_ROWS = 2**20
_USUAL_MOST_CELLS = 2**24
_RELIABILITY = 0.8


def most_rows_within(cells: int, network: Network) -> int:
    return min(_USUAL_MOST_ROWS, cells // len(network))


@dataclass(frozen=True)
class RowsQuestion:
    """A sample succeeds if every target is found and at most ``tolerance`` is misplaced.

    Unless the CPDs are known, it also has as many baseline rows.
    """

    network: Network
    mixture: Mixture
    tolerance: float = 0.05
    repeats: int = 20
    most_rows: int | None = None
    known_cpds: bool = False
    seed: int = 0
    methods: Sequence[Method] = METHODS

    def __post_init__(self) -> None:
        object.__setattr__(self, "network", as_network(self.network))
        require_nodes(self.network)
        self.mixture.check_against(self.network)
        require_tolerance(self.tolerance)
        limits.whole(self.seed, "A seed", least=0)
        object.__setattr__(self, "methods", chosen(self.methods, METHODS, "method"))
        if self.most_rows is not None:
            cells = limits.whole(self.most_rows, "The most rows", least=_FEWEST_ROWS) * len(
                self.network
            )
            limits.require_within(limits.STUDY_CELLS, cells, "cells in the largest sample")
        samples = limits.whole(self.repeats, "The number of repeats") * len(self.sizes)
        limits.require_within(limits.STUDY_PROBLEMS, samples, "samples to solve")

    @property
    def sizes(self) -> list[int]:
        """The numbers of rows that may be tried."""
        most = self.most_rows or most_rows_within(_USUAL_MOST_CELLS, self.network)
        doublings = int(most // _FEWEST_ROWS).bit_length()
        return [_FEWEST_ROWS << doubling for doubling in range(doublings)]

    @property
    def successes_wanted(self) -> int:
        return ceil(_RELIABILITY * self.repeats)

    @property
    def goal(self) -> str:
        return (
            f"find every target and misplace at most {100 * self.tolerance:g}% of the weight, "
            f"in {self.successes_wanted:,} of {self.repeats:,} samples"
        )

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Reasons why no number of rows may be enough."""
        faults = {
            "Exclusion fails at {}, so another mixture may give the same rows.": exclusion_faults(
                self.network, self.mixture
            ),
            "Positivity fails at {}, so a target may leave no trace in the rows.": [
                zero.node for zero in positivity_faults(self.network)
            ],
        }
        return tuple(text.format(listing(nodes, most=4)) for text, nodes in faults.items() if nodes)

    def succeeded(self, run: Run) -> bool:
        return run.scores.recall == 1 and run.scores.misplaced_weight <= self.tolerance


@dataclass(frozen=True, eq=False, repr=False)
class RowsNeeded:
    """The runs made for a question so far, and the answer that they give."""

    question: RowsQuestion
    runs: tuple[Run, ...] = ()

    def successes(self, method: Method = "likelihood") -> dict[int, int]:
        """For each number of rows whose samples are all solved, how many of them succeeded."""
        outcomes: dict[int, list[bool]] = {}
        for run in self.runs:
            if run.method == method:
                outcomes.setdefault(run.rows, []).append(self.question.succeeded(run))
        repeats = self.question.repeats
        return {rows: sum(each) for rows, each in sorted(outcomes.items()) if len(each) == repeats}

    def rows(self, method: Method = "likelihood") -> int | None:
        """The fewest rows that are reliable, or None if no number tried is.

        To rule out luck, twice as many must be reliable too, where that many are allowed.
        """
        wanted = self.question.successes_wanted
        reliable = {rows for rows, count in self.successes(method).items() if count >= wanted}
        sizes = self.question.sizes
        return next((a for a, b in pairwise([*sizes, sizes[-1]]) if {a, b} <= reliable), None)

    def is_settled(self, method: Method) -> bool:
        return self.rows(method) is not None or self.question.sizes[-1] in self.successes(method)

    @property
    def is_complete(self) -> bool:
        return all(map(self.is_settled, self.question.methods))

    def answer(self, method: Method = "likelihood") -> str:
        """Such as "about 4,096 rows"."""
        if rows := self.rows(method):
            return f"{rows:,} rows or fewer" if rows == _FEWEST_ROWS else f"about {rows:,} rows"
        wanted = self.question.successes_wanted
        too_few = [rows for rows, count in self.successes(method).items() if count < wanted]
        if self.is_settled(method):
            return f"more than {too_few[-1]:,} rows"
        return f"over {too_few[-1]:,} rows so far" if too_few else "not known yet"

    def to_frame(self) -> pd.DataFrame:
        """A row for each sample and estimator, with the six metrics."""
        return runs_frame(self.runs)

    def summary(self) -> pd.DataFrame:
        """A row for each number of rows, method and metric: runs, mean, low and high."""
        return summarise(self.to_frame())

    def curve(self, metric: str = "misplaced_weight") -> pd.DataFrame:
        return summarise(self.to_frame(), [metric])

    def to_dict(self) -> dict[str, Any]:
        question = self.question
        return {
            "rows_needed": {method: self.rows(method) for method in question.methods},
            "answers": {method: self.answer(method) for method in question.methods},
            "goal": question.goal,
            "known_cpds": question.known_cpds,
            "seed": question.seed,
            "warnings": question.warnings,
            "complete": self.is_complete,
            "summary": self.summary().to_dict("records"),
            "runs": self.to_frame().to_dict("records"),
        }

    def to_text(self, metric: str = "misplaced_weight") -> str:
        question = self.question
        baseline = "known CPDs" if question.known_cpds else "as many baseline rows"
        lines = [f"To {question.goal}, with {baseline}:"]
        lines += [f"  {sentence(METHOD_NAMES[m])}: {self.answer(m)}" for m in question.methods]
        lines += question.warnings
        if self.runs:
            table = as_text(self.curve(metric), "rows")
            lines += ["", f"{sentence(METRIC_NAMES[metric])}: mean (20%-80%)", table]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.to_text()


def rows_needed(
    network: Network,
    mixture: Mixture,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> RowsNeeded:
    """Answer a ``RowsQuestion``, whose fields are the options. Workers are as in ``run_study``."""
    question = RowsQuestion(network, mixture, **options)
    runs = rows_needed_runs(question, workers=workers, scheduler=scheduler, progress=progress)
    return RowsNeeded(question, tuple(runs))


def rows_needed_runs(
    question: RowsQuestion,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Generator[Run, None, None]:
    """Each run as it finishes. An estimator drops out once its answer is settled."""
    made: list[Run] = []
    with pool(workers, scheduler) as parallel:
        for place, rows in enumerate(question.sizes):
            so_far = RowsNeeded(question, tuple(made))
            methods = [method for method in question.methods if not so_far.is_settled(method)]
            if not methods:
                return
            report = partial(progress, place / len(question.sizes), f"Trying {rows:,} rows")
            tasks = [_trial(question, rows, n, methods).run for n in range(question.repeats)]
            with closing(as_finished(parallel, tasks, report)) as runs:
                for run in runs:
                    made.append(run)
                    yield run


def _trial(question: RowsQuestion, rows: int, repeat: int, methods: Sequence[Method]) -> Trial:
    network, mixture, seed = question.network, question.mixture, question.seed
    return Trial("given", network, mixture, rows, repeat, seed, methods, question.known_cpds)
