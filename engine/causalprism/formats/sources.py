"""Where a reader's bytes come from: a path, or an upload."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from causalprism import limits
from causalprism.errors import InputError, OptionNeededError

_BEST_RATIO = 1032  # of deflate


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory, with the name that the user knows it by."""

    name: str
    data: bytes = field(repr=False)


Source = str | os.PathLike[str] | Upload


class Survey(NamedTuple):
    """What one pass over a file's bytes shows."""

    is_ascii: bool
    quotes: int


class File:
    """Bytes that stay where they are until they are read, as a screen may not fit in memory."""

    def __init__(self, name: str, content: Any) -> None:
        self.name = name
        self._content = pa.BufferReader(content) if isinstance(content, bytes) else content
        self.size: int = self._content.size()
        self.start: bytes = self._content.read_at(min(self.size, 2**16), 0)

    @property
    def suffix(self) -> str:
        """The ending that tells the format, such as ``.csv`` for ``Rows.CSV.gz``."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    def seekable(self) -> Any:
        self._content.seek(0)
        return self._content

    def stream(self) -> Any:
        """From the start, with a position of its own. Closing it leaves the file open."""
        return self._content.get_stream(0, self.size)

    @cached_property
    def survey(self) -> Survey:
        lowest, quotes = 1, 0
        for piece in iter(partial(self.stream().read, 2**18), b""):
            codes = np.frombuffer(piece, np.int8)  # in which all but ASCII is negative
            lowest = min(lowest, codes.min())
            quotes += int(np.count_nonzero(codes == ord('"'))) if b'"' in piece else 0
        return Survey(lowest > 0, quotes)

    def text(self) -> str:
        """Text in UTF-8, in Windows-1252, or in what its byte-order mark says."""
        from bs4 import UnicodeDammit  # slow to import, and DataFrames need none of it

        data = self.seekable().read()
        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        if text is None or "\0" in text:
            raise InputError(
                "This is not a text file. If it should be one, save it again as UTF-8."
            )
        return text

    def in_utf8(self) -> "File":
        """Plain ASCII already is, and is not copied."""
        return self if self.survey.is_ascii else File(self.name, self.text().encode())


@contextmanager
def opened(source: Source) -> Iterator[File]:
    """A source, unpacked. Any refusal while it is open starts with its name."""
    if isinstance(source, Upload):
        name, content = source.name, pa.BufferReader(source.data)
        limits.require_within(limits.UPLOAD_BYTES, content.size(), f"bytes in {name}")
    elif isinstance(source, str | os.PathLike):
        name = (path := Path(source).expanduser()).name
        try:  # a pipe can be read only once
            content = pa.OSFile(str(path)) if path.is_file() else pa.BufferReader(path.read_bytes())
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise InputError(f"Cannot read {source}: {reason}.") from error
    else:
        raise InputError(f"Expected the path of a file, not a {type(source).__name__}.")
    with content, naming(name):
        file = File(name, content)
        if file.start.startswith(b"\x1f\x8b"):
            file = File(name, _unpacked(file.seekable().read()))
        if not file.size:
            raise InputError("The file is empty.")
        yield file


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of a file, or of a place in it, before any refusal."""
    try:
        yield
    except OptionNeededError as error:
        raise OptionNeededError(f"{name}: {error.cause}", error.answers) from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def require_unpacked_size(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise InputError(f"It unpacks to more than the limit of {limits.UNPACKED_BYTES:,} bytes.")


def _unpacked(data: bytes) -> bytes:
    # A gzip file ends with its size, which gives a quick refusal. That may understate, so the
    # pieces are counted as well.
    if limits.UNPACKED_BYTES < int.from_bytes(data[-4:], "little") <= _BEST_RATIO * len(data):
        limit = f"the limit of {limits.UNPACKED_BYTES:,} bytes"
        raise InputError(f"It unpacks to more than {limit}, or is cut short.")
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while piece := file.read(2**22):
                unpacked.write(piece)
                require_unpacked_size(unpacked.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("The compressed file is damaged or cut short.") from error
    return unpacked.getvalue()
