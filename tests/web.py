"""Calls the page's handlers over plain HTTP, as a browser does."""

import json
import secrets

import httpx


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
