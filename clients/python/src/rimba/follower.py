"""What `follow` decides: where to resume, which events to give, and whether and when to retry."""

import logging
import os
import random
from pathlib import Path

from rimba.cursor_file import CursorFile
from rimba.errors import Code, CursorLostError, RimbaError
from rimba.event import StreamEvent
from rimba.rpc import warned
from rimba.v1.naturalist_pb2 import SubscribeCallsRequest

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10.0

_log = logging.getLogger("rimba")


class Follower:
    """Moves `request.after_cursor` along as the caller handles events. Only `start` and `finish` touch the disk."""

    def __init__(self, request: SubscribeCallsRequest, path: str | os.PathLike[str] | None, heartbeats: bool) -> None:
        self.request = request
        self._path = path
        self._heartbeats = heartbeats
        self._file: CursorFile | None = None
        self._pause = FIRST_PAUSE_SECONDS

    def start(self) -> None:
        """Opens the cursor file, whose cursor beats the request's."""
        if self._path is not None:
            self._file = CursorFile(self._path)
            self.request.after_cursor = self._file.cursor or self.request.after_cursor

    def wants(self, event: StreamEvent) -> bool:
        """Whether the caller is to see the event. Logs a heartbeat's warning either way."""
        warned(event.message.heartbeat)
        return bool(self._heartbeats or event.call or event.resolution or event.gap)

    def finish(self, event: StreamEvent) -> None:
        """Records that the event need not come again."""
        # Only a message resets the back-off: a server may accept connections and serve none.
        self._pause = FIRST_PAUSE_SECONDS
        self.request.after_cursor = event.cursor
        if self._file:
            self._file.save(event.cursor)

    def pause_after(self, error: RimbaError) -> float:
        """The seconds to wait before the next try. Raises the error if a retry would not mend it."""
        if not error.transient:
            raise _with_advice(error, self._file.path if self._file and self._file.cursor else None) from None
        # Jitter keeps a server's bots from all returning at once.
        wait = self._pause * random.uniform(0.5, 1)
        self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        _log.warning("retry in %.1f s: %s", wait, error)
        return wait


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
