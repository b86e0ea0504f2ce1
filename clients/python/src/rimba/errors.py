"""What the client raises when a request fails."""

from enum import StrEnum

import grpc


class Code(StrEnum):
    """A gRPC status code. Each equals its own name, so `error.code == "NOT_FOUND"` works."""

    CANCELLED = "CANCELLED"
    UNKNOWN = "UNKNOWN"
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    DEADLINE_EXCEEDED = "DEADLINE_EXCEEDED"
    NOT_FOUND = "NOT_FOUND"
    ALREADY_EXISTS = "ALREADY_EXISTS"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    RESOURCE_EXHAUSTED = "RESOURCE_EXHAUSTED"
    FAILED_PRECONDITION = "FAILED_PRECONDITION"
    ABORTED = "ABORTED"
    OUT_OF_RANGE = "OUT_OF_RANGE"
    UNIMPLEMENTED = "UNIMPLEMENTED"
    INTERNAL = "INTERNAL"
    UNAVAILABLE = "UNAVAILABLE"
    DATA_LOSS = "DATA_LOSS"
    UNAUTHENTICATED = "UNAUTHENTICATED"


# A connection that breaks midway can show as any of the last four.
_TRANSIENT = {
    Code.UNAVAILABLE,
    Code.RESOURCE_EXHAUSTED,
    Code.DEADLINE_EXCEEDED,
    Code.ABORTED,
    Code.CANCELLED,
    Code.INTERNAL,
    Code.UNKNOWN,
}

_HINTS = {
    Code.UNAUTHENTICATED: "The key comes from RIMBA_API_KEY, or from Client(api_key=...)",
    Code.UNIMPLEMENTED: "This address does not serve the method. If the naturalist and the scorer run apart, "
    "name both: Client(NATURALIST_URL, scorer=SCORER_URL)",
}

# gRPC reports a certificate that it does not trust as UNAVAILABLE, and only these words tell it from an outage.
_UNTRUSTED = "CERTIFICATE_VERIFY_FAILED"


class RimbaError(Exception):
    """The server refused a request, or could not be reached."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.code in _TRANSIENT and _UNTRUSTED not in self.message


class CursorLostError(RimbaError):
    """The ledger does not hold the cursor, so the stream cannot resume there. The message says how to go on."""


def from_grpc(error: grpc.RpcError) -> RimbaError:
    code, message = Code(error.code().name), error.details() or ""
    hint = "To trust the server's certificate, pass Client(ca_file=...)" if _UNTRUSTED in message else _HINTS.get(code)
    return RimbaError(code, ". ".join(filter(None, [message, hint])))
