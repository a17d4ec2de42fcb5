"""A refusal that one choice would settle, which a page can put as a question."""

from collections.abc import Sequence
from typing import NamedTuple

from causalprism.errors import InputError


class Answer(NamedTuple):
    """Giving the ``option`` of ``impacts`` this ``value`` is a likely remedy."""

    label: str
    option: str
    value: str | bool


class UnclearTimesError(InputError):
    """``advice`` is for those who cannot be shown the ``answers``."""

    def __init__(self, cause: str, answers: Sequence[Answer], advice: str = "") -> None:
        super().__init__(cause, answers, advice)
        self.cause, self.answers, self.advice = cause, tuple(answers), advice

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}".rstrip()
