"""The mystery mixture: find a hidden mixture from its distribution."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from causalprism.formats.number_entry import parse_whole_number
from causalprism.formats.sources import Upload
from causalprism.model.mixture import Mixture
from causalprism.problems.problem import Problem
from causalprism.problems.saved import problem_from_link, problem_to_link
from causalprism.teaching.blends import contributions
from causalprism.teaching.mystery import LEVELS, Mystery
from causalprism_widgets import links, notebooks
from causalprism_widgets.keeping import Draft, KeepingView
from causalprism_widgets.lessons.figures import stacked
from causalprism_widgets.lessons.sandbox import GivenNetwork
from causalprism_widgets.palette import Colours
from causalprism_widgets.panel import Group, trait
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.lifting import LiftingStepper
from causalprism_widgets.workbench.mixture import MixtureEditor
from causalprism_widgets.workbench.store import ProblemPanel, Store

_MOST_HINTS = 3


class MysteryMixture(Group):
    """Build a guess until it has the hidden mixture's distribution.

    ``level`` is "warm-up", "easy", "medium" or "hard". The same level and seed give everyone the
    same mystery.
    """

    def __init__(self, level: str = "easy", seed: int = 1, **widget: Any) -> None:
        mystery = Mystery(level, seed)
        self.store = Store(mystery.blank)
        self.board = _Board(mystery, self.store, self)
        self.canvas = GivenNetwork(self.store)
        self.editor = _GuessEditor(self.store)
        self.stepper: LiftingStepper | None = None
        """The way to the answer, once it is revealed."""
        super().__init__([self.board, self.canvas, self.editor], "cp-group cp-mystery", **widget)

    @classmethod
    def from_address(cls) -> "MysteryMixture":
        """The mystery that a Voilà page's address names, as in ``?level=hard&seed=7``.

        The address then follows the level and the seed, and the browser keeps the guess.
        """
        panel, asked = cls(), dict(parse_qsl(os.environ.get("QUERY_STRING", "")))
        panel.board.keeps_draft = "VOILA_REQUEST_URL" in os.environ
        panel.board.refresh()
        for name in ("level", "seed"):
            if name in asked:
                panel.board.act(name, value=asked[name])
        return panel

    @trait
    def guess(self) -> Mixture:
        return self.store.problem.mixture

    @trait
    def is_solved(self) -> bool:
        return self.board.mystery.fit(self.guess).verdict == "solved"

    def show_stepper(self, stepper: LiftingStepper | None) -> None:
        old, self.stepper = self.stepper, stepper
        self.children = [self.board, self.canvas, self.editor, *filter(None, [stepper])]
        if old:
            old.close()


class _GuessEditor(MixtureEditor):
    heading = "Your guess"


class _Board(ProblemPanel, KeepingView[Problem]):
    """The choice of mystery, the CPDs, and how well the guess fits."""

    store: Store

    def __init__(self, mystery: Mystery, store: Store, whole: MysteryMixture) -> None:
        self.mystery, self._whole = mystery, whole
        self.hints, self.nodes, self.is_revealed = 0, len(mystery.answer.network), False
        super().__init__(store, "cp-board")

    def render(self) -> str:
        mystery, guess, network = self.mystery, self.problem.mixture, self.problem.network
        parts, goal = contributions(network, guess, self.nodes), mystery.distribution(self.nodes)
        return render(
            "lessons/mystery.html",
            board=self,
            query=self._query,
            link=links.shareable(notebooks.MYSTERY, self._query),
            levels=LEVELS,
            network=network,
            fit=mystery.fit(guess),
            hints=mystery.hints(guess)[: self.hints],
            has_more_hints=self.hints < _MOST_HINTS,
            bars=stacked(parts, guess, Colours.of_problem(self.problem), goal=goal),
        )

    @property
    def _query(self) -> str:
        return f"?level={self.mystery.level}&seed={self.mystery.seed}"

    @property
    def kept_as(self) -> str:  # type: ignore[override]
        return f"mystery{self._query}"

    def kept(self) -> dict[str, Any] | None:
        """Only a guess is worth keeping. The address has the rest."""
        return super().kept() if self.store.present.is_edited else None

    def draft(self) -> Draft:
        return Draft("", problem_to_link(self.problem))

    def restored(self, text: str, files: Mapping[str, Upload]) -> Problem:
        return problem_from_link(text)

    def on_level(self, value: str) -> None:
        self._pose(level=value.strip().lower())

    def on_seed(self, value: str) -> None:
        self._pose(seed=parse_whole_number(value))

    def on_another(self) -> None:
        self._pose(seed=(self.mystery.seed + 1 + secrets.randbelow(9_999)) % 10_000)

    def on_look(self, value: int) -> None:
        self.nodes = value

    def on_hint(self) -> None:
        self.hints = min(self.hints + 1, _MOST_HINTS)

    def on_reveal(self) -> None:
        self.is_revealed = True
        self._whole.show_stepper(LiftingStepper(self.mystery.answer, with_modes=False))

    def _pose(self, **changes: Any) -> None:
        mystery = replace(self.mystery, **changes)
        if mystery != self.mystery:
            self.mystery, self.hints, self.is_revealed = mystery, 0, False
            self.nodes = len(mystery.answer.network)
            self.store.open(mystery.blank)
            self._whole.show_stepper(None)
