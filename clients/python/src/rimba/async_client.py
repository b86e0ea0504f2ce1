"""The client for asyncio."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, Concatenate, Self, Unpack

import grpc
from google.protobuf.message import Message

from rimba import methods
from rimba.base_client import BaseClient, Keywords, documented_as
from rimba.endpoint import Endpoint
from rimba.errors import Code, RimbaError, from_grpc
from rimba.event import StreamEvent
from rimba.follow import follow_async
from rimba.follower import Follower
from rimba.request import CallFilter, RoundFilter
from rimba.rpc import Response, Rpc, subscription, warned
from rimba.subscription import SILENCE_SECONDS, subscribe_async
from rimba.v1.round_pb2 import Round
from rimba.v1.scorer_pb2 import ListRoundsRequest


def _awaited(
    make: Callable[Keywords, Rpc[Response]],
) -> Callable[Concatenate["AsyncClient", Keywords], Coroutine[Any, Any, Response]]:
    @documented_as(make)
    async def method(self: "AsyncClient", /, *args: Keywords.args, **kwargs: Keywords.kwargs) -> Response:
        return await self._ask(make(*args, **kwargs))

    return method


class AsyncClient(BaseClient):
    """`Client` for asyncio: `await` its methods, and read its streams and `rounds` with `async for`.

    The tasks of one event loop may share it. It can be made before the loop runs.
    """

    def _set_up(self) -> None:
        self._channels: dict[Endpoint, grpc.aio.Channel] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    async def close(self) -> None:
        """Closes the connections. A stream has its own, which closes when its task is cancelled or its loop is left."""
        while self._channels:
            _, channel = self._channels.popitem()
            await channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    predict = _awaited(methods.predict)
    resolve = _awaited(methods.resolve)
    submit_forecast = _awaited(methods.submit_forecast)
    get_scorecard = _awaited(methods.get_scorecard)
    get_leaderboard = _awaited(methods.get_leaderboard)
    get_round = _awaited(methods.get_round)
    list_rounds = _awaited(methods.list_rounds)
    list_notes = _awaited(methods.list_notes)
    get_status = _awaited(methods.get_status)
    get_wallet = _awaited(methods.get_wallet)
    get_flows = _awaited(methods.get_flows)
    trace_round = _awaited(methods.trace_round)
    list_names = _awaited(methods.list_names)

    def follow(
        self,
        cursor_file: str | os.PathLike[str] | None = None,
        *,
        after_cursor: str = "",
        heartbeats: bool = False,
        silence: float = SILENCE_SECONDS,
        **filters: Unpack[CallFilter],
    ) -> AsyncGenerator[StreamEvent, None]:
        """As `Client.follow`. Cancelling the task ends it at once, with the last finished event's cursor saved."""
        follower = Follower(subscription(after_cursor, filters), cursor_file, heartbeats)
        return follow_async(self._naturalist, follower, silence)

    def subscribe_calls(
        self, *, after_cursor: str = "", silence: float = SILENCE_SECONDS, **filters: Unpack[CallFilter]
    ) -> AsyncGenerator[StreamEvent, None]:
        """As `Client.subscribe_calls`."""
        return subscribe_async(self._naturalist, subscription(after_cursor, filters), silence)

    async def rounds(
        self, *, page_size: int | None = None, **filters: Unpack[RoundFilter]
    ) -> AsyncGenerator[Round, None]:
        """As `Client.rounds`."""
        rpc = methods.list_rounds(page_size=page_size, **filters)
        while True:
            page = await self._ask(rpc)
            for found in page.rounds:
                yield found
            if not page.next_page_token:
                return
            rpc.request.MergeFrom(ListRoundsRequest(page_token=page.next_page_token))

    async def _ask(self, rpc: Rpc[Response]) -> Response:
        endpoint = self._endpoint_for(rpc)
        method: grpc.aio.UnaryUnaryMultiCallable[Message, Response]
        method = self._channel(endpoint).unary_unary(*rpc.route)
        try:
            return warned(await method(rpc.request, timeout=self._timeout + rpc.wait, metadata=endpoint.metadata))
        except grpc.RpcError as error:
            raise from_grpc(error) from None
        except asyncio.CancelledError:
            # gRPC also raises this when the channel closes, which would end the caller's task in silence.
            if (task := asyncio.current_task()) and not task.cancelling():
                raise RimbaError(Code.CANCELLED, "the client was closed") from None
            raise

    def _channel(self, endpoint: Endpoint) -> grpc.aio.Channel:
        # A channel works only in the loop that made it, and each `asyncio.run` has a new loop.
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop, self._channels = loop, {}
        if endpoint not in self._channels:
            self._channels[endpoint] = endpoint.async_channel()
        return self._channels[endpoint]
