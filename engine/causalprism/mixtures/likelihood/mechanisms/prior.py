"""The Dirichlet prior of one CPD, chosen so that each baseline row is best predicted by the others.

A large CPD has few rows for each setting of the parents, so its prior matters. If that is uniform
while the node is not, an intervention on the node's usual state fits better than the truth does.
So the prior may lean towards the node's own frequencies, and towards each parent's effect alone.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers

_STRENGTHS = 2.0 ** np.arange(-5, 9, 1.5)
"""Prior counts for each state, on average, to try first."""
_PARENT_POWERS = (0.0, 0.5, 1.0)
_NEARLY_DETERMINED = 0.25
_SPARE = 0.01
_PRICE_OF_LEANING = 5.0
_MOST_ENTRIES = 2**13
_PLENTY = 20


@dataclass(frozen=True)
class Prior:
    seen: Floats
    """The baseline's counts, shaped like the CPD."""
    parent_sizes: tuple[int, ...]
    pairs: tuple[Floats, ...]
    """For each parent, the counts of its states against the node's."""
    never_shown: tuple[Booleans, ...]
    """For each parent, the states that the baseline lacks."""
    frequencies: Floats
    uniform_strength: float = 1.0
    leaning: tuple[float, float] | None = None
    """The strength, and the power of the parents' effects, if that beats the uniform prior."""

    def counts(self, rows: Integers) -> Floats:
        """The prior's counts in some rows of the CPD."""
        counts = np.full((len(rows), self.seen.shape[1]), self.uniform_strength)
        if self.leaning:
            strength, power = self.leaning
            led = ~self.is_open(rows)
            shares = self.shares(rows[led], power)
            counts[led] = strength * counts.shape[1] * shares + _spare(strength)
        return counts

    def is_open(self, rows: Integers) -> Booleans:
        """The unseen rows in which a constant node would be no surprise.

        They are those of a node that is nearly a function of its parents, and those with a
        parent in a state that the baseline never showed.
        """
        # A few rare states also weaken a uniform prior, and leaning on the frequencies mends that.
        strength, power = self.leaning or (self.uniform_strength, 0)
        strength = self.uniform_strength if power else strength
        is_open = np.full(len(rows), strength <= _NEARLY_DETERMINED)
        for never, codes in zip(self.never_shown, _settings(rows, self.parent_sizes), strict=True):
            is_open |= never[codes]
        return np.asarray(is_open & ~self.seen[rows].any(axis=1))

    def waived(self, rows: Integers) -> Floats:
        """The prior counts to leave out of each row's total: in open rows, all but one state's.

        Being constant there then costs nothing, and so is not taken for an intervention.
        """
        return np.where(self.is_open(rows), self.uniform_strength * (self.seen.shape[1] - 1), 0.0)

    def retuned(self, pooled: Floats) -> Prior:
        """The best prior for the baseline's counts and others ``pooled`` with them."""
        tuned = choose_prior(pooled, self.parent_sizes)
        return replace(tuned, seen=self.seen, never_shown=self.never_shown)

    def shares(self, rows: Integers, power: float) -> Floats:
        """The node's frequencies, times each parent's observed over expected counts."""
        usual = (self.frequencies + 1) / (self.frequencies + 1).sum()
        logs = np.tile(np.log(usual), (len(rows), 1))
        for pair, codes in zip(self.pairs, _settings(rows, self.parent_sizes), strict=True):
            effect = np.log((pair + 1) / (np.outer(pair.sum(axis=1), usual) + 1))
            logs += (power * effect).take(codes, axis=0)
        odds = np.exp(logs - logs.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def choose_prior(seen: Floats, parent_sizes: tuple[int, ...]) -> Prior:
    """The best prior for the counts ``seen``. Where they say little, it is near Laplace's.

    It leans only if that is clearly better.
    """
    states = seen.shape[1]
    rows, columns = np.divmod(np.flatnonzero(seen), states)
    counts = seen[rows, columns]
    pairs = tuple(
        np.bincount(codes * states + columns, counts, size * states)
        .reshape(size, states)
        .astype(float)
        for size, codes in zip(parent_sizes, _settings(rows, parent_sizes), strict=True)
    )
    never_shown = tuple(np.asarray(pair.sum(axis=1) == 0) for pair in pairs)
    plain = Prior(seen, parent_sizes, pairs, never_shown, seen.sum(axis=0))

    some = np.arange(len(rows))
    if len(some) > _MOST_ENTRIES:
        some = np.random.default_rng(0).choice(some, _MOST_ENTRIES, replace=False)
    rows, columns, counts = rows[some], columns[some], counts[some]
    own = np.minimum(counts, 1)
    others, all_others = (np.array([counts, seen[rows].sum(axis=1)]) - own).astype(np.float32)

    def best(shares: Floats | float) -> tuple[float, float]:
        strengths = _STRENGTHS
        for _ in range(2):
            mass = (strengths[:, None] * states).astype(np.float32)
            spare = _spare(strengths[:, None]).astype(np.float32)
            prior, total = mass * np.float32(shares) + spare, mass + states * spare
            merits = np.log((others + prior) / (all_others + total)) @ counts
            merits -= np.log(strengths) ** 2 / 2
            strength = float(strengths[merits.argmax()])
            strengths = np.maximum(strength * 2 ** np.linspace(-0.75, 0.75, 7), _STRENGTHS[0])
        return float(merits.max()), strength

    bar, uniform_strength = best(1 / states)
    bar, leaning = bar + _PRICE_OF_LEANING, None
    # Leaving a row out shrinks the odds of its own state in each of the smaller tables.
    in_pairs = np.ones(len(rows))
    for pair, codes in zip(pairs, _settings(rows, parent_sizes), strict=True):
        in_pairs *= 1 - own / (pair[codes, columns] + 1)
    in_frequencies = 1 - own / (plain.frequencies[columns] + 1)
    plenty = _PLENTY * states * max(uniform_strength, 1)
    matters = np.count_nonzero(seen.sum(axis=1) < plenty) > 1
    for power in _PARENT_POWERS if len(parent_sizes) > 1 and matters else ():
        share = plain.shares(rows, power)[np.arange(len(rows)), columns]
        left_out = share * in_frequencies * in_pairs**power
        merit, strength = best(left_out / (left_out + 1 - share))
        if merit > bar:
            bar, leaning = merit, (strength, power)
    return replace(plain, uniform_strength=uniform_strength, leaning=leaning)


def _settings(rows: Integers, parent_sizes: tuple[int, ...]) -> list[Integers]:
    """For each parent, its state in each of the CPD's ``rows``."""
    codes = []
    for size in reversed(parent_sizes):
        rows, code = np.divmod(rows, size)
        codes.append(code)
    return codes[::-1]


def _spare(strength: Floats | float) -> Floats:
    """A count that every state gets in a leaning prior, so that none is ruled out."""
    return np.asarray(_SPARE * np.minimum(strength, 1))
