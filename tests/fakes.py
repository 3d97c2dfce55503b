"""A scripted language model that records its prompts, and a small OpenAI-compatible server."""

import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from reflexion_ui.evaluators.calibration import EXAMPLES
from reflexion_ui.models import ModelInfo, Piece

ROLES = {"You grade": "judge", "You reflect": "reflector", "You rewrite": "rephraser", "You sum up": "summarizer"}
GOOD, BAD = 3.0, -3.0


def text_of(prompt):
    return "\n".join(message["content"] for message in prompt)


class ScriptedModel:
    """Says what `replies` holds for a role. Failing that, the actor repeats the last figure in months that it saw."""

    def __init__(self):
        self.info = ModelInfo("scripted", "float32", "CPU", 4096)
        self.prompts = defaultdict(list)
        self.replies = defaultdict(list)
        self.log_odds = {bad: BAD for _, _, bad in EXAMPLES}
        self.gives_probabilities = True
        self.released = threading.Event()

    def answers(self, *texts):
        """In a text, [wait] holds the stream until `released` is set. An exception is raised in its place."""
        self.replies["actor"] += texts

    def doubts(self, *answers):
        self.log_odds.update(dict.fromkeys(answers, BAD))

    def last(self, role):
        return text_of(self.prompts[role][-1])

    def count(self, prompt):
        return len(text_of(prompt).split())

    def stream(self, prompt, *, max_tokens, temperature):
        assert self.count(prompt) + max_tokens <= self.info.context
        role = next((role for start, role in ROLES.items() if prompt[0]["content"].startswith(start)), "actor")
        self.prompts[role].append(prompt)
        reply = self.replies[role].pop(0) if self.replies[role] else self._default(role, prompt)
        for part in reply if isinstance(reply, list) else [reply]:
            if isinstance(part, Exception):
                raise part
            for number, word in enumerate(re.findall(r"\s*\S+", part)):
                if number == max_tokens:
                    yield Piece(cut_off=True)
                    return
                while word.strip() == "[wait]" and not self.released.wait(0.02):
                    yield Piece()
                yield Piece("" if word.strip() == "[wait]" else word)

    def weigh(self, prompts, choices):
        if not self.gives_probabilities:
            return None
        self.prompts["judge"] += prompts
        answers = [re.search(r"^Answer: (.*)\n\n", text_of(p), re.MULTILINE | re.DOTALL)[1] for p in prompts]
        return [[self.log_odds.get(answer, GOOD), 0] for answer in answers]

    def _default(self, role, prompt):
        if role == "actor":
            figures = re.findall(r"\d+ months", prompt[-1]["content"])
            return f"It is covered for {figures[-1] if figures else '12 months'}."
        return {"reflector": "I guessed. I will use what I was told.", "summarizer": "Warranties differ."}.get(
            role, "?"
        )


class RememberingEncoder:
    """The real encoder, made quick for texts that many tests share."""

    def __init__(self, encoder):
        self.name = encoder.name
        self.relate = encoder.relate
        self._embed = encoder.embed
        self._known = {}

    def embed(self, texts):
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, self._embed(new), strict=True))
        return np.stack([self._known[text] for text in texts])


class FakeServer(ThreadingHTTPServer):
    """Has no log-probabilities and no tokenizer, like some hosted APIs. `refuse` may return an error for a request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = ["only"]
        self.requests = []
        self.answer, self.verdict, self.finish = "Twelve months.", "8", "stop"
        self.refuse = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.path == "/v1/models"
        self._send(200 if found else 404, json.dumps({"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self._send(404, "{}")
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        if refusal := self.server.refuse(request):
            return self._send(refusal[0], json.dumps({"error": refusal[1]}))
        text = self.server.verdict if request["messages"][0]["content"].startswith("You grade") else self.server.answer
        if not request.get("stream"):
            return self._send(200, json.dumps({"choices": [{"message": {"content": text}}]}))
        chunk = json.dumps({"choices": [{"delta": {"content": text}, "finish_reason": self.server.finish}]})
        return self._send(200, f"data: {chunk}\n\n", "text/event-stream")

    def _send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
