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

from reflexion_ui.errors import one_line
from reflexion_ui.models.hub import CannotLoad
from reflexion_ui.models.remote.connection import Address

CHILD = [sys.executable, "-P", str(Path(__file__).with_name("child.py"))]
PRIVATE = {"hostnames": ["127.0.0.1"], "port": 0, "ui": False, "endpoint_slots": False, "offline": True}
ERRORS_ONLY = 1
KILLED = -9  # the exit code when the system ends a process for want of memory
VISUAL_CPP = "https://aka.ms/vc14/vc_redist.x64.exe"


class Process:
    def __init__(self, file: Path, params: dict[str, Any]) -> None:
        self.file = file
        self._params = {**params, **PRIVATE, "model.path": str(file), "verbosity": ERRORS_ONLY}
        self._lock = threading.Lock()
        self._start()

    def address(self) -> Address:
        """Where the server listens. One that has ended is started again first."""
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
            ready = next((json.loads(line) for line in child.stdout if line.startswith(b'{"url"')), None)
            if not ready:
                code = child.wait()
                log.seek(0)
                raise self._explained(code, log.read().decode(errors="replace"))
        self._address = Address.of(ready["url"], key)
        self.on_gpu: bool = ready["gpu"]

    def _explained(self, code: int, log: str) -> CannotLoad:
        name = self.file.name
        if code == KILLED or re.search("failed to allocate|out of memory|bad_alloc", log):
            remedy = "Close other programs, lower --context, or choose a smaller model."
            return CannotLoad(f"{name} does not fit in memory.", remedy)
        if unknown := re.search("unknown (?:model architecture|pre-tokenizer type): (.*)", log):
            remedy = "Run: pip install --upgrade xllamacpp"
            return CannotLoad(f"This llama.cpp does not know {name}'s kind, {one_line(unknown[1])}.", remedy)
        if "DLL load failed" in log:
            remedy = f"Install it from {VISUAL_CPP}"
            return CannotLoad("llama.cpp lacks the Microsoft Visual C++ Redistributable.", remedy)
        if "chat template" in log:
            return CannotLoad(f"llama.cpp cannot use the chat template of {name}.", "Choose another model.")
        if re.search("failed to load model|failed to read", log):
            return CannotLoad(f"{self.file} is damaged, or no model.", "Delete it, and download it again.")
        remedy = "Choose a model in transformers' format with --model."
        return CannotLoad("llama.cpp cannot run on this computer.", remedy)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError), child:
        child.kill()
