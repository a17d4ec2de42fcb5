"""Reading an uploaded table, which may be a workbook whose sheet has yet to be chosen."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from causalprism.errors import OptionNeededError
from causalprism.formats.sources import Upload
from causalprism.progress import Progress

T = TypeVar("T")


class Workbook(NamedTuple):
    """An upload that waits for one of its ``sheets`` to be chosen."""

    file: Upload
    sheets: list[str]


def read_or_ask(file: Upload, read: Callable[[], T], progress: Progress) -> T | Workbook:
    progress(0, f"Reading {file.name}")
    try:
        return read()
    except OptionNeededError as question:
        if {answer.option for answer in question.answers} != {"sheet"}:
            raise
        return Workbook(file, [answer.value for answer in question.answers])
