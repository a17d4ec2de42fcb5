"""How a browser gets into the launcher's server: by the token, or by the launcher's own ticket."""

import os
import secrets
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import allow_unauthenticated
from jupyter_server.base.handlers import JupyterHandler
from markupsafe import Markup
from voila.voila_identity_provider import VoilaLoginHandler

from causalprism_widgets import assets
from causalprism_widgets.rendering import render

_CONNECTIONS = Path("/proc/net/tcp")


class Login(VoilaLoginHandler):  # type: ignore[misc]
    """Jupyter's own page would drop a link's problem, and its advice does not apply to Voilà."""

    def render_template(self, name: str, **shown: Any) -> str:
        return render(
            "login.html",
            title="causalprism",
            styles=Markup(assets.styles()),
            xsrf_field=Markup(self.xsrf_form_html()),
            is_refused=bool(shown["message"]),
        )

    def get_argument(self, name: str, *args: Any, **kwargs: Any) -> Any:
        value = super().get_argument(name, *args, **kwargs)
        return value.rpartition("token=")[2] if name == "password" else value


class Ticket(JupyterHandler):
    """Lets in, once, the browser that the launcher starts.

    The token must stay off that browser's command line, which other users can read. A private
    file would hide it, but a browser in a snap, or outside WSL, could not open the file.
    """

    def initialize(self, tickets: set[str], token: str) -> None:
        self._tickets, self._token = tickets, token

    @allow_unauthenticated
    def get(self, ticket: str) -> None:
        is_known = any(secrets.compare_digest(ticket, own) for own in self._tickets)
        port = self.request.connection.context.address[1]  # type: ignore[union-attr]
        if is_known and not is_another_users(port):
            self._tickets.clear()
            self.redirect(f"/?token={self._token}")
        else:
            self.redirect("/")


def is_another_users(port: int, connections: Path = _CONNECTIONS) -> bool:
    """Whether Linux lists a connection from this port as another user's. WSL relays as root."""
    tables = [path for path in (connections, Path(f"{connections}6")) if path.exists()]
    rows = (line.split() for path in tables for line in path.read_text().splitlines()[1:])
    return any(
        local.endswith(f":{port:04X}") and int(owner) not in (0, os.getuid())
        for _, local, _, _, _, _, _, owner, *_ in rows
    )
