"""What the paper's method needs of the rows: a graph, and a state in every cell."""

from dataclasses import replace

import numpy as np

from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.model.rows import MISSING, Observations, Rows
from causalprism.phrases import listing, plural


def complete_categories(observations: Observations) -> Observations:
    """The observations without their incomplete rows. Refuses what only the default can solve."""
    if observations.graph is None:
        raise InputError("Lifting needs a graph. The default method can learn one.")
    if covariates := [one.name for one in observations.variables if one.is_covariate]:
        raise InputError(
            f"Lifting takes no covariates. Leave out {listing(covariates)}, or use the default."
        )
    if uncut := [one.name for one in observations.variables if not one.states]:
        raise OptionNeededError(
            f"Lifting takes only categories, so the numbers in {listing(uncut)} need cutting.",
            [Answer("Cut into 3 levels", "levels", 3)],
        )
    notes = list(observations.notes)
    baseline = observations.baseline and _complete(observations.baseline, notes)
    mixed = _complete(observations.mixed, notes)
    return replace(observations, mixed=mixed, baseline=baseline, notes=tuple(notes))


def _complete(rows: Rows, notes: list[str]) -> Rows:
    blanks = {n: rows.is_blank(n) for n, codes in rows.codes.items() if codes.max() == MISSING}
    if not blanks:
        return rows
    worst = sorted(blanks, key=lambda node: -blanks[node].sum())
    where = f"cells are blank or NA in {listing(f'{n} ({blanks[n].sum():,})' for n in worst)}"
    kept = np.flatnonzero(~np.any(list(blanks.values()), axis=0))
    if not len(kept):
        raise InputError(f"{rows.name} has no rows to use: {where}.")
    dropped = len(rows) - len(kept)
    notes.append(f"{rows.name}: left out {plural(dropped, 'incomplete row')}, as {where}.")
    return replace(rows.take(kept), left_out=rows.left_out + dropped)
