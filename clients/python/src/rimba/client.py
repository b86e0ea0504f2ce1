"""The client whose methods block."""

import os
import threading
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Concatenate, Self, Unpack
from weakref import WeakSet

import grpc
from google.protobuf.message import Message

from rimba import methods
from rimba.base_client import BaseClient, Keywords, documented_as
from rimba.errors import from_grpc
from rimba.event import StreamEvent
from rimba.follow import follow
from rimba.follower import Follower
from rimba.request import CallFilter, RoundFilter
from rimba.rpc import Response, Rpc, subscription, warned
from rimba.stream import Stop, Stream
from rimba.subscription import SILENCE_SECONDS, subscribe
from rimba.v1.round_pb2 import Round
from rimba.v1.scorer_pb2 import ListRoundsRequest


def _blocking(make: Callable[Keywords, Rpc[Response]]) -> Callable[Concatenate["Client", Keywords], Response]:
    @documented_as(make)
    def method(self: "Client", /, *args: Keywords.args, **kwargs: Keywords.kwargs) -> Response:
        return self._ask(make(*args, **kwargs))

    return method


class Client(BaseClient):
    """A client that several threads may share. It connects at its first request.

    A method raises `RimbaError` if the server refuses it or cannot be reached. Only `follow` retries.
    """

    def _set_up(self) -> None:
        self._channels = {endpoint: endpoint.channel() for endpoint in {self._naturalist, self._scorer}}
        self._streams: WeakSet[Stream] = WeakSet()
        self._closed = False
        # Reentrant, since a signal handler may call `close`.
        self._lock = threading.RLock()

    def close(self) -> None:
        """Ends this client's streams, in whichever thread, and closes its connections."""
        with self._lock:
            self._closed = True
            for stream in self._streams:
                stream.close()
        for channel in self._channels.values():
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    predict = _blocking(methods.predict)
    resolve = _blocking(methods.resolve)
    submit_forecast = _blocking(methods.submit_forecast)
    get_scorecard = _blocking(methods.get_scorecard)
    get_leaderboard = _blocking(methods.get_leaderboard)
    get_round = _blocking(methods.get_round)
    list_rounds = _blocking(methods.list_rounds)
    list_notes = _blocking(methods.list_notes)
    get_status = _blocking(methods.get_status)
    get_wallet = _blocking(methods.get_wallet)
    get_flows = _blocking(methods.get_flows)
    trace_round = _blocking(methods.trace_round)
    list_names = _blocking(methods.list_names)

    def follow(
        self,
        cursor_file: str | os.PathLike[str] | None = None,
        *,
        after_cursor: str = "",
        heartbeats: bool = False,
        silence: float = SILENCE_SECONDS,
        **filters: Unpack[CallFilter],
    ) -> Stream:
        """Yields calls, resolutions and gaps in the ledger's order, until the stream or the client is closed.

        When the stream breaks, it logs a warning to the logger `rimba`, backs off, and resumes where it was.

        Args:
            cursor_file: Where to keep the place between runs. An event's cursor is saved when you ask for the next
                event. So if your code crashes or leaves the loop, the next run starts with the event that it was on.
            after_cursor: Where to start if the file holds no cursor yet. Empty is now, and "0" is the ledger's start.
            heartbeats: Also yield the plain heartbeats, which come every 5 s and say whether the chain is stale.
            silence: The seconds without a message after which the connection is taken for dead.

        Raises:
            CursorLostError: The ledger does not hold the cursor.
            RimbaError: Any other refusal that a retry would not mend, such as a wrong key or filter.
            OSError: The cursor file cannot be read or replaced. That is tried before the first event.
        """
        follower = Follower(subscription(after_cursor, filters), cursor_file, heartbeats)
        return self._stream(partial(follow, self._naturalist, follower, silence))

    def subscribe_calls(
        self, *, after_cursor: str = "", silence: float = SILENCE_SECONDS, **filters: Unpack[CallFilter]
    ) -> Stream:
        """Yields one connection's events, heartbeats too, and raises when it ends. Most bots want `follow`."""
        return self._stream(partial(subscribe, self._naturalist, subscription(after_cursor, filters), silence))

    def rounds(self, *, page_size: int | None = None, **filters: Unpack[RoundFilter]) -> Iterator[Round]:
        """Every round that passes the filters, by default newest call first. Pages are fetched as they are needed."""
        rpc = methods.list_rounds(page_size=page_size, **filters)
        while True:
            page = self._ask(rpc)
            yield from page.rounds
            if not page.next_page_token:
                return
            rpc.request.MergeFrom(ListRoundsRequest(page_token=page.next_page_token))

    def _stream(self, events: Callable[[Stop], Generator[StreamEvent, None, None]]) -> Stream:
        stream = Stream(events)
        with self._lock:
            self._streams.add(stream)
            # A thread may come to `follow` only after another has closed the client.
            if self._closed:
                stream.close()
        return stream

    def _ask(self, rpc: Rpc[Response]) -> Response:
        endpoint = self._endpoint_for(rpc)
        method: grpc.UnaryUnaryMultiCallable[Message, Response]
        method = self._channels[endpoint].unary_unary(*rpc.route)
        try:
            return warned(method(rpc.request, timeout=self._timeout + rpc.wait, metadata=endpoint.metadata))
        except grpc.RpcError as error:
            raise from_grpc(error) from None
