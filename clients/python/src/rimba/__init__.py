"""A client for RIMBA, which forecasts whether the sender of a large Sui transfer moves again.

Start with `Client`. Answers are the protobuf messages of `rimba.v1`, and the most used are also exported here.
"""

from rimba.client import Client
from rimba.errors import Code, CursorLostError, RimbaError
from rimba.event import StreamEvent
from rimba.request import Amount, CallFilter, RoundFilter, ScoreFilter
from rimba.v1.round_pb2 import Call, ChainStatus, Event, Question, Round, RoundState, Transfer, Verdict
from rimba.v1.scorer_pb2 import Gap, Note

__all__ = [
    "Amount",
    "Call",
    "CallFilter",
    "ChainStatus",
    "Client",
    "Code",
    "CursorLostError",
    "Event",
    "Gap",
    "Note",
    "Question",
    "RimbaError",
    "Round",
    "RoundFilter",
    "RoundState",
    "ScoreFilter",
    "StreamEvent",
    "Transfer",
    "Verdict",
]
