"""What `Client` and `AsyncClient` share: their settings, and how their methods are named and documented."""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from rimba.endpoint import Endpoint
from rimba.rpc import Response, Rpc

Keywords = ParamSpec("Keywords")
Method = TypeVar("Method", bound=Callable[..., Any])


class BaseClient(ABC):
    def __init__(
        self,
        server: str | None = None,
        *,
        scorer: str | None = None,
        api_key: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float = 20,
    ) -> None:
        """Checks the settings, and connects to nothing yet.

        Args:
            server: The gRPC URL. The default is RIMBA_SERVER, or else http://127.0.0.1:50051. https:// means TLS.
            scorer: The scorer's URL, if `server` is only the naturalist.
            api_key: The default is RIMBA_API_KEY.
            ca_file: A PEM certificate to trust in place of gRPC's own roots.
            timeout: The seconds to wait for an answer, on top of any `wait`.
        """
        self._naturalist = Endpoint.resolve(server, api_key, ca_file)
        self._scorer = Endpoint.resolve(scorer, api_key, ca_file) if scorer else self._naturalist
        self._timeout = timeout
        self._set_up()

    @abstractmethod
    def _set_up(self) -> None:
        """Makes the subclass's own state."""

    def _endpoint_for(self, rpc: Rpc[Response]) -> Endpoint:
        return self._scorer if rpc.is_for_scorer else self._naturalist


def documented_as(make: Callable[..., object]) -> Callable[[Method], Method]:
    """Gives a method the name, docstring and keywords of its function in `rimba.methods`, for `help` to show."""
    signature = inspect.signature(make)
    shown = signature.replace(
        parameters=[inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY), *signature.parameters.values()],
        return_annotation=signature.return_annotation.__args__[0],
    )

    def document(method: Method) -> Method:
        method.__name__ = method.__qualname__ = make.__name__
        method.__doc__ = make.__doc__
        method.__signature__ = shown  # type: ignore[attr-defined]
        return method

    return document
