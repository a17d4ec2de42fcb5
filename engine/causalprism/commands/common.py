"""What the subcommands share: refusals, progress, JSON and output files."""

from __future__ import annotations

import argparse
import io
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from causalprism.errors import InputError, OptionNeededError
from causalprism.formats.saving import write_file
from causalprism.progress import Progress, silent

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

REFUSED = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class PrintVersion(argparse.Action):
    """Like argparse's own action, but the version is looked up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *ignored: Any, **more: Any) -> None:
        from causalprism.version import __version__

        print(f"causalprism {__version__}")
        parser.exit()


def exit_status(run: Callable[[], object]) -> int:
    """Run a command. A refusal becomes one message on standard error."""
    if sys.stdout is None:  # it was closed before the start, and files may still be wanted
        sys.stdout = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not end a finished solve
    try:
        run()
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (InputError, OSError) as error:
        print(f"causalprism: {_message(error)}", file=sys.stderr)
        return REFUSED
    except MemoryError:
        print("causalprism: there is not enough memory for this input.", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("causalprism: interrupted.", file=sys.stderr)
        return INTERRUPTED
    return 0


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback that draws a bar if standard error is a terminal and the work takes a while."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:30}| {elapsed}  {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, delay=0.3, miniters=0) as bar:

        def show(done: float, doing: str) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(min(done, 1.0) - bar.n)

        yield show


def print_json(value: object) -> None:
    """Print strict JSON, in which NaN and infinity are null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


def save_all(*saves: Callable[[], object]) -> None:
    """Run each, so that one output that fails does not take the others with it."""
    with ExitStack() as stack:
        for save in reversed(saves):
            stack.callback(save)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    taken = [Path(name).expanduser() for name in inputs if name]
    for name in outputs:
        if name is None:
            continue
        path = Path(name).expanduser()
        folder = path.resolve().parent
        if any(_is_same_file(path, other) for other in taken):
            raise InputError(f"Cannot write {name}: this command also uses that file.")
        if path.is_dir():
            raise InputError(f"Cannot write {name!r}: it is a folder.")
        if not folder.is_dir():
            raise InputError(f"Cannot write {name}: there is no folder {path.parent}.")
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(f"Cannot write {name}: permission denied.")
        taken.append(path)


def report_writer(command: str, path: str | None) -> Callable[..., None]:
    """A function that renders the report of ``command`` from its arguments, and saves it.

    Get it before solving, so that a bad name or a broken install shows at once. Without a
    ``path`` it does nothing.
    """
    if path is None:
        return lambda *arguments, **keywords: None
    from importlib.metadata import entry_points

    # A forgotten name would otherwise turn the next argument, a data file, into the report.
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file, so its name ends in .html; got {path}.")
    try:
        render = entry_points(group="causalprism.reports")[command].load()
    except (KeyError, ImportError) as error:
        raise InputError(f"Cannot load the report ({error}). Install causalprism again.") from error
    return lambda *arguments, **keywords: write_file(path, render(*arguments, **keywords).encode())


def _message(error: Exception) -> str:
    if not isinstance(error, OptionNeededError) or not error.answers:
        return str(error)
    from causalprism.analysis.script import flags

    remedies = (" ".join(flags(option, value)) for _, option, value in error.answers)
    return f"{error.cause} Try {' or '.join(remedies)}"


def _is_same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
