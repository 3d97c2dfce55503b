"""What the routes beside Gradio's have in common: threads, a limit on bodies, and errors in OpenAI's shape."""

import asyncio
import contextvars
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import gradio as gr
from gradio.context import LocalContext
from pydantic import BaseModel, ValidationError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from reflexion_ui.errors import InputError, LimitError, ModelError, ReflexionError, one_line
from reflexion_ui.server import identity, messages

T = TypeVar("T")
Body = TypeVar("Body", bound=BaseModel)

THREADS = 256  # for Gradio, where each waiting request holds one
LARGEST_BODY, LARGEST_PAGE_BODY, LARGEST_UPLOAD = 2**20, 8 * 2**20, 50 * 2**20
STATUSES = {InputError: 400, LimitError: 429, ModelError: 503}
TYPES = {401: "authentication_error", 429: "rate_limit_error"}

_threads = ThreadPoolExecutor(sys.maxsize)  # the queue bounds those that wait, and they must hold up no others


class Refusal(ReflexionError):
    def __init__(self, status: int, message: str, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param


def route(method: str | None, path: str, handle: Callable[[Request], Awaitable[Response]]) -> Route:
    async def endpoint(request: Request) -> Response:
        LocalContext.request.set(gr.Request(request))  # ZeroGPU reads from it whose quota to charge
        try:
            return await handle(request)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return JSONResponse(*failure(request, error))

    return Route(path, endpoint, methods=[method] if method else ["GET", "POST", "PUT", "PATCH", "DELETE"])


def failure(request: Request, error: Exception) -> tuple[dict[str, Any], int]:
    """The body and the status of the response to an error."""
    status = _status(error)
    told = messages.told(error, is_owner=getattr(request.state, "is_owner", False))
    return {
        "error": {
            "message": told,
            "type": TYPES.get(status, "invalid_request_error" if status < 500 else "server_error"),
            "param": error.param if isinstance(error, Refusal) else None,
            "code": error.code if isinstance(error, Refusal) else None,
        }
    }, status


def _status(error: Exception) -> int:
    if isinstance(error, Refusal):
        return error.status
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)


def in_thread(work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    return asyncio.wrap_future(_threads.submit(contextvars.copy_context().run, work, *arguments))


async def read(request: Request, kind: type[Body]) -> Body:
    too_large = Refusal(
        413, f"The request is over the limit of {LARGEST_BODY // 2**20} MB. Send less.", "body_too_large"
    )
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > LARGEST_BODY:
            raise too_large
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        param = one_line(".".join(map(str, first["loc"])), 80) if first["loc"] else None
        if first["type"] == "extra_forbidden":
            raise Refusal(400, f"{param} is not supported. Leave it out.", "unsupported_parameter", param) from None
        cause = first.get("ctx", {}).get("error") if first["type"] == "value_error" else first["msg"]
        raise Refusal(400, f"{param or 'The request'} cannot be used: {cause}.", "invalid_value", param) from None


def limit_page_bodies(app: ASGIApp, uploads_are_open: bool) -> ASGIApp:
    """Middleware for Gradio's routes. Where Gradio sets no limit on uploads, only the owner's go without one."""
    page, upload = (RequestBodyLimitMiddleware(app, most) for most in (LARGEST_PAGE_BODY, LARGEST_UPLOAD))

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if path.startswith("/gradio_api/upload"):
            chosen = upload if uploads_are_open and not identity.is_direct(Request(scope)) else app
        elif path.startswith(("/v1/", "/chat")):
            chosen = app  # `read` limits these
        else:
            chosen = page
        await chosen(scope, receive, send)

    return choose
