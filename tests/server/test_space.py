"""The repository as a Hugging Face Space, with ZeroGPU's scheduler stood in for on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import gradio as gr
import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from huggingface_hub import SpaceCard
from packaging.requirements import Requirement

from reflexion_ui import models
from reflexion_ui.core.settings import Settings
from reflexion_ui.server import zero_gpu
from tests.conftest import CORRECTION, SMALL_MODEL, WARRANTY, served, until
from tests.ports import free_port
from tests.web import Tab

ROOT = Path(__file__).parents[2]


def test_the_readme_describes_a_valid_space():
    card = SpaceCard((ROOT / "README.md").read_text(encoding="utf-8")).data.to_dict()
    needs = {one.name: one for one in map(Requirement, (ROOT / "requirements.txt").read_text().splitlines())}
    assert (card["sdk"], card["python_version"], (ROOT / card["app_file"]).exists()) == ("gradio", "3.12.12", True)
    assert len(card["short_description"]) <= 60
    for name, forced in {"gradio": card["sdk_version"], "torch": "2.13.0", "pydantic": "2.12.5"}.items():
        assert forced in needs[name].specifier
    assert version("gradio").split(".")[0] == card["sdk_version"].split(".")[0]


@pytest.mark.slow
def test_a_space_without_a_bucket_says_so(model, monkeypatch):
    monkeypatch.setenv("SPACE_ID", "author/demo")
    with served() as app:
        assert "a restart erases your data" in Tab(app).data_notices()


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        address = urlsplit(self.path)
        self.server.calls.append((address.path, dict(parse_qsl(address.query))))
        refused = address.path == "/schedule" and self.server.spent
        granted = {"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "gpu", "allowToken": "token"}
        self.send_response(429 if refused else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"left": 3, "wait": 3600} if refused else granted).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def scheduler():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scheduler) as server:
        server.calls, server.spent = [], False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@contextlib.contextmanager
def space(scheduler, folder, life, **more):
    def is_up():
        assert process.poll() is None
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{url}/config", trust_env=False).is_success

    port = free_port()
    url = f"http://127.0.0.1:{port}"
    (folder / "cgroup").write_text("0::/space\n1:devices:/space\n")
    variables = {
        "SPACE_ID": "author/demo",
        "SPACES_ZERO_GPU": "1",
        "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}",
        "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(folder / "nothing"),
        "ZEROGPU_PROC_SELF_CGROUP_PATH": str(folder / "cgroup"),
        "GRADIO_SERVER_PORT": str(port),
        "REFLEXION_DATA_DIR": str(folder / f"disk-{life}"),
        "REFLEXION_BACKUP_DIR": str(folder / "bucket"),
        "NOTES": str(folder / "notes"),
        "ZEROGPU_OFFLOAD_DIR": str(folder / "offload"),
        **more,
    }
    with subprocess.Popen([sys.executable, "-m", "tests.space"], cwd=ROOT, env=os.environ | variables) as process:
        try:
            until(is_up, 120)
            yield Client(url, headers={"X-Visitor-Token": "t" * 32, "X-IP-Token": "a.e30.c"}, verbose=False)
        finally:
            process.terminate()


@pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU is Linux")
@pytest.mark.slow
def test_zero_gpus_contract_a_spent_quota_and_a_restart(scheduler, tmp_path):
    with space(scheduler, tmp_path, 1) as client:
        assert (tmp_path / "notes").read_text() == "loads in the parent\n"
        assert scheduler.calls == [("/startup-report", {})]
        turn = client.predict(WARRANTY, api_name="/ask")
        scheduler.calls.clear()
        turn = client.predict(turn["best"]["id"], comment=CORRECTION, api_name="/feedback")
        assert "37" in turn["answer"]
        (asked,) = (query for path, query in scheduler.calls if path == "/schedule")  # one for the whole loop
        assert asked["token"] == "a.e30.c"
        assert int(asked["durationSeconds"]) <= 45

        with pytest.raises(AppError, match="model cannot answer at present"):
            client.predict("Break", api_name="/ask")
        scheduler.spent = True
        with pytest.raises(AppError, match=r"GPU time .* is used up.*Your feedback is saved"):
            client.predict(turn["best"]["id"], comment="No, it's 50 months.", api_name="/feedback")
    assert set((tmp_path / "notes").read_text().splitlines()) == {
        "loads in the parent",
        "runs in a worker",
        "writes in the parent",
    }

    scheduler.spent = False
    with space(scheduler, tmp_path, 2) as client:
        assert "50" in client.predict(WARRANTY, api_name="/ask")["answer"]


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("ZeroGPU quota exceeded", "No GPU was available after 60s. Try re-running outside of examples"),
        ("ZeroGPU quota exceeded", "Space app has reached its GPU limit."),
        ("ZeroGPU queue timeout", "No GPU was available after 60s. <a>Retry later</a>"),
    ],
)
def test_a_visitor_is_not_told_that_their_time_is_used_up_when_no_gpu_was_free(title, message):
    assert "no GPU free" in zero_gpu._explained(gr.Error(message, title=title)).for_visitors


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU is Linux")
def test_a_prequantized_model_loads_onto_zero_gpus_emulated_cuda(scheduler, tmp_path):
    quantized = models.load_model(Settings.load(model=SMALL_MODEL, precision="4bit", device="cpu"), print)
    (folder,) = (tmp_path / "cache" / "quantized").iterdir()
    quantized.tokenizer.save_pretrained(folder)
    with space(scheduler, tmp_path, 1, REFLEXION_MODEL=str(folder), HF_HUB_OFFLINE="1") as client:
        assert "4-bit on cuda:0 in the parent" in (tmp_path / "notes").read_text()
        assert client.predict(WARRANTY, api_name="/ask")["answer"]
