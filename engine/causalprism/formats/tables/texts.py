"""Long columns of Arrow text, worked on as bytes where Arrow's own kernels are slow."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causalprism.arrays import Integers

FIRST_ROWS = 1000


def first_bytes(cells: Any) -> Integers:
    """The first byte of each text, or 0 where it is empty."""
    pieces = map(_layout, pa.chunked_array(pa.array(cells)).chunks)
    return np.concatenate([data.take(starts) * (lengths > 0) for data, starts, lengths in pieces])


def distinct_texts(cells: Any) -> tuple[Integers, list[str]]:
    """Words of up to seven bytes are compared as numbers, in half the time that hashing takes."""
    texts = pa.chunked_array(pa.array(cells))
    known = pc.unique(texts[:FIRST_ROWS])
    if len(known) <= 20 and not texts.null_count and (keys := _as_integers(known)).all():
        pieces = [
            sum((numbers == key).view(np.int8) * np.int8(n) for n, key in enumerate(keys, 1))
            for numbers in map(_as_integers, texts.chunks)
        ]
        if (codes := np.concatenate(pieces) - 1).min() >= 0:
            return codes, known.to_pylist()
    coded = texts.dictionary_encode().chunks  # which share one dictionary
    places = [part.indices.fill_null(-1) if part.null_count else part.indices for part in coded]
    kind = np.min_scalar_type(-2 - len(coded[-1].dictionary))
    return np.concatenate(places, dtype=kind), coded[-1].dictionary.to_pylist()


def _as_integers(texts: Any) -> Integers:
    """Each text's bytes as one number, with a 1 below them. Zeros, if some text is too long."""
    data, starts, lengths = _layout(texts)
    if lengths.max(initial=0) > 7:
        return np.zeros(len(texts), np.int64)
    numbers = np.ndarray(len(data) - 7, "<i8", data, strides=1)[starts.astype(np.intp)]
    numbers <<= 8
    numbers |= 1
    numbers <<= 56 - 8 * lengths
    return numbers


def _layout(texts: Any) -> tuple[Any, Integers, Integers]:
    """The bytes of all texts, with eight zeros after them; and each text's start and length."""
    kind = "i4" if texts.type == pa.string() else "i8"
    edges = np.frombuffer(texts.buffers()[1], kind)[texts.offset :][: len(texts) + 1]
    data = np.frombuffer(texts.buffers()[2], np.uint8)[: edges[-1]]
    return np.concatenate([data, np.zeros(8, np.uint8)]), edges[:-1], edges[1:] - edges[:-1]
