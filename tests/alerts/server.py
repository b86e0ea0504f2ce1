"""The built binary on a simulated chain, which a test can kill and start again at the same address."""

import os
import random
import socket
from pathlib import Path

from processes import get

# Below the range that outgoing connections take, so that a port is still free after a restart.
_unused_ports = random.sample(range(22_000, 23_000), 1_000)


def free_address():
    while True:
        port = _unused_ports.pop()
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return f"127.0.0.1:{port}"


def binary():
    return str(Path(os.environ["RIMBA_BIN"]).resolve())


def environment(**variables):
    """What a child process gets: none of the developer's settings, secrets or proxies."""
    return {"PATH": os.environ["PATH"], **variables}


class Server:
    """`rimba up` with a store that outlives it. `chain` is the flags that pick its chain."""

    def __init__(self, processes, chain=("--demo",), **variables):
        self.processes, self.chain, self.variables = processes, chain, variables
        self.grpc, self.http = free_address(), free_address()
        self.url = f"http://{self.grpc}"

    def launch(self):
        flags = ["--listen", self.grpc, "--http-listen", self.http, "--data-dir", "store"]
        self.processes.start("server", [binary(), "up", *self.chain, *flags], environment(**self.variables))

    def start(self):
        self.launch()
        self.processes.until("the server", lambda: get(f"http://{self.http}/readyz"))
        return self

    def kill(self):
        self.processes.kill("server")
