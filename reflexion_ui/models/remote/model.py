"""A model behind an OpenAI-compatible server."""

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import openai

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt, Report
from reflexion_ui.settings import Settings

CONTROL_TOKEN = re.compile(r"<(?=[|｜][^\s<>]*[|｜]>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?INST\])")  # noqa: RUF001
TIMEOUT = openai.Timeout(300, connect=5)
RETRIES = 3  # after 429 and 5xx; the client waits longer each time, or as long as the server asks
TEMPLATE_TOKENS = 12  # allowed for each message's header, which only the server knows


def load(settings: Settings, report: Report) -> "RemoteModel":
    report("Connecting to the model's server", None)
    return RemoteModel(settings)


def describe(settings: Settings) -> Iterator[str]:
    info = RemoteModel(settings).info
    yield f"Model: {info.label}, with a context of {info.context:,} tokens"


class _Refused(ModelError):
    """The server would not take the request as it was put."""


class _Echo:
    """Takes the given start of a reply out again, for servers that repeat it."""

    def __init__(self, start: str) -> None:
        self._start, self._held = start.lstrip(), ""

    def without(self, text: str, last: bool) -> str:
        if not self._start:
            return text
        self._held += text
        said = self._held.lstrip()
        if self._start.startswith(said) and said != self._start and not last:
            return ""
        start, self._start = self._start, ""
        return said.removeprefix(start) if said.startswith(start) else self._held


