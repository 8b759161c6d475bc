"""Exit with 0 if this container's server answers SERVING to grpc.health.v1.Health/Check.

It writes the call's few HTTP/2 frames itself. That saves importing gRPC at every check, and works
with TLS whatever name the certificate is for.
"""

import os
import socket
import sys

_DATA, _HEADERS, _SETTINGS = 0, 1, 4
_END_STREAM, _END_HEADERS = 1, 4
_EMPTY_MESSAGE = bytes(5)
_SERVING = b"\0\0\0\0\2\x08\1"


def _frame(kind: int, flags: int, stream: int, body: bytes) -> bytes:
    return len(body).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + body


def _request(scheme: str) -> bytes:
    headers = {
        ":method": "POST",
        ":scheme": scheme,
        ":path": "/grpc.health.v1.Health/Check",
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    literals = "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in headers.items())
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + _frame(_SETTINGS, 0, 0, b"")
        + _frame(_HEADERS, _END_HEADERS, 1, literals.encode())
        + _frame(_DATA, _END_STREAM, 1, _EMPTY_MESSAGE)
    )


def is_serving(address: str, tls: bool) -> bool:
    """Ask the server that listens on HOST:PORT."""
    host, _, port = address.rpartition(":")
    host = {"0.0.0.0": "127.0.0.1", "[::]": "localhost"}.get(host, host.strip("[]"))
    connection = socket.create_connection((host, int(port)), timeout=4)
    if tls:
        import ssl

        # The peer is this container, and the call carries nothing secret.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_alpn_protocols(["h2"])
        connection = context.wrap_socket(connection)
    with connection, connection.makefile("rb") as answer:
        connection.sendall(_request("https" if tls else "http"))
        while len(head := answer.read(9)) == 9:
            body = answer.read(int.from_bytes(head[:3]))
            if head[3] == _DATA or (head[3] == _HEADERS and head[4] & _END_STREAM):
                return body == _SERVING
    return False


if __name__ == "__main__":
    try:
        if not is_serving(os.environ["REGWEAVE_LISTEN"], bool(os.environ.get("REGWEAVE_TLS_KEY"))):
            sys.exit("The server is draining, or cannot reach its database.")
    except OSError as error:
        sys.exit(f"The server does not answer: {error}")
