"""Each method, against the demo."""

import asyncio
import inspect
import re
import typing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import islice

import pytest

import rimba
from rimba.v1 import naturalist_pb2, scorer_pb2

RPCS = [
    method
    for file in (naturalist_pb2, scorer_pb2)
    for service in file.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


@pytest.mark.parametrize("rpc", RPCS, ids=lambda rpc: rpc.name)
@pytest.mark.parametrize("kind", [rimba.Client, rimba.AsyncClient])
def test_every_rpc_has_a_method_with_a_keyword_for_each_field(kind, rpc):
    method = getattr(kind, re.sub(r"(?<!^)(?=[A-Z])", "_", rpc.name).lower())
    keywords = set()
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords |= typing.get_args(parameter.annotation)[0].__optional_keys__
        else:
            keywords.add(name)
    assert keywords - {"self", "silence"} == set(rpc.input_type.fields_by_name)


@pytest.mark.parametrize(
    ("amount", "raw"),
    [
        (500, 500 * 10**9),
        ("2500.5", 2500_500_000_000),
        (0.1, 10**8),
        (1e-9, 1),
        (Decimal("1E+3"), 10**12),
        (Decimal("1.500000000000"), 1_500_000_000),
        (Decimal("9999999999.123456789"), 9999999999_123456789),
    ],
)
def test_amounts_are_whole_coins_and_exact(client, amount, raw):
    assert client.predict("0xa11ce", "SUI", amount).call.transfer.amount_raw == str(raw)


def test_tracked_transfer_is_graded_even_if_the_wait_outlasts_the_timeout(demo, key):
    with rimba.Client(demo.url, api_key=key) as client:
        call = client.predict("0xa11ce", "SUI", 500, track=True).call
    with rimba.Client(demo.url, api_key=key, timeout=1) as client:
        assert client.resolve(call.round_id, wait=timedelta(minutes=1)).round.state == rimba.RoundState.ROUND_STATE_NO


def test_only_a_repeated_request_id_gives_the_same_round(client):
    def track(request_id):
        return client.predict("0xb0b", "SUI", 500, track=True, request_id=request_id).call.round_id

    assert track("mine") == track("mine")
    assert track(None) != track(None)


def test_a_sighting_is_the_same_by_every_route(client):
    call = client.list_rounds(page_size=1).rounds[0].call
    assert client.predict(transaction_digest=call.round_id).call == call
    assert client.get_round(call.round_id).round.call == call
    assert client.resolve(call.round_id).round.call == call


def test_rounds_reads_every_page(client):
    end = client.get_status().chain.checkpoint_time.ToDatetime(UTC)
    whole = [found.call.round_id for found in client.list_rounds(end_time=end, page_size=1000).rounds]
    assert len(whole) > 6
    assert [found.call.round_id for found in client.rounds(end_time=end, page_size=3)] == whole


def test_min_amount_is_in_whole_coins(client):
    amounts = sorted(Decimal(found.call.transfer.amount) for found in client.rounds(coin_type="USDC"))
    events = client.subscribe_calls(after_cursor="0", coin_type="USDC", min_amount=amounts[-1])
    (call,) = islice((event.call for event in events if event.call), 1)
    assert Decimal(call.transfer.amount) == amounts[-1] > amounts[0]


def test_forecast_is_recorded_under_the_keys_name(client):
    for event in client.follow():
        if event.call:
            try:
                entry = client.submit_forecast(event.call.round_id, 0.0, model="never")
                break
            except rimba.RimbaError as error:
                # In the demo, a forecast has a sixth of a second.
                assert error.code == "FAILED_PRECONDITION"
    assert (entry.bot, entry.model) == ("tester", "never")


def test_scores_follow_their_filters(client):
    scorecard = client.get_scorecard(event=rimba.Event.EVENT_MOVE, within_minutes=1, stream="simulated")
    assert scorecard.within_minutes == 1
    assert "blend" in {row.forecaster for row in scorecard.rows}
    assert client.get_leaderboard().rounds > 0
    assert client.get_leaderboard(stream="tatum").rounds == 0


def test_notes_are_found_by_id(demo, client):
    note = demo.processes.until("a note", lambda: client.list_notes().notes)[0]
    assert [found.text for found in client.list_notes([note.note_id]).notes] == [note.text]


def test_wallet_counts_its_sightings(client):
    sender = client.list_rounds().rounds[-1].call.transfer.sender
    wallet = client.get_wallet(sender)
    assert wallet.address == sender
    assert wallet.sightings_sent >= 1


def test_flows_cover_the_period_that_was_asked_for(client):
    end = client.get_status().chain.checkpoint_time.ToDatetime(UTC).replace(microsecond=0)
    flows = client.get_flows(start_time=end - timedelta(hours=1), end_time=end)
    assert flows.start_time.ToDatetime(UTC) == end - timedelta(hours=1)
    assert flows.end_time.ToDatetime(UTC) == end


def test_interval_gives_a_series_that_adds_up_to_its_row(demo, client):
    (row, *_) = demo.processes.until("a flow", lambda: client.get_flows(interval=timedelta(minutes=5)).rows)
    assert sum(Decimal(step.net_amount) for step in row.series) == Decimal(row.net_amount)
    assert client.get_flows(interval=300).rows[0].series
    assert not client.get_flows().rows[0].series


def test_movements_pick_rounds_by_a_payees_movement(demo, client):
    deposit = rimba.Movement.MOVEMENT_DEPOSIT
    for found in demo.processes.until("a deposit", lambda: client.list_rounds(movements=[deposit]).rounds):
        roles = {payee.role for payee in found.call.transfer.payees if payee.movement == deposit}
        assert roles and roles <= {rimba.Role.ROLE_HUB, rimba.Role.ROLE_DEPOSIT_ADDRESS}


def test_addresses_match_either_side(client):
    call = client.list_rounds(page_size=1).rounds[0].call
    for address in (call.transfer.sender, call.transfer.recipients[0]):
        calls = [found.call for found in client.rounds(addresses=[address])]
        assert call in calls
        assert all(address in (other.transfer.sender, *other.transfer.recipients) for other in calls)


def test_min_hub_chance_leaves_out_lower_chances(client):
    def chances(**filters):
        return [row.get("chance.reach_hub_60m", -1) for row in rimba.rows(client.rounds(**filters))]

    best = max(chances())
    assert min(chances(min_hub_chance=best)) >= best > min(chances())


def test_order_holds_across_pages(client):
    end = client.get_status().chain.checkpoint_time.ToDatetime(UTC)
    rounds = client.rounds(end_time=end, coin_type="SUI", order=rimba.Order.ORDER_AMOUNT, page_size=3)
    amounts = [int(found.call.transfer.amount_raw) for found in rounds]
    assert len(amounts) > 3
    assert amounts == sorted(amounts, reverse=True)


def test_trace_holds_its_round_in_both_clients(demo, key, client):
    async def trace(round_id):
        async with rimba.AsyncClient(demo.url, api_key=key) as client:
            return await client.trace_round(round_id)

    round_id = client.list_rounds().rounds[-1].call.round_id
    for found in (client.trace_round(round_id), asyncio.run(trace(round_id))):
        assert [hop.round_id for hop in found.hops if hop.depth == 0] == [round_id]


def test_part_of_a_name_finds_it(client):
    assert client.list_names("LAGOON").names == ["Lagoon Exchange (made up)"]


def test_refusal_has_its_code_and_the_servers_words(client):
    with pytest.raises(rimba.RimbaError, match="^INVALID_ARGUMENT: sender") as refusal:
        client.predict("nobody", "SUI", 500)
    assert refusal.value.code == rimba.Code.INVALID_ARGUMENT
    assert not refusal.value.transient


@pytest.mark.parametrize(
    ("filters", "error", "words"),
    [
        ({"senders": "0xa11ce"}, TypeError, "senders takes a list"),
        ({"min_dollars": 5}, TypeError, "no field 'min_dollars'"),
        ({"min_amount": "plenty"}, ValueError, "min_amount: 'plenty' is not a number"),
        ({"min_amount": float("inf")}, ValueError, "is not a number"),
        ({"start_time": datetime(2026, 11, 8)}, ValueError, "start_time needs a time zone"),
    ],
)
def test_mistaken_argument_is_named(client, filters, error, words):
    with pytest.raises(error, match=words):
        client.list_rounds(**filters)
