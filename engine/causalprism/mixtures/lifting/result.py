"""What a lifting run returns, or raises when it has no answer."""

from dataclasses import dataclass
from typing import Any

from causalprism.errors import InputError
from causalprism.mixtures.lifting.steps import Finish, Lift, Step, finish_of
from causalprism.mixtures.result import Result
from causalprism.model.network import Network


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LiftingResult(Result):
    """A mixture, with every step that led to it."""

    network: Network
    steps: tuple[Step, ...]

    @property
    def systems(self) -> list[Lift]:
        """The steps that are linear systems."""
        return [step for step in self.steps if isinstance(step, Lift)]

    @property
    def finish(self) -> Finish:
        """The last step, with the verdict on the answer."""
        return finish_of(self.steps)

    def remarks(self) -> tuple[str, ...]:
        return (self.finish.explanation, *self.notes)

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "verdict": self.finish.verdict}


class NotRecoverable(InputError):
    """The problem is well formed, but it breaks an assumption and lifting finds no mixture.

    ``steps`` holds the run up to that point.
    """

    def __init__(self, message: str, steps: tuple[Step, ...] = ()) -> None:
        super().__init__(message)
        self.steps = steps
