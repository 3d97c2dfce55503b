"""Tells a proxy that sends no forwarding header from the owner's own programs, by how it connects."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from starlette.types import ASGIApp, Receive, Scope, Send

TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))  # only Linux has them
ESTABLISHED = "01"
ROOT = 0  # it can read the data anyway, and WSL's relay from Windows runs as root


class Socket(NamedTuple):
    port: int
    peer_port: int
    is_open: bool
    user: int


def mark_strangers(app: ASGIApp) -> ASGIApp:
    """Adds the header that such a proxy leaves out. It has to be now, since a handler may outlast the connection."""

    async def marking(scope: Scope, receive: Receive, send: Send) -> None:
        reaches_data = scope["type"] == "http" and (scope["method"] != "GET" or scope["path"].startswith("/v1/"))
        if reaches_data and await asyncio.to_thread(_is_a_stranger, scope):
            scope = {**scope, "headers": [*scope["headers"], (b"forwarded", b"for=unknown")]}
        await app(scope, receive, send)

    return marking


def is_another_user(client_port: int, server_port: int) -> bool:
    sockets = [one for one in _sockets() if {one.port, one.peer_port} == {client_port, server_port}]
    if theirs := [one for one in sockets if one.port == client_port]:
        return not all(one.is_open and one.user in (os.geteuid(), ROOT) for one in theirs)  # a closed one has no user
    # With only our end here, the client is outside this kernel, as Windows is for WSL.
    return TABLES[0].exists() and not any(one.is_open for one in sockets)


def _is_a_stranger(scope: Scope) -> bool:
    """nginx speaks HTTP/1.0 to the app unless it is told otherwise, and no browser or client library does."""
    return scope["http_version"] == "1.0" or is_another_user(scope["client"][1], scope["server"][1])


def _sockets() -> list[Socket]:
    rows = []
    for table in TABLES:
        with contextlib.suppress(FileNotFoundError):
            rows += [line.split() for line in table.read_text().splitlines()[1:]]
    return [Socket(int(row[1][-4:], 16), int(row[2][-4:], 16), row[3] == ESTABLISHED, int(row[7])) for row in rows]
