"""Putting bytes in a file without risk to what it held."""

import os
import shutil
import uuid
from pathlib import Path

from causalprism.errors import InputError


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
