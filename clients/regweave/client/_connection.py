"""A channel to a server: its address, its token, and calls that outlast a restart."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message_factory import GetMessageClass

from regweave.contract import rpc
from regweave.contract.errors import AccessError, InputError, RegweaveError, UnavailableError
from regweave.contract.places import DEFAULT_ADDRESS, is_loopback, split_address, token_file

Value = TypeVar("Value")

_FIRST_CONTACT_SECONDS = 3
_CALL_SECONDS = 120
_USES_TLS = {"grpc": False, "http": False, "grpcs": True, "https": True}
# A server that drains cancels the calls that it still has.
_PASSING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
)


class Connection:
    """Makes calls by their descriptors, and raises regweave's errors."""

    def __init__(
        self, address: str | None, token: str | None, tls_ca: str | None, patience: float
    ) -> None:
        scheme, _, self.address = (
            address or os.environ.get("REGWEAVE_SERVER") or DEFAULT_ADDRESS
        ).rpartition("://")
        if scheme and scheme not in _USES_TLS:
            raise InputError(
                f"--server may start with grpc:// or grpcs://, but not {scheme}://.", "BAD_OPTION"
            )
        self._is_local = is_loopback(split_address(self.address, "--server")[0])
        self._token = (token or os.environ.get("REGWEAVE_TOKEN") or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise AccessError("The token has characters that no token has. Check REGWEAVE_TOKEN.")
        self._patience, self._has_answered = patience, False

        tls_ca = tls_ca or os.environ.get("REGWEAVE_TLS_CA")
        self._uses_tls = _USES_TLS.get(scheme, bool(tls_ca) or not self._is_local)
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.initial_reconnect_backoff_ms", 200),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.keepalive_time_ms", 10_000),
            ("grpc.keepalive_timeout_ms", 10_000),
            ("grpc.http2.max_pings_without_data", 0),
            ("grpc.enable_http_proxy", int(not self._is_local)),
        ]
        if not self._uses_tls:
            self._channel = grpc.insecure_channel(self.address, options)
            return
        try:
            roots = Path(tls_ca).read_bytes() if tls_ca else None
        except OSError as error:
            raise InputError(f"Cannot read REGWEAVE_TLS_CA, {tls_ca}: {error.strerror}.") from None
        self._channel = grpc.secure_channel(
            self.address, grpc.ssl_channel_credentials(roots), options
        )

    def close(self) -> None:
        """Close the channel."""
        self._channel.close()

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        token = self._token
        if not token and self._is_local:  # The laptop server's token never leaves this machine.
            with suppress(OSError, ValueError):
                token = token_file().read_text(encoding="ascii").strip()
        return (("authorization", f"Bearer {token}"),) if token else ()

    def start(self, method: Any, request: Any, timeout: float | None = None) -> Any:
        """Make one call. `request` is a message's fields, or an iterator of messages."""
        request_class = GetMessageClass(method.input_type)
        shape = (
            "stream" if s else "unary" for s in (method.client_streaming, method.server_streaming)
        )
        call = getattr(self._channel, "_".join(shape))(
            f"/{method.containing_service.full_name}/{method.name}",
            request_serializer=request_class.SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        message = request if method.client_streaming else request_class(**request)
        return call(message, metadata=self._metadata(), timeout=timeout)

    def greet(self, method: Any, /, **fields: Any) -> None:
        """Make a quick call before a long one, unless the server is known to be there."""
        if not self._has_answered:
            self.call(method, **fields)

    def call(self, method: Any, /, **fields: Any) -> Any:
        """Make a call with one request and one response."""
        return self.retrying(lambda: self.start(method, fields, _CALL_SECONDS))

    def stream(self, method: Any, /, **fields: Any) -> Iterator[Any]:
        """Yield the responses of a call that can safely start again."""
        responses, finished = None, object()

        def advance() -> Any:
            nonlocal responses
            responses = responses or self.start(method, fields)
            try:
                return next(responses, finished)
            except grpc.RpcError:
                responses = None
                raise

        try:
            yield from iter(lambda: self.retrying(advance), finished)
        finally:
            if responses is not None:
                responses.cancel()

    def retrying(self, action: Callable[[], Value]) -> Value:
        """Repeat an action while the server is away. One that never answered gets less time."""
        failed_at = None
        while True:
            try:
                value = action()
            except grpc.RpcError as failure:
                error = rpc.error_of(failure)
                self._has_answered |= error is not None
                error = error or self._transport_error(failure)
                if not isinstance(error, UnavailableError):
                    raise error from None
                if failed_at is None and self._has_answered:
                    logging.getLogger("regweave").warning("Waiting for the server. %s", error)
                failed_at = failed_at or time.monotonic()
                patience = self._patience if self._has_answered else _FIRST_CONTACT_SECONDS
                if time.monotonic() - failed_at >= min(patience, self._patience):
                    raise error from None
                time.sleep(0.3)
            else:
                self._has_answered = True
                return value

    def _transport_error(self, failure: Any) -> RegweaveError:
        if failure.code() == grpc.StatusCode.UNIMPLEMENTED:
            return RegweaveError(
                f"The server at {self.address} does not offer this.", "NOT_OFFERED"
            )
        # A server that dies in mid-stream can leave any of these.
        if failure.code() not in _PASSING and "Stream removed" not in str(failure.details()):
            return RegweaveError(
                f"The call to {self.address} failed: {failure.details()}", "CALL_FAILED"
            )
        if self._has_answered:
            return UnavailableError(f"The server at {self.address} does not answer.")
        advice = (
            f"For a private certificate, set REGWEAVE_TLS_CA; without TLS, use grpc://{self.address}."
            if self._uses_tls
            else "Is `regweave serve` running? If it has TLS, put grpcs:// before the address."
        )
        return UnavailableError(f"No server answers at {self.address}. {advice}")
