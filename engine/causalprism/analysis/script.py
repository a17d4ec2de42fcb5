"""The files and options of one analysis: listed for a report, or written as a command or script."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from causalprism.columns.roles import Reading

__all__ = ["Reading", "Script", "Solving", "flags"]

_FLAGS = {"columns": "--column", "covariates": "--covariate"}


@dataclass(frozen=True, kw_only=True)
class Solving:
    """The options of ``solve``."""

    method: str = "likelihood"
    resamples: int = 0
    seed: int = 0
    epsilon: float | None = None
    delta: float | None = None

    def options(self) -> dict[str, Any]:
        """Those that differ from the defaults."""
        defaults = vars(Solving())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


@dataclass(frozen=True)
class Script:
    network: str | None
    mixed: str
    baseline: str | None
    reading: Reading
    solving: Solving

    def inputs(self) -> dict[str, str]:
        """The files, without their folders, as a report lists them."""
        paths = {"Network": self.network, "Mixed": self.mixed, "Baseline": self.baseline}
        return {role: PurePath(path).name for role, path in paths.items() if path}

    def settings(self) -> dict[str, str]:
        """The options that shaped the result, as a report lists them."""
        reading, solving = self.reading, self.solving
        settings = {
            "Method": solving.method,
            "Condition column": reading.condition,
            "Control": ", ".join(reading.control),
            "Counts column": reading.counts,
            "Covariates": ", ".join(reading.covariates),
            "Depth column": "none" if reading.depth is False else reading.depth,
            "Sheet": reading.sheet,
            "Baseline sheet": reading.baseline_sheet,
            "Columns": ", ".join(_values(reading.columns, " = ")),
            "Levels": reading.levels and ", ".join(_values(reading.levels, " = ")),
            "Resamples": solving.resamples or None,
            "Seed": solving.seed if solving.method == "likelihood" else None,
            "Epsilon": solving.epsilon,
            "Delta": solving.delta,
        }
        return {name: str(value) for name, value in settings.items() if value not in (None, "", {})}

    def command(self) -> str:
        """The command line for a POSIX shell."""
        files = [_path(name) for name in (self.network, self.mixed) if name]
        parts = [shlex.join(["causalprism", "disentangle", *files])]
        parts += flags("baseline", _path(self.baseline)) if self.baseline else []
        for name, value in (self.reading.options() | self.solving.options()).items():
            parts += flags(name, value)
        return " \\\n    ".join([*parts, "--report report.html"])

    def python(self) -> str:
        """A script that leaves the answer in ``result``, or by condition in ``results``."""
        options = {"baseline": _path(self.baseline)} if self.baseline else {}
        options |= self.reading.options() | self.solving.options()
        model = f"cp.read_model({_path(self.network)!r})" if self.network else "None"
        arguments = [model, repr(_path(self.mixed))]
        arguments += [f"{name}={value!r}" for name, value in options.items()]
        call = "(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
        if self.reading.condition is None:
            return f"import causalprism as cp\n\nresult = cp.disentangle{call}\nprint(result)"
        return (
            f"import causalprism as cp\n\nresults = cp.disentangle_conditions{call}\n"
            "for condition, result in results.items():\n    print(condition, result, sep='\\n')"
        )


def flags(option: str, value: object) -> list[str]:
    """An option of the library as the command takes it, quoted for a POSIX shell."""
    flag = _FLAGS.get(option, f"--{option.replace('_', '-')}")
    if isinstance(value, bool):
        return [flag if value else "--month-first" if option == "day_first" else f"--no-{flag[2:]}"]
    # Only an equals sign keeps a value that starts with a dash from being read as an option.
    return [
        f"{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"
        for text in _values(value, "=")
    ]


def _values(value: object, equals: str) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}{equals}{one}" for key, item in value.items() for one in _values(item, "")]
    return [str(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _path(name: str) -> str:
    """A file's name, which cannot be taken for an option or a home folder."""
    return f"./{name}" if name.startswith(("-", "~")) else name
