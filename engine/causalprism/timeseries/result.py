"""What ``impacts`` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats
from causalprism.columns.names import find_name
from causalprism.phrases import listing, plural
from causalprism.timeseries.caveats import Caveats, caveat_sentences, find_caveats
from causalprism.timeseries.paper.design import Cause, Design, shaded_spans
from causalprism.timeseries.paper.estimation import Fit, fitted_series
from causalprism.timeseries.paper.walkthrough import Walkthrough, walk_through
from causalprism.timeseries.significance import margins

if TYPE_CHECKING:
    import networkx as nx

_SHOWN_ROWS = 40


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Impacts:
    """The impact of each candidate cause on each effect. Arrays are causes × effects."""

    design: Design
    effects: tuple[str, ...]
    values: Floats
    """The effects at each point of the timeline."""
    fit: Fit
    p_values: Floats
    q_values: Floats
    held_back: Booleans
    """The links that would be significant, but that a common factor could explain."""
    factors: int
    false_discovery_rate: float
    notes: tuple[str, ...]
    """Sentences on how the table was read."""
    options: dict[str, str]
    """The options that were given, in words."""
    _last_fitted: dict[int, Floats] = field(default_factory=dict, init=False)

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
        fit, causes = self.fit, self.causes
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
        notes[self.held_back.T] = "a common factor could explain it"
        for (cause, caveat), effects in self._caveats.items():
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
        frame = self.to_frame(details=True)
        return {
            "impacts": frame.astype(object).where(frame.notna(), None).to_dict("records"),
            "step": self.design.timeline.step_text,
            "windows": [list(window) for window in self.design.windows],
            "times": len(self.design.timeline),
            "times_used": len(self.design.points),
            "false_discovery_rate": self.false_discovery_rate,
            "common_factors": self.factors,
            "remarks": list(self.remarks()),
        }

    def settings(self) -> dict[str, str]:
        """The question that was asked, in words."""
        design = self.design
        return {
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

    def steps(self, effect: str) -> Walkthrough:
        """How the impacts on one effect were found. It is worked out when asked for."""
        at = self._position(effect)
        values, links = self.values[at, self.design.points], self.significant[:, at]
        return walk_through(self.design, self.effects[at], values, links, int(self.fit.lags[at]))

    def measured(self, effect: str) -> Floats:
        """An effect at each point of the timeline."""
        values: Floats = self.values[self._position(effect)]
        return values

    def fitted(self, effect: str) -> Floats:
        """What the impacts make of an effect, with NaN where the windows are incomplete."""
        at = self._position(effect)
        if (fitted := self._last_fitted.get(at)) is None:
            fitted = fitted_series(self.design, self.fit.solution[:, at], self.values[at])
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
        return shaded_spans(self.design, cause)

    def lasting_events(self) -> list[str]:
        """The events with a link in the latest window, whose impacts may outlast the windows."""
        reach = max(window.end for window in self.design.windows)
        linked = (self.causes[at] for at in np.flatnonzero(self.significant.any(axis=1)))
        return list(dict.fromkeys(cause.event for cause in linked if cause.window.end == reach))

    def headline(self) -> str:
        links = int(self.significant.sum())
        return (
            f"{links:,} of {plural(self.significant.size, 'impact')} "
            f"{'is' if links == 1 else 'are'} significant at a false discovery rate of "
            f"{100 * self.false_discovery_rate:g}%."
        )

    def remarks(self) -> tuple[str, ...]:
        """The sentences that belong under the table."""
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
        return (*self.caveats(), *[own_past] * bool(persistent), *self.notes)

    def caveats(self) -> tuple[str, ...]:
        """Sentences on the impacts that are not estimable, or cannot be told apart."""
        return caveat_sentences(self._caveats, self.fit, self.causes, self.effects)

    @cached_property
    def _caveats(self) -> Caveats:
        return find_caveats(self.fit, self.causes)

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
