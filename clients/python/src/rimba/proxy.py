"""Which servers are reached without a proxy. gRPC itself proxies even loopback, and reads only `no_proxy`."""

import os
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from urllib import request


def is_bypassed(host: str, port: int) -> bool:
    """Whether the host is this machine, or is listed in `no_proxy` or `NO_PROXY`."""
    return _is_local(host) or any(_is_listed(host, port, os.environ.get(name, "")) for name in ("no_proxy", "NO_PROXY"))


def _is_local(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback or address.is_unspecified


def _is_listed(host: str, port: int, hosts: str) -> bool:
    # urllib knows names, ports and `*`, but no ranges of addresses.
    for entry in hosts.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return bool(request.proxy_bypass_environment(f"{host}:{port}", {"no": hosts}))  # type: ignore[attr-defined]
