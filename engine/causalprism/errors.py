"""The ways in which a call ends without a result."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Answer(NamedTuple):
    """Giving ``option`` this ``value`` is a likely remedy. ``label`` says so on a button."""

    label: str
    option: str
    value: Any


class InputError(ValueError):
    """A refusal of the user's input. The message names the cause."""

    answers: tuple[Answer, ...] = ()

    @property
    def cause(self) -> str:
        """The message, without any remedies."""
        return str(self.args[0])


class OptionNeededError(InputError):
    """A refusal that one of the ``answers`` would settle. Each front end words them its own way."""

    def __init__(self, cause: str, answers: Sequence[Answer]) -> None:
        super().__init__(cause, answers)
        self.answers = tuple(answers)

    def __str__(self) -> str:
        options = " or ".join(f"{option}={value!r}" for _, option, value in self.answers)
        return f"{self.cause} Pass {options}." if options else self.cause


class Cancelled(Exception):
    """Raised by a progress callback to stop the solve that called it."""
