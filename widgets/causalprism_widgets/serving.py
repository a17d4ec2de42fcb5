"""What the app needs of any server, be it the launcher's or Binder's."""

from typing import Any

from tornado.web import GZipContentEncoding

from causalprism import limits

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
    # Of the extensions left out, plotly's would double the download, as the panels bring their own
    # plotly.js, and Notebook's fails in a Voilà page.
    "extension_allowlist": [
        "@jupyter-widgets/jupyterlab-manager",
        "@voila-dashboards/widgets-manager8",
        "anywidget",
    ],
}


def _load_jupyter_server_extension(server: Any) -> None:
    """Binder loads this module as a server extension, which comes after every file of settings.

    In such a file, ours would be replaced whole by the ``tornado_settings`` of mybinder.org.
    """
    application = server.web_app
    application.settings.update(TORNADO_SETTINGS)
    # Tornado has already acted on "compress_response".
    if GZipContentEncoding not in application.transforms:
        application.add_transform(GZipContentEncoding)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
