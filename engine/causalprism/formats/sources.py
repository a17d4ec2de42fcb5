"""Where a reader's bytes come from: a path, or an upload."""

import gzip
import io
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from causalprism import limits
from causalprism.errors import InputError, OptionNeededError

_BEST_RATIO = 1032  # of deflate


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory, with the name that the user knows it by."""

    name: str
    data: bytes = field(repr=False)

    @property
    def suffix(self) -> str:
        """The ending that tells the format, such as ``.csv`` for ``Rows.CSV.gz``."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix


Source = str | os.PathLike[str] | Upload


def load(source: Source) -> Upload:
    """The name and the unpacked bytes of a source."""
    if isinstance(source, Upload):
        name, data = source.name, bytes(source.data)
        limits.require_within(limits.UPLOAD_BYTES, len(data), f"bytes in {name}")
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        try:
            name, data = path.name, path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    else:
        raise InputError(f"Expected the path of a file, not a {type(source).__name__}.")
    with naming(name):
        data = _unpacked(data) if data.startswith(b"\x1f\x8b") else data
        if not data:
            raise InputError("The file is empty.")
    return Upload(name, data)


def decoded(data: bytes) -> str:
    """Text in UTF-8, in Windows-1252, or in what its byte-order mark says."""
    from bs4 import UnicodeDammit  # slow to import, and DataFrames need none of it

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("This is not a text file. If it should be one, save it again as UTF-8.")
    return text


def as_utf8(data: bytes) -> bytes:
    """The text that ``decoded`` gives, in UTF-8. Plain ASCII already is, and is not copied."""
    return data if data.isascii() and b"\0" not in data else decoded(data).encode()


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of a file, or of a place in it, before any refusal."""
    try:
        yield
    except OptionNeededError as error:
        raise OptionNeededError(f"{name}: {error.cause}", error.answers) from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Write all of ``data`` or nothing, so that a failure leaves an older file as it was."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # a pipe or a device, which must not be replaced
            return
        target = target.resolve()
        # A file from a private temporary folder would stay private on Windows.
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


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
