"""A server with no model, which answers as vLLM does after fixed delays. Its one argument is its port."""

import contextlib
import json
import re
import sys
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np

TOKENS, TOKEN_SECONDS = 50, 0.01  # of each answer
VERDICT_SECONDS, EMBEDDING_SECONDS = 0.05, 0.01
DIMENSIONS = 768


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send({"data": [{"id": "stand-in", "max_model_len": 4096}]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            self._send({"tokens": list(range(len(str(body["messages"])) // 4))})
        elif "input" in body:
            time.sleep(EMBEDDING_SECONDS)
            self._send({"data": [{"index": n, "embedding": _vector(text)} for n, text in enumerate(body["input"])]})
        elif body.get("stream"):
            self._stream()
        else:
            time.sleep(VERDICT_SECONDS)
            likeliest = [{"token": "Yes", "logprob": -0.01}, {"token": "No", "logprob": -6}]
            logprobs = {"content": [{"top_logprobs": likeliest}]}
            self._send({"choices": [{"message": {"content": "Yes"}, "logprobs": logprobs}]})

    def _stream(self) -> None:
        self._begin({"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        start = time.monotonic()
        for number in range(1, TOKENS + 1):
            time.sleep(max(start + number * TOKEN_SECONDS - time.monotonic(), 0))
            word = f" {chr(97 + number // 26)}{chr(97 + number % 26)}"
            choice = {"delta": {"content": word}, "logprobs": {"content": [{"token": word, "logprob": -0.01}]}}
            event = json.dumps({"choices": [{**choice, "finish_reason": "stop" if number == TOKENS else None}]})
            self._chunk(f"data: {event}\n\n")
        self._chunk("")

    def _chunk(self, text: str) -> None:
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())

    def _send(self, reply: dict[str, Any]) -> None:
        self._begin({"Content-Length": str(len(content := json.dumps(reply).encode()))})
        self.wfile.write(content)

    def _begin(self, headers: dict[str, str]) -> None:
        self.send_response_only(200)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def _vector(text: str) -> list[float]:
    """Texts are alike as far as they share words."""
    seeds = [zlib.crc32(word.encode()) for word in re.findall(r"\w+", text.lower())] or [0]
    return np.sum([np.random.default_rng(seed).normal(size=DIMENSIONS) for seed in seeds], axis=0).round(6).tolist()


if __name__ == "__main__":
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
