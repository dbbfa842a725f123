"""Access control: the bearer token, and the `Origin` and `Host` checks that exclude web pages."""

import hmac
import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass

from flask import Request

from scumble_client.errors import InputError
from scumble_client.paths import get_token_path, write_private

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "[::1]"})


def load_or_create_token() -> str:
    """Return the stored token, generating it if there is none. Its file is left with mode 0o600."""
    path = get_token_path()
    token = path.read_text("utf-8-sig", "replace").strip() if path.exists() else ""
    if token:
        path.chmod(0o600)
    else:
        token = secrets.token_urlsafe(32)
        write_private(path, f"{token}\n".encode())
    return token


def is_local_address(host: str) -> bool:
    """Return whether `host` is an IP address of this machine. The test binds a socket and sends nothing."""
    try:
        address = ipaddress.ip_address(host.strip("[]"))
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), 0))
    except ValueError, OSError:
        return False
    return True


@dataclass(frozen=True)
class Access:
    token: str
    allowed_hosts: frozenset[str] = LOOPBACK_NAMES  # lowercase, without ports
    allow_local_addresses: bool = False  # for a server that listens on every interface

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]+", self.token):
            # The value is a secret, so the message omits it.
            raise InputError(
                "bad_token", "token must be one or more ASCII letters, digits or punctuation marks."
            )

    def check_origin_and_host(self, request: Request) -> None:
        if "Origin" in request.headers:
            raise InputError("forbidden_origin", "Requests with an Origin header are not allowed.")
        # The port is ignored, because a tunnel changes it.
        host = re.sub(r":\d+$", "", request.headers.get("Host", "").lower())
        if host not in self.allowed_hosts and not (self.allow_local_addresses and is_local_address(host)):
            message = f"Host {host!r:.40} is not allowed; start the server with --allow-host NAME."
            raise InputError("forbidden_host", message)

    def check_token(self, authorization: str) -> None:
        """Raise unless `authorization`, the value of that header, holds the token."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), self.token.encode()):
            raise InputError(
                "unauthorized", "The token is missing or wrong; send it as Authorization: Bearer TOKEN."
            )
