"""One effect's system A·α = B in the paper's own terms, with the origin of every number."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Floats
from causalprism.timeseries.design import Cause


class Term(NamedTuple):
    symbol: str
    value: float
    meaning: str


@dataclass(frozen=True)
class Working:
    """How a number was computed: ``symbol = formula = numbers = value``. All of it is text."""

    symbol: str
    formula: str
    numbers: str
    value: float
    terms: tuple[Term, ...]
    sentence: str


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

    def explain_matrix(self, c: int, x: int) -> Working:
        """A[c, x]."""
        cause, other = self.causes[c], self.causes[x]
        overlap = Term("N(e|c, x)", self.overlaps[c, x], f"events of {other} while {cause} holds")
        if self.subjects == 1:
            formula = "({n}·{N(e|c, x)} − {z_c}·{w_x}) / ({w_c}·({n} − {z_c}))"
            terms = [overlap, self._n(), self._z(c), self._w(c, "w_c"), self._w(x, "w_x")]
        else:
            formula = "({N(e|c, x)} − {K(c, x)}) / ({N(e|c, c)} − {K(c, c)})"
            terms = [overlap, self._chance(c, x, "K(c, x)"), *self._diagonal(c)]
        sentence = (
            f"{cause} counts in full in its own equation."
            if c == x
            else f"This is how much of the impact of {other} shows up in the average after {cause}."
        )
        return _working("A[c, x]", formula, terms, self.matrix[c, x], sentence)

    def explain_right_side(self, c: int) -> Working:
        """B[c]."""
        if self.subjects == 1:
            formula = "{n}·{z_c} / ({w_c}·({n} − {z_c})) · ({E[e|c]} − {E[e]})"
            terms = [self._n(), self._z(c), self._w(c, "w_c"), self._given(c), self._mean()]
        else:
            formula = "{z_c} / ({N(e|c, c)} − {K(c, c)}) · ({E[e|c]} − {E_c[e]})"
            usual = self.conditional_means[c] - self.shifts[c]
            own = Term("E_c[e]", usual, "the subjects' own means, averaged over the same times")
            terms = [self._z(c), *self._diagonal(c), self._given(c), own]
        sentence = f"This is the impact that {self.causes[c]} would have if it were the only cause."
        return _working("B[c]", formula, terms, self.right_side[c], sentence)

    def explain_alpha(self, c: int) -> Working:
        """α[c], from its own equation. For a cause that was left out, the value is NaN."""
        others, formula = self._others(self.matrix[c], c, "A[c, {}]·α[{}]")
        terms = [Term("B[c]", self.right_side[c], "its impact if it were the only cause"), *others]
        sentence = (
            f"{self.causes[c]} was left out, as the other causes leave nothing to tell it by."
            if np.isnan(self.alpha[c])
            else f"The impact of {self.causes[c]} is what the other causes leave unexplained."
        )
        return _working("α[c]", "{B[c]}" + formula, terms, self.alpha[c], sentence)

    def explain_alone(self, c: int) -> Working:
        """Equation A.9."""
        others, formula = self._others(self.overlaps[c] / self.z[c], c, "N(e|c, {})/z_c·α[{}]")
        sentence = f"This is what {self.effect} averages when only {self.causes[c]} holds."
        terms = [self._given(c), *others]
        return _working("E[e|c alone]", "{E[e|c]}" + formula, terms, self.alone[c], sentence)

    def explain_baseline(self) -> Working:
        """Equation A.10."""
        others, formula = self._others(self.w / self.n, None, "w_{}/n·α[{}]")
        sentence = f"This is what {self.effect} averages when no cause holds."
        terms = [self._mean(), *others]
        return _working("E[e|no cause]", "{E[e]}" + formula, terms, self.baseline, sentence)

    def _others(self, shares: Floats, c: int | None, symbol: str) -> tuple[list[Term], str]:
        """The largest of the terms that other causes take away, and the rest as one."""
        parts = shares * np.nan_to_num(self.alpha)
        if c is not None:
            parts[c] = 0
        order = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)]
        terms = [
            Term(
                symbol.format(x + 1, x + 1),
                parts[x],
                f"{self.causes[x]}: {_number(shares[x])} × {_number(self.alpha[x])}",
            )
            for x in order[:5]
        ]
        if len(order) > 5:
            terms.append(Term("rest", parts[order[5:]].sum(), "all other causes together"))
        return terms, "".join(f" − {{{term.symbol}}}" for term in terms)

    def _n(self) -> Term:
        return Term("n", self.n, f"times at which {self.effect} is measured")

    def _z(self, c: int) -> Term:
        return Term("z_c", self.z[c], f"of those times, the ones at which {self.causes[c]} holds")

    def _w(self, c: int, symbol: str) -> Term:
        return Term(symbol, self.w[c], f"events of {self.causes[c]}, summed over all times")

    def _chance(self, c: int, x: int, symbol: str) -> Term:
        return Term(symbol, self.chance[c, x], "the overlap by chance: z·w/n, summed over subjects")

    def _diagonal(self, c: int) -> list[Term]:
        own = Term("N(e|c, c)", self.overlaps[c, c], f"events of {self.causes[c]} while it holds")
        return [own, self._chance(c, c, "K(c, c)")]

    def _mean(self) -> Term:
        return Term("E[e]", self.mean, f"the mean of {self.effect}")

    def _given(self, c: int) -> Term:
        return Term("E[e|c]", self.conditional_means[c], f"its mean while {self.causes[c]} holds")


def _working(symbol: str, template: str, terms: list[Term], value: float, sentence: str) -> Working:
    """``template`` is the formula with each term's symbol in braces."""
    numbers = template
    for term in terms:
        numbers = numbers.replace(f"{{{term.symbol}}}", _number(term.value))
    formula = template.replace("{", "").replace("}", "")
    plain = tuple(term._replace(value=float(term.value)) for term in terms)
    return Working(symbol, formula, numbers, float(value), plain, sentence)


def _number(value: float) -> str:
    digits = f"{abs(value):.0f}" if value % 1 == 0 and abs(value) < 1e15 else f"{abs(value):.6g}"
    return f"(−{digits})" if value < 0 else digits
