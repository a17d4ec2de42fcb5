"""The base of every panel: a widget that shows a template and answers its actions.

A panel keeps its state in Python. ``render`` turns that state into HTML, in which
``{{ on("name", key=1) }}`` makes a control call the panel's ``on_name(key=1)``; a field adds its
``value``, and a file field its ``file``. After each action the panel is rendered again.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import anywidget
import traitlets

from causalprism import limits
from causalprism.errors import InputError
from causalprism.formats.sources import Upload
from causalprism_widgets import assets, links
from causalprism_widgets.panel import Panel, one_change, turn
from causalprism_widgets.store import WorkStore

_log = logging.getLogger("causalprism")


class Download(NamedTuple):
    """Returned by an action, to give the user a file."""

    name: str
    data: bytes


class Link(NamedTuple):
    """Returned by an action, to copy a link to the clipboard. It may be relative to the page."""

    address: str


Reply = Download | Link | Upload
"""An ``Upload`` goes to the script that asked for it, and not to the user."""


def file_name(title: str, suffix: str) -> str:
    """A name that any file system takes."""
    return ("-".join(re.findall(r"\w+", title))[:80] or "causalprism") + suffix


class View(Panel, anywidget.AnyWidget):
    """Subclasses set up their state, then call ``super().__init__``, which renders it.

    ``widget`` takes what any ipywidget does, such as ``layout``.
    """

    _esm = assets.widget_script()

    html = traitlets.Unicode().tag(sync=True)
    notice = traitlets.Dict(value_trait=traitlets.Any()).tag(sync=True)
    relaunch = traitlets.Unicode(links.binder_launch()).tag(sync=True)
    upload_limit = traitlets.Int(limits.UPLOAD_BYTES).tag(sync=True)

    def __init__(self, css_class: str, **widget: Any) -> None:
        with one_change():
            super().__init__(html=self.render(), _dom_classes=css_class.split(), **widget)
            self.publish()
        self._asker: str | None = None
        self._pieces: dict[str, list[bytes]] = {}
        self.on_msg(self._receive)

    def render(self) -> str:
        raise NotImplementedError

    def refresh(self) -> None:
        with one_change():
            turn.stale[self._draw_and_publish] = None

    def follow(self, store: WorkStore[Any], react: Callable[[], object] | None = None) -> None:
        """Until this panel is closed, call ``react`` after each change of ``store``, or redraw."""
        store.watch(watcher := react or self.refresh)
        self.at_close.callback(store.unwatch, watcher)

    def act(self, action: str, /, **args: Any) -> Reply | None:
        """Do what a control does."""
        reply = None
        with self.guarded():
            reply = getattr(self, f"on_{action}")(**args)
        return reply if isinstance(reply, Reply) else None

    def offer(self, download: Download) -> None:
        """Give the user a file that a ``Job`` made after its action had returned."""
        self.send({"answers": self._asker, "download": download.name}, [download.data])

    def tell(self, text: str, kind: str = "info") -> None:
        """Show a message at the foot of the window."""
        self.notice = {"text": text, "kind": kind, "number": self.notice.get("number", 0) + 1}

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Change this panel's state, from any thread. Any error is shown, and the panel redrawn."""
        with one_change(), self.reporting_errors():
            self.refresh()
            yield

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Without this, an error in a callback would reach neither the page nor the log."""
        try:
            yield
        except InputError as refusal:
            self.tell(str(refusal), "error")
        except Exception as error:
            _log.exception("Unexpected error in %s", type(self).__name__)
            self.tell(f"Unexpected error, which is a bug: {type(error).__name__}: {error}", "error")

    def _draw_and_publish(self) -> None:
        with self.reporting_errors():
            self.html = self.render()
            self.publish()

    def _receive(self, _: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        answer: dict[str, Any] = {"answers": message.get("id")}
        payload: list[bytes] = []
        with self.reporting_errors():
            if "plotly" in message:
                payload = [assets.zipped_plotly_script()]
            elif "piece" in message:
                self._pieces.setdefault(message["piece"], []).append(bytes(buffers[0]))
            elif "discard" in message:
                self._pieces.pop(message["discard"], None)
            elif "action" in message:
                args, self._asker = message["args"], message.get("id")
                for role, upload in message.get("uploads", {}).items():
                    data = b"".join(self._pieces.pop(upload["id"], []))
                    args[role] = Upload(upload["name"], data)
                match self.act(message["action"], **args):
                    case Download(name, data):
                        answer["download"], payload = name, [data]
                    case Upload(_, data):
                        payload = [data]
                    case Link(address):
                        answer["link"] = address
        self.send(answer, payload)
