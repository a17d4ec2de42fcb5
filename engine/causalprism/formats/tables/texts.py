"""Long columns of Arrow text, worked on as bytes where Arrow's own kernels are slow."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalprism.arrays import Integers

FIRST_ROWS = 1000


def first_bytes(cells: Any) -> Integers:
    """The first byte of each text, or 0 where it is empty."""
    pieces = []
    for texts in pa.chunked_array(pa.array(cells)).chunks:
        kind = "i4" if texts.type == pa.string() else "i8"
        edges = np.frombuffer(texts.buffers()[1], kind)[texts.offset :][: len(texts) + 1]
        data = np.frombuffer(texts.buffers()[2] or b"\0", np.uint8)
        pieces.append(data.take(edges[:-1], mode="clip") * (edges[1:] > edges[:-1]))
    return np.concatenate(pieces)


def distinct_texts(cells: Any) -> tuple[Integers, list[str]]:
    """A few short words are compared as numbers, in half the time that hashing takes."""
    texts = pa.chunked_array(pa.array(cells))
    known = pc.unique(texts[:FIRST_ROWS])
    if len(known) <= 8 and not texts.null_count and pc.max(pc.binary_length(known)).as_py() <= 12:
        keys = list(enumerate(_as_integers(known).T, 1))
        pieces = [
            sum(((heads == head) & (tails == tail)) * np.int8(n) for n, (head, tail) in keys)
            for heads, tails in map(_as_integers, texts.chunks)
        ]
        if (codes := np.concatenate(pieces) - 1).min() >= 0:
            return codes, known.to_pylist()
    coded = texts.dictionary_encode().chunks  # which share one dictionary
    places = [part.indices.fill_null(-1) if part.null_count else part.indices for part in coded]
    kind = np.min_scalar_type(-2 - len(coded[-1].dictionary))
    return np.concatenate(places, dtype=kind), coded[-1].dictionary.to_pylist()


def _as_integers(texts: Any) -> Integers:
    """Two rows of numbers. Arrow's view of a text holds its length, and up to 12 bytes whole."""
    views = np.frombuffer(texts.cast(pa.string_view()).buffers()[1], np.int64).reshape(-1, 2)
    return views[texts.offset :][: len(texts)].T.copy()
