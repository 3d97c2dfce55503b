"""Fetching, against a stand-in for the Hub on this computer."""

import errno
import hashlib
import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from reflexion_ui import models
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import choice, hardware, hub
from reflexion_ui.system.engine import Lazy
from tests import gguf_file
from tests.ports import free_port

COMMIT = "c" * 40
FILES = ["m-Q4_K_M.gguf", "m-q4_0.gguf", "m-Q4_0_8_8.gguf", "mmproj-Q4_0.gguf", "big/m-F16-00001-of-00002.gguf"]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
ENCODER = ["1_Pooling/config.json", "config.json", *SHARDS, "tokenizer.json"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0].removeprefix("/api/models")
        _, owner, name, *rest = path.split("/")
        self.server.asked.append(path)
        if (files := self.server.repositories.get(f"{owner}/{name}")) is None:
            status, code = (403, "GatedRepo") if "gated" in name else (404, "RepoNotFound")
            return self.send(status, b"{}", {"X-Error-Code": code})
        if rest[:1] == ["resolve"]:
            if (file := "/".join(rest[2:])) in self.server.withheld:
                return self.send(403, b"{}", {})
            body = files[file]
            return self.send(200, body, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(body).hexdigest()})
        if rest == ["tree", COMMIT]:  # as on mirrors that list a branch's files, but not a commit's
            return self.send(404, b"{}", {})
        tree = [
            {"type": "file", "path": file, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
            for file, body in files.items()
        ]
        return self.send(200, json.dumps(tree if rest[:1] == ["tree"] else {"id": name, "sha": COMMIT}).encode(), {})

    do_HEAD = do_GET

    def send(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


def point_at(port, monkeypatch):
    url = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")


@pytest.fixture
def served(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.withheld = [], []
        server.repositories = {"a/m-GGUF": {name: name.encode() for name in [*FILES, "big/m-F16-00002-of-00002.gguf"]}}
        point_at(server.server_port, monkeypatch)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def downloaded(tmp_path):
    return sorted(file.name for file in (tmp_path / "hub").rglob("*.gguf"))


@pytest.mark.parametrize(("tag", "file", "count"), [("", FILES[0], 1), (":Q4_0", FILES[1], 1), (":f16", FILES[4], 2)])
def test_only_the_named_quantization_is_fetched_and_only_once(served, tmp_path, tag, file, count):
    shares = []
    assert hub.fetch(f"a/m-GGUF{tag}", lambda _, share, *__: shares.append(share)).read_text() == file
    assert (len(downloaded(tmp_path)), shares[0], max(shares[1:])) == (count, None, 1)
    served.asked.clear()
    assert hub.fetch(f"a/m-GGUF{tag}", print).read_text() == file
    assert not served.asked


def test_a_download_stays_one_step_while_its_figures_change(served):
    told = []
    Lazy(partial(hub.fetch, "a/m-GGUF"), told.append)()
    assert {progress.step for progress in told} == {"Downloading a/m-GGUF"}
    assert told[-1].text == "Downloading a/m-GGUF: 0 of 0 MB"


@pytest.mark.parametrize("withheld", ENCODER)
def test_a_download_that_broke_off_is_not_taken_for_the_model_and_is_finished_later(served, withheld):
    served.repositories["a/b"] = {name: name.encode() for name in [*ENCODER, "onnx/config.json", "pytorch_model.bin"]}
    served.withheld = [withheld]
    with pytest.raises(ModelError, match="refused"):
        hub.fetch("a/b", print)
    assert hub.on_disk("a/b") is None
    served.withheld = []
    folder = hub.fetch("a/b", print)
    assert sorted(file.read_text() for file in folder.rglob("*.*")) == ENCODER
    assert hub.on_disk("a/b") == folder


def test_half_a_gguf_is_not_on_disk_and_only_the_rest_needs_room(served, monkeypatch):
    served.withheld = [rest := "big/m-F16-00002-of-00002.gguf"]
    with pytest.raises(ModelError, match="refused"):
        hub.fetch("a/m-GGUF:F16", print)
    assert hub.on_disk("a/m-GGUF:F16") is None
    served.withheld, shares = [], []
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(rest)))
    assert hub.fetch("a/m-GGUF:F16", lambda _, share, *__: shares.append(share)).read_text() == FILES[4]
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("a/gated", "Ask for access"),
        ("a/gated:Q4_0", "Ask for access at https://huggingface.co/a/gated,"),
        ("a/missing", "Check the spelling"),
        ("a/m-GGUF:Q9", "no GGUF file of that quantization"),
        ("a/pickled", "safetensors weights"),
    ],
)
def test_a_refused_model_gets_its_remedy(served, name, remedy):
    served.repositories["a/pickled"] = {"config.json": b"{}", "pytorch_model.bin": b"weights"}
    with pytest.raises(ModelError, match=f"{name}.*{remedy}"):
        hub.fetch(name, print)


