"""Rounds as rows, in pandas."""

from datetime import UTC

import pandas
import pytest

import rimba


def test_data_frame_has_a_typed_row_for_each_round(client):
    rounds = list(client.rounds())
    frame = pandas.DataFrame(rimba.rows(rounds))
    assert list(frame["call.round_id"]) == [found.call.round_id for found in rounds]
    assert list(frame["state"]) == [rimba.RoundState.Name(found.state) for found in rounds]
    sent = rounds[0].call.transfer
    assert frame["call.transfer.checkpoint_time"][0] == sent.checkpoint_time.ToDatetime(UTC)
    assert frame["call.transfer.amount_raw"][0] == sent.amount_raw
    assert frame["call.transfer.payees"][0][0]["address"] == sent.recipients[0]
    assert str(frame["call.deadline"].dt.tz) == "UTC"
    assert frame["call.transfer.amount"].dtype == float
    assert frame["forecast.blend"].equals(frame["call.probability"])
    assert frame["chance.move_2m"].equals(frame["call.probability"])
    assert frame["outcome.move_2m"].equals(frame["outcome"])
    assert frame["outcome"].sum() == sum(frame["state"] == "ROUND_STATE_YES")
    assert frame["outcome"].count() == sum(frame["state"].isin(["ROUND_STATE_YES", "ROUND_STATE_NO"])) >= 10


def test_row_says_the_movement_the_hub_and_the_source():
    transfer = {
        "movement": rimba.Movement.MOVEMENT_DEPOSIT,
        "payees": [{"address": "0xd", "hub": "0xb"}, {"address": "0xe", "hub": "0xf"}],
        "source": {"address": "0xa"},
    }
    outlook = [{"event": rimba.Event.EVENT_REACH_HUB, "within_minutes": 60, "probability": 0.75}]
    plain = rimba.Round(call={"transfer": {"payees": [{"address": "0xd"}]}})
    deposit, other = rimba.rows([rimba.Round(call={"transfer": transfer, "outlook": outlook}), plain])
    columns = ["call.transfer.movement", "payee_hub", "call.transfer.source.address", "chance.reach_hub_60m"]
    assert [deposit[column] for column in columns] == ["MOVEMENT_DEPOSIT", "0xb", "0xa", 0.75]
    assert other["payee_hub"] is other["call.transfer.source.address"] is None


def test_what_is_absent_is_none_and_not_zero():
    (row,) = rimba.rows([rimba.Round(call={"transfer": {}}, state="ROUND_STATE_PENDING")])
    absent = ["outcome", "call.transfer.usd_value", "call.transfer.amount", "call.deadline", "resolution.checkpoint"]
    assert [row[column] for column in absent] == [None] * len(absent)
    assert row["call.transfer.checkpoint"] == 0


def test_state_from_a_newer_server_is_its_number():
    assert rimba.rows([rimba.Round(state=99)])[0]["state"] == "99"


def test_what_is_not_a_round_is_named():
    with pytest.raises(TypeError, match="rows takes rounds.* given a Call"):
        rimba.rows([rimba.Call()])
