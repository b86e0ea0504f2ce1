"""Which servers are reached through a proxy."""

import asyncio
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import rimba
from rimba.endpoint import Endpoint


class Refusal(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.send_error(403)


@pytest.fixture(autouse=True)
def no_inherited_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def proxy():
    """It notes what it is asked for, and forwards nothing."""
    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("variable", ["grpc_proxy", "https_proxy", "http_proxy"])
def test_loopback_is_never_proxied(demo, key, proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy.url)
    with rimba.Client(demo.url, api_key=key) as client:
        assert client.get_status().rounds > 0
        assert next(client.subscribe_calls()).cursor
    assert asyncio.run(rimba.AsyncClient(demo.url, api_key=key).get_status()).rounds > 0
    assert not proxy.asked


@pytest.mark.parametrize("variable", ["no_proxy", "NO_PROXY"])
def test_another_machine_is_proxied_unless_it_is_listed(demo, key, proxy, monkeypatch, variable):
    monkeypatch.setattr("rimba.proxy._is_local", lambda _: False)
    monkeypatch.setenv("https_proxy", proxy.url)
    with rimba.Client(demo.url, api_key=key) as client, pytest.raises(rimba.RimbaError, match="UNAVAILABLE"):
        client.get_status()
    assert set(proxy.asked) == {demo.grpc}
    monkeypatch.setenv(variable, "127.0.0.1")
    with rimba.Client(demo.url, api_key=key) as client:
        assert client.get_status().rounds > 0


@pytest.mark.parametrize(
    ("url", "listed", "bypassed"),
    [
        ("LOCALHOST:7", "", True),
        ("rimba.localhost:7", "", True),
        ("127.8.9.10:7", "", True),
        ("[::1]:7", "", True),
        ("[::ffff:127.0.0.1]:7", "", True),
        ("0.0.0.0:7", "", True),
        ("localhost.test:7", "", False),
        ("rimba.test:7", "*", True),
        ("api.rimba.test:7", "other.test, .rimba.test", True),
        ("notrimba.test:7", "rimba.test", False),
        ("https://rimba.test", "rimba.test:443", True),
        ("rimba.test:7", "rimba.test:8", False),
        ("192.0.2.1:7", "other.test,192.0.2.0/24", True),
        ("192.0.2.1:7", "192.0.2.128/25,::/0", False),
        ("[2001:db8::1]:7", "2001:db8::1", True),
    ],
)
def test_settings_say_which_hosts_bypass_the_proxy(monkeypatch, url, listed, bypassed):
    monkeypatch.setenv("NO_PROXY", listed)
    assert Endpoint.resolve(url, "", None).bypasses_proxy == bypassed