def test_no_network_gets_its_remedy(served, monkeypatch):
    point_at(free_port(), monkeypatch)
    with pytest.raises(ModelError, match="Check the network"):
        hub.fetch("a/b", print)


def test_a_model_too_large_for_the_memory_or_the_disk_is_not_downloaded(served, tmp_path, monkeypatch):
    with pytest.raises(ModelError, match=r"too large.*smaller model"):
        hub.fetch("a/m-GGUF:F16", print, memory=40)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5))
    with pytest.raises(ModelError, match=r"the disk has.*HF_HOME"):
        hub.fetch("a/m-GGUF", print)
    assert not downloaded(tmp_path)


@pytest.mark.parametrize(
    ("config", "fits"),
    [({"dtype": "bfloat16"}, 2600), ({"torch_dtype": "float32"}, 1300), ({"quantization_config": {"bits": 4}}, 10100)],
)
def test_the_size_in_memory_goes_by_the_checkpoints_own_precision(served, tmp_path, config, fits):
    served.repositories["a/b"] = {"config.json": json.dumps(config).encode(), "model.safetensors": bytes(10000)}
    with pytest.raises(ModelError, match="too large"):
        hub.fetch("a/b", print, memory=fits - 150, shrinks_to=0.25)
    assert not list(tmp_path.rglob("*.safetensors"))
    assert hub.fetch("a/b", print, memory=fits, shrinks_to=0.25) == hub.on_disk("a/b")
    with pytest.raises(ModelError, match="too large"):
        hub.fetch("a/b", print, memory=fits - 150, shrinks_to=0.25)


def test_the_share_never_runs_backwards_though_xet_has_two_bars(served, monkeypatch):
    def as_xet(url, file, *, expected_size, tqdm_class, **_):
        options = {"reconstruction_desc": "", "total": expected_size, "log_level": 0, "tqdm_class": tqdm_class}
        with XetDownloadProgressReporter(**options) as bars:
            for bar, step in [(bars.transfer_bar, 20), (bars.reconstruction_bar, 5), (bars.transfer_bar, 20)]:
                bar.update(step)
                bar.refresh()
        file.write(bytes(expected_size))

    monkeypatch.setattr(file_download, "http_get", as_xet)
    shares = []
    hub.fetch("a/m-GGUF:F16", lambda _, share, *__: shares.append(share))
    assert shares[1:] == sorted(shares[1:])
    assert (len(shares), shares[2], shares[-1]) == (5, 0.5, 1)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), RuntimeError("I/O: No space left (os error 28)")])
def test_a_disk_that_fills_during_a_download_gets_its_remedy(served, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(file_download, "http_get", fail)
    with pytest.raises(ModelError, match=r"disk filled up.*Free some space"):
        hub.fetch("a/m-GGUF", print)


def test_a_path_that_is_no_model_is_explained(tmp_path):
    for name, cause in [("", "lacks config.json"), ("absent.gguf", "no file"), ("absent", "not a folder")]:
        with pytest.raises(ModelError, match=cause):
            hub.fetch(str(tmp_path / name), print)


@pytest.fixture
def laptop(monkeypatch):
    found = hardware.Hardware(16 * hardware.GIB, cpu=frozenset({"AVX2"}), llama_cpp=True)
    monkeypatch.setattr(hardware, "detect", lambda **_: found)
    monkeypatch.setattr(choice, "remembered_speeds", lambda *_, **__: {"int8": 11e9})


@pytest.mark.slow
def test_the_default_is_fetched_and_runs_in_llama_cpp(served, laptop, tmp_path):
    default = choice.FOR_CPUS[0].gguf
    weights = gguf_file.thinker(tmp_path / "made.gguf").read_bytes()
    served.repositories[default.partition(":")[0]] = {"HuggingFaceTB_SmolLM3-3B-Q4_0.gguf": weights}
    info = models.load_model(Settings.load(), print).info
    assert (info.name, info.precision, info.advice) == (default, "llama.cpp", "")


@pytest.mark.slow
def test_where_the_gguf_cannot_be_had_the_app_says_so_and_runs_transformers(served, laptop, monkeypatch):
    monkeypatch.setattr("reflexion_ui.models.local.loading.load", lambda plan, *_: plan)
    plan = models.load_model(Settings.load(), print)
    assert replace(plan, advice="") == choice.Plan(choice.FOR_CPUS[1].name, "int8", "cpu")
    assert plan.advice.startswith("transformers runs the model")
    assert f"no model or folder named {choice.FOR_CPUS[0].gguf}. To see what mends that" in plan.advice
    assert f"--model {choice.FOR_CPUS[0].gguf}" in plan.advice
    with pytest.raises(ModelError, match="no model or folder"):
        models.load_model(Settings.load(model=choice.FOR_CPUS[0].gguf), print)
