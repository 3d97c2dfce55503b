"""Who a request comes from: the owner, a login, a key or an anonymous visitor."""

import asyncio
import contextlib
import hashlib
import ipaddress
import os
import re
import time
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from reflexion_ui.core.settings import Settings
from reflexion_ui.core.team import Key, Member
from reflexion_ui.errors import InputError

TOKEN_HEADER = "x-visitor-token"
ANONYMOUS, HUB, LOGIN = "anonymous:", "hub:", "login:"
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))  # only Linux has them
ESTABLISHED = "01"
ROOT = 0  # it can read the data anyway, and WSL's relay from Windows runs as root


class Socket(NamedTuple):
    port: int
    peer_port: int
    is_open: bool
    user: int


def on_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def signs_in_with_hub() -> bool:
    return on_space() and bool(os.environ.get("OAUTH_CLIENT_ID"))


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address((host or "").strip("[]")).is_loopback
    except ValueError:
        return False


def logins(settings: Settings) -> list[tuple[str, str]]:
    """The names and passwords from --auth, checked against --owner and --editors."""
    pairs = []
    if settings.auth:
        for login in settings.auth.get_secret_value().split(","):
            name, _, password = login.strip().partition(":")
            pairs.append((name, password))
    if not all(name and password for name, password in pairs):
        raise InputError("--auth needs a name and a password for each login. Write it like ann:secret,bo:other.")
    names = {name for name, _ in pairs}
    if names and settings.owner and settings.owner not in names:
        raise InputError(f"--owner is {settings.owner!r}, but --auth has no such login. Check the spelling.")
    unknown = sorted(editors(settings) - names)
    if unknown and not signs_in_with_hub():
        raise InputError(
            f"--editors names {unknown[0]!r}, but --auth has no such login. Add it, or check the spelling."
        )
    return pairs


def editors(settings: Settings) -> set[str]:
    return {name.strip() for name in settings.editors.split(",") if name.strip()}


def visitor(request: Any, settings: Settings, public: bool) -> str | None:
    """The name under which a visitor's data is kept. None is the owner."""
    if settings.auth:
        if not request.username:
            raise InputError("You are not logged in. Reload the page.")
        return None if request.username == (settings.owner or settings.user) else LOGIN + request.username
    if profile := _hub_profile(request):
        owner = settings.owner or os.environ.get("SPACE_AUTHOR_NAME")
        # An organisation cannot sign in, so its Space belongs to whoever created it.
        created = not settings.owner and profile["sub"] == os.environ.get("SPACE_CREATOR_USER_ID")
        # A name on the Hub can pass to someone else, and the id cannot.
        return None if created or profile["preferred_username"] == owner else f"{HUB}{profile['sub']}"
    if is_direct(request) and not public:
        return None
    return anonymous(request.headers.get(TOKEN_HEADER) or request.session_hash or "")  # gradio_client's is a UUID


def member(request: Any, settings: Settings) -> Member:
    """The name and the role that a visitor has in the team."""
    name = request.username if settings.auth else (_hub_profile(request) or {}).get("preferred_username")
    if not name:
        return Member()
    return Member(name=name, role="editor" if name in editors(settings) else "visitor")


def holder(key: Key) -> tuple[str | None, Member]:
    """What `visitor` and `member` return, for a program that has a key."""
    name = None if key.role == "owner" else f"key:{key.id}"
    return name, Member(name=key.name, role=key.role)


def anonymous(token: str) -> str:
    if not re.fullmatch(r"[\w-]{32,128}", token, re.ASCII):
        raise InputError("The request has no visitor token. Send 32 or more random letters as X-Visitor-Token.")
    return ANONYMOUS + hashlib.sha256(token.encode()).hexdigest()


def is_direct(request: Any) -> bool:
    """Whether it comes from a program or this app's page on this computer, and not through a tunnel or a proxy."""
    headers = request.headers
    is_proxied = any(map(headers.get, PROXY_HEADERS)) or _is_from_another_site(headers)
    return is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname) and not is_proxied


def is_stranger(user: str) -> bool:
    """Whether anyone can become such a user, any number of times. The owner makes each login and each key."""
    return user.startswith((ANONYMOUS, HUB))


def mark_hidden_proxies(app: ASGIApp) -> ASGIApp:
    """Middleware that adds the forwarding header where a proxy has left it out.

    It looks as the request arrives, since a handler may outlast the connection.
    """

    async def marking(scope: Scope, receive: Receive, send: Send) -> None:
        reaches_data = scope["type"] == "http" and (scope["method"] != "GET" or scope["path"].startswith("/v1/"))
        if reaches_data and await asyncio.to_thread(_connects_like_a_proxy, scope):
            scope = {**scope, "headers": [*scope["headers"], (b"forwarded", b"for=unknown")]}
        await app(scope, receive, send)

    return marking


def _connects_like_a_proxy(scope: Scope) -> bool:
    """nginx speaks HTTP/1.0 to the app unless it is told otherwise, and no browser or client library does."""
    return scope["http_version"] == "1.0" or _is_another_user(scope["client"][1], scope["server"][1])


def _is_another_user(client_port: int, server_port: int) -> bool:
    sockets = [one for one in _sockets() if {one.port, one.peer_port} == {client_port, server_port}]
    if theirs := [one for one in sockets if one.port == client_port]:
        return not all(one.is_open and one.user in (os.geteuid(), ROOT) for one in theirs)  # a closed one has no user
    # With only our end here, the client is outside this kernel, as Windows is for WSL.
    return SOCKET_TABLES[0].exists() and not any(one.is_open for one in sockets)


def _sockets() -> list[Socket]:
    rows = []
    for table in SOCKET_TABLES:
        with contextlib.suppress(FileNotFoundError):
            rows += [line.split() for line in table.read_text().splitlines()[1:]]
    return [Socket(int(row[1][-4:], 16), int(row[2][-4:], 16), row[3] == ESTABLISHED, int(row[7])) for row in rows]


def _is_from_another_site(headers: Any) -> bool:
    """Another port on this computer is another site. A program sends neither header."""
    foreign = "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    return foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _hub_profile(request: Any) -> dict[str, Any] | None:
    if not signs_in_with_hub():
        return None
    signed = request.request.scope.get("session", {}).get("oauth_info")
    if not signed or (signed.get("expires_at") and signed["expires_at"] <= time.time()):
        return None
    return signed["userinfo"]
