"""The stream of calls across broken connections and restarts."""

import logging
import random
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from rimba import cursor_file
from rimba.endpoint import Endpoint
from rimba.errors import Code, CursorLostError, RimbaError
from rimba.event import StreamEvent
from rimba.subscription import subscribe
from rimba.v1.naturalist_pb2 import SubscribeCallsRequest

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10.0

_log = logging.getLogger("rimba")


def follow(
    endpoint: Endpoint, request: SubscribeCallsRequest, path: Path | None, heartbeats: bool, silence: float
) -> Generator[StreamEvent, None, None]:
    """`Client.follow` describes this. It moves `request.after_cursor` along as the caller handles events."""
    saved = cursor_file.read(path) if path else ""
    request.after_cursor = saved or request.after_cursor
    pause = FIRST_PAUSE_SECONDS
    while True:
        try:
            with closing(subscribe(endpoint, request, silence)) as events:
                for event in events:
                    # Only a message resets the back-off: a server may accept connections and serve none.
                    pause = FIRST_PAUSE_SECONDS
                    if heartbeats or event.call or event.resolution or event.gap:
                        yield event
                    request.after_cursor = event.cursor
                    if path and event.cursor != saved:
                        cursor_file.write(path, event.cursor)
                        saved = event.cursor
        except RimbaError as error:
            if not error.transient:
                raise _with_advice(error, path if saved else None) from None
            # Jitter keeps a server's bots from all returning at once.
            wait = pause * random.uniform(0.5, 1)
            _log.warning("retry in %.1f s: %s", wait, error)
        time.sleep(wait)
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)


def _with_advice(error: RimbaError, path: Path | None) -> RimbaError:
    """Adds how to go on, if it is the cursor that was refused. `path` is the file that the cursor is in."""
    if not error.message.startswith("after_cursor"):
        return error
    if path:
        advice = f"delete {path} to start afresh, or write 0 in it to read the ledger from its start"
    else:
        advice = 'leave out after_cursor to start from now, or pass after_cursor="0" to read the ledger from its start'
    kind = CursorLostError if error.code == Code.OUT_OF_RANGE else RimbaError
    return kind(error.code, f"{error.message}. To go on, {advice}")
