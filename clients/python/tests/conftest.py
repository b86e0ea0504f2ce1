import os
import signal

import pytest
from processes import PATIENCE_SECONDS, Processes
from server import Server

import rimba

KEY = "a-key-for-the-tests-only"


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    for name in list(os.environ):
        if name in ("RIMBA_SERVER", "RIMBA_API_KEY") or name.lower() == "grpc_proxy":
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def time_limit():
    """`follow` retries for ever, so a broken one would hang its test."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test ran out of time"))
    signal.alarm(2 * PATIENCE_SECONDS)
    yield
    signal.alarm(0)


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as processes:
        yield processes


@pytest.fixture(scope="session")
def key():
    return KEY


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A server that asks for a key, and that has graded some rounds. No test stops it."""
    with Processes(tmp_path_factory.mktemp("demo")) as processes:
        server = Server(processes, RIMBA_API_KEYS=f"tester:{KEY}", RIMBA_ROUND_HORIZON="2m").start()
        with rimba.Client(server.url, api_key=KEY) as client:
            processes.until("graded rounds", lambda: client.get_scorecard().counts.scored >= 10)
        yield server


@pytest.fixture
def client(demo):
    with rimba.Client(demo.url, api_key=KEY) as client:
        yield client
