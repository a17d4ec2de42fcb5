"""The different ways in which people and programs spell the same name or number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

import numpy as np

NO_VALUE = (
    r"(?i)\s*(|\.|\?+|[-–—]+|\\n|[(<\[]?(n[./]?[ad]\.?|-?nan|nat|null|none|missing)[)>\]]?"
    r"|\(blank\)|undet(ermined|\.)|undefined|not (determined|available|measured|recorded)"
    r"|no data|-?1\.#(qnan|ind)0*|na_[a-z]+_"
    r"|#\S+[!?]|#n/?[adv]( n/a)?|#div/0|###+|err:\d+)\s*"  # a spreadsheet's errors, in any language
)
"""What stands for "no value", wherever it is not the name of a state."""

_NO_VALUE = re.compile(NO_VALUE)
_INITIALS: dict[object, str] = {"y": "yes", "n": "no", "t": "true", "f": "false"}
_NUMBER = re.compile(r"[-+−]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2},[0-9]{3}\s*")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff1d\uff0b\uff0d\uff20]")


def is_missing(text: str) -> bool:
    return bool(_NO_VALUE.fullmatch(text))


def cell_text(value: object) -> str:
    """A typed cell as a spreadsheet shows it: ``1.0`` is ``1``, and an empty cell is blank."""
    if value is None:
        return ""
    if isinstance(value, float | np.floating) and abs(float(value)) < 1e15:
        return str(value).removesuffix(".0")
    return str(value)


def defused(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if _FORMULA.match(text) and number(text) is None else text


def number(text: str) -> Decimal | None:
    """The exact value of a number with a decimal point or comma, or None for other text."""
    text = text.strip()
    return Decimal(text.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(text) else None


def folded(text: str) -> str:
    """A name without its case and spaces, or the apostrophe that ``defused`` adds."""
    if text.startswith("'") and _FORMULA.match(text, 1):
        text = text[1:]
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def loose(text: str) -> object:
    """What is left of a name without its case and spaces, or the spelling of its number."""
    value = None if _THOUSANDS.fullmatch(text) else number(text)  # 1,000 is not the state 1
    return folded(text) if value is None else value


def state_key(text: str) -> object:
    """Likewise, with Y for yes and the like spelt out."""
    key = loose(text)
    return _INITIALS.get(key, key)


def identifier(text: str) -> str:
    """A column's name without its case, spaces, and the marks that programs put for spaces."""
    return re.sub(r"[._]", "", folded(text))


class Matcher:
    """Finds a name among ``names``: exactly first, then under each of ``keys`` in turn."""

    def __init__(self, names: Iterable[str], keys: Sequence[Callable[[str], object]]) -> None:
        self._names = list(names)
        self._keys: list[Callable[[str], object]] = [str, str.strip, *keys]
        self._positions: dict[int, dict[object, list[int]]] = {}

    def find(self, text: str) -> list[int]:
        """The positions of the closest matches. More than one means that it is ambiguous."""
        for rank, key in enumerate(self._keys):
            if rank not in self._positions:  # most names match exactly, and need no looser key
                positions = defaultdict(list)
                for position, name in enumerate(self._names):
                    positions[key(name)].append(position)
                self._positions[rank] = positions
            if found := self._positions[rank].get(key(text)):
                return found
        return []
