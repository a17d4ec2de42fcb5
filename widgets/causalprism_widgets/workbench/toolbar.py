"""Examples, undo, and keeping work: files, links and the browser's draft."""

from dataclasses import replace

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism.model.random_problems import random_mixture, random_network
from causalprism.phrases import plural
from causalprism.problems.examples import EXAMPLES, example
from causalprism.problems.files import problem_text, read_problem
from causalprism.problems.network_files import GRAPH_SUFFIXES, NETWORK_SUFFIXES
from causalprism.problems.problem import Problem
from causalprism.problems.saved import problem_from_link, problem_to_link
from causalprism_widgets.jobs import Job
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.handout import handout
from causalprism_widgets.view import Download, Link, file_name
from causalprism_widgets.workbench.store import ProblemPanel, Store


class Toolbar(ProblemPanel):
    """With ``keep_draft``, the browser keeps each edit and restores it after a reload."""

    def __init__(self, problem: Problem | Store | None = None, *, keep_draft: bool = False) -> None:
        self.keeps_draft = keep_draft
        self.job = Job(self)
        self._examples = {name: example(name).title for name in EXAMPLES}
        store = Store.of(problem)
        # Until something changes there is no draft, or the opening example would overwrite one.
        self._draft = (store.problem, "")
        super().__init__(store, "cp-toolbar")

    def render(self) -> str:
        if self.keeps_draft and self.problem is not self._draft[0]:
            self._draft = (self.problem, problem_to_link(self.problem))
        return render(
            "workbench/toolbar.html",
            toolbar=self,
            examples=self._examples,
            draft=self._draft[1],
            accept=",".join(NETWORK_SUFFIXES + GRAPH_SUFFIXES + (".gz",)),
        )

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

    def on_undo(self) -> None:
        self.store.undo()

    def on_redo(self) -> None:
        self.store.redo()

    def on_open(self, file: Upload) -> None:
        self.store.open(read_problem(file))
        self.tell(f"Opened {file.name}, with {plural(len(self.problem.network), 'node')}.")

    def on_save(self, suffix: str) -> Download:
        text = problem_text(self.problem, suffix)
        return Download(file_name(self.problem.title, suffix), text.encode())

    def on_handout(self) -> None:
        problem = self.problem
        name = file_name(f"{problem.title} handout", ".html")
        self.job.start(
            lambda progress: handout(problem, progress=progress),
            lambda page: self.offer(Download(name, page.encode())),
        )

    def on_cancel(self) -> None:
        self.job.cancel()

    def on_link(self) -> Link:
        code = problem_to_link(self.problem)
        if len(code) > limits.LINK_BYTES:
            raise InputError(
                f"A link holds at most {limits.LINK_BYTES:,} characters, and this problem needs "
                f"{len(code):,}. Save it as a file."
            )
        return Link(code)

    def on_open_link(self, value: str) -> None:
        if value.strip():
            self.store.open(problem_from_link("".join(value.rpartition("#problem=")[2].split())))
            self.tell("Opened the linked problem. Undo returns to what you had.")

    def on_restore(self, draft: str) -> None:
        try:
            self.store.open(problem_from_link(draft), can_undo=False)
        except InputError as fault:
            raise InputError(f"The draft in this browser could not be restored. {fault}") from fault
