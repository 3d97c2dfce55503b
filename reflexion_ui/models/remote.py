"""A model behind an OpenAI-compatible server."""

import contextlib
import math
import re
from collections.abc import Generator, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import openai

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt
from reflexion_ui.settings import Settings

CONTROL_TOKEN = re.compile(r"<(?=[|｜][^\s<>]*[|｜]>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?INST\])")  # noqa: RUF001
TEMPLATE_TOKENS = 12  # allowed for each message's header, which only the server knows


class RemoteModel:
    def __init__(self, settings: Settings) -> None:
        self._url = _with_version(settings.base_url or "")
        # Never OPENAI_API_KEY: that key must not travel to whichever server is named here.
        key = settings.api_key.get_secret_value() if settings.api_key else "none"
        self._client = openai.OpenAI(base_url=self._url, api_key=key, timeout=openai.Timeout(300, connect=5))
        self._limit_name = "max_tokens"

        served = self._served(settings.model)
        limits = [settings.context, served.get("max_model_len"), self._llama_cpp_context()]
        host = urlsplit(self._url).netloc.rpartition("@")[2]
        self.info = ModelInfo(served["id"], "", f"server at {host}", min(filter(None, limits)))
        self._tokenizes = self._tokenize("test") is not None

    def count(self, prompt: Prompt) -> int:
        text = "\n".join(message["content"] for message in _neutralized(prompt))
        counted = self._tokenize(text) if self._tokenizes else None
        return (counted or _estimate(text)) + TEMPLATE_TOKENS * (len(prompt) + 3)

    def stream(self, prompt: Prompt, *, max_tokens: int, temperature: float) -> Generator[Piece, None, None]:
        finish = None
        with self._explained(), self._complete(prompt, max_tokens, temperature=temperature, stream=True) as chunks:
            for chunk in chunks:
                for choice in chunk.choices or []:
                    finish = choice.finish_reason or finish
                    yield Piece((choice.delta and choice.delta.content) or "", cut_off=finish == "length")
        if finish is None:
            raise ModelError(f"The server at {self._url} broke off its answer. Check that it is running.")

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        rows = []
        for prompt in prompts:
            likeliest = self._first_tokens(prompt)
            found = [sum(p for token, p in likeliest if token == choice.lower()) for choice in choices]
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
            except (openai.BadRequestError, openai.UnprocessableEntityError, openai.PermissionDeniedError):
                return []
            logprobs = reply.choices[0].logprobs
        if not logprobs or not logprobs.content:
            return []
        return [(top.token.strip().lower(), math.exp(top.logprob)) for top in logprobs.content[0].top_logprobs or []]

    def _complete(self, prompt: Prompt, limit: int, **options: Any) -> Any:
        try:
            return self._client.chat.completions.create(
                model=self.info.name, messages=_neutralized(prompt), **{self._limit_name: limit, **options}
            )
        except openai.BadRequestError as error:
            # Some hosted models know the limit only by its newer name, and Ollama only by its older one.
            if self._limit_name != "max_tokens" or error.param != "max_tokens":
                raise
            self._limit_name = "max_completion_tokens"
            return self._complete(prompt, limit, **options)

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
            raise ModelError(f"The server at {self._url} offers {names}. Choose one with --model.")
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
        server = f"The server at {self._url}"
        try:
            yield
        except openai.APIConnectionError as error:
            raise ModelError(f"{server} does not answer. Start it, or check --base-url.") from error
        except openai.AuthenticationError as error:
            raise ModelError(f"{server} refused the key. Set REFLEXION_API_KEY.") from error
        except openai.NotFoundError as error:
            raise ModelError(f"{server} has no such model or path. Check --model and --base-url.") from error
        except openai.APIError as error:
            detail = error.body.get("message", error) if isinstance(error.body, dict) else error
            raise ModelError(f"{server} reported: {one_line(detail)}. Check its log, then try again.") from error
        except Exception as error:  # the client lets a cut connection or a page of HTML through as they come
            raise ModelError(f"{server} sent no usable reply ({one_line(error)}). Check --base-url.") from error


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
