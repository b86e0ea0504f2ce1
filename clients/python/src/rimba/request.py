"""Keyword arguments, and their conversion to request messages. Each keyword is the name of a field in proto/."""

from collections.abc import Iterable, Mapping, MutableSequence
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import TypeAlias, TypedDict, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from rimba.v1.round_pb2 import Movement, Question, RoundState
from rimba.v1.scorer_pb2 import Order

Amount: TypeAlias = Decimal | int | float | str
"""A number of whole coins, such as `2500` or `"2500.5"`. A float keeps only about 15 digits."""

Request = TypeVar("Request", bound=Message)


class CallFilter(TypedDict, total=False):
    """A call must pass every filter that is given, and a resolution passes if its call does."""

    coin_type: str
    coin_types: Iterable[str]
    min_amount: Amount
    min_amount_raw: int | str
    min_usd: float
    senders: Iterable[str]
    exclude_senders: Iterable[str]
    recipients: Iterable[str]
    addresses: Iterable[str]
    movements: Iterable[Movement.ValueType]
    payer_name: str
    payer_kind: str
    payee_name: str
    payee_kind: str
    min_probability: float
    max_probability: float
    min_hub_chance: float
    exclude_routine: bool
    never_seen_only: bool
    include_tracked: bool


class RoundFilter(CallFilter, total=False):
    """Which rounds to list."""

    sender: str
    recipient: str
    state: RoundState.ValueType
    start_time: datetime
    end_time: datetime
    features: bool
    order: Order.ValueType
    routine_only: bool
    seen_before_only: bool


class ScoreFilter(TypedDict, total=False):
    """Which rounds to rank on."""

    stream: str
    memory: str
    coin_type: str
    start_time: datetime
    end_time: datetime
    question: Question


class ScorecardFilter(CallFilter, ScoreFilter, total=False):
    """Which rounds to score. Here an unpriced round fails `min_usd`."""


def build(kind: type[Request], fields: Mapping[str, object]) -> Request:
    """A request of that kind. A field whose value is None stays unset."""
    known = kind.DESCRIPTOR.fields_by_name
    blank = kind()
    converted = {}
    for name, value in fields.items():
        if name not in known:
            raise TypeError(f"{kind.__name__} has no field {name!r}. Its fields are {', '.join(known)}")
        if value is not None:
            # No one attribute of a descriptor says this in every version of protobuf.
            repeated = isinstance(getattr(blank, name), MutableSequence)
            converted[name] = _list(name, value) if repeated else _single(name, value)
    return kind(**converted)


def _list(name: str, value: object) -> object:
    # protobuf would take a string as a list of its characters.
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(f"{name} takes a list, such as [{value!r}]")
    return list(value)


def _single(name: str, value: object) -> object:
    if name.endswith(("amount", "amount_raw")):
        return _decimal_text(name, value)
    # The oldest protobuf takes no datetime or timedelta in a constructor.
    if isinstance(value, datetime):
        # protobuf would read it as UTC, though `datetime.now()` is local time.
        if value.utcoffset() is None:
            raise ValueError(f"{name} needs a time zone, as in datetime.now(UTC)")
        timestamp = Timestamp()
        timestamp.FromDatetime(value)
        return timestamp
    if isinstance(value, timedelta):
        duration = Duration()
        duration.FromTimedelta(value)
        return duration
    return value


def _decimal_text(name: str, value: object) -> str:
    """The number with no exponent and no rounding, which is how the server reads amounts."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise ValueError(f"{name}: {value!r} is not a number")
    text = format(number, "f")
    return text.rstrip("0").removesuffix(".") if "." in text else text
