"""The steps by which one effect's impacts are found: what the stepper shows, as plain data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, overload

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.errors import InputError
from causalprism.impact.paper.design import Design
from causalprism.impact.paper.equations import Equations
from causalprism.impact.paper.estimation import sample_at
from causalprism.impact.paper.system import System, build_system
from causalprism.phrases import listing, plural

Kind = Literal["windows", "averages", "system", "rank", "choice", "solve", "expectations", "links"]


@dataclass(frozen=True)
class Step:
    """A cause is given by its position in the walkthrough's ``equations.causes``."""

    kind: Kind
    title: str
    sentence: str
    cause: int | None = None
    """In a choice: the cause whose turn it is."""
    is_kept: bool | None = None
    stand_ins: tuple[int, ...] = ()
    """If it is left out: the kept causes that carry its impact."""


@dataclass(frozen=True, eq=False)
class Walkthrough(Sequence[Step]):
    equations: Equations
    is_full_rank: bool
    order: tuple[int, ...]
    """The causes in falling order of |E[e|c] − E[e]|, as Algorithm 2 takes them."""
    kept: tuple[int, ...]
    """The causes that are solved for, in that order."""
    steps: tuple[Step, ...]

    def __len__(self) -> int:
        return len(self.steps)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | Sequence[Step]:
        return self.steps[index]

    def __repr__(self) -> str:
        return "\n".join(f"{step.title}. {step.sentence}" for step in self)


def walk_through(
    design: Design, effect: str, values: Floats, links: Booleans, lags: int
) -> Walkthrough:
    """``values`` is the effect at the design's points, and ``links`` its significant causes."""
    measured = ~np.isnan(values)
    if not measured.any():
        raise InputError(f"{effect} is never measured at a time with complete windows.")
    system = build_system(sample_at(design, measured))
    values = values[None, measured]
    contrasts = system.sample.contrasts(values)[:, 0]
    order, kept = system.order(contrasts), system.independent(contrasts)
    equations = _equations(design, effect, system, values, contrasts, kept)
    steps = (
        *_setting_up(design, equations),
        *_choosing(system, equations, order, kept),
        *_solving(equations, links, lags),
    )
    kept_in_order = tuple(order[np.isin(order, kept)].tolist())
    return Walkthrough(
        equations, system.inverse is not None, tuple(order.tolist()), kept_in_order, steps
    )


def _equations(
    design: Design, effect: str, system: System, values: Floats, contrasts: Floats, kept: Integers
) -> Equations:
    sample, varying = system.sample, system.varying
    subject_z = sample.subject_z[varying]
    z = subject_z.sum(axis=1)
    right_side = contrasts[varying] / system.scale[varying]
    alpha = np.full(len(varying), np.nan)
    alpha[kept] = np.linalg.solve(system.matrix[np.ix_(kept, kept)], right_side[kept])
    return Equations(
        effect=effect,
        causes=tuple(design.causes[cause] for cause in varying),
        n=sample.times,
        subjects=len(sample.starts),
        z=z,
        w=sample.subject_w[varying].sum(axis=1),
        overlaps=system.overlaps[np.ix_(varying, varying)],
        chance=system.chance[np.ix_(varying, varying)],
        mean=float(values.mean()),
        conditional_means=(contrasts[varying] + subject_z @ sample.means(values)[0]) / z,
        shifts=contrasts[varying] / z,
        matrix=system.matrix,
        right_side=right_side,
        alpha=alpha,
    )


def _setting_up(design: Design, equations: Equations) -> Iterator[Step]:
    effect, causes = equations.effect, equations.causes
    silent = len(design.causes) - len(causes)
    yield Step(
        "windows",
        "Mark the windows",
        f"Each event opens a window in which it may move {effect}, and we use the "
        f"{plural(equations.n, 'time')} at which {effect} is measured and every window is "
        "complete, since an incomplete one could hide an event."
        + f" No equation is possible for {plural(silent, 'cause')} whose count never varies."
        * bool(silent),
    )
    if not causes:
        return
    largest = int(np.abs(equations.shifts).argmax())
    yield Step(
        "averages",
        "Compare averages",
        f"{effect} averages {equations.mean:.4g} in all and "
        f"{equations.conditional_means[largest]:.4g} during {causes[largest]}, but such a "
        "difference is not yet an impact, because other events fall in the same windows.",
        largest,
    )
    yield Step(
        "system",
        "Set up A·α = B",
        "Each cause gives one equation: its apparent impact B, the shift scaled to one event, is "
        "its own impact plus a share of every other. A holds those shares, counted from how "
        "windows overlap.",
    )


def _choosing(
    system: System, equations: Equations, order: Integers, kept: Integers
) -> Iterator[Step]:
    if not equations.causes:
        return
    if system.inverse is not None:
        yield Step(
            "rank",
            "Check the rank",
            "A has full rank, so no cause mimics the others, Algorithm 2 has nothing to leave "
            "out, and by Theorem A.1 the one solution is the impacts.",
        )
        return
    yield Step(
        "rank",
        "Check the rank",
        "A is singular, so some causes cannot be told apart, and Algorithm 2 picks an independent "
        f"set, starting with those after which {equations.effect} is furthest from its mean.",
    )
    stand_ins = system.stand_ins(kept)
    for c in order.tolist():
        cause, others = equations.causes[c], stand_ins.get(int(system.varying[c]))
        if others is None:
            sentence = (
                f"{cause} comes next, with a shift of {equations.shifts[c]:+.4g}, and is kept, "
                "because the kept causes still have full rank with it."
            )
            yield Step("choice", f"Keep {cause}", sentence, c, True)
        else:
            places = tuple(np.searchsorted(system.varying, others).tolist())
            names = listing(equations.causes[x] for x in places) or "the kept causes"
            sentence = (
                f"{cause} is left out, because it adds nothing to {names}: the data cannot say "
                "how the impact is divided among them."
            )
            yield Step("choice", f"Leave out {cause}", sentence, c, False, places)


def _solving(equations: Equations, links: Booleans, lags: int) -> Iterator[Step]:
    if not equations.causes:
        return
    largest = int(np.nanargmax(np.abs(equations.alpha)))
    yield Step(
        "solve",
        "Solve for the impacts",
        "Solving the equations together takes each overlap back out, which turns the apparent "
        f"{equations.right_side[largest]:+.4g} of {equations.causes[largest]} into an impact of "
        f"{equations.alpha[largest]:+.4g} for each event.",
        largest,
    )
    yield Step(
        "expectations",
        "Take the other causes away",
        f"By Corollary A.1, subtracting the impacts shows that {equations.effect} would average "
        f"{equations.baseline:.4g} with no cause present, and what it would with each cause alone.",
    )
    yield Step(
        "links",
        "Tell links from noise",
        f"With errors that allow for noise lasting {plural(lags, 'step')}, and a correction for "
        f"testing many impacts at once, {links.sum():,} of the {len(links):,} on "
        f"{equations.effect} can be told from zero.",
    )
