"""HTML from the templates in ``templates/``. Whatever is not ``Markup`` is escaped."""

import json
from typing import Any

import jinja2
from markupsafe import Markup

from causalprism import phrases
from causalprism_widgets import numerals


def render(template: str, /, **context: Any) -> Markup:
    return Markup(_environment.get_template(template).render(context))


def _on(action: str, /, **args: object) -> Markup:
    """The attributes that make a control call the panel's ``on_<action>``."""
    return Markup('data-action="{}" data-args="{}"').format(action, json.dumps(args))


def _plot(figure: Any, label: str, css_class: str = "") -> Markup:
    """A plotly figure. ``label`` describes it to a screen reader."""
    tag = Markup('<cp-plot role="img" aria-label="{}" class="{}" data-figure="{}"></cp-plot>')
    return tag.format(label, css_class, figure.to_json(validate=False, engine="json"))


def _prose(text: str) -> Markup:
    """A sentence from the engine, with the one symbol that it cannot typeset."""
    return Markup.escape(text).replace("P_mix", Markup("P<sub>mix</sub>"))


_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("causalprism_widgets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals |= {"on": _on, "plot": _plot, "zip": zip, "length": numerals.system_length}
_environment.filters |= {
    "json": json.dumps,
    "choices": lambda names: [(name, name) for name in names],
    "inline": numerals.inline,
    "prose": _prose,
    "plain": numerals.plain,
    "typeset": numerals.typeset,
    "within": numerals.within,
    "listing": phrases.listing,
    "plural": phrases.plural,
}
