"""Fetching, against a stand-in for the Hub on this computer."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reflexion_ui.bench.startup import free_port
from reflexion_ui.errors import ModelError
from reflexion_ui.models import hub


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        status, code = (403, "GatedRepo") if "gated" in self.path else (404, "RepoNotFound")
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.end_headers()
        self.wfile.write(json.dumps({"error": code}).encode())

    def log_message(self, *_):
        pass


def fetch_from(port, name, tmp_path):
    """In a process of its own, since the Hub's client reads its address on import."""
    env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    script = f"from reflexion_ui.models import hub; hub.fetch({name!r}, print)"
    return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stderr.splitlines()[
        -1
    ]


@pytest.mark.parametrize(("name", "remedy"), [("a/gated", "Ask for access"), ("a/missing", "Check the spelling")])
def test_a_refused_model_gets_its_remedy(tmp_path, name, remedy):
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        message = fetch_from(server.server_port, name, tmp_path)
        server.shutdown()
    assert name in message
    assert remedy in message


def test_no_network_gets_its_remedy(tmp_path):
    assert "Check the network" in fetch_from(free_port(), "a/b", tmp_path)


def test_a_path_that_is_no_model_is_explained(tmp_path):
    (tmp_path / "model.gguf").touch()
    for name, cause in [("", "lacks config.json"), ("model.gguf", "--base-url"), ("absent", "not a folder")]:
        with pytest.raises(ModelError, match=cause):
            hub.fetch(str(tmp_path / name), print)
