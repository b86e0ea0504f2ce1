"""A client for RIMBA, which forecasts whether the sender of a large Sui transfer moves again.

Start with `Client`, or with `AsyncClient` under asyncio. Answers are the protobuf messages of `rimba.v1`, and the most
used are also exported here.
"""

from rimba.async_client import AsyncClient
from rimba.client import Client
from rimba.errors import Code, CursorLostError, RimbaError
from rimba.event import StreamEvent
from rimba.request import Amount, CallFilter, RoundFilter, ScoreFilter
from rimba.stream import Stream
from rimba.table import rows
from rimba.v1.round_pb2 import Call, ChainStatus, Event, Movement, Question, Role, Round, RoundState, Transfer, Verdict
from rimba.v1.scorer_pb2 import Gap, Note, Order

__all__ = [
    "Amount",
    "AsyncClient",
    "Call",
    "CallFilter",
    "ChainStatus",
    "Client",
    "Code",
    "CursorLostError",
    "Event",
    "Gap",
    "Movement",
    "Note",
    "Order",
    "Question",
    "RimbaError",
    "Role",
    "Round",
    "RoundFilter",
    "RoundState",
    "ScoreFilter",
    "Stream",
    "StreamEvent",
    "Transfer",
    "Verdict",
    "rows",
]
