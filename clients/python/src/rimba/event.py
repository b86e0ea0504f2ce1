"""One event of the stream of calls."""

from dataclasses import dataclass

from rimba.v1.naturalist_pb2 import SubscribeCallsResponse
from rimba.v1.round_pb2 import Call, ChainStatus, Round
from rimba.v1.scorer_pb2 import Gap


@dataclass(frozen=True)
class StreamEvent:
    """At most one of `call`, `resolution` and `gap` is set. With none of them, the event is a plain heartbeat."""

    message: SubscribeCallsResponse

    @property
    def call(self) -> Call | None:
        """The call, however old it is."""
        return self.message.call if self.message.HasField("call") else None

    @property
    def live_call(self) -> Call | None:
        """The call, if its deadline is after the chain's time. A replayed call can still be live."""
        call = self.call
        if call is not None and call.deadline.ToNanoseconds() > self.chain.checkpoint_time.ToNanoseconds():
            return call
        return None

    @property
    def resolution(self) -> Round | None:
        """A round that the chain has just decided, with its call."""
        return self.message.resolution if self.message.HasField("resolution") else None

    @property
    def gap(self) -> Gap | None:
        """Checkpoints that the server lost. Their calls will never come, and the rounds that were open are void."""
        return self.message.heartbeat.gap if self.message.heartbeat.HasField("gap") else None

    @property
    def cursor(self) -> str:
        """Subscribe after this to get the next event."""
        return self.message.cursor

    @property
    def replayed(self) -> bool:
        """The event was written before you subscribed, or you have fallen behind."""
        return self.message.replayed

    @property
    def chain(self) -> ChainStatus:
        """How far the server had followed the chain when it sent the event."""
        return self.message.chain
