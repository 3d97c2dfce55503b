"""A model behind a server's chat completions."""

import contextlib
import hashlib
import json
import math
import re
import time
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Any

from reflexion_ui.core.settings import Settings
from reflexion_ui.models import reasoning
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt, Report, chat_template_options
from reflexion_ui.models.remote.connection import CHAT_FLAGS, Connection, Flags, Json, Refused
from reflexion_ui.models.remote.dialect import Dialect
from reflexion_ui.models.remote.replies import Reply, reasoning_in
from reflexion_ui.models.remote.servers import Server, identify
from reflexion_ui.models.waiting import wait_for

CONTROL_TOKEN = re.compile(r"<(?=[|｜][^\s<>]*[|｜]>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?INST\])")  # noqa: RUF001
PROBE: Prompt = [{"role": "user", "content": "Reply with the one word: yes"}]
PROBE_TOKENS = 512
TEMPLATE_TOKENS = 12  # allowed for each message's header, where only the server knows it
COUNT_SECONDS = 2
KEPT_COUNTS = 4096
ESTIMATE_SECONDS = 30  # after the server has failed to count, so that one that hangs delays no more prompts
JUDGE_FLAGS = Flags("The judge's server", "--judge-base-url", "--judge-model", "REFLEXION_JUDGE_API_KEY")


def load(settings: Settings, report: Report) -> "RemoteModel":
    report("Connecting to the model's server", None)
    connection = Connection.to(settings.base_url, settings.api_key, _flags(settings))
    server = identify(connection, settings.model, report)
    return RemoteModel(connection, server, ModelInfo(server.model, "", "server", server.limit(settings.context)))


def describe(settings: Settings) -> str:
    model = load(settings, lambda *_: None)
    address = model.connection.locate()
    return f"Model: {model.info.name} on the server at {address}, with a context of {model.info.context:,} tokens"


def _flags(settings: Settings) -> Flags:
    """The settings by which the person named this server and model: the actor's, or the judge's."""
    is_for_judge = settings == settings.for_judge()
    if not is_for_judge:
        return CHAT_FLAGS
    return JUDGE_FLAGS if settings.judge_base_url else CHAT_FLAGS._replace(model=JUDGE_FLAGS.model)


