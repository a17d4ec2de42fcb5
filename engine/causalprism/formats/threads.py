"""Sharing column work among cores, which Arrow's kernels allow."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")
_FEWEST_ROWS = 100_000


def each(work: Callable[[_Item], _Outcome], items: Iterable[_Item], *, rows: int) -> list[_Outcome]:
    """``map``, on threads if there are enough ``rows`` to repay them."""
    if rows < _FEWEST_ROWS:
        return list(map(work, items))
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return list(pool.map(work, items))
