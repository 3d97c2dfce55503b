"""Who a request comes from."""

import hashlib
import ipaddress
import os
import re
import time
from typing import Any
from urllib.parse import urlsplit

from reflexion_ui.core.settings import Settings
from reflexion_ui.core.team import Key, Member
from reflexion_ui.errors import InputError

TOKEN_HEADER = "x-visitor-token"
ANONYMOUS, HUB, LOGIN = "anonymous:", "hub:", "login:"
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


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
    pairs = (
        [pair.strip().partition(":") for pair in settings.auth.get_secret_value().split(",")] if settings.auth else []
    )
    if not all(name and password for name, _, password in pairs):
        raise InputError("--auth needs a name and a password for each login. Write it like ann:secret,bo:other.")
    if pairs and settings.owner and settings.owner not in {name for name, *_ in pairs}:
        raise InputError(f"--owner is {settings.owner!r}, but --auth has no such login. Check the spelling.")
    if not signs_in_with_hub() and (unknown := sorted(editors(settings) - {name for name, *_ in pairs})):
        raise InputError(
            f"--editors names {unknown[0]!r}, but --auth has no such login. Add it, or check the spelling."
        )
    return [(name, password) for name, _, password in pairs]


def editors(settings: Settings) -> set[str]:
    return set(filter(None, map(str.strip, settings.editors.split(","))))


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
    """Who a visitor is to the others."""
    name = request.username if settings.auth else (_hub_profile(request) or {}).get("preferred_username")
    return Member(name=name, role="editor" if name in editors(settings) else "visitor") if name else Member()


def holder(key: Key) -> tuple[str | None, Member]:
    """The same two, for a program."""
    return None if key.role == "owner" else f"key:{key.id}", Member(name=key.name, role=key.role)


def anonymous(token: str) -> str:
    if not re.fullmatch(r"[\w-]{32,128}", token, re.ASCII):
        raise InputError("The request has no visitor token. Send 32 or more random letters as X-Visitor-Token.")
    return ANONYMOUS + hashlib.sha256(token.encode()).hexdigest()


def is_direct(request: Any) -> bool:
    """From a program or this app's own page, on this computer. A tunnel or a proxy also arrives on loopback."""
    headers = request.headers
    is_proxied = any(map(headers.get, PROXY_HEADERS)) or _is_from_another_site(headers)
    return is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname) and not is_proxied


def is_anyone(user: str) -> bool:
    """Anyone can become such a user, any number of times."""
    return user.startswith((ANONYMOUS, HUB))


def _is_from_another_site(headers: Any) -> bool:
    """Another port on this computer is another site. A program sends neither header."""
    foreign = "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    return foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _hub_profile(request: Any) -> dict[str, Any] | None:
    signed = request.request.scope.get("session", {}).get("oauth_info") if signs_in_with_hub() else None
    return signed["userinfo"] if signed and (signed.get("expires_at") or float("inf")) > time.time() else None