class RemoteModel:
    def __init__(self, connection: Connection, server: Server, info: ModelInfo) -> None:
        self.info = info
        self.connection = connection
        self._server = server
        self._dialect = Dialect()
        self._probed = server.parses_reasoning
        self._thinks = False
        """Whether the model reasons though it is asked not to."""
        self._template_opens = False
        """Whether its replies start inside the reasoning, with no opening tag."""
        self._counts: dict[bytes, int] = {}
        """Lengths by a prompt's digest. The same prompt is counted to fit it, to find it room, and for its cost."""
        self._counts_at_once = server.kind == "llama.cpp"
        self._count_again = 0.0

    def count(self, prompt: Prompt) -> int:
        if self._server.continues:
            body = self._body(prompt, 1)
            key = hashlib.sha256(json.dumps(body).encode()).digest()
            if tokens := self._counts.get(key) or self._counted_by_server(body):
                if len(self._counts) > KEPT_COUNTS:
                    self._counts.clear()
                self._counts[key] = tokens
                return tokens
        return sum(_estimate(message["content"]) for message in prompt) + TEMPLATE_TOKENS * (len(prompt) + 3)

    def stream(
        self,
        prompt: Prompt,
        *,
        max_tokens: int,
        temperature: float,
        replies: int = 1,
        seed: int | None = None,
        **more: Any,
    ) -> Generator[Piece, None, None]:
        def options(reply: int) -> Json:
            fields = {"temperature": temperature, **more}
            if seed is not None:
                fields["seed"] = seed + reply
            return fields

        yield from self._probe()
        given = 0
        if replies > 1:
            with contextlib.suppress(Refused):
                given = yield from self._write(prompt, max_tokens, 0, options(0) | {"n": replies})
        for reply in range(given, replies):  # some servers refuse to write several, and some ignore the wish
            yield from self._write(prompt, max_tokens, reply, options(reply))

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        return wait_for(self.weighing(prompts, choices))

    def weighing(
        self, prompts: Sequence[Prompt], choices: Sequence[str], **more: Any
    ) -> Generator[Piece, None, list[list[float]] | None]:
        """As `weigh`, but it yields empty pieces while waiting."""
        yield from self._probe()
        rows = []
        for prompt in prompts:
            if self._thinks or (prompt[-1]["role"] == "assistant" and not self._server.continues):
                return None
            try:
                choice = yield from self._complete(prompt, 1, {"logprobs": True, "top_logprobs": 20, **more})
            except Refused:
                return None
            with self._well_formed():
                row = _weights(choice, choices)
            if not row:
                return None
            rows.append(row)
        return rows

    def _counted_by_server(self, body: Json) -> int:
        """The prompt's length in tokens, or 0 if the server did not tell."""
        if time.monotonic() < self._count_again:
            return 0
        peek = partial(self.connection.peek, patience=COUNT_SECONDS)
        if self._counts_at_once and (told := peek("chat/completions/input_tokens", body).get("input_tokens")):
            return told
        if self._server.kind == "llama.cpp" and (text := peek("/apply-template", body)):
            body = {"content": text.get("prompt"), "add_special": True}
        if tokens := len(peek("/tokenize", body).get("tokens") or []):
            self._counts_at_once = False  # an older llama.cpp needs these two steps
        else:
            self._count_again = time.monotonic() + ESTIMATE_SECONDS
        return tokens

    def _probe(self) -> Generator[Piece, None, None]:
        """Without an opening tag, reasoning looks like an answer until it ends. So see one short reply whole."""
        if self._probed:
            return
        with contextlib.suppress(Refused), self._well_formed():
            choice = yield from self._complete(PROBE, min(PROBE_TOKENS, self.info.context // 2), {})
            text = choice["message"].get("content") or ""
            tagged = text.partition(reasoning.CLOSE)[0] if reasoning.CLOSE in text else ""
            self._template_opens = bool(tagged.strip()) and reasoning.OPEN not in tagged
            thought = reasoning_in(choice["message"]) + tagged.replace(reasoning.OPEN, "")
            self._thinks = bool(thought.strip())
        self._probed = True

    def _complete(self, prompt: Prompt, limit: int, options: Json) -> Generator[Piece, None, Json]:
        body = self._body(prompt, limit) | {"temperature": 0} | options
        reply = yield from self._dialect.speak(body, partial(self.connection.ask, "chat/completions"))
        with self._well_formed():
            return reply["choices"][0]

    def _write(self, prompt: Prompt, limit: int, first: int, options: Json) -> Generator[Piece, None, int]:
        """Streams replies, numbered from `first`, and returns how many came. Reasoning gets tokens of its own."""
        thinks, allowed = self._thinks, limit
        if thinks:
            room = self.info.context - self.count(prompt) if self._server.context else math.inf
            allowed = max(limit, int(min(limit + reasoning.ALLOWANCE, room)))
        streamed = {"stream": True, "stream_options": {"include_usage": True}, "logprobs": True, "top_logprobs": 1}
        body = self._body(prompt, allowed) | streamed | options
        replies = yield from self._dialect.speak(body, partial(self._receive, prompt, limit, first))
        self._thinks |= any(reply.reasoned or reply.starved for reply in replies)
        if not all(reply.starved for reply in replies):
            return len(replies)
        if thinks:
            raise reasoning.never_ended()
        return (yield from self._write(prompt, limit, first, options))  # now that it is known to think

    def _receive(self, prompt: Prompt, limit: int, first: int, body: Json) -> Generator[Piece, None, list[Reply]]:
        start = prompt[-1]["content"] if prompt[-1]["role"] == "assistant" else ""
        own_limit = None if limit in (body.get("max_tokens"), body.get("max_completion_tokens")) else limit
        replies: dict[int, Reply] = {}
        counted, progress = 0, ""
        with contextlib.closing(self.connection.send("chat/completions", body)) as chunks, self._well_formed():
            for chunk in chunks:
                if isinstance(chunk, Piece):
                    yield Piece(status=progress or chunk.status)
                    continue
                progress = _progress(chunk)
                for choice in chunk.get("choices") or []:
                    number = first + (choice.get("index") or 0)
                    reply = replies.setdefault(number, Reply(number, start, own_limit, self._template_opens))
                    if not reply.finished:
                        piece = reply.take(choice)
                        yield piece
                        counted += piece.tokens
                        if piece.cut_off and own_limit and "n" not in body:
                            return [reply]
                usage = chunk.get("usage") or {}
                unseen = (usage.get("completion_tokens") or 0) - counted
                if unseen > 0:
                    yield Piece(tokens=unseen, reply=first)
                    for reply in replies.values():
                        if reply.cut_off and not reply.answered and not counted:
                            reply.reasoned = True  # hosted models reason out of sight
                    counted += unseen
        if not replies or not all(reply.finished for reply in replies.values()):
            raise self.connection.broke_off()
        return list(replies.values())

    def _body(self, prompt: Prompt, limit: int) -> Json:
        body = {"model": self._server.model, **self._messages(prompt), "max_tokens": limit}
        body |= {"reasoning_effort": "none", "chat_template_kwargs": chat_template_options()}
        routed = self._server.routed
        if "logprobs" in routed:  # else some requests go to providers that give none
            body["provider"] = {"require_parameters": True}
            if not routed & {"reasoning", "reasoning_effort"}:
                del body["reasoning_effort"]
        return body

    def _messages(self, prompt: Prompt) -> Json:
        # Servers read control tokens inside messages; an invisible space keeps them text.
        messages = [{**m, "content": CONTROL_TOKEN.sub("\\g<0>\N{ZERO WIDTH SPACE}", m["content"])} for m in prompt]
        if prompt[-1]["role"] != "assistant":
            return {"messages": messages}
        if self._server.continues and not self._thinks:
            return {"messages": messages, "continue_final_message": True, "add_generation_prompt": False}
        *earlier, last, start = messages
        asked = f"{last['content']}\n\nBegin your reply with exactly this:\n{start['content']}"
        return {"messages": [*earlier, {**last, "content": asked}]}

    @contextlib.contextmanager
    def _well_formed(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError) as error:
            raise self.connection.unusable() from error


def _progress(chunk: Json) -> str:
    read = chunk.get("prompt_progress")
    if not read or not read["cache"] < read["processed"] < read["total"]:
        return ""
    return f"Reading: {read['processed'] / read['total']:.0%}"


def _weights(choice: Json, choices: Sequence[str]) -> list[float] | None:
    """The log-probability of each of the `choices`, from the likeliest first tokens of a reply."""
    tokens = (choice.get("logprobs") or {}).get("content") or [{}]
    likeliest = [
        (top["token"].strip().lower(), math.exp(top["logprob"])) for top in tokens[0].get("top_logprobs") or []
    ]
    found = [sum(p for token, p in likeliest if _begins(choice, token)) for choice in choices]
    if not any(found) or likeliest[0][0] == reasoning.OPEN or reasoning_in(choice.get("message") or {}):
        return None
    unlisted = max(min(p for _, p in likeliest), 1e-12)  # no likelier than the last one listed
    if len(likeliest) <= 5:  # a short list says little about the rest; what it leaves over says more
        unlisted = min(unlisted, max(1 - sum(p for _, p in likeliest), 1e-12))
    return [math.log(p or unlisted) for p in found]


def _begins(choice: str, token: str) -> bool:
    word = choice.strip().lower()
    return token == word or (len(token) > 2 and word.startswith(token))


def _estimate(text: str) -> int:
    """A high guess at the tokens: one for every four letters, every digit or sign, and every two other bytes."""
    ascii_tokens = len(re.findall(r"[A-Za-z]{1,4}|[!-~]|\n", text))
    return ascii_tokens + sum(len(char.encode()) for char in text if not char.isascii()) // 2
