"""A reader of `/v1/calls`, which tells the tests what the ledger holds without going through `rimba watch`."""

import json
import time
import urllib.request

from processes import PATIENCE_SECONDS


def messages(url):
    """Yields each message of the stream, heartbeats too."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=PATIENCE_SECONDS) as stream:
        for line in stream:
            assert time.monotonic() < deadline, f"still reading {url}"
            if line.startswith(b"data:"):
                yield json.loads(line.removeprefix(b"data:"))


def is_event(message):
    """Whether it is a call, a resolution or a gap."""
    return "heartbeat" not in message or "gap" in message["heartbeat"]
