"""`follow` through restarts, silence, gaps and refusals."""

import time
from itertools import islice

import pytest
from relay import Relay
from server import Server, binary, environment, free_address

import rimba


def cursors(events, count):
    return [event.cursor for event in islice(events, count)]


def test_event_comes_again_unless_the_caller_finished_with_it(client, tmp_path):
    file = tmp_path / "bot.cursor"
    ledger = cursors(client.follow(after_cursor="0"), 6)
    with pytest.raises(ZeroDivisionError):
        for event in client.follow(file, after_cursor="0"):
            if event.cursor == ledger[3]:
                raise ZeroDivisionError
    assert file.read_text() == ledger[2]
    assert cursors(client.follow(file, after_cursor="0"), 3) == ledger[3:]
    assert list(tmp_path.iterdir()) == [file]


def test_heartbeat_saves_the_cursor_though_no_call_passes(client, tmp_path):
    file = tmp_path / "bot.cursor"
    first, second = islice(client.follow(file, senders=["0xdead"], heartbeats=True), 2)
    assert first.message.HasField("heartbeat") and second.message.HasField("heartbeat")
    assert file.read_text() == first.cursor != second.cursor


def test_replayed_call_is_live_until_its_deadline(client):
    kinds = set()
    while kinds != {True, False}:
        for event in client.follow(after_cursor="0"):
            if not event.replayed:
                break
            if event.call:
                live = event.call.deadline.ToDatetime() > event.chain.checkpoint_time.ToDatetime()
                assert event.live_call == (event.call if live else None)
                kinds.add(live)


def test_killed_server_costs_no_event_and_repeats_none(processes, caplog):
    server = Server(processes).start()
    with rimba.Client(server.url) as client:
        events, seen = client.follow(after_cursor="0"), []
        for restart in range(1, 3):
            seen += cursors(events, 3)
            server.kill()
            server.launch()
            while len(caplog.messages) < restart:
                seen += cursors(events, 1)
        seen += cursors(events, 3)
        assert seen == cursors(client.follow(after_cursor="0"), len(seen))
    assert caplog.messages[0].startswith("retry in ")


def test_silent_connection_is_replaced(demo, client, key, caplog):
    with Relay(demo.grpc) as relay, rimba.Client(relay.url, api_key=key) as relayed:
        # This opens the client's shared connection, which the stream must not fall back on.
        relayed.get_status()
        events = relayed.follow(after_cursor="0", silence=2)
        seen = cursors(events, 1)
        relay.silence()
        while not caplog.messages:
            seen += cursors(events, 1)
        events.close()
    assert "sent nothing for 2 s" in caplog.messages[0]
    assert seen == cursors(client.follow(after_cursor="0"), len(seen))


def test_slow_caller_is_not_taken_for_a_silent_server(client, caplog):
    events = client.follow(after_cursor="0", silence=1)
    next(events)
    time.sleep(1.5)
    assert len(cursors(events, 5)) == 5
    assert not caplog.messages


def test_pauses_grow_up_to_ten_seconds(monkeypatch):
    pauses = []

    def wait(_, seconds):
        pauses.append(seconds)
        if len(pauses) == 10:
            raise InterruptedError

    monkeypatch.setattr("rimba.stream.Stop.wait", wait)
    with rimba.Client(free_address()) as client, pytest.raises(InterruptedError):
        next(client.follow())
    assert pauses[:6] == sorted(pauses[:6])
    assert pauses[0] <= 0.25
    assert all(5 <= pause <= 10 for pause in pauses[6:])


def test_gap_arrives_whatever_the_filters(processes):
    node = free_address()
    processes.start("node", [binary(), "stand-in", "--listen", node], environment())
    # A server that may fetch only one missed checkpoint declares a gap after any outage.
    no_backfill = {
        "RIMBA_BACKFILL_HISTORY": "0s",
        "RIMBA_BACKFILL_MAX_OUTAGE": "1s",
        "RIMBA_BACKFILL_MAX_CHECKPOINTS": "1",
    }
    server = Server(
        processes, ["--chain-url", f"http://{node}"], RIMBA_CHAIN_ARCHIVE_URL=f"http://{node}", **no_backfill
    )
    server.start()
    with rimba.Client(server.url) as client:
        processes.until("a round", lambda: client.get_status().rounds)
        server.kill()
        server.start()
        gap = next(client.follow(after_cursor="0", senders=["0xdead"])).gap
        listed = processes.until("the scorer's gap", lambda: client.get_status().gaps)[-1]
    assert (gap.first_checkpoint, gap.last_checkpoint) == (listed.first_checkpoint, listed.last_checkpoint)


def test_wrong_key_is_raised_and_not_retried(demo):
    with rimba.Client(demo.url, api_key="not-the-key") as client, pytest.raises(rimba.RimbaError) as refusal:
        next(client.follow())
    assert refusal.value.code == "UNAUTHENTICATED"
    assert "RIMBA_API_KEY" in refusal.value.message


def test_wrong_filter_is_raised_and_not_retried(client):
    with pytest.raises(rimba.RimbaError, match="INVALID_ARGUMENT: min_probability"):
        next(client.follow(min_probability=2))


def test_lost_cursor_says_how_to_go_on_and_the_advice_works(client, tmp_path):
    file = tmp_path / "bot.cursor"
    (first,) = cursors(client.follow(after_cursor="0"), 1)
    lost = f"999999-{first.split('-')[1]}"
    with pytest.raises(rimba.CursorLostError, match='pass after_cursor="0"'):
        next(client.follow(file, after_cursor=lost))
    file.write_text(lost)
    with pytest.raises(rimba.CursorLostError, match=f"does not hold .* delete {file} .* or write 0 in it"):
        next(client.follow(file))
    assert file.read_text() == lost
    file.write_text("0\n")
    assert cursors(client.follow(file), 1) == [first]


def test_damaged_cursor_file_is_named(client, tmp_path):
    file = tmp_path / "bot.cursor"
    file.write_bytes(b"\xff not a cursor")
    with pytest.raises(rimba.RimbaError, match=f"INVALID_ARGUMENT.* delete {file} "):
        next(client.follow(file))


def test_a_kind_that_nobody_has_brings_a_warning(client, caplog):
    next(iter(client.follow(payee_kind="cex", heartbeats=True)))
    assert list(client.rounds(payee_kind="cex")) == []
    client.get_scorecard(payee_kind="cex")
    assert len(caplog.messages) == 3
    assert all("exchange" in message for message in caplog.messages)
