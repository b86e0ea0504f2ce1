"""`AsyncClient`, against the demo."""

import asyncio
import functools
import threading
from datetime import UTC
from itertools import islice

import pytest
from relay import Relay
from server import free_address

import rimba
from rimba.cursor_file import CursorFile

SOON_SECONDS = 5


def in_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


async def cursors(events, count):
    return [(await anext(events)).cursor for _ in range(count)]


async def cancel(task):
    task.cancel()
    await asyncio.wait([task], timeout=SOON_SECONDS)
    assert task.cancelled()


def ledger(client, count):
    return [event.cursor for event in islice(client.follow(after_cursor="0"), count)]


@pytest.fixture
def bot(demo, key):
    """It is made before any loop runs, as at the top of a module."""
    return rimba.AsyncClient(demo.url, api_key=key)


@in_a_loop
async def test_answers_are_those_of_the_blocking_client(bot, client):
    async with bot:
        end = (await bot.get_status()).chain.checkpoint_time.ToDatetime(UTC)
        calls = [found.call async for found in bot.rounds(end_time=end, page_size=3)]
        assert len(calls) > 6
        assert calls == [found.call for found in client.rounds(end_time=end)]
        assert (await bot.predict(transaction_digest=calls[0].round_id)).call == calls[0]
        expected = [event.cursor for event in islice(client.subscribe_calls(after_cursor="0"), 3)]
        assert await cursors(bot.subscribe_calls(after_cursor="0"), 3) == expected


def test_client_serves_one_loop_after_another(bot):
    assert asyncio.run(bot.get_status()).rounds <= asyncio.run(bot.get_status()).rounds


@in_a_loop
async def test_refusals_are_raised(demo, bot, key):
    with pytest.raises(rimba.RimbaError, match="^INVALID_ARGUMENT: sender"):
        await bot.predict("nobody", "SUI", 500)
    with pytest.raises(rimba.RimbaError, match="^UNAUTHENTICATED.*RIMBA_API_KEY"):
        await anext(rimba.AsyncClient(demo.url, api_key="not-the-key").follow())
    with pytest.raises(rimba.RimbaError, match="^UNAVAILABLE"):
        await rimba.AsyncClient(demo.url, scorer=free_address(), api_key=key).get_status()


@in_a_loop
async def test_closing_the_client_fails_a_waiting_request_and_cancelling_cancels_it(demo, key):
    with Relay(demo.grpc) as relay:
        async with rimba.AsyncClient(relay.url, api_key=key) as bot:
            await bot.get_status()
            relay.silence()
            cancelled, waiting = asyncio.create_task(bot.get_status()), asyncio.create_task(bot.get_status())
            await asyncio.sleep(0)
            await cancel(cancelled)
        with pytest.raises(rimba.RimbaError):
            await waiting


@in_a_loop
async def test_silent_connection_is_replaced(demo, client, key, caplog):
    with Relay(demo.grpc) as relay:
        events = rimba.AsyncClient(relay.url, api_key=key).follow(after_cursor="0", silence=2)
        seen = await cursors(events, 1)
        relay.silence()
        while not caplog.messages:
            seen += await cursors(events, 1)
        await events.aclose()
    assert "sent nothing for 2 s" in caplog.messages[0]
    assert seen == ledger(client, len(seen))


@in_a_loop
async def test_cancel_ends_a_waiting_follow_at_once_with_its_cursor_saved(demo, key, tmp_path):
    file, seen = tmp_path / "bot.cursor", []
    with Relay(demo.grpc) as relay:

        async def run():
            bot = rimba.AsyncClient(relay.url, api_key=key)
            async for event in bot.follow(file, senders=["0xdead"], heartbeats=True, silence=60):
                relay.silence()
                seen.append(event.cursor)

        task = asyncio.create_task(run())
        await until(lambda: seen and file.exists())
        await cancel(task)
    assert file.read_text() == seen[-1]


@in_a_loop
async def test_cancel_does_not_drop_a_slow_save(bot, tmp_path, monkeypatch):
    file, saving, cancelled, save = tmp_path / "bot.cursor", threading.Event(), threading.Event(), CursorFile.save

    def slow_save(self, cursor):
        saving.set()
        assert cancelled.wait(SOON_SECONDS), "the save blocks the loop"
        save(self, cursor)

    events = bot.follow(file, after_cursor="0")
    handled = await anext(events)
    monkeypatch.setattr(CursorFile, "save", slow_save)
    task = asyncio.create_task(cursors(events, 1))
    await until(saving.is_set)
    cancelled.set()
    await cancel(task)
    assert file.read_text() == handled.cursor


@in_a_loop
async def test_event_whose_handling_was_cancelled_comes_again(bot, client, tmp_path):
    file, seen = tmp_path / "bot.cursor", []

    async def run():
        async for event in bot.follow(file, after_cursor="0"):
            seen.append(event.cursor)
            if len(seen) == 3:
                await asyncio.Future()

    task = asyncio.create_task(run())
    await until(lambda: len(seen) == 3)
    await cancel(task)
    assert await cursors(bot.follow(file), 2) == ledger(client, 4)[2:]


@in_a_loop
async def test_cancel_ends_a_pause_between_tries(monkeypatch, caplog):
    monkeypatch.setattr("rimba.follower.FIRST_PAUSE_SECONDS", 60)
    task = asyncio.create_task(cursors(rimba.AsyncClient(free_address()).follow(), 1))
    await until(lambda: caplog.messages)
    await cancel(task)
