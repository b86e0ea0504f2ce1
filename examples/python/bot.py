"""A RIMBA bot: `predict SENDER COIN AMOUNT_RAW`, `follow CURSOR_FILE` or `forecast CURSOR_FILE`."""

import os
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import grpc
from google.protobuf.duration_pb2 import Duration
from rimba.v1 import naturalist_pb2 as pb
from rimba.v1.naturalist_pb2_grpc import NaturalistServiceStub
from rimba.v1.round_pb2 import Call, RoundState

SERVER = urlsplit(os.environ.get("RIMBA_SERVER", "http://127.0.0.1:50051"))
KEY = os.environ.get("RIMBA_API_KEY")
AUTH = (("authorization", f"Bearer {KEY}"),) if KEY else ()

# Pings notice a connection that died without a word.
OPTIONS = [("grpc.keepalive_time_ms", 30_000)]

client = NaturalistServiceStub(
    grpc.secure_channel(SERVER.netloc, grpc.ssl_channel_credentials(), OPTIONS)
    if SERVER.scheme == "https"
    else grpc.insecure_channel(SERVER.netloc, OPTIONS)
)


def show(call: Call) -> None:
    print(f"call {call.round_id} {call.probability:.2f} {call.species}", flush=True)


def predict(sender: str, coin: str, amount_raw: str) -> None:
    """Ask about a transfer, have it tracked, and wait for the chain to grade it."""
    request = pb.PredictRequest(
        sender=sender, coin_type=coin, amount_raw=amount_raw, track=True, request_id=str(uuid.uuid4())
    )
    call = client.Predict(request, metadata=AUTH).call
    show(call)
    graded = client.Resolve(pb.ResolveRequest(round_id=call.round_id, wait=Duration(seconds=20 * 60)), metadata=AUTH)
    print(f"outcome {call.round_id} {RoundState.Name(graded.round.state)}")


def forecast(call: Call) -> None:
    """Put the bot's own probability on the leaderboard."""
    probability = 0.6 if call.sender_seen_before else 0.3  # Your model goes here.
    request = pb.SubmitForecastRequest(round_id=call.round_id, probability=probability, bot="python-example")
    try:
        print(f"accepted {call.round_id} as {client.SubmitForecast(request, metadata=AUTH).bot}", flush=True)
    except grpc.RpcError as error:
        if error.code() not in (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.ALREADY_EXISTS):
            raise
        print(f"refused {call.round_id} {error.details()}", flush=True)


def follow(cursor_file: Path, act: Callable[[Call], None]) -> None:
    """Act on each live call, saving the cursor after each event."""
    pause = 1
    while True:
        cursor = cursor_file.read_text().strip() if cursor_file.exists() else ""
        try:
            for message in client.SubscribeCalls(pb.SubscribeCallsRequest(after_cursor=cursor), metadata=AUTH):
                if message.HasField("call") and (message.replayed or message.call.late):
                    print(f"skipped {message.call.round_id}", flush=True)
                elif message.HasField("call"):
                    act(message.call)
                # A rename is atomic, so a crash leaves no half-written cursor.
                draft = Path(f"{cursor_file}.new")
                draft.write_text(message.cursor)
                draft.replace(cursor_file)
                pause = 1
        except grpc.RpcError as error:
            # OUT_OF_RANGE never mends, so it ends the bot.
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED):
                raise
            print(f"retry in {pause} s: {error.details()}", file=sys.stderr)
        time.sleep(pause)
        pause = min(pause * 2, 30)


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["predict", sender, coin, amount_raw]:
                predict(sender, coin, amount_raw)
            case ["follow", path]:
                follow(Path(path), show)
            case ["forecast", path]:
                follow(Path(path), forecast)
            case _:
                sys.exit(__doc__)
    except grpc.RpcError as failure:
        sys.exit(f"{failure.code().name}: {failure.details()}")
