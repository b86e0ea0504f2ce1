"""One connection to the stream of calls.

A stream has a channel of its own, so that a silent connection is closed with it. Silence is timed only during a read,
so that a slow caller is not mistaken for a silent server.
"""

import asyncio
import threading
from collections.abc import AsyncGenerator, Generator

import grpc

from rimba.endpoint import Endpoint
from rimba.errors import Code, RimbaError, from_grpc
from rimba.event import StreamEvent
from rimba.rpc import Rpc
from rimba.stream import Stop
from rimba.v1.naturalist_pb2 import SubscribeCallsRequest, SubscribeCallsResponse

# Three of the server's heartbeats.
SILENCE_SECONDS = 15.0

_ROUTE = Rpc(SubscribeCallsRequest(), SubscribeCallsResponse).route


def subscribe(
    endpoint: Endpoint, request: SubscribeCallsRequest, silence: float, stop: Stop
) -> Generator[StreamEvent, None, None]:
    """Yields every event until `stop` is set. Raises if the stream ends, breaks or is silent for `silence` seconds."""
    with endpoint.channel() as channel:
        stream = channel.unary_stream(*_ROUTE)(request, metadata=endpoint.metadata)
        stop.interrupts(stream.cancel)
        silent = threading.Event()

        def give_up() -> None:
            silent.set()
            stream.cancel()

        while not stop.is_set():
            timer = threading.Timer(silence, give_up)
            timer.daemon = True
            timer.start()
            try:
                message = next(stream, None)
            except grpc.RpcError as error:
                if stop.is_set():
                    return
                raise (_silent(endpoint, silence) if silent.is_set() else from_grpc(error)) from None
            finally:
                timer.cancel()
            yield _event(message)


async def subscribe_async(
    endpoint: Endpoint, request: SubscribeCallsRequest, silence: float
) -> AsyncGenerator[StreamEvent, None]:
    """As `subscribe`, until its task is cancelled."""
    async with endpoint.async_channel() as channel:
        stream = channel.unary_stream(*_ROUTE)(request, metadata=endpoint.metadata)
        while True:
            try:
                async with asyncio.timeout(silence):
                    message = await stream.read()
            except TimeoutError:
                raise _silent(endpoint, silence) from None
            except grpc.RpcError as error:
                raise from_grpc(error) from None
            yield _event(message)


def _event(message: object) -> StreamEvent:
    if not isinstance(message, SubscribeCallsResponse):
        raise RimbaError(Code.UNAVAILABLE, "the stream ended")
    return StreamEvent(message)


def _silent(endpoint: Endpoint, silence: float) -> RimbaError:
    return RimbaError(Code.UNAVAILABLE, f"{endpoint.target} sent nothing for {silence:g} s")
