"""What the app needs of any server, be it the launcher's or Binder's."""

from importlib.metadata import version
from typing import Any

from jupyter_server.base.handlers import JupyterHandler
from tornado.web import GZipContentEncoding, authenticated

from causalprism import limits
from causalprism_widgets import assets

PLOTLY_PATH = f"causalprism/plotly-{version('plotly')}.js"

TORNADO_SETTINGS = {
    # The server closes the socket, without a word, on a larger message. The default is 10 MB.
    "websocket_max_message_size": 2 * limits.UPLOAD_BYTES,
    "compress_response": True,
    # With neither of these, Voilà uses its own MathJax in place of one from a CDN.
    "mathjax_url": None,
    "mathjax_config": None,
}

VOILA_SETTINGS = {
    # Unlike Voilà's own template, this one loads nothing from another site.
    "template": "causalprism",
    "resources": {"plotly_path": PLOTLY_PATH},
    # Of the extensions left out, plotly's would double the download, as the panels bring their own
    # plotly.js, and Notebook's fails in a Voilà page.
    "extension_allowlist": [
        "@jupyter-widgets/jupyterlab-manager",
        "@voila-dashboards/widgets-manager8",
        "anywidget",
    ],
}


class PlotlyScript(JupyterHandler):
    """The page loads plotly.js before its panels appear, so that no click waits for it."""

    @authenticated
    def get(self) -> None:
        self.set_header("Content-Type", "text/javascript; charset=utf-8")
        self.set_header("Content-Encoding", "gzip")
        self.set_header("Cache-Control", "private, max-age=31536000, immutable")
        self.write(assets.zipped_plotly_script())


def _load_jupyter_server_extension(server: Any) -> None:
    """Binder loads this module as a server extension, which comes after every file of settings.

    In such a file, ours would be replaced whole by the ``tornado_settings`` of mybinder.org.
    """
    application = server.web_app
    application.settings.update(TORNADO_SETTINGS)
    application.add_handlers(".*", [(server.base_url + PLOTLY_PATH, PlotlyScript)])
    # Tornado has already acted on "compress_response".
    if GZipContentEncoding not in application.transforms:
        application.add_transform(GZipContentEncoding)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
