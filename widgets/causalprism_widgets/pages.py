"""One-file HTML pages, such as reports and handouts, that open with no network."""

from typing import Any

from markupsafe import Markup

from causalprism.version import __version__
from causalprism_widgets import assets
from causalprism_widgets.rendering import render


def page(template: str, /, *, title: str, **context: Any) -> str:
    """Render a template that extends ``page.html``."""
    return str(
        render(
            template,
            title=title,
            version=__version__,
            styles=Markup(assets.styles()),
            plotly=Markup(assets.plotly_script()),
            script=Markup(assets.page_script()),
            **context,
        )
    )
