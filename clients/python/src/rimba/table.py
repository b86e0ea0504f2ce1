"""Rounds as flat rows of plain Python values. The columns come from the messages' descriptors."""

from collections.abc import Iterable, MutableSequence
from datetime import UTC
from typing import Any, TypeAlias

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from rimba.v1.round_pb2 import Chance, ChanceOutcome, Event, Round, RoundState

Row: TypeAlias = dict[str, Any]

_OUTCOMES = {RoundState.ROUND_STATE_YES: 1, RoundState.ROUND_STATE_NO: 0}


def rows(rounds: Iterable[Round]) -> list[Row]:
    """One dict for each round, as `pandas.DataFrame` takes them.

    A field's column is its path, such as `call.transfer.sender`. Times are UTC datetimes, enums are their names, and
    what is absent is None. An `amount` is a float, and `amount_raw` keeps the exact digits.

    These columns are added:
        outcome: 1 for a YES and 0 for a NO. None while the round is pending, or if it is void.
        payee_hub: The largest payee's hub, which is itself if it is one. None if it has no role.
        forecast.NAME: Each forecaster's probability.
        chance.move_5m, outcome.move_5m and so on: Each chance of the outlook, and what became of it.
    """
    return [_row(found) for found in rounds]


def _row(found: Round) -> Row:
    if not isinstance(found, Round):
        raise TypeError(f"rows takes rounds, as client.rounds() yields them, and was given a {type(found).__name__}")
    payees = found.call.transfer.payees
    return {
        **_columns(found),
        "outcome": _OUTCOMES.get(found.state),
        "payee_hub": (payees[0].hub or None) if payees else None,
        **{f"forecast.{forecast.forecaster}": forecast.probability for forecast in found.call.forecasts},
        **{f"chance.{_name(chance)}": chance.probability for chance in found.call.outlook},
        **{f"outcome.{_name(chance)}": _OUTCOMES.get(chance.state) for chance in found.outlook},
    }


def _name(chance: Chance | ChanceOutcome) -> str:
    event = _enum_name(Event.DESCRIPTOR, chance.event)
    return f"{event.removeprefix('EVENT_').lower()}_{chance.within_minutes}m"


def _columns(message: Message) -> Row:
    row: Row = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        present = not field.has_presence or message.HasField(field.name)
        if isinstance(value, MutableSequence):
            row[field.name] = [_value(field, item) for item in value]
        elif isinstance(value, Message) and not isinstance(value, Timestamp):
            row |= {f"{field.name}.{name}": inner if present else None for name, inner in _columns(value).items()}
        else:
            row[field.name] = _value(field, value) if present else None
    return row


def _value(field: Any, value: Any) -> object:
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return _columns(value)
    if field.enum_type:
        return _enum_name(field.enum_type, value)
    if field.name == "amount":
        return float(value) if value else None
    return value


def _enum_name(enum: Any, number: int) -> str:
    """A newer server may send a value that has no name here."""
    return str(enum.values_by_number[number].name if number in enum.values_by_number else number)
