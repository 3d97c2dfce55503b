"""Serves the routes without the page, and calls the page's handlers over plain HTTP, as a browser does."""

import contextlib
import json
import secrets
import socket
import threading
from types import SimpleNamespace

import httpx
import uvicorn
from starlette.applications import Starlette

from reflexion_ui.core.settings import Settings
from reflexion_ui.server import Server
from reflexion_ui.ui.app import routes


@contextlib.contextmanager
def routes_served(**settings):
    """Like `served`, but only /v1 and /chat. That is far quicker, since it builds no Gradio app."""
    with contextlib.closing(Server(Settings.load(**settings))) as server:
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        http = uvicorn.Server(uvicorn.Config(Starlette(routes=routes(server)), lifespan="off", log_config=None))
        threading.Thread(target=http.run, args=([listener],), daemon=True).start()
        server.load_models()
        try:
            yield SimpleNamespace(url=url, system=server.owner)
        finally:
            http.should_exit = True


class Refused(Exception):
    pass


class Tab:
    def __init__(self, app, token=None, login=None, headers=None):
        self.token = token or secrets.token_hex(24)
        self._app, self._session = app, secrets.token_hex(5)
        headers = {"X-Visitor-Token": self.token, **(headers or {})}
        self.http = httpx.Client(base_url=app.url, headers=headers, timeout=120, trust_env=False, verify=False)
        if login:
            self.http.post("/login", data=dict(zip(("username", "password"), login, strict=True)))

    def api(self, name, *data):
        (number,) = (key for key, fn in self._app.fns.items() if fn.api_name == name)
        return self.call(number, [*data, *[None] * (len(self._app.fns[number].inputs) - len(data))])[0]

    def click(self, region, **click):
        """A button in a region, with its `data-` attributes."""
        (target,) = (key for key, block in self._app.blocks.items() if getattr(block, "elem_id", "") == region)
        number = next(key for key, fn in self._app.fns.items() if (target, "click") in fn.targets)
        return self.call(number, [None] * len(self._app.fns[number].inputs), event_data={"fields": click})

    def draw(self):
        """All that the Chat tab shows, once nothing is under way."""
        number = next(key for key, fn in self._app.fns.items() if fn.fn and "ChatTab._follow" in str(fn.fn))
        return str(list(self.messages(number, [None, ""])))

    def data_notices(self):
        return self.call(next(key for key, fn in self._app.fns.items() if fn.name == "describe"), [])[0]

    def call(self, number, data, **more):
        *_, last = self.messages(number, data, **more)
        if not last["success"]:
            raise Refused(last["output"].get("error"))
        return last["output"]["data"]

    def messages(self, number, data, **more):
        body = {"fn_index": number, "data": data, "session_hash": self._session, **more}
        joined = self.http.post("/gradio_api/queue/join", json=body)
        if joined.is_error:
            raise Refused(joined.text)
        with self.http.stream("GET", "/gradio_api/queue/data", params={"session_hash": self._session}) as stream:
            for line in stream.iter_lines():
                if line.startswith("data:"):
                    yield (message := json.loads(line[5:]))
                    if message["msg"] == "process_completed":
                        return
