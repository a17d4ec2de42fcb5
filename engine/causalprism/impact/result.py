"""What ``impacts`` returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.columns.names import find_name
from causalprism.errors import InputError
from causalprism.impact.caveats import Caveats, caveat_sentences
from causalprism.impact.significance import Tests, margins
from causalprism.phrases import listing, plural
from causalprism.timeseries.candidates import Candidates, Cause

if TYPE_CHECKING:
    import networkx as nx

    from causalprism.impact.paper.result import PaperImpacts
    from causalprism.impact.paper.walkthrough import Walkthrough

_SHOWN_ROWS = 40
_LAG_ZERO = (
    "At lag 0 the direction is assumed: the data cannot say whether the cause moved the effect, or "
    "the effect prompted the cause."
)


class Estimates(NamedTuple):
    """Arrays are causes × effects, with NaN where there is no estimate."""

    alpha: Floats
    errors: Floats
    freedom: Floats
    measured: Integers
    """At how many times each effect was used."""
    caveats: Caveats


class Placebo(NamedTuple):
    passed: bool
    sentence: str


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Impacts(ABC):
    """The impact of each candidate cause on each effect. Arrays are causes × effects."""

    design: Candidates
    effects: tuple[str, ...]
    values: Floats
    """The effects at each point of the timeline."""
    estimates: Estimates
    tests: Tests
    times_used: int
    adjustments: tuple[str, ...] = ()
    """Sentences on what was adjusted for."""
    placebo: Placebo | None = None
    doubts: tuple[str, ...] = ()
    """Sentences on what could make the impacts wrong."""
    read_as: tuple[str, ...]
    options: dict[str, str]
    """The options that were given, in words."""
    _last_fitted: dict[int, Floats] = field(default_factory=dict, init=False)

    method: ClassVar[str]

    @property
    @abstractmethod
    def paper(self) -> "PaperImpacts":
        """The paper's answer to the same question. It takes an amount as any, or none."""

    @cached_property
    def paper_alpha(self) -> Floats:
        """The paper's impacts as causes × effects, per unit wherever these are."""
        return self.estimates.alpha

    @abstractmethod
    def responses(self, effect: str | None = None) -> pd.DataFrame:
        """The impact at each lag, with its 95% band, on one effect or on all.

        The columns are cause, state, effect, lag, alpha, low and high.
        """

    @abstractmethod
    def _fitted(self, at: int) -> Floats: ...

    def by_subject(self) -> pd.DataFrame:
        """Each subject's own impacts: subject, and the columns of ``to_frame`` up to high."""
        raise InputError(
            "The paper's method gives all subjects one impact. Use the default method."
        )

    @property
    def p_values(self) -> Floats:
        return self.tests.p_values

    @property
    def q_values(self) -> Floats:
        return self.tests.q_values

    @property
    def false_discovery_rate(self) -> float:
        return self.tests.rate

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on how the table was read."""
        factors, held_back = self.tests.factors, int(self.tests.held_back.sum())
        on_factors = (
            f"The effects share {plural(factors, 'hidden common factor')}. The p-values allow for "
            f"that, which holds back {plural(held_back, 'link')}."
        )
        return (*[on_factors] * bool(factors), *self.read_as)

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.design.causes

    @property
    def significant(self) -> Booleans:
        return self.q_values <= self.false_discovery_rate

    def to_frame(self, *, details: bool = False) -> pd.DataFrame:
        """A row for each effect and cause. ``start`` and ``end`` are in steps.

        What cannot be estimated is NaN. ``details`` adds the columns label, reference, window,
        error and note.
        """
        return self._frame.copy() if details else self._frame.loc[:, :"significant"].copy()

    def links(self) -> pd.DataFrame:
        """The significant rows of the detailed table."""
        return self._frame[self._frame["significant"]]

    def impacts_on(self, effect: str) -> pd.DataFrame:
        """One effect's rows of the detailed table, indexed by their places in ``causes``."""
        first = self._position(effect) * len(self.causes)
        return self._frame.iloc[first : first + len(self.causes)].reset_index(drop=True)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        fit, causes = self.estimates, self.causes
        margin = margins(fit.errors, fit.freedom)
        columns: dict[str, list[Any]] = {
            "cause": [cause.variable for cause in causes] * len(self.effects),
            "state": [cause.state for cause in causes] * len(self.effects),
            "effect": [effect for effect in self.effects for _ in causes],
            "start": [cause.window.start for cause in causes] * len(self.effects),
            "end": [cause.window.end for cause in causes] * len(self.effects),
        }
        frame = pd.DataFrame(columns).assign(
            alpha=fit.alpha.T.ravel(),
            low=(fit.alpha - margin).T.ravel(),
            high=(fit.alpha + margin).T.ravel(),
            p_value=self.p_values.T.ravel(),
            q_value=self.q_values.T.ravel(),
            significant=self.significant.T.ravel(),
        )
        notes = np.full((len(self.effects), len(causes)), "", object)
        notes[self.tests.held_back.T] = "a common factor could explain it"
        for (cause, caveat), effects in fit.caveats.items():
            notes[effects, cause] = caveat
        return frame.assign(
            label=[cause.event for cause in causes] * len(self.effects),
            reference=[cause.reference for cause in causes] * len(self.effects),
            window=[cause.lags for cause in causes] * len(self.effects),
            error=fit.errors.T.ravel(),
            note=notes.ravel(),
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold."""
        return {
            "method": self.method,
            "impacts": _records(self.to_frame(details=True)),
            "responses": _records(self.responses()),
            "step": self.design.timeline.step_text,
            "windows": [list(window) for window in self.design.windows],
            "times": len(self.design.timeline),
            "times_used": self.times_used,
            "false_discovery_rate": self.false_discovery_rate,
            "common_factors": self.tests.factors,
            "placebo_passed": self.placebo and self.placebo.passed,
            "remarks": list(self.remarks()),
        }

    def settings(self) -> dict[str, str]:
        """The question that was asked, in words."""
        design = self.design
        return {
            "Method": self.method,
            "Causes": listing((variable.name for variable in design.variables), most=30),
            "Effects": listing(self.effects, most=30),
            "Windows": listing((w.text(design.timeline.step) for w in design.windows), most=30),
            "Step": design.timeline.step_text,
            "False discovery rate": f"{100 * self.false_discovery_rate:g}%",
            **self.options,
        }

    def graph(self) -> "nx.MultiDiGraph[str]":
        """The columns, with an edge for each significant link that carries its row of details."""
        import networkx as nx  # slow to import, and the command needs none of it

        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        graph.add_nodes_from([*(cause.variable for cause in self.causes), *self.effects])
        for link in self.links().to_dict("records"):
            details = {str(column): value for column, value in link.items()}
            graph.add_edge(details.pop("cause"), details.pop("effect"), **details)
        return graph

    def steps(self, effect: str) -> "Walkthrough":
        """How the paper's method finds the impacts on one effect. It is worked out on demand."""
        return self.paper.steps(effect)

    def measured(self, effect: str) -> Floats:
        """An effect at each point of the timeline."""
        values: Floats = self.values[self._position(effect)]
        return values

    def fitted(self, effect: str) -> Floats:
        """What the impacts make of an effect, with NaN where the windows are incomplete."""
        at = self._position(effect)
        if (fitted := self._last_fitted.get(at)) is None:
            fitted = self._fitted(at)
            fitted.flags.writeable = False
            self._last_fitted.clear()
            self._last_fitted[at] = fitted
        return fitted

    def series(self, effect: str) -> pd.DataFrame:
        """An effect as it was read: subject, time, value, fitted, and whether the time is used."""
        timeline, values, fitted = self.design.timeline, self.measured(effect), self.fitted(effect)
        return pd.DataFrame(
            {
                "subject": np.array(timeline.subject_names)[timeline.subjects],
                "time": timeline.times,
                "value": values,
                "fitted": fitted,
                "used": ~np.isnan(fitted + values),
            }
        )

    def spans(self, cause: Cause) -> pd.DataFrame:
        """The stretches of time at which one of ``causes`` is in its window."""
        return self.design.spans(cause)

    def lasting_events(self) -> list[str]:
        """The events with a link in the latest window, whose impacts may outlast the windows."""
        reach = max(window.end for window in self.design.windows)
        linked = (self.causes[at] for at in np.flatnonzero(self.significant.any(axis=1)))
        return list(dict.fromkeys(cause.event for cause in linked if cause.window.end == reach))

    def headline(self) -> str:
        links = int(self.significant.sum())
        but = ", but there are doubts" * bool(self.doubts)
        but = ", but the placebo failed" if self.placebo and not self.placebo.passed else but
        return (
            f"{links:,} of {plural(self.significant.size, 'impact')} "
            f"{'is' if links == 1 else 'are'} significant at a false discovery rate of "
            f"{100 * self.false_discovery_rate:g}%{but}."
        )

    def remarks(self) -> tuple[str, ...]:
        """The sentences that belong under the table."""
        passed = [self.placebo.sentence] if self.placebo and self.placebo.passed else []
        return (*self.warnings(), *self.adjustments, *passed, *self.notes)

    def warnings(self) -> tuple[str, ...]:
        """The remarks that could change what one makes of the impacts."""
        failed = [self.placebo.sentence] if self.placebo and not self.placebo.passed else []
        asks_for_links = all(variable.kind == "measurement" for variable in self.design.variables)
        is_assumed = any(window.start == 0 for window in self.design.windows)
        persistent = [
            effect
            for effect, links in zip(self.effects, self.significant.T, strict=True)
            if any(self.causes[cause].variable == effect for cause in np.flatnonzero(links))
        ]
        own_past = (
            f"The past of {listing(persistent)} is among its own causes, so the other impacts on "
            "it are only what that past does not predict. For their full size, leave it out of "
            "the causes."
        )
        return (
            *failed,
            *self.doubts,
            *self.caveats(),
            *[own_past] * (bool(persistent) and not asks_for_links),
            *[_LAG_ZERO] * is_assumed,
        )

    def caveats(self) -> tuple[str, ...]:
        """Sentences on the impacts that are not estimable, or cannot be told apart."""
        found = self.estimates
        return caveat_sentences(found.caveats, found.measured, self.causes, self.effects)

    def _position(self, effect: str) -> int:
        return self.effects.index(find_name(effect, self.effects, "effect"))

    def __repr__(self) -> str:
        headline, table = self._shown()
        lines = [] if table.empty else ["", table.to_string(index=False)]
        return "\n".join([headline, *lines, "", *self.remarks()])

    def _repr_html_(self) -> str:
        headline, table = self._shown()
        shown = "" if table.empty else table.to_html(index=False, border=0)
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks())
        # The classes keep MathJax from reading a $ in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{headline}</p>{shown}{remarks}</div>'

    def _shown(self) -> tuple[str, pd.DataFrame]:
        """A headline, and every impact or, of many, the significant ones."""
        frame, links, headline = self._frame, self.links(), self.headline()
        if len(frame) > _SHOWN_ROWS // 2:
            frame = links.nsmallest(_SHOWN_ROWS, "p_value").sort_index()
            if len(links):
                which = "those" if len(frame) == len(links) else f"the clearest {len(frame)}"
                headline += f" Only {which} are shown."

        def digits(column: str, count: int) -> list[str]:
            return ["" if np.isnan(value) else f"{value:.{count}g}" for value in frame[column]]

        return headline, pd.DataFrame(
            {
                "cause": frame["label"],
                "window": frame["window"],
                "effect": frame["effect"],
                "impact": digits("alpha", 4),
                "low": digits("low", 4),
                "high": digits("high", 4),
                "q-value": digits("q_value", 2),
                "significant": np.where(frame["significant"], "yes", ""),
            }
        )


def _records(frame: pd.DataFrame) -> list[Any]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
