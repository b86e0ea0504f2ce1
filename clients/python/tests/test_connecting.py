"""Addresses, keys and TLS."""

import subprocess

import pytest
from server import Server, free_address

import rimba
from rimba.endpoint import Endpoint


def test_server_and_key_come_from_the_environment(demo, key, monkeypatch):
    monkeypatch.setenv("RIMBA_SERVER", demo.url)
    monkeypatch.setenv("RIMBA_API_KEY", f"{key}\n")
    with rimba.Client() as client:
        assert client.get_status().rounds > 0


@pytest.mark.parametrize(
    ("url", "target", "tls"),
    [
        (None, "127.0.0.1:50051", False),
        ("localhost:7", "localhost:7", False),
        ("http://[::1]:7/", "[::1]:7", False),
        ("https://localhost", "localhost:443", True),
    ],
)
def test_url_gives_the_target(url, target, tls):
    endpoint = Endpoint.resolve(url, "a-secret", None)
    assert (endpoint.target, endpoint.tls) == (target, tls)
    assert "a-secret" not in repr(endpoint)


@pytest.mark.parametrize("url", ["ftp://localhost:7", "http://localhost:7/v1", "http://me:key@localhost:7", "http://"])
def test_url_that_grpc_cannot_use_is_refused(url):
    with pytest.raises(ValueError, match="must be http://HOST:PORT"):
        rimba.Client(url)


def test_certificate_with_a_plain_url_is_refused():
    with pytest.raises(ValueError, match="nothing would be encrypted"):
        rimba.Client("http://localhost:7", ca_file="ca.pem")


def test_each_method_goes_to_its_own_service(demo, key):
    nowhere = free_address()
    with rimba.Client(demo.url, scorer=nowhere, api_key=key) as client:
        assert client.predict("0xa11ce", "SUI", 500).call.probability > 0
        with pytest.raises(rimba.RimbaError, match=nowhere) as failure:
            client.get_status()
        assert failure.value.transient
    with rimba.Client(nowhere, scorer=demo.url, api_key=key) as client:
        assert client.get_status().rounds > 0


def test_tls_server_is_trusted_only_with_its_certificate(processes, tmp_path):
    certificate, private = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=rimba -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", private], check=True, capture_output=True)
    server = Server(processes, RIMBA_TLS_CERT_FILE=str(certificate), RIMBA_TLS_KEY_FILE=str(private))
    server.launch()
    with rimba.Client(f"https://{server.grpc}", ca_file=certificate) as client:
        call = next(event.call for event in client.follow() if event.call)
        assert client.resolve(call.round_id).round.call == call
    with rimba.Client(f"https://{server.grpc}") as client, pytest.raises(rimba.RimbaError, match="ca_file"):
        next(client.follow())
