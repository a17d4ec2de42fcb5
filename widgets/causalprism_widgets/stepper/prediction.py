"""Predict first: a student's guesses at each system's solution."""

from causalprism.errors import InputError
from causalprism.formats.number_entry import parse_number

_CLOSE_ENOUGH = 0.005


class Prediction:
    def __init__(self, is_on: bool) -> None:
        self.is_on = is_on
        self._typed: dict[int, dict[int, str]] = {}
        self._revealed: set[int] = set()

    def hides(self, place: int) -> bool:
        return self.is_on and place not in self._revealed

    def typed(self, place: int, row: int) -> str:
        return self._typed.get(place, {}).get(row, "")

    def guess(self, place: int, row: int, text: str) -> None:
        self._typed.setdefault(place, {})[row] = text.strip()

    def reveal(self, place: int) -> None:
        guesses = [parse_number(text) for text in self._typed.get(place, {}).values() if text]
        if not guesses:
            raise InputError("Type a guess first. A box left empty counts as 0.")
        self._revealed.add(place)

    def is_right(self, place: int, row: int, answer: float) -> bool:
        return abs(parse_number(self.typed(place, row) or "0") - answer) <= _CLOSE_ENOUGH
