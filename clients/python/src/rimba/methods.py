"""The methods that have one answer. Each makes the request, which `Client` or `AsyncClient` then sends."""

import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Unpack

from rimba.request import Amount, RoundFilter, ScorecardFilter, ScoreFilter, build
from rimba.rpc import Rpc
from rimba.v1 import naturalist_pb2, scorer_pb2
from rimba.v1.round_pb2 import Event


def predict(
    sender: str | None = None,
    coin_type: str | None = None,
    amount: Amount | None = None,
    *,
    amount_raw: int | str | None = None,
    recipients: Iterable[str] = (),
    transaction_digest: str | None = None,
    track: bool = False,
    request_id: str | None = None,
) -> Rpc[naturalist_pb2.PredictResponse]:
    """The chance that a sender moves again.

    Give `transaction_digest` for a sighting's call, `sender` alone for that wallet's newest open round, or
    `sender`, `coin_type` and `amount` in whole coins for a transfer that has not happened.

    `track` opens a round for the chain to grade. Give your own `request_id` if you may repeat the request;
    without one, each request opens a new round.
    """
    fields = {
        "sender": sender,
        "coin_type": coin_type,
        "amount": amount,
        "amount_raw": amount_raw,
        "recipients": recipients,
        "transaction_digest": transaction_digest,
        "track": track,
        "request_id": request_id or (str(uuid.uuid4()) if track else None),
    }
    request = build(naturalist_pb2.PredictRequest, fields)
    return Rpc(request, naturalist_pb2.PredictResponse)


def resolve(round_id: str, *, wait: timedelta | float = 0) -> Rpc[naturalist_pb2.ResolveResponse]:
    """A round as it stands, after waiting up to `wait` for its outcome. A number is seconds."""
    wait = _duration(wait)
    request = build(naturalist_pb2.ResolveRequest, {"round_id": round_id, "wait": wait or None})
    return Rpc(request, naturalist_pb2.ResolveResponse, max(wait.total_seconds(), 0))


def submit_forecast(
    round_id: str, probability: float, *, bot: str = "", model: str = ""
) -> Rpc[naturalist_pb2.SubmitForecastResponse]:
    """Enters your own probability on the leaderboard. It must come within 10 s of the sighting's checkpoint."""
    request = naturalist_pb2.SubmitForecastRequest(round_id=round_id, probability=probability, bot=bot, model=model)
    return Rpc(request, naturalist_pb2.SubmitForecastResponse)


def get_scorecard(
    *,
    max_days: int | None = None,
    event: Event.ValueType | None = None,
    within_minutes: int | None = None,
    **filters: Unpack[ScorecardFilter],
) -> Rpc[scorer_pb2.GetScorecardResponse]:
    """Every forecaster's scores. `event` and `within_minutes` pick a chance of the outlook to score."""
    fields = {"max_days": max_days, "event": event, "within_minutes": within_minutes, **filters}
    request = build(scorer_pb2.GetScorecardRequest, fields)
    return Rpc(request, scorer_pb2.GetScorecardResponse)


def get_leaderboard(**filters: Unpack[ScoreFilter]) -> Rpc[scorer_pb2.GetLeaderboardResponse]:
    """RIMBA's forecasters and the bots, best first."""
    request = build(scorer_pb2.GetLeaderboardRequest, filters)
    return Rpc(request, scorer_pb2.GetLeaderboardResponse)


def get_round(round_id: str) -> Rpc[scorer_pb2.GetRoundResponse]:
    """One round."""
    return Rpc(scorer_pb2.GetRoundRequest(round_id=round_id), scorer_pb2.GetRoundResponse)


def list_rounds(
    *, page_size: int | None = None, page_token: str = "", **filters: Unpack[RoundFilter]
) -> Rpc[scorer_pb2.ListRoundsResponse]:
    """One page of rounds, by default newest call first. `order` sorts the whole selection."""
    request = build(scorer_pb2.ListRoundsRequest, {"page_size": page_size, "page_token": page_token, **filters})
    return Rpc(request, scorer_pb2.ListRoundsResponse)


def list_notes(
    note_ids: Iterable[str] = (), *, page_size: int | None = None, page_token: str = ""
) -> Rpc[scorer_pb2.ListNotesResponse]:
    """One page of notes, newest first."""
    fields = {"note_ids": note_ids, "page_size": page_size, "page_token": page_token}
    return Rpc(build(scorer_pb2.ListNotesRequest, fields), scorer_pb2.ListNotesResponse)


def get_status() -> Rpc[scorer_pb2.GetStatusResponse]:
    """The ledger's chain, coins and gaps."""
    return Rpc(scorer_pb2.GetStatusRequest(), scorer_pb2.GetStatusResponse)


def get_wallet(address: str) -> Rpc[scorer_pb2.GetWalletResponse]:
    """A summary of the sightings that an address sent or received. A name, such as "Binance", gives its owner's."""
    return Rpc(scorer_pb2.GetWalletRequest(address=address), scorer_pb2.GetWalletResponse)


def get_flows(
    *,
    start_time: datetime | None = None,
    end_time: datetime | None = None,
    coin_type: str = "",
    name: str = "",
    kind: str = "",
    interval: timedelta | float | None = None,
) -> Rpc[scorer_pb2.GetFlowsResponse]:
    """Each owner's deposits and withdrawals. The default period is the last 24 h.

    `interval` gives each row a series with steps that long. A number is seconds.
    """
    fields = {
        "start_time": start_time,
        "end_time": end_time,
        "coin_type": coin_type,
        "name": name,
        "kind": kind,
        "interval": None if interval is None else _duration(interval),
    }
    return Rpc(build(scorer_pb2.GetFlowsRequest, fields), scorer_pb2.GetFlowsResponse)


def trace_round(round_id: str) -> Rpc[scorer_pb2.TraceRoundResponse]:
    """A sighting's money, followed onward until a hub, and back through its sources."""
    return Rpc(scorer_pb2.TraceRoundRequest(round_id=round_id), scorer_pb2.TraceRoundResponse)


def list_names(text: str = "") -> Rpc[scorer_pb2.ListNamesResponse]:
    """The names that contain this text, in any case."""
    return Rpc(scorer_pb2.ListNamesRequest(text=text), scorer_pb2.ListNamesResponse)


def _duration(time: timedelta | float) -> timedelta:
    return time if isinstance(time, timedelta) else timedelta(seconds=time)
