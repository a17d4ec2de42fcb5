"""One effect's system A·α = B in the paper's own terms, with the origin of every number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalprism.arrays import Floats
from causalprism.derivation import Derivation, Term
from causalprism.phrases import plural
from causalprism.timeseries.candidates import Cause

_MOST_TERMS = 3


@dataclass(frozen=True, eq=False)
class Equations:
    """Arrays run over ``causes``, which are the candidates that have an equation."""

    effect: str
    causes: tuple[Cause, ...]
    n: int
    """|T(e)|: the times at which the effect is measured and all windows are complete."""
    subjects: int
    z: Floats
    """|T(e|c)|: those times at which the cause's window holds its event."""
    w: Floats
    """N(e|c): the events in the cause's window, summed over all those times."""
    overlaps: Floats
    """N(e|c, x)."""
    chance: Floats
    """z_c·w_x/n, summed over subjects."""
    mean: float
    """E[e]."""
    conditional_means: Floats
    """E[e|c]."""
    shifts: Floats
    """E[e|c] − E[e]. With subjects, each time is set against its own subject's mean."""
    matrix: Floats
    right_side: Floats
    alpha: Floats
    """NaN for a cause that Algorithm 2 left out."""

    @cached_property
    def baseline(self) -> float:
        """Equation A.10: the effect's expectation when no cause is present."""
        return self.mean - float(self.w @ np.nan_to_num(self.alpha)) / self.n

    @cached_property
    def alone(self) -> Floats:
        """Equation A.9: the effect's expectation when each cause is the only one present."""
        others = self.overlaps - np.diag(self.overlaps.diagonal())
        alone = self.conditional_means - others @ np.nan_to_num(self.alpha) / self.z
        return np.where(np.isnan(self.alpha), np.nan, alone)

    def explain_matrix(self, c: int, x: int) -> list[Derivation]:
        """A[c, x]. Subscripts count the causes from 1."""
        cause, other = self.causes[c], self.causes[x]
        entry = Term("", "A", float(self.matrix[c, x]), f"{c + 1},{x + 1}")
        excess, own = self._excess(c, x), self._excess(c, c)
        note = (
            f"{cause} counts in full in its own equation."
            if c == x
            else f"This much of the impact of {other} shows in the average during {cause}."
        )
        ratio = Derivation(entry, [excess.result, own.result._replace(sign="÷")], note)
        chance = "z·w/n" if self.subjects == 1 else "K (z·w/n, summed over subjects)"
        key = f"An excess is a count N of events in the windows, less the {chance} due to chance."
        return [ratio, excess._replace(note=key)]

    def explain_right_side(self, c: int) -> list[Derivation]:
        """B[c]."""
        own, given = self._excess(c, c), self._given(c)
        shift = Term("", "shift", float(self.shifts[c]))
        usual = "E[e]" if self.subjects == 1 else "subjects' means"
        return [
            Derivation(
                self._right_side(c),
                [shift, self._z(c, "×"), own.result._replace(sign="÷")],
                f"This is the impact that {self.causes[c]} would have if it were the only cause.",
            ),
            Derivation(shift, [given, Term("−", usual, given.value - shift.value)]),
            own,
        ]

    def explain_alpha(self, c: int) -> list[Derivation]:
        """α[c], from its own equation. For a cause that was left out, the value is NaN."""
        if np.isnan(self.alpha[c]):
            note = f"{self.causes[c]} was left out, as nothing tells it from the other causes."
            return [Derivation(self._alpha(c, ""), [], note)]
        terms = [self._right_side(c), *self._others(self.matrix[c], c, "A", f"{c + 1},")]
        note = f"The impact of {self.causes[c]} is what the other causes leave unexplained."
        return [Derivation(self._alpha(c, ""), terms, note)]

    def explain_alone(self, c: int) -> list[Derivation]:
        """Equation A.9."""
        others = self._others(self.overlaps[c] / self.z[c], c, "N", f"{c + 1},", "/z")
        note = f"This is what {self.effect} averages when only {self.causes[c]} holds."
        alone = Term("", f"E[e|{c + 1} alone]", float(self.alone[c]))
        return [Derivation(alone, [self._given(c), *others], note)]

    def explain_baseline(self) -> list[Derivation]:
        """Equation A.10."""
        terms = [Term("", "E[e]", self.mean), *self._others(self.w / self.n, None, "w", "", "/n")]
        note = f"This is what {self.effect} averages when no cause holds."
        return [Derivation(Term("", "E[e|no cause]", self.baseline), terms, note)]

    def _others(
        self, shares: Floats, c: int | None, name: str, row: str, suffix: str = ""
    ) -> list[Term]:
        """The largest of the terms that other causes take away, and the rest as one."""
        parts = shares * np.nan_to_num(self.alpha)
        if c is not None:
            parts[c] = 0
        order = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)]
        largest, rest = order[: _MOST_TERMS - 1], order[_MOST_TERMS - 1 :]
        if len(order) <= _MOST_TERMS:
            largest, rest = order, order[:0]
        terms = []
        for x in sorted(largest.tolist()):
            terms += [Term("−", name, float(shares[x]), f"{row}{x + 1}", suffix), self._alpha(x)]
        if len(rest):
            terms.append(Term("−", plural(len(rest), "other"), float(parts[rest].sum())))
        return terms

    def _excess(self, c: int, x: int) -> Derivation:
        """How many more events of x fall in the windows of c than would by chance."""
        pair = f"{c + 1},{x + 1}"
        overlap, chance = float(self.overlaps[c, x]), float(self.chance[c, x])
        taken = [Term("−", "K", chance, pair)]
        if self.subjects == 1:
            w = Term("×", "w", float(self.w[x]), str(x + 1))
            taken = [self._z(c, "−"), w, Term("÷", "n", self.n)]
        terms = [Term("", "N", overlap, pair), *taken]
        return Derivation(Term("", "excess", overlap - chance, pair), terms)

    def _z(self, c: int, sign: str) -> Term:
        return Term(sign, "z", float(self.z[c]), str(c + 1))

    def _alpha(self, c: int, sign: str = "×") -> Term:
        return Term(sign, "α", float(self.alpha[c]), str(c + 1))

    def _right_side(self, c: int) -> Term:
        return Term("", "B", float(self.right_side[c]), str(c + 1))

    def _given(self, c: int) -> Term:
        return Term("", f"E[e|{c + 1}]", float(self.conditional_means[c]))