class RemoteModel:
    def __init__(self, settings: Settings) -> None:
        self._url = _with_version(settings.base_url or "")
        # Never OPENAI_API_KEY: that key must not travel to whichever server is named here.
        key = settings.api_key.get_secret_value() if settings.api_key else "none"
        self._client = openai.OpenAI(base_url=self._url, api_key=key, timeout=TIMEOUT, max_retries=RETRIES)
        self._name = "The server at " + re.sub(r"//[^/]*@|[?#].*", lambda found: "//" * ("@" in found[0]), self._url)
        self._limit_name = "max_tokens"

        served = self._served(settings.model)
        own_limit = served.get("max_model_len") or self._llama_cpp_context()
        self._continues = bool(own_limit)  # vLLM and llama.cpp go on from an unfinished reply
        host = urlsplit(self._url).netloc.rpartition("@")[2]
        self.info = ModelInfo(
            served["id"], "", f"server at {host}", min(settings.context, own_limit or settings.context)
        )
        self._tokenizes = self._tokenize("test") is not None

    def count(self, prompt: Prompt) -> int:
        text = "\n".join(message["content"] for message in _neutralized(prompt))
        counted = self._tokenize(text) if self._tokenizes else None
        return (counted or _estimate(text)) + TEMPLATE_TOKENS * (len(prompt) + 3)

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        def sampling(reply: int) -> dict[str, Any]:
            return {"temperature": temperature} | ({} if seed is None else {"seed": seed + reply})

        given = 0
        if replies > 1:
            with contextlib.suppress(_Refused):
                given = yield from self._stream(prompt, max_tokens, n=replies, **sampling(0))
        for reply in range(given, replies):  # some servers refuse to write several, and some ignore the wish
            yield from self._stream(prompt, max_tokens, first=reply, **sampling(reply))

    def _stream(self, prompt: Prompt, limit: int, first: int = 0, **options: Any) -> Generator[Piece, None, int]:
        """Returns how many replies came."""
        start = prompt[-1]["content"] if prompt[-1]["role"] == "assistant" else ""
        echoes: dict[int, _Echo] = defaultdict(lambda: _Echo(start))
        finished, counted = set(), 0
        options |= {"stream": True, "stream_options": {"include_usage": True}}
        with self._explained(), self._complete(prompt, limit, **options) as chunks:
            for chunk in chunks:
                for choice in chunk.choices or []:
                    reply, text = first + (choice.index or 0), (choice.delta and choice.delta.content) or ""
                    finished |= {reply} if choice.finish_reason else set()
                    counted += bool(text)
                    new = echoes[reply].without(text, last=reply in finished)
                    yield Piece(new, cut_off=choice.finish_reason == "length", tokens=bool(text), reply=reply)
                if chunk.usage and (more := (chunk.usage.completion_tokens or 0) - counted) > 0:
                    counted += more
                    yield Piece(tokens=more, reply=first)
        if not finished or len(finished) < len(echoes):
            raise ModelError(f"{self._name} broke off its answer. Check that it is running.")
        return len(finished)

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        rows = []
        for prompt in prompts:
            if prompt[-1]["role"] == "assistant" and not self._continues:
                return None
            likeliest = self._first_tokens(prompt)
            found = [sum(p for token, p in likeliest if _begins(choice, token)) for choice in choices]
            if not any(found):
                return None
            unlisted = max(min(p for _, p in likeliest), 1e-12)  # no likelier than the last one listed
            if len(likeliest) < 5:  # a short list says little about the rest; what it leaves over says more
                unlisted = min(unlisted, max(1 - sum(p for _, p in likeliest), 1e-12))
            rows.append([math.log(p or unlisted) for p in found])
        return rows

    def _first_tokens(self, prompt: Prompt) -> list[tuple[str, float]]:
        with self._explained():
            try:
                reply = self._complete(prompt, 1, temperature=0, logprobs=True, top_logprobs=20)
            except (_Refused, openai.PermissionDeniedError):
                return []
            logprobs = reply.choices[0].logprobs
        if not logprobs or not logprobs.content:
            return []
        return [(top.token.strip().lower(), math.exp(top.logprob)) for top in logprobs.content[0].top_logprobs or []]

    def _complete(self, prompt: Prompt, limit: int, **options: Any) -> Any:
        messages = _neutralized(prompt)
        if messages[-1]["role"] == "assistant" and self._continues:
            options["extra_body"] = {"continue_final_message": True, "add_generation_prompt": False}
        elif messages[-1]["role"] == "assistant":
            start = messages.pop()["content"]
            messages[-1]["content"] += f"\n\nBegin your reply with exactly this:\n{start}"
        try:
            return self._client.chat.completions.create(
                model=self.info.name, messages=messages, **{self._limit_name: limit, **options}
            )
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            # Some hosted models know the limit only by its newer name, and Ollama only by its older one.
            if self._limit_name != "max_tokens" or error.param != "max_tokens":
                raise _Refused(self._reported(error)) from error
            self._limit_name = "max_completion_tokens"
            return self._complete(prompt, limit, **options)

    def _reported(self, error: openai.APIError) -> str:
        detail = error.body.get("message", error) if isinstance(error.body, dict) else error
        if self._client.api_key != "none":
            detail = str(detail).replace(self._client.api_key, "[the key]")
        return f"{self._name} reported: {one_line(detail)}. Check its log, then try again."

    def _served(self, name: str | None) -> dict[str, Any]:
        with self._explained():
            try:
                models = [model.to_dict() for model in self._client.models.list().data or []]
            except (openai.NotFoundError, openai.PermissionDeniedError):
                if not name:
                    raise
                models = []
        if name:
            return next((model for model in models if model["id"] == name), {"id": name})
        if len(models) != 1:
            names = one_line(", ".join(str(model["id"]) for model in models) or "no models")
            raise ModelError(f"{self._name} offers {names}. Choose one with --model.")
        return models[0]

    def _llama_cpp_context(self) -> int | None:
        with contextlib.suppress(openai.OpenAIError, LookupError, TypeError, ValueError):
            return int(self._beside_api("get", "props")["default_generation_settings"]["n_ctx"])
        return None

    def _tokenize(self, text: str) -> int | None:
        with contextlib.suppress(openai.OpenAIError, LookupError, TypeError, ValueError):
            # llama.cpp reads `content`, and vLLM `prompt`.
            body = {"model": self.info.name, "content": text, "prompt": text}
            return len(self._beside_api("post", "tokenize", body=body)["tokens"])
        return None

    def _beside_api(self, verb: str, path: str, **options: Any) -> Any:
        client = self._client.with_options(max_retries=0, timeout=10)
        return getattr(client, verb)(f"{self._url.removesuffix('/v1')}/{path}", cast_to=object, **options)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        server = self._name
        try:
            yield
        except openai.APITimeoutError as error:
            raise ModelError(f"{server} took too long. Try again, or check that it is running.") from error
        except openai.RateLimitError as error:
            raise ModelError(f"{server} is busy, or its quota is spent. Try again in a minute.") from error
        except openai.APIConnectionError as error:
            raise ModelError(f"{server} does not answer. Start it, or check --base-url.") from error
        except openai.AuthenticationError as error:
            raise ModelError(f"{server} refused the key. Set REFLEXION_API_KEY.") from error
        except openai.NotFoundError as error:
            raise ModelError(f"{server} has no such model or path. Check --model and --base-url.") from error
        except openai.APIError as error:
            raise ModelError(self._reported(error)) from error
        except ModelError:
            raise
        except Exception as error:  # the client lets a cut connection or a page of HTML through as they come
            raise ModelError(f"{server} sent no usable reply ({one_line(error)}). Check --base-url.") from error


def _begins(choice: str, token: str) -> bool:
    word = choice.strip().lower()
    return token == word or (len(token) > 2 and word.startswith(token))


def _with_version(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ModelError(f"{url} is not a server's address. Write it like http://localhost:8080/v1.")
    return url.rstrip("/") + ("" if parts.path.strip("/") else "/v1")


def _neutralized(prompt: Prompt) -> list[Any]:
    """Servers read control tokens inside messages; an invisible space keeps them text."""
    return [{**m, "content": CONTROL_TOKEN.sub("\\g<0>\N{ZERO WIDTH SPACE}", m["content"])} for m in prompt]


def _estimate(text: str) -> int:
    """On the high side: a token for every four letters, every digit or sign, and every two other bytes."""
    ascii_tokens = len(re.findall(r"[A-Za-z]{1,4}|[!-~]|\n", text))
    return ascii_tokens + sum(len(char.encode()) for char in text if not char.isascii()) // 2
