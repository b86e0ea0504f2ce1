"""A request, and the method of the API that takes it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from google.protobuf.message import Message

from rimba.request import build
from rimba.v1 import naturalist_pb2, scorer_pb2

Response = TypeVar("Response", bound=Message)

# Each method has a request type of its own.
_METHODS = {
    method.input_type.full_name: method
    for file in (naturalist_pb2, scorer_pb2)
    for service in file.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


class Route(NamedTuple, Generic[Response]):
    """What a gRPC channel needs to call a method."""

    path: str
    serialize: Callable[[Message], bytes]
    parse: Callable[[bytes], Response]


@dataclass(frozen=True)
class Rpc(Generic[Response]):
    """`wait` is the seconds for which the server may hold its answer back on purpose."""

    request: Message
    response: type[Response]
    wait: float = 0

    @property
    def is_for_scorer(self) -> bool:
        return self.request.DESCRIPTOR.file.name == scorer_pb2.DESCRIPTOR.name

    @property
    def route(self) -> Route[Response]:
        method = _METHODS[self.request.DESCRIPTOR.full_name]
        path = f"/{method.containing_service.full_name}/{method.name}"
        return Route(path, type(self.request).SerializeToString, self.response.FromString)


def subscription(after_cursor: str, filters: Mapping[str, object]) -> naturalist_pb2.SubscribeCallsRequest:
    return build(naturalist_pb2.SubscribeCallsRequest, {"after_cursor": after_cursor, **filters})


def warned(answer: Response) -> Response:
    """Logs the answer's warning, if it has one: the filter asks for a name or kind that nobody has."""
    if warning := getattr(answer, "warning", ""):
        logging.getLogger("rimba").warning("%s", warning)
    return answer
