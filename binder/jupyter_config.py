"""The settings of Voilà on Binder. The server's own come from ``server_extension.json``."""

from tornado.web import RequestHandler
from traitlets.config import Config

from causalprism_widgets.serving import VOILA_SETTINGS


def let_the_page_end_its_kernel(request: RequestHandler, notebook: object, cwd: str) -> None:
    """Without the cookie that this sets, each reload would leave a kernel's memory in use."""
    _ = request.xsrf_token


c: Config = get_config()  # noqa: F821
c.VoilaConfiguration.update(VOILA_SETTINGS, prelaunch_hook=let_the_page_end_its_kernel)
