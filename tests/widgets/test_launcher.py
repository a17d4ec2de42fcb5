"""The address that the launcher hands to a browser."""

import os
import sys
import time
import urllib.request

import pytest

from browsing import served_app
from causalprism_widgets.admission import is_another_users


class Stay(urllib.request.HTTPRedirectHandler):
    def http_error_302(self, request, response, *_):
        return response


@pytest.mark.skipif(sys.platform != "linux", reason="BROWSER is set to a shell script")
def test_the_browser_gets_an_http_address_without_the_token_that_works_once(tmp_path, monkeypatch):
    browser, asked = tmp_path / "browser", tmp_path / "asked"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{asked}.new" && mv "{asked}.new" "{asked}"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(browser))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), Stay)
    with served_app(opens_browser=True) as server:
        deadline = time.monotonic() + 20
        while not asked.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        address, (origin, _, token) = asked.read_text().strip(), server.address.partition("?token=")
        assert address.startswith(origin)
        assert token not in address
        goes_to = [
            opener.open(one).headers["Location"] for one in (f"{address}0", address, address)
        ]
    assert goes_to == ["/", f"/?token={token}", "/"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists who owns a connection")
def test_a_connection_of_another_user_is_told_apart(tmp_path):
    owners = {0xA001: os.getuid(), 0xA002: os.getuid() + 1, 0xA003: 0}
    lines = [
        f"1: 0100007F:{port:X} 0100007F:22A2 01 0:0 0:0 0 {owner} 0 1"
        for port, owner in owners.items()
    ]
    (tmp_path / "tcp").write_text("\n".join(["heading", *lines]))
    assert [is_another_users(port, tmp_path / "tcp") for port in owners] == [False, True, False]
