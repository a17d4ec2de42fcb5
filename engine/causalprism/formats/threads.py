"""Sharing column work among cores, which Arrow's kernels allow."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")
_FEWEST_ROWS = 100_000


class once(Generic[_Outcome]):  # noqa: N801
    """Like ``cached_property``, whose one lock for all objects stalls threads in Python 3.11."""

    def __init__(self, work: Callable[[Any], _Outcome]) -> None:
        self._work = work

    def __get__(self, owner: object, _: type | None = None) -> _Outcome:
        outcome = vars(owner)[self._work.__name__] = self._work(owner)
        return outcome


def each(work: Callable[[_Item], _Outcome], items: Iterable[_Item], *, rows: int) -> list[_Outcome]:
    """``map``, on threads if there are enough ``rows`` to repay them."""
    if rows < _FEWEST_ROWS:
        return list(map(work, items))
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return list(pool.map(work, items))
