"""A simulated diary of meals, insulin doses and runs, whose true impacts are known.

Doses mostly follow meals, so glucose is high after a dose although a dose lowers it. The numbers
are made up for teaching, and are no medical model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Integers
from causalprism.errors import InputError
from causalprism.phrases import listing, plural
from causalprism.timeseries.result import Impacts
from causalprism.timeseries.solve import impacts
from causalprism.timeseries.windows import Window

_STEP = "15min"
_STEPS_A_DAY = 96
_LEVELS = {"glucose": 110.0, "pulse": 70.0}
_NOISE = {"glucose": 10.0, "pulse": 5.0}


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

    def window_text(self, window: Window) -> str:
        return window.text(pd.Timedelta(_STEP))

    def description(self) -> str:
        """The settings besides the impacts, in words."""
        return (
            f"A simulated diary of {plural(self.days, 'day')}: noise {self.noise:g}, persistence "
            f"{self.persistence:g}, {100 * self.missing:g}% missing, seed {self.seed}"
            + ", a dose with every meal"
            * self.dose_with_every_meal
        )

    def solve(self) -> Impacts:
        """The impacts that are found in the diary, with only its events as causes."""
        return impacts(self.simulate(), self.windows, self.causes, self.effects)

    def with_impact(self, cause: str, effect: str, window: tuple[int, int], size: float) -> "Story":
        """The story with one impact changed or added. The events and the noise stay the same."""
        known = {planted[:3]: planted for planted in self.impacts}
        new = Planted(cause, effect, Window(*window), size)
        return replace(self, impacts=tuple((known | {new[:3]: new}).values()))

    def simulate(self) -> pd.DataFrame:
        """The diary, with the columns time, meal, dose, run, glucose and pulse."""
        random = np.random.default_rng(self.seed)
        count = self.days * _STEPS_A_DAY

        def daily(hour: float, spread: float, chance: float) -> Integers:
            hours = 24 * np.arange(self.days) + random.normal(hour, spread, self.days)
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
            for cause, _, (start, end), size in (p for p in self.impacts if p.effect == effect):
                reach = np.arange(end + 1) >= start
                values += size * np.convolve(diary[cause].to_numpy(float), reach)[:count]
            diary[effect] = values.mask(random.random(count) < self.missing)
        return diary
