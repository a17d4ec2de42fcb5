"""``causalprism-app``: Voilà on loopback, behind a token, serving only the packaged notebooks."""

import argparse
import secrets
import threading
import webbrowser
from collections.abc import Sequence
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from tornado.web import RedirectHandler
from traitlets.config import Config
from voila.app import Voila
from voila.tornado.handler import TornadoVoilaHandler
from voila.voila_identity_provider import VoilaLoginHandler

from causalprism_widgets import assets, notebooks
from causalprism_widgets.admission import Login, Ticket
from causalprism_widgets.serving import PLOTLY_PATH, TORNADO_SETTINGS, VOILA_SETTINGS, PlotlyScript

_USUAL_PORT = 8866


class _OwnKernel(KernelSpecManager):
    """With no folder of kernels to search, "python3" is this interpreter and no other."""

    def _kernel_dirs_default(self) -> list[str]:
        return []


class _Kernels(AsyncMappingKernelManager):
    def _handle_kernel_died(self, kernel_id: str) -> None:
        """It stays listed until ``_Page`` shuts it down, which takes it out of the pool too."""


class _Page(TornadoVoilaHandler):  # type: ignore[misc]
    async def prepare(self) -> None:
        await super().prepare()
        if not self.current_user:
            return
        # Reading this sets the cookie with which a closing page shuts its kernel down.
        _ = self.xsrf_token
        # Voilà would hand out a preheated kernel even if it had been killed.
        kernels = self.kernel_manager
        for kernel_id in kernels.list_kernel_ids():
            kernel = kernels.get_kernel(kernel_id) if kernel_id in kernels else None
            if kernel and kernel.has_kernel and not await kernel.is_alive():
                await kernels.shutdown_kernel(kernel_id, now=True)
                kernels.fill_if_needed(delay=0, notebook_name=notebooks.APP)


class _Server(Voila):  # type: ignore[misc]
    opens_browser = True

    def init_handlers(self) -> list[Any]:
        app = ("/", RedirectHandler, {"url": f"/voila/render/{notebooks.APP}", "permanent": False})
        self._tickets: set[str] = set()
        ticket = ("/open/([0-9a-f]+)", Ticket, {"tickets": self._tickets, "token": self.token})
        own = {TornadoVoilaHandler: _Page, VoilaLoginHandler: Login}
        return [app, ticket, (f"/{PLOTLY_PATH}", PlotlyScript)] + [
            (pattern, own.get(handler, handler), *options)
            for pattern, handler, *options in super().init_handlers()
        ]

    def launch_browser(self) -> None:
        """Voilà calls this once it has its port."""
        origin = f"http://{self.ip}:{self.port}"
        address = f"{origin}/?token={self.token}"
        print(
            f"causalprism is running. Open this address, and press Ctrl-C to stop.\n{address}",
            flush=True,
        )
        if self.opens_browser:
            self._tickets.add(ticket := secrets.token_hex(24))
            page = f"{origin}/open/{ticket}"
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        assets.zipped_plotly_script()  # while the browser starts


def _config(port: int | None) -> Config:
    return Config(
        Voila={
            "ip": "127.0.0.1",
            "port": port or _USUAL_PORT,
            "port_retries": 0 if port else 50,
            "token": secrets.token_hex(24),
            "open_browser": True,
            "log_level": "ERROR",
            "tornado_settings": {
                **TORNADO_SETTINGS,
                "allow_remote_access": False,
                "ws_ping_interval": 0,  # loopback has no proxy to keep awake
            },
        },
        VoilaConfiguration={
            **VOILA_SETTINGS,
            "kernel_spec_manager_class": _OwnKernel,
            "multi_kernel_manager_class": _Kernels,
            "preheat_kernel": True,
        },
        VoilaKernelManager={
            "kernel_pools_config": {notebooks.APP: {"pool_size": 1}, "default": {"pool_size": 0}},
            "fill_delay": 3,
        },
        # A restarted kernel would have lost its widgets, so its page is told that it has died.
        KernelRestarter={"restart_limit": 0, "time_to_dead": 1},
        # Otherwise another user of this machine could listen to a kernel's output.
        MappingKernelManager={"transport_encryption": "auto"},
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="causalprism-app", description="Serve the causalprism app, to this machine only."
    )
    parser.add_argument("--port", type=_port, help=f"default: {_USUAL_PORT}, or the next free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options = parser.parse_args(argv)
    server = _Server(config=_config(options.port))
    server.opens_browser = not options.no_browser
    server.initialize([str(notebooks.folder())])
    server.start()


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 65535")
    return int(text)
