"""Who a request comes from."""

import hashlib
import ipaddress
import os
import re
import time
from typing import Any
from urllib.parse import urlsplit

from reflexion_ui.errors import InputError
from reflexion_ui.settings import Settings

TOKEN_HEADER = "x-visitor-token"
ANONYMOUS = "anonymous:"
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
    return [(name, password) for name, _, password in pairs]


def visitor(request: Any, settings: Settings, public: bool) -> str | None:
    """The name under which a visitor's data is kept. None is the owner."""
    if settings.auth:
        if not request.username:
            raise InputError("You are not logged in. Reload the page.")
        return None if request.username == (settings.owner or settings.user) else f"login:{request.username}"
    if profile := _hub_profile(request):
        owner = settings.owner or os.environ.get("SPACE_AUTHOR_NAME")
        # A name on the Hub can pass to someone else, and the id cannot.
        return None if profile["preferred_username"] == owner else f"hub:{profile['sub']}"
    headers = request.headers
    # A tunnel or a proxy also arrives on loopback.
    direct = is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname) and not any(map(headers.get, PROXY_HEADERS))
    if direct and not public:
        return None
    token = headers.get(TOKEN_HEADER) or request.session_hash or ""  # gradio_client's is a random UUID
    if not re.fullmatch(r"[\w-]{32,128}", token, re.ASCII):
        raise InputError("The request has no visitor token. Send 32 or more random letters as X-Visitor-Token.")
    return ANONYMOUS + hashlib.sha256(token.encode()).hexdigest()


def _hub_profile(request: Any) -> dict[str, Any] | None:
    signed = request.request.scope.get("session", {}).get("oauth_info") if signs_in_with_hub() else None
    return signed["userinfo"] if signed and (signed.get("expires_at") or float("inf")) > time.time() else None
