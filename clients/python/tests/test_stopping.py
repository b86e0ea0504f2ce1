"""Ending a blocking `follow` from outside its loop."""

import signal
import socket
import threading
from concurrent.futures import Future

import pytest
from server import free_address

import rimba

SOON_SECONDS = 5


def in_thread(work):
    """A daemon, so that a `follow` that does not stop fails its test and lets the run end."""
    result = Future()

    def run():
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


@pytest.mark.parametrize("closed", ["stream", "client"])
def test_close_ends_a_follow_that_waits_on_a_silent_server(closed, caplog):
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = rimba.Client(f"127.0.0.1:{server.getsockname()[1]}")
        stream = client.follow(silence=60)
        seen = in_thread(lambda: list(stream))
        with server.accept()[0]:
            {"stream": stream, "client": client}[closed].close()
            assert seen.result(SOON_SECONDS) == []
    assert not caplog.messages


def test_close_ends_a_pause_between_tries(processes, monkeypatch, caplog):
    monkeypatch.setattr("rimba.follower.FIRST_PAUSE_SECONDS", 60)
    stream = rimba.Client(free_address()).follow()
    seen = in_thread(lambda: list(stream))
    processes.until("a pause", lambda: caplog.messages)
    stream.close()
    assert seen.result(SOON_SECONDS) == []


def test_event_in_hand_is_finished_and_saved(client, tmp_path):
    file, seen = tmp_path / "bot.cursor", []
    stream = client.follow(file, after_cursor="0")
    for event in stream:
        seen.append(event.cursor)
        in_thread(stream.close).result(SOON_SECONDS)
        assert client.get_status().rounds > 0
    assert seen == [file.read_text()]


def test_follow_that_starts_after_the_client_closed_ends_at_once(client):
    client.close()
    assert in_thread(lambda: list(client.follow())).result(SOON_SECONDS) == []


def test_signal_handler_can_close_the_stream():
    with socket.create_server(("127.0.0.1", 0)) as server:
        stream = rimba.Client(f"127.0.0.1:{server.getsockname()[1]}").follow(silence=60)

        def signal_once_connected():
            connection, _ = server.accept()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            return connection

        before = signal.signal(signal.SIGUSR1, lambda *_: stream.close())
        try:
            connection = in_thread(signal_once_connected)
            assert list(stream) == []
            connection.result().close()
        finally:
            signal.signal(signal.SIGUSR1, before)
