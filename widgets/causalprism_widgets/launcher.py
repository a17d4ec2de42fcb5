"""``causalprism-app``: Voilà on loopback, behind a token, serving only the packaged notebooks."""

import argparse
import html
import secrets
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from tornado.web import RedirectHandler
from traitlets.config import Config
from voila.app import Voila
from voila.tornado.handler import TornadoVoilaHandler

from causalprism_widgets import notebooks
from causalprism_widgets.serving import TORNADO_SETTINGS, VOILA_SETTINGS

_USUAL_PORT = 8866


class _OwnKernel(KernelSpecManager):
    """With no folder of kernels to search, "python3" is this interpreter and no other."""

    def _kernel_dirs_default(self) -> list[str]:
        return []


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
        return [app] + [
            (pattern, _Page if handler is TornadoVoilaHandler else handler, *options)
            for pattern, handler, *options in super().init_handlers()
        ]

    def launch_browser(self) -> None:
        """Voilà calls this once it has its port."""
        address = f"http://{self.ip}:{self.port}/?token={self.token}"
        print(
            f"causalprism is running. Open this address, and press Ctrl-C to stop.\n{address}",
            flush=True,
        )
        if self.opens_browser:
            # Other users can read a browser's command line, but not this private folder.
            page = Path(self.connection_dir, "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">')
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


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
            "preheat_kernel": True,
        },
        VoilaKernelManager={
            "kernel_pools_config": {notebooks.APP: {"pool_size": 1}, "default": {"pool_size": 0}},
            "fill_delay": 3,
        },
        # A restarted kernel has lost its widgets, so it would only hide that it had died.
        KernelManager={"autorestart": False},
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
