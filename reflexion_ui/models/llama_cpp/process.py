"""Keeps llama.cpp's server running in a child process, so that a crash in it costs one answer and not the app."""

import contextlib
import json
import re
import secrets
import subprocess
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.remote.connection import Address

CHILD = [sys.executable, "-P", str(Path(__file__).with_name("child.py"))]
PRIVATE = {"hostnames": ["127.0.0.1"], "port": 0, "ui": False, "endpoint_slots": False, "offline": True}
ERRORS_ONLY = 1
VISUAL_CPP = "https://aka.ms/vc14/vc_redist.x64.exe"


class Process:
    def __init__(self, file: Path, params: dict[str, Any]) -> None:
        self.file = file
        self._params = {**params, **PRIVATE, "model.path": str(file), "verbosity": ERRORS_ONLY}
        self._lock = threading.Lock()
        self._start()

    def address(self) -> Address:
        with self._lock:
            if self.child.poll() is not None:
                self._start()
            return self._address

    def _start(self) -> None:
        key = secrets.token_urlsafe(32)  # it goes through the pipe, since anyone can read a command line
        with tempfile.TemporaryFile() as log:
            child = subprocess.Popen(CHILD, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
            self.child, self.stop = child, weakref.finalize(self, _stop, child)
            assert child.stdin
            assert child.stdout
            with contextlib.suppress(OSError):
                child.stdin.write(json.dumps(self._params | {"api_keys": [key]}).encode() + b"\n")
                child.stdin.flush()
            if not (ready := next((json.loads(line) for line in child.stdout if line.startswith(b'{"url"')), None)):
                code = child.wait()
                log.seek(0)
                raise ModelError(self._explained(code, log.read().decode(errors="replace")))
        self._address = Address.of(ready["url"], key)
        self.on_gpu: bool = ready["gpu"]

    def _explained(self, code: int, log: str) -> str:
        name = self.file.name
        if code == -9 or re.search("failed to allocate|out of memory|bad_alloc", log):
            return f"{name} does not fit in memory. Close other programs, lower --context, or choose a smaller model."
        if unknown := re.search("unknown model architecture: (.*)|unknown pre-tokenizer type: (.*)", log):
            kind = one_line(unknown[1] or unknown[2])
            return f"This llama.cpp does not know {name}'s kind, {kind}. Run: pip install --upgrade xllamacpp"
        if "DLL load failed" in log:
            return f"llama.cpp lacks the Microsoft Visual C++ Redistributable. Install it from {VISUAL_CPP}"
        if "chat template" in log:
            return f"llama.cpp cannot use the chat template of {name}. Choose another model."
        if re.search("failed to load model|failed to read", log):
            return f"{self.file} is damaged, or no model. Delete it, and download it again."
        return "llama.cpp cannot run on this computer. Choose a model in transformers' format with --model."


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError), child:
        child.kill()
