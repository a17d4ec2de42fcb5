"""Examples, undo, and keeping work: files, links and the browser's draft."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import msgspec

from causalprism.formats.networks.bif import bif_caveat
from causalprism.formats.sources import Upload
from causalprism.model.random_problems import random_mixture, random_network
from causalprism.phrases import listing, plural
from causalprism.problems.examples import EXAMPLES, example
from causalprism.problems.files import problem_text, read_problem
from causalprism.problems.network_files import MODEL_SUFFIXES
from causalprism.problems.pending_rows import Cells, PendingRows
from causalprism.problems.problem import Problem
from causalprism.problems.saved import problem_from_link, problem_to_link
from causalprism_widgets import links, notebooks
from causalprism_widgets.jobs import Job
from causalprism_widgets.keeping import Draft, KeepingView
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.handout import handout
from causalprism_widgets.view import Download, Link, file_name
from causalprism_widgets.workbench.store import ProblemPanel, Shown, Store


class Toolbar(ProblemPanel, KeepingView[Problem]):
    """With ``keep_draft``, the browser keeps each edit and restores it after a reload."""

    store: Store
    kept_as = "problem"

    def __init__(self, problem: Shown = None, *, keep_draft: bool = False, **widget: Any) -> None:
        self.keeps_draft = keep_draft
        self.job = Job(self)
        self._examples = {name: example(name).title for name in EXAMPLES}
        self._linked: tuple[Problem | None, str] = (None, "")
        super().__init__(problem, "cp-toolbar", **widget)

    def render(self) -> str:
        return render(
            "workbench/toolbar.html",
            toolbar=self,
            examples=self._examples,
            accept=",".join([*MODEL_SUFFIXES, ".gz"]),
        )

    def draft(self) -> Draft:
        """The problem as a link holds it and, after a space, any red rows."""
        red = {name: rows.waiting().cells for name, rows in self.store.unapplied.items()}
        text = self._code() + (f" {msgspec.json.encode(red).decode()}" if red else "")
        return Draft(self.problem.title if self.problem.network else "", text)

    def restored(self, text: str, files: Mapping[str, Upload]) -> Problem:
        code, _, red = text.partition(" ")
        problem = problem_from_link(code)
        for name, cells in msgspec.json.decode(red or "{}", type=dict[str, Cells]).items():
            self.store.pending[name] = PendingRows(problem.network[name].cpd, cells)
        return problem

    def on_example(self, name: str) -> None:
        self.store.open(example(name))

    def on_blank(self) -> None:
        self.store.open(Problem())

    def on_random(self) -> None:
        network = random_network(5, states=(2, 3))
        mixture = random_mixture(network, targets=(2, 4), size=(1, 3))
        self.store.open(Problem.of(network, mixture, title="A random problem"))

    def on_title(self, value: str) -> None:
        self.store.edit(lambda problem: replace(problem, title=value.strip() or Problem.title))

    def on_open(self, file: Upload) -> None:
        self.store.open(read_problem(file))
        self.tell(f"Opened {file.name}, with {plural(len(self.problem.network), 'node')}.")

    def on_save(self, suffix: str) -> Download:
        if suffix == ".bif" and (caveat := bif_caveat(self.problem.network)):
            self.tell(caveat, "warn")
        self._warn_of_red_rows("file")
        text = problem_text(self.problem, suffix)
        return Download(file_name(self.problem.title, suffix), text.encode())

    def on_handout(self) -> None:
        self._warn_of_red_rows("handout")
        problem = self.problem
        name = file_name(f"{problem.title} handout", ".html")
        self.job.start(
            lambda progress: handout(problem, progress=progress),
            lambda page: self.offer(Download(name, page.encode())),
        )

    def on_cancel(self) -> None:
        self.job.cancel()

    def on_link(self) -> Link:
        self._warn_of_red_rows("link")
        return Link(links.shareable(notebooks.APP, links.PROBLEM + self._code()))

    def on_open_link(self, value: str) -> None:
        if value.strip():
            code = "".join(unquote(value).rpartition(links.PROBLEM)[2].split())
            self.store.open(problem_from_link(code))
            ways = "Undo or Recent" if self.keeps_draft else "Undo"
            self.tell(f"Opened the linked problem. {ways} returns to what you had.")

    def _code(self) -> str:
        if self._linked[0] is not self.problem:
            self._linked = (self.problem, problem_to_link(self.problem))
        return self._linked[1]

    def _warn_of_red_rows(self, made: str) -> None:
        if names := listing(self.store.unapplied):
            self.tell(
                f"The red rows of {names} are not applied, so the {made} holds the last "
                "numbers that summed to 1. Correct them, and make it again.",
                "warn",
            )
