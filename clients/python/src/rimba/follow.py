"""The stream of calls across broken connections and restarts. `Follower` decides, and these two loops wait."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing

from rimba.endpoint import Endpoint
from rimba.errors import RimbaError
from rimba.event import StreamEvent
from rimba.follower import Follower
from rimba.stream import Stop
from rimba.subscription import subscribe, subscribe_async


def follow(endpoint: Endpoint, follower: Follower, silence: float, stop: Stop) -> Generator[StreamEvent, None, None]:
    follower.start()
    while not stop.is_set():
        try:
            with closing(subscribe(endpoint, follower.request, silence, stop)) as events:
                for event in events:
                    if follower.wants(event):
                        yield event
                    follower.finish(event)
        except RimbaError as error:
            stop.wait(follower.pause_after(error))


async def follow_async(endpoint: Endpoint, follower: Follower, silence: float) -> AsyncGenerator[StreamEvent, None]:
    loop = asyncio.get_running_loop()
    # A save waits for the disk, so it has a thread. The shield keeps a cancellation from dropping a save, and leaving
    # the `with` waits for it.
    with ThreadPoolExecutor(1, "rimba-cursor") as disk:
        await loop.run_in_executor(disk, follower.start)
        while True:
            try:
                async with aclosing(subscribe_async(endpoint, follower.request, silence)) as events:
                    async for event in events:
                        if follower.wants(event):
                            yield event
                        await asyncio.shield(loop.run_in_executor(disk, follower.finish, event))
            except RimbaError as error:
                await asyncio.sleep(follower.pause_after(error))
