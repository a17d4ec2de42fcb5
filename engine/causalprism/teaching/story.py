"""A simulated diary of meals, insulin doses and runs, whose true impacts are known.

Doses mostly follow meals, so glucose is high after a dose although a dose lowers it. The numbers
are made up for teaching, and are no medical model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.analysis.impacts import Method, impacts
from causalprism.arrays import Booleans, Floats, Integers
from causalprism.errors import InputError
from causalprism.impact.result import Impacts
from causalprism.phrases import listing, plural
from causalprism.timeseries.windows import Window

_STEP = "15min"
_STEPS_A_DAY = 96
_LEVELS = {"glucose": 110.0, "pulse": 70.0}
_NOISE = {"glucose": 10.0, "pulse": 5.0}
_CYCLE = {"glucose": 15.0, "pulse": 6.0}
_PEAK = 40
"""The step of the day at which the cycle is highest, which is 10:00."""
_HIGH = 120.0
_CORRECTS = 0.5
"""The chance that a reading above ``_HIGH`` prompts a dose, if none was just taken."""


class Planted(NamedTuple):
    """Each event of ``cause`` adds ``size`` to ``effect`` throughout ``window``."""

    cause: str
    effect: str
    window: Window
    size: float


_SOON, _LATER = Window(1, 2), Window(3, 8)
_IMPACTS = (
    Planted("meal", "glucose", _SOON, 25.0),
    Planted("meal", "glucose", _LATER, 45.0),
    Planted("dose", "glucose", _SOON, 0.0),
    Planted("dose", "glucose", _LATER, -30.0),
    Planted("run", "glucose", _SOON, -10.0),
    Planted("run", "glucose", _LATER, -20.0),
    Planted("run", "pulse", _SOON, 50.0),
    Planted("run", "pulse", _LATER, 8.0),
)


@dataclass(frozen=True)
class Story:
    """The settings of a diary with a row every 15 minutes."""

    impacts: tuple[Planted, ...] = _IMPACTS
    days: int = 42
    noise: float = 1.0
    """A multiple of the usual noise, which is 10 for glucose and 5 for the pulse."""
    persistence: float = 0.8
    """The noise's autocorrelation from one step to the next."""
    missing: float = 0.05
    """The share of readings that are blank."""
    dose_with_every_meal: bool = False
    """Makes doses and meals indistinguishable, so that Algorithm 2 has to choose."""
    seed: int = 1
    habits: bool = True
    """Whether events come at their usual hours, or at any time of day or night."""
    daily_cycle: bool = False
    """Whether glucose and the pulse rise and fall with the time of day, events or not."""
    dose_when_high: bool = False
    """Whether a high glucose prompts a further dose."""

    causes = ("meal", "dose", "run")
    effects = tuple(_LEVELS)

    def __post_init__(self) -> None:
        limits.require_within(limits.STORY_DAYS, self.days, "days in the story")
        if self.days < 1 or self.seed < 0 or not 0 <= self.noise < np.inf:
            raise InputError("A story needs at least one day, and no negative noise or seed.")
        if not (0 <= self.persistence < 1 and 0 <= self.missing < 1):
            raise InputError("The persistence and the missing share must be from 0 to below 1.")
        for cause, effect, (start, end), size in self.impacts:
            if cause not in self.causes or effect not in self.effects:
                raise InputError(
                    f"The story has no impact of {cause!r} on {effect!r}. Its causes are "
                    f"{listing(self.causes)}, and its effects {listing(self.effects)}."
                )
            if not (1 <= start <= end <= _STEPS_A_DAY and np.isfinite(size)):
                raise InputError(
                    f"The impact of {cause} on {effect} needs a finite size, and a window within "
                    f"1 to {_STEPS_A_DAY} steps."
                )

    @property
    def windows(self) -> tuple[Window, ...]:
        return tuple(sorted({planted.window for planted in self.impacts}))

    def true_impact(self, cause: str, effect: str, window: tuple[int, int]) -> float:
        return float(sum(p.size for p in self.impacts if p[:3] == (cause, effect, window)))

    def true_response(self, cause: str, effect: str) -> Floats:
        """What one event adds at each lag, from 0 to the end of the last window."""
        response = np.zeros(max((planted.window.end for planted in self.impacts), default=0) + 1)
        for _, _, (start, end), size in (p for p in self.impacts if p[:2] == (cause, effect)):
            response[start : end + 1] += size
        return response

    def window_text(self, window: Window) -> str:
        return window.text(pd.Timedelta(_STEP))

    def description(self) -> str:
        """The settings besides the impacts, in words."""
        switches = {
            "a dose with every meal": self.dose_with_every_meal,
            "no habits": not self.habits,
            "a daily cycle": self.daily_cycle,
            "doses when glucose is high": self.dose_when_high,
        }
        return (
            f"A simulated diary of {plural(self.days, 'day')}: noise {self.noise:g}, persistence "
            f"{self.persistence:g}, {100 * self.missing:g}% missing, seed {self.seed}"
        ) + "".join(f", {words}" for words, is_on in switches.items() if is_on)

    def solve(self, method: Method = "adjusted") -> Impacts:
        """The impacts that are found in the diary, with only its events as causes."""
        return impacts(self.simulate(), self.windows, self.causes, self.effects, None, method)

    def with_impact(self, cause: str, effect: str, window: tuple[int, int], size: float) -> "Story":
        """The story with one impact changed or added. The events and the noise stay the same."""
        known = {planted[:3]: planted for planted in self.impacts}
        new = Planted(cause, effect, Window(*window), size)
        return replace(self, impacts=tuple((known | {new[:3]: new}).values()))

    def simulate(self) -> pd.DataFrame:
        """The diary, with the columns time, meal, dose, run, glucose and pulse."""
        # The switches draw from a stream of their own, so that the noise stays the same.
        random, whims = np.random.default_rng(self.seed), np.random.default_rng([self.seed, 1])
        count = self.days * _STEPS_A_DAY

        def daily(hour: float, spread: float, chance: float) -> Integers:
            hours = 24 * np.arange(self.days) + random.normal(hour, spread, self.days)
            if not self.habits:
                hours = 24 * (np.arange(self.days) + whims.random(self.days))
            steps: Integers = np.rint(hours * _STEPS_A_DAY / 24).astype(int)
            return steps[random.random(self.days) < chance]

        meals = np.concatenate([daily(hour, 0.75, 0.95) for hour in (7.5, 12.5, 19)])
        dosed = meals[random.random(len(meals)) < 0.6]
        doses = np.r_[dosed + random.integers(0, 2, len(dosed)), daily(22, 1, 0.4)]
        runs = np.r_[daily(9.5, 1.5, 0.3), daily(17, 1, 0.5)]
        steps = {"meal": meals, "dose": meals if self.dose_with_every_meal else doses, "run": runs}
        diary = pd.DataFrame({"time": pd.date_range("2025-03-03", periods=count, freq=_STEP)})
        for cause in self.causes:
            diary[cause] = np.isin(np.arange(count), steps[cause])

        for effect, level in _LEVELS.items():
            shocks = pd.Series(random.normal(size=count))
            # A moving average is AR(1) noise with this share of the shocks' variance.
            share = (1 - self.persistence) / (1 + self.persistence)
            shocks.iloc[0] *= np.sqrt(share)
            drift = shocks.ewm(alpha=1 - self.persistence, adjust=False).mean() / np.sqrt(share)
            values = level + self.noise * _NOISE[effect] * drift
            if self.daily_cycle:
                values += _CYCLE[effect] * np.cos(
                    2 * np.pi * (np.arange(count) - _PEAK) / _STEPS_A_DAY
                )
            for cause in self.causes:
                values += np.convolve(diary[cause], self.true_response(cause, effect))[:count]
            if self.dose_when_high and effect == "glucose":
                values, diary["dose"] = self._corrected(values, diary["dose"], whims)
            diary[effect] = values.mask(random.random(count) < self.missing)
        return diary

    def _corrected(
        self, glucose: pd.Series, doses: pd.Series, random: np.random.Generator
    ) -> tuple[pd.Series, Booleans]:
        """Glucose and the doses, if each high reading may prompt one more."""
        response, given = self.true_response("dose", "glucose"), doses.to_numpy(copy=True)
        values = np.r_[glucose, np.zeros(len(response))]
        for now in np.flatnonzero(random.random(len(given)) < _CORRECTS).tolist():
            if values[now] > _HIGH and not given[max(now - 2, 0) : now + 1].any():
                given[now] = True
                values[now : now + len(response)] += response
        return pd.Series(values[: len(given)]), given
