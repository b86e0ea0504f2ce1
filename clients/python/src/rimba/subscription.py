"""One connection to the stream of calls."""

import threading
from collections.abc import Generator

import grpc

from rimba.endpoint import Endpoint
from rimba.errors import Code, RimbaError, from_grpc
from rimba.event import StreamEvent
from rimba.v1.naturalist_pb2 import SubscribeCallsRequest, SubscribeCallsResponse

# Three of the server's heartbeats.
SILENCE_SECONDS = 15.0


def subscribe(endpoint: Endpoint, request: SubscribeCallsRequest, silence: float) -> Generator[StreamEvent, None, None]:
    """Yields every event until the stream ends, breaks or is silent for `silence` seconds, and then raises."""
    # The stream has a channel of its own, so that a silent connection is closed with it.
    with endpoint.channel() as channel:
        method: grpc.UnaryStreamMultiCallable[SubscribeCallsRequest, SubscribeCallsResponse] = channel.unary_stream(
            "/rimba.v1.NaturalistService/SubscribeCalls",
            SubscribeCallsRequest.SerializeToString,
            SubscribeCallsResponse.FromString,
        )
        stream = method(request, metadata=endpoint.metadata)
        silent = threading.Event()

        def give_up() -> None:
            silent.set()
            stream.cancel()

        while True:
            # The timer runs only during the read, so a slow caller is not mistaken for a silent server.
            timer = threading.Timer(silence, give_up)
            timer.daemon = True
            timer.start()
            try:
                message = next(stream, None)
            except grpc.RpcError as error:
                if silent.is_set():
                    raise RimbaError(Code.UNAVAILABLE, f"{endpoint.target} sent nothing for {silence:g} s") from None
                raise from_grpc(error) from None
            finally:
                timer.cancel()
            if message is None:
                raise RimbaError(Code.UNAVAILABLE, "the stream ended")
            yield StreamEvent(message)
