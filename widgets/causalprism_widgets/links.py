"""Links that open a page of the app for someone else."""

import os
from urllib.parse import quote, urljoin

from causalprism import limits
from causalprism.errors import InputError

PROBLEM = "#problem="


def binder_launch() -> str:
    """On Binder, the address that starts another session of this repository. Otherwise empty."""
    host, request = (os.environ.get(f"BINDER_{name}") for name in ("LAUNCH_HOST", "REQUEST"))
    return urljoin(host, request) if host and request else ""


def shareable(notebook: str, tail: str) -> str:
    """A link to ``notebook``, the page on screen, that ends in the query or hash ``tail``.

    A Binder session is private and soon gone, so there the link launches a new one.
    """
    link, limit = tail, limits.LINK_BYTES
    if launch := binder_launch():
        page = quote(f"voila/render/notebooks/{notebook}{tail}", safe="")
        link, limit = f"{launch}?urlpath={page}", limits.BINDER_LINK_BYTES
    if len(link) > limit:
        raise InputError(
            f"A link holds at most {limit:,} characters, and this problem needs {len(link):,}. "
            "Save it as a file."
        )
    return link
