"""What the app needs of a Jupyter server. ``causalprism-app`` gives its own server the same."""

from tornado.web import RequestHandler
from traitlets.config import Config

from causalprism import limits

c: Config = get_config()  # noqa: F821

c.ServerApp.tornado_settings = {
    # The server closes the socket, without a word, on a larger message. The default is 10 MB.
    "websocket_max_message_size": 2 * limits.UPLOAD_BYTES,
    "compress_response": True,
    # With neither of these, Voilà uses its own MathJax in place of one from a CDN.
    "mathjax_url": None,
    "mathjax_config": None,
}

# Unlike Voilà's own template, this one loads nothing from another site.
c.VoilaConfiguration.template = "causalprism"
# Of the extensions left out, plotly's would double the download, as the panels bring their own
# plotly.js, and Notebook's fails in a Voilà page.
c.VoilaConfiguration.extension_allowlist = [
    "@jupyter-widgets/jupyterlab-manager",
    "@voila-dashboards/widgets-manager8",
    "anywidget",
]


def let_the_page_end_its_kernel(request: RequestHandler, notebook: object, cwd: str) -> None:
    """Without the cookie that this sets, each reload would leave a kernel's memory in use."""
    _ = request.xsrf_token


c.VoilaConfiguration.prelaunch_hook = let_the_page_end_its_kernel
