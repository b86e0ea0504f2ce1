"""Every method of the naturalist and of the scorer."""

import os
import uuid
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self, TypeVar, Unpack

import grpc
from google.protobuf.message import Message

from rimba.endpoint import Endpoint
from rimba.errors import from_grpc
from rimba.event import StreamEvent
from rimba.follow import follow
from rimba.request import Amount, CallFilter, RoundFilter, ScoreFilter, build
from rimba.subscription import SILENCE_SECONDS, subscribe
from rimba.v1 import naturalist_pb2, scorer_pb2
from rimba.v1.round_pb2 import Event, Round

Response = TypeVar("Response", bound=Message)


class Client:
    """A client that several threads may share. It connects at its first request.

    A method raises `RimbaError` if the server refuses it or cannot be reached. Only `follow` retries.

    Args:
        server: The gRPC URL. The default is RIMBA_SERVER, or else http://127.0.0.1:50051. https:// means TLS.
        scorer: The scorer's URL, if `server` is only the naturalist.
        api_key: The default is RIMBA_API_KEY.
        ca_file: A PEM certificate to trust in place of gRPC's own roots.
        timeout: The seconds to wait for an answer, on top of any `wait`.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        scorer: str | None = None,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 20,
    ) -> None:
        self._endpoint = Endpoint.resolve(server, api_key, ca_file)
        self._timeout = timeout
        self._naturalist = self._endpoint.channel()
        self._scorer = Endpoint.resolve(scorer, api_key, ca_file).channel() if scorer else self._naturalist

    def close(self) -> None:
        """Closes the connections. A stream has its own connection, which closes with its generator."""
        self._naturalist.close()
        self._scorer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def predict(
        self,
        sender: str | None = None,
        coin_type: str | None = None,
        amount: Amount | None = None,
        *,
        amount_raw: int | str | None = None,
        recipients: Iterable[str] = (),
        transaction_digest: str | None = None,
        track: bool = False,
        request_id: str | None = None,
    ) -> naturalist_pb2.PredictResponse:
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
        return self._ask_naturalist("Predict", request, naturalist_pb2.PredictResponse)

    def resolve(self, round_id: str, *, wait: timedelta | float = 0) -> naturalist_pb2.ResolveResponse:
        """A round as it stands, after waiting up to `wait` for its outcome. A number is seconds."""
        wait = wait if isinstance(wait, timedelta) else timedelta(seconds=wait)
        request = build(naturalist_pb2.ResolveRequest, {"round_id": round_id, "wait": wait or None})
        return self._ask_naturalist("Resolve", request, naturalist_pb2.ResolveResponse, max(wait.total_seconds(), 0))

    def submit_forecast(
        self, round_id: str, probability: float, *, bot: str = "", model: str = ""
    ) -> naturalist_pb2.SubmitForecastResponse:
        """Enters your own probability on the leaderboard. It must come within 10 s of the sighting's checkpoint."""
        request = naturalist_pb2.SubmitForecastRequest(round_id=round_id, probability=probability, bot=bot, model=model)
        return self._ask_naturalist("SubmitForecast", request, naturalist_pb2.SubmitForecastResponse)

    def follow(
        self,
        cursor_file: str | os.PathLike[str] | None = None,
        *,
        after_cursor: str = "",
        heartbeats: bool = False,
        silence: float = SILENCE_SECONDS,
        **filters: Unpack[CallFilter],
    ) -> Generator[StreamEvent, None, None]:
        """Yields calls, resolutions and gaps for ever, in the ledger's order.

        When the stream breaks, it logs a warning to the logger `rimba`, backs off, and resumes where it was.

        Args:
            cursor_file: Where to keep the place between runs. An event's cursor is saved when you ask for the next
                event. So if your code crashes or leaves the loop, the next run starts with the event that it was on.
            after_cursor: Where to start if the file holds no cursor yet. Empty is now, and "0" is the ledger's start.
            heartbeats: Also yield the plain heartbeats, which come every 5 s and say whether the chain is stale.
            silence: The seconds without a message after which the connection is taken for dead.

        Raises:
            CursorLostError: The ledger does not hold the cursor.
            RimbaError: Any other refusal that a retry would not mend, such as a wrong key or filter.
        """
        request = build(naturalist_pb2.SubscribeCallsRequest, {"after_cursor": after_cursor, **filters})
        return follow(self._endpoint, request, None if cursor_file is None else Path(cursor_file), heartbeats, silence)

    def subscribe_calls(
        self, *, after_cursor: str = "", silence: float = SILENCE_SECONDS, **filters: Unpack[CallFilter]
    ) -> Generator[StreamEvent, None, None]:
        """Yields one connection's events, heartbeats too, and raises when it ends. Most bots want `follow`."""
        request = build(naturalist_pb2.SubscribeCallsRequest, {"after_cursor": after_cursor, **filters})
        return subscribe(self._endpoint, request, silence)

    def get_scorecard(
        self,
        *,
        include_tracked: bool = False,
        max_days: int | None = None,
        event: Event.ValueType | None = None,
        within_minutes: int | None = None,
        **filters: Unpack[ScoreFilter],
    ) -> scorer_pb2.GetScorecardResponse:
        """Every forecaster's scores. `event` and `within_minutes` pick a chance of the outlook to score."""
        fields = {
            "include_tracked": include_tracked,
            "max_days": max_days,
            "event": event,
            "within_minutes": within_minutes,
            **filters,
        }
        request = build(scorer_pb2.GetScorecardRequest, fields)
        return self._ask_scorer("GetScorecard", request, scorer_pb2.GetScorecardResponse)

    def get_leaderboard(self, **filters: Unpack[ScoreFilter]) -> scorer_pb2.GetLeaderboardResponse:
        """RIMBA's forecasters and the bots, best first."""
        request = build(scorer_pb2.GetLeaderboardRequest, filters)
        return self._ask_scorer("GetLeaderboard", request, scorer_pb2.GetLeaderboardResponse)

    def get_round(self, round_id: str) -> scorer_pb2.GetRoundResponse:
        """One round."""
        return self._ask_scorer("GetRound", scorer_pb2.GetRoundRequest(round_id=round_id), scorer_pb2.GetRoundResponse)

    def list_rounds(
        self, *, page_size: int | None = None, page_token: str = "", **filters: Unpack[RoundFilter]
    ) -> scorer_pb2.ListRoundsResponse:
        """One page of rounds, newest call first."""
        request = build(scorer_pb2.ListRoundsRequest, {"page_size": page_size, "page_token": page_token, **filters})
        return self._ask_scorer("ListRounds", request, scorer_pb2.ListRoundsResponse)

    def rounds(self, *, page_size: int | None = None, **filters: Unpack[RoundFilter]) -> Iterator[Round]:
        """Every round that passes the filters, newest call first. Pages are fetched as they are needed."""
        request = build(scorer_pb2.ListRoundsRequest, {"page_size": page_size, **filters})
        while True:
            page = self._ask_scorer("ListRounds", request, scorer_pb2.ListRoundsResponse)
            yield from page.rounds
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def list_notes(
        self, note_ids: Iterable[str] = (), *, page_size: int | None = None, page_token: str = ""
    ) -> scorer_pb2.ListNotesResponse:
        """One page of notes, newest first."""
        fields = {"note_ids": note_ids, "page_size": page_size, "page_token": page_token}
        return self._ask_scorer("ListNotes", build(scorer_pb2.ListNotesRequest, fields), scorer_pb2.ListNotesResponse)

    def get_status(self) -> scorer_pb2.GetStatusResponse:
        """The ledger's chain, coins and gaps."""
        return self._ask_scorer("GetStatus", scorer_pb2.GetStatusRequest(), scorer_pb2.GetStatusResponse)

    def get_wallet(self, address: str) -> scorer_pb2.GetWalletResponse:
        """A summary of the sightings that an address sent or received."""
        return self._ask_scorer("GetWallet", scorer_pb2.GetWalletRequest(address=address), scorer_pb2.GetWalletResponse)

    def get_flows(
        self,
        *,
        start_time: datetime | None = None,
        end_time: datetime | None = None,
        coin_type: str = "",
        name: str = "",
        kind: str = "",
    ) -> scorer_pb2.GetFlowsResponse:
        """What went into and out of each named party. The default period is the last 24 h."""
        fields = {"start_time": start_time, "end_time": end_time, "coin_type": coin_type, "name": name, "kind": kind}
        return self._ask_scorer("GetFlows", build(scorer_pb2.GetFlowsRequest, fields), scorer_pb2.GetFlowsResponse)

    def _ask_naturalist(self, method: str, request: Message, response: type[Response], wait: float = 0) -> Response:
        return self._ask(self._naturalist, f"/rimba.v1.NaturalistService/{method}", request, response, wait)

    def _ask_scorer(self, method: str, request: Message, response: type[Response]) -> Response:
        return self._ask(self._scorer, f"/rimba.v1.ScorerService/{method}", request, response, 0)

    def _ask(
        self, channel: grpc.Channel, path: str, request: Message, response: type[Response], wait: float
    ) -> Response:
        method: grpc.UnaryUnaryMultiCallable[Message, Response]
        method = channel.unary_unary(path, type(request).SerializeToString, response.FromString)
        try:
            return method(request, timeout=self._timeout + wait, metadata=self._endpoint.metadata)
        except grpc.RpcError as error:
            raise from_grpc(error) from None
