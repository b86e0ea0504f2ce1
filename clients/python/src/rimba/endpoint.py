"""A server's address, with the key and the certificate that are needed to talk to it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import grpc

from rimba import proxy

DEFAULT_SERVER = "http://127.0.0.1:50051"

_OPTIONS = [
    # A scorecard has rows for every day since the ledger began, which outgrows gRPC's default of 4 MiB.
    ("grpc.max_receive_message_length", 256 << 20),
    # Pings notice a connection that dies while Resolve waits.
    ("grpc.keepalive_time_ms", 30_000),
    # By default, requests fail for up to two minutes after a server has come back.
    ("grpc.max_reconnect_backoff_ms", 2_000),
    # Channels to one address otherwise share a connection, so a new channel would reuse a dead one.
    ("grpc.use_local_subchannel_pool", 1),
]


@dataclass(frozen=True)
class Endpoint:
    target: str
    tls: bool
    bypasses_proxy: bool
    ca: bytes | None = field(repr=False)
    metadata: tuple[tuple[str, str], ...] = field(repr=False)

    @classmethod
    def resolve(cls, url: str | None, api_key: str | None, ca_file: str | os.PathLike[str] | None) -> Self:
        """Takes from the environment whatever is not given."""
        url = url or os.environ.get("RIMBA_SERVER") or DEFAULT_SERVER
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or "@" in parts.netloc:
            raise ValueError("a server's URL must be http://HOST:PORT or https://HOST:PORT, with nothing else in it")
        tls = parts.scheme == "https"
        if ca_file is not None and not tls:
            raise ValueError(f"ca_file is given, but {url} is not an https:// URL, so nothing would be encrypted")
        key = (os.environ.get("RIMBA_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("the API key is not plain ASCII")
        port = parts.port or (443 if tls else 80)
        return cls(
            target=parts.netloc if parts.port else f"{parts.netloc}:{port}",
            tls=tls,
            bypasses_proxy=proxy.is_bypassed(parts.hostname, port),
            ca=None if ca_file is None else Path(ca_file).read_bytes(),
            metadata=(("authorization", f"Bearer {key}"),) if key else (),
        )

    def channel(self) -> grpc.Channel:
        """A new channel, which connects at its first request."""
        if self.tls:
            return grpc.secure_channel(self.target, grpc.ssl_channel_credentials(self.ca), self._options())
        return grpc.insecure_channel(self.target, self._options())

    def async_channel(self) -> grpc.aio.Channel:
        """The same for asyncio. It belongs to the running event loop."""
        if self.tls:
            return grpc.aio.secure_channel(self.target, grpc.ssl_channel_credentials(self.ca), self._options())
        return grpc.aio.insecure_channel(self.target, self._options())

    def _options(self) -> list[tuple[str, int]]:
        return [*_OPTIONS, ("grpc.enable_http_proxy", int(not self.bypasses_proxy))]
