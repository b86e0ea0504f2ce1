"""A generator of events that another thread can end. Python refuses to close a plain generator while it runs."""

import threading
from collections.abc import Callable, Generator
from typing import Any

from rimba.event import StreamEvent


class Stop(threading.Event):
    """An event that also interrupts the read that is under way."""

    _interrupt: Callable[[], object] | None = None

    def set(self) -> None:
        super().set()
        if self._interrupt:
            self._interrupt()

    def interrupts(self, interrupt: Callable[[], object]) -> None:
        """Has `set` call this in place of the one before. It is called now if the event is set already."""
        self._interrupt = interrupt
        if self.is_set():
            interrupt()


class Stream(Generator[StreamEvent, None, None]):
    """The events of `Client.follow` or `Client.subscribe_calls`."""

    def __init__(self, events: Callable[[Stop], Generator[StreamEvent, None, None]]) -> None:
        self._stop = Stop()
        self._events = events(self._stop)

    def close(self) -> None:
        """Ends the loop over the stream, from any thread or a signal handler.

        A loop that is waiting ends at once. One that is handling an event finishes it, and its cursor is saved.
        """
        self._stop.set()

    def send(self, value: None, /) -> StreamEvent:
        return self._events.send(value)

    def throw(self, *error: Any) -> StreamEvent:
        return self._events.throw(*error)
