"""A refusal that an option would settle, which each front end words in its own way."""

from collections.abc import Mapping

from causalprism.errors import InputError


class OptionNeededError(InputError):
    """``cause`` says what is wrong, and giving ``option`` the ``value`` is the likely remedy."""

    def __init__(self, cause: str, option: str, value: str | int | Mapping[str, str]) -> None:
        super().__init__(cause, option, value)
        self.cause, self.option, self.value = cause, option, value

    def __str__(self) -> str:
        return f"{self.cause} Pass {self.option}={self.value!r}."
