"""Where each number of a linear system came from."""

import numpy as np

from causalprism.arrays import Floats
from causalprism.derivation import Derivation, Term
from causalprism.mixtures.lifting import lemma
from causalprism.mixtures.lifting.steps import Lift
from causalprism.phrases import plural

_SMALLEST_READABLE_C = 1e-3
_MOST_TERMS = 6


class Derivations:
    """The numbers of one system, as they are shown.

    Where c is tiny, each probability is divided by c, which changes nothing in the solution.
    ``rows`` is the number of sampled rows, if P_mix is a frequency.
    """

    def __init__(self, lift: Lift, rows: float | None = None) -> None:
        self._lift, self._rows = lift, rows
        self._states = lift.stage.node.states
        self.is_divided = lift.c < _SMALLEST_READABLE_C
        self.c = 1.0 if self.is_divided else lift.c
        self._over_c = "/c" if self.is_divided else ""
        self.a = self.c * lift.scaled_a
        self.b = self.c * _without_float_error(lift.scaled_b)
        self.matrix = self.c * lemma.matrix(lift.scaled_a)
        scaled = lift.split.scaled_residuals
        self.residuals = self.b[:0] if scaled is None else self.c * scaled

    def of_matrix(self, row: int, column: int) -> list[Derivation]:
        a = self._a(row, "−")
        terms = [Term("", f"c{self._over_c}", self.c), a] if row == column else [a]
        entry = Term("", "entry", float(self.matrix[row, column]))
        return [Derivation(entry, terms), self._of_a(row), self._of_c()]

    def of_b(self, row: int) -> list[Derivation]:
        lift = self._lift
        mixture = Term("", "P", float(self.c * lift.scaled_mixture[row]), "mix", self._over_c)
        terms = [mixture, Term("−", "μ", lift.weight), self._a(row, "×")]
        overlaps = self.c * lift.scaled_overlaps[:, row]
        if len(overlaps) > _MOST_TERMS:
            terms.append(Term("−", plural(len(overlaps), "lifted subset"), float(overlaps.sum())))
        else:
            terms += [
                Term("−", f"from {lift.stage.shares[position].target.brief()}", float(value))
                for position, value in zip(lift.overlapping, overlaps, strict=True)
            ]
        value = f"{lift.stage.node.name}={self._states[row]}"
        source = "asked of the mixture"
        if self._rows:
            count = round(lift.c * lift.scaled_mixture[row] * self._rows)
            source = f"{count:,} of {plural(round(self._rows), 'row')}"
        note = f"P_mix at this setting with {value} is {source}; μ is the target's weight."
        return [Derivation(self._b(row), terms, note), self._of_a(row)]

    def of_x(self, row: int) -> list[Derivation]:
        lift, zero = self._lift, self._lift.split.zero
        c = Term("÷", f"c{self._over_c}", self.c)
        slide = Term("", "λ", float(-self.b[zero] / self.a[zero] / self.c))
        on_line = lemma.crossings(lift.scaled_a, lift.scaled_b)[zero]
        point = Term("", "x", float(_without_float_error(on_line)[row]), self._states[row])
        note = ""
        if abs(point.value - lift.x[row]) > 100 * lemma.ROUNDING:
            note = f"Clipping at 0, scaling to fit μ and pruning below ε make it {lift.x[row]:.4g}."
        why = "gives the least residual" if self._rows else "leaves no coordinate negative"
        return [
            Derivation(point, [self._b(row), c, slide._replace(sign="+"), self._a(row, "×")], note),
            Derivation(
                slide,
                [self._b(zero)._replace(sign="−"), c, self._a(zero, "÷")],
                f"This λ sets the weight of {lift.lifts[zero].brief()} to 0, and {why}.",
            ),
        ]

    def of_kept(self) -> list[Derivation]:
        lift = self._lift
        given = [Term("−", "x", float(x), s) for s, x in zip(self._states, lift.x, strict=True)]
        kept = Term("", "kept", lift.split.kept)
        note = f"What the lifts do not take stays with {lift.target.brief()}."
        return [Derivation(kept, [Term("", "μ", lift.weight), *given], note)]

    def _a(self, row: int, sign: str = "") -> Term:
        return Term(sign, "a", float(self.a[row]), self._states[row], self._over_c)

    def _b(self, row: int) -> Term:
        return Term("", "b", float(self.b[row]), self._states[row], self._over_c)

    def _of_a(self, row: int) -> Derivation:
        entry = Term("", self._lift.a_factors[row], float(self._lift.scaled_a[row]))
        terms = [entry] if self.is_divided else [Term("", "c", self.c), entry._replace(sign="×")]
        return Derivation(self._a(row), terms)

    def _of_c(self) -> Derivation:
        factors = list(self._lift.c_factors.items())
        terms = [Term("×", name, value) for name, value in factors[:_MOST_TERMS]]
        if rest := [value for _, value in factors[_MOST_TERMS:]]:
            terms.append(Term("×", f"{len(rest):,} more", float(np.prod(rest))))
        if not terms:
            note = "No earlier node is left to chance, so the setting is certain."
            return Derivation(Term("", "c", 1.0), [], note)
        return Derivation(Term("", "c", self._lift.c), [terms[0]._replace(sign=""), *terms[1:]])


def _without_float_error(values: Floats) -> Floats:
    return np.where(np.abs(values) < lemma.ROUNDING, 0.0, values)
