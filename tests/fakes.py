"""A scripted language model that records its prompts, and a small OpenAI-compatible server."""

import contextlib
import json
import re
import threading
from collections import defaultdict
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from reflexion_ui.agent import prompts
from reflexion_ui.core import roles
from reflexion_ui.models import ModelInfo, Piece
from tests.encoders import WordEncoder

VERDICTS = "corrects answers agrees changes applies matters covers supports breaks writes".split()
GOOD, BAD = 3.0, -3.0


def text_of(prompt):
    return "\n".join(message["content"] for message in prompt)


def noting_templates(build):
    """Wraps a function that builds a prompt from a template, so that `role_of` knows which that was."""

    def noting(name, **values):
        prompt = build(name, **values)
        _templates[prompt[0]["content"]] = name
        return prompt

    return noting


_templates = {}
prompts.chat, prompts.instructed = noting_templates(prompts.chat), noting_templates(prompts.instructed)


def role_of(prompt):
    """The name of the prompt's template; else the member of the team that it is for; else "actor"."""
    instructions = prompt[0]["content"]
    members = (name for name, role in roles.team("").items() if instructions.startswith(role.prompt))
    return _templates.get(instructions) or next(members, "actor")


class ScriptedModel:
    """Says what `replies` holds for a role. Failing that, the actor repeats the last figure in months that it saw."""

    def __init__(self):
        self.info = ModelInfo("scripted", "float32", "CPU", 4096)
        self.prompts = defaultdict(list)
        self.replies = defaultdict(list)
        self.logprobs = {}
        """By a word or a whole reply, the log-probability that is written with it, or else nearly 0. None for none."""
        self.picks = []
        self.verdicts = {}
        """Its Yes or No, by its role and a text in the prompt. Failing that it compares figures, or says neither."""
        self.gives_probabilities = True
        self.released = threading.Event()

    def answers(self, *texts):
        """In a text, [wait] holds the stream until `released` is set. An exception is raised in its place."""
        self.replies["actor"] += texts

    def doubts(self, *answers):
        self.logprobs.update(dict.fromkeys(answers, BAD))

    def finds_no_answer_to(self, *questions):
        self.verdicts.update({("covers", f"Question: {question}\n"): False for question in questions})

    def faults(self, answer, rule=""):
        """It finds that the answer breaks the rule that starts so."""
        self.verdicts["breaks", f"Reply: {answer}\nRule: {rule}"] = True

    def chooses(self, *words):
        """The next choices by token probability. After them, the last option wins."""
        self.picks += words

    def everything(self):
        return "\n".join(text_of(prompt) for asked in self.prompts.values() for prompt in asked)

    def last(self, role):
        return text_of(self.prompts[role][-1])

    def count(self, prompt):
        return len(text_of(prompt).split())

    def stream(self, prompt, *, max_tokens, temperature, replies=1, seed=None):
        assert self.count(prompt) + max_tokens <= self.info.context
        role = role_of(prompt)
        self.prompts[role].append(prompt)
        for number in range(replies):
            reply = self.replies[role].pop(0) if self.replies[role] else self._default(role, prompt)
            yield from (replace(piece, reply=number) for piece in self._pieces(reply, max_tokens))

    def _pieces(self, reply, max_tokens):
        for part in reply if isinstance(reply, list) else [reply]:
            if isinstance(part, Exception):
                raise part
            for number, word in enumerate(re.findall(r"\s*\S+", part)):
                if number == max_tokens:
                    yield Piece(cut_off=True)
                    return
                while word.strip() == "[wait]" and not self.released.wait(0.02):
                    yield Piece()
                known = self.logprobs or {}
                logprobs = () if self.logprobs is None else (known.get(word.strip(" ."), known.get(part, -0.01)),)
                yield Piece("" if word.strip() == "[wait]" else word, tokens=1, logprobs=logprobs)

    def weigh(self, asked, choices):
        if not self.gives_probabilities:
            return None
        role = role_of(asked[0])
        if role in VERDICTS:
            self.prompts[role] += asked
            verdict = self._verdict(role, asked[0])
            return None if verdict is None else [[2 * GOOD if verdict else 2 * BAD, 0]]
        self.prompts[role] += asked
        pick = self.picks.pop(0) if self.picks else choices[-1].strip()
        return [[GOOD if choice.strip() == pick else BAD for choice in choices]]

    def _verdict(self, role, prompt):
        asked = next(message["content"] for message in reversed(prompt) if message["role"] == "user")
        if re.match(r"Saved question: (.*)\n.*\nNew question: \1\n", asked):
            return True
        if scripted := [verdict for (own, text), verdict in self.verdicts.items() if own == role and text in asked]:
            return scripted[-1]
        if role != "agrees":
            return {"covers": True, "supports": True, "breaks": False}.get(role)
        given, right, reply = (set(re.findall(r"\d+", line)) for line in asked.splitlines()[:3])
        return bool((right - given) & reply) if right - given and reply - given else None

    def _default(self, role, prompt):
        if role == "actor":
            figures = re.findall(r"\d+ months", prompt[-1]["content"])
            return f"It is covered for {figures[-1] if figures else '12 months'}."
        if role in VERDICTS:
            return {True: "Yes", False: "No", None: "?"}[self._verdict(role, prompt)]
        return {"reflector": "I guessed. I will use what I was told.", "insight": "Warranties differ."}.get(role, "?")


class FakeServer(ThreadingHTTPServer):
    """Has no log-probabilities and no tokenizer, like some hosted APIs. `refuse` may return an error for a request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = ["only"]
        self.requests = []
        self.answer, self.finish = "Twelve months.", "stop"
        self.refuse = lambda request: None
        self.deltas = None
        """If set, a function of the request, which gives the chunks' deltas in place of `answer`."""
        self.vectors = lambda texts: 3 * WordEncoder().embed(texts)
        """Its embeddings, which it lists backwards."""
        self.pages = {}
        """What other paths reply."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pages = {"/v1/models": {"data": [{"id": name} for name in self.server.models]}} | self.server.pages
        self._send(200 if self.path in pages else 404, json.dumps(pages.get(self.path, {})))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in ("/v1/chat/completions", "/v1/embeddings"):
            return self.do_GET()
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        if refusal := self.server.refuse(request):
            return self._send(refusal[0], json.dumps({"error": refusal[1]}))
        if "input" in request:
            rows = [
                {"index": n, "embedding": row.tolist()} for n, row in enumerate(self.server.vectors(request["input"]))
            ]
            return self._send(200, json.dumps({"data": rows[::-1]}))
        deltas = self.server.deltas(request) if self.server.deltas else [{"content": self.server.answer}]
        if not request.get("stream"):
            text = "".join(delta.get("content", "") for delta in deltas)
            return self._send(200, json.dumps({"choices": [{"message": {"content": text}}]}))
        limit = request.get("max_tokens") or request["max_completion_tokens"]
        choices = [{"delta": delta} for delta in deltas[:limit]]
        choices[-1]["finish_reason"] = "length" if deltas[limit:] else self.server.finish
        usage = {"completion_tokens": len(choices)}
        chunks = [*({"choices": [choice]} for choice in choices), {"usage": usage}]
        events = "".join(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks)
        return self._send(200, events, "text/event-stream")

    def _send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # the client may have stopped
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
