"""A RIMBA bot: `predict SENDER COIN AMOUNT_RAW`, `follow CURSOR_FILE` or `forecast CURSOR_FILE`."""

import sys
from collections.abc import Callable
from datetime import timedelta

import rimba

client = rimba.Client()  # It reads RIMBA_SERVER and RIMBA_API_KEY.


def show(call: rimba.Call) -> None:
    print(f"call {call.round_id} {call.probability:.2f} {call.species}", flush=True)


def predict(sender: str, coin: str, amount_raw: str) -> None:
    """Ask about a transfer, have it tracked, and wait for the chain to grade it."""
    call = client.predict(sender, coin, amount_raw=amount_raw, track=True).call
    show(call)
    graded = client.resolve(call.round_id, wait=timedelta(minutes=20)).round
    print(f"outcome {call.round_id} {rimba.RoundState.Name(graded.state)}")


def forecast(call: rimba.Call) -> None:
    """Put the bot's own probability on the leaderboard."""
    probability = 0.6 if call.sender_seen_before else 0.3  # Your model goes here.
    try:
        entry = client.submit_forecast(call.round_id, probability, bot="python-example")
        print(f"accepted {call.round_id} as {entry.bot}", flush=True)
    except rimba.RimbaError as error:
        # A forecast has only 10 s, so one that is late, repeated or meets an outage is given up.
        if not error.transient and error.code not in (rimba.Code.FAILED_PRECONDITION, rimba.Code.ALREADY_EXISTS):
            raise
        print(f"refused {call.round_id} {error.message}", flush=True)


def follow(cursor_file: str, act: Callable[[rimba.Call], None]) -> None:
    """Act on each call whose deadline is after the chain's time, even if it was replayed after a restart."""
    for event in client.follow(cursor_file):
        if event.live_call:
            act(event.live_call)
        elif event.call:
            print(f"skipped {event.call.round_id}", flush=True)
        elif event.gap:
            print(f"gap {event.gap.first_checkpoint} to {event.gap.last_checkpoint}", flush=True)


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["predict", sender, coin, amount_raw]:
                predict(sender, coin, amount_raw)
            case ["follow", path]:
                follow(path, show)
            case ["forecast", path]:
                follow(path, forecast)
            case _:
                sys.exit(__doc__)
    except rimba.RimbaError as failure:
        sys.exit(str(failure))
