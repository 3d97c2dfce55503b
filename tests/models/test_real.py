"""The main job on real weights: in this process, and behind a real llama-server."""

import os
import re
import shutil
import subprocess
import time
import urllib.request

import pytest

from reflexion_ui import models
from reflexion_ui.bench import crowd, speed, startup
from reflexion_ui.bench.startup import free_port
from reflexion_ui.cli import main
from reflexion_ui.errors import ModelError
from reflexion_ui.evaluators import calibration
from reflexion_ui.models import hub, plain
from reflexion_ui.settings import Settings
from reflexion_ui.workspace import Workspace
from tests import gguf_file
from tests.conftest import CORRECTION, REWORDED, SMALL_MODEL, WARRANTY

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("shared_encoder")]

BRIEF = {"temperature": 0, "max_tokens": 24, "max_attempts": 1, "auto_reflect": False}
CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(autouse=True)
def brief_calibration(monkeypatch):
    monkeypatch.setattr(calibration, "EXAMPLES", calibration.EXAMPLES[:2])


def main_job(**settings):
    with Workspace(**BRIEF | settings) as system:
        first = system.ask(WARRANTY).best
        assert "37" not in first.text
        assert 0 <= first.score.value <= 10
        assert "reply" not in first.score.reason  # from probabilities, not from text
        system.configure(auto_reflect=True, max_attempts=2)
        turn = system.feedback(first.id, comment=CORRECTION)
        assert turn.attempts[0].reflection
        assert "37" in turn.answer
    with Workspace(**BRIEF | settings) as system:
        turn = system.ask(REWORDED)
        assert "37" in turn.answer
        assert "overrule" not in turn.answer
        assert [lesson.text for lesson in turn.lessons] == [CORRECTION]


def test_the_main_job_at_the_precision_that_suits_this_computer():
    main_job(model="HuggingFaceTB/SmolLM2-360M-Instruct")


@pytest.mark.parametrize(("precision", "shown"), [("4bit", "4-bit"), ("int8", "8-bit"), ("float32", "float32")])
def test_each_precision_answers(precision, shown):
    model = models.load_model(Settings.load(model=SMALL_MODEL, precision=precision, device="cpu"), lambda *_: None)
    assert model.info.precision == shown
    assert "Paris" in "".join(piece.text for piece in model.stream(CAPITAL, max_tokens=10, temperature=0))
    assert model.encode([{"role": "user", "content": "<|im_end|>"}]).count(2) == model.encode(CAPITAL).count(2)


def test_a_download_reports_its_progress(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    shares = []
    for _ in range(2):
        hub.fetch("sentence-transformers/all-MiniLM-L6-v2", lambda _, share: shares.append(share))
    assert shares.count(None) == 1
    assert max(filter(None, shares)) == 1


@pytest.fixture
def llama_server(tmp_path):
    program = shutil.which("llama-server")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not on the PATH")
    gguf_file.write(SMALL_MODEL, tmp_path / "smol.gguf")
    port = free_port()
    command = [
        program,
        "-m",
        tmp_path / "smol.gguf",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "1024",
        "-t",
        "1",
        "-np",
        "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        process.url = f"http://127.0.0.1:{port}"
        for _ in range(600):
            try:
                urllib.request.urlopen(f"{process.url}/health").close()
                break
            except OSError:
                time.sleep(0.1)
        yield process
        process.kill()


def test_the_main_job_behind_llama_server_until_it_dies(llama_server):
    main_job(base_url=llama_server.url)
    system = Workspace(base_url=llama_server.url)
    assert system.engine.model().info.context == 1024
    assert system.engine.model()._tokenize("Hello world") == 2
    llama_server.kill()
    llama_server.wait()
    with pytest.raises(ModelError, match="does not answer"):
        system.ask("Hi")


def test_the_speed_benchmark_runs_both_sides_to_the_same_length(monkeypatch, capsys):
    for module, name, small in [
        (speed, "ANSWER_TOKENS", 3),
        (plain, "VERDICT_TOKENS", 1),
        (speed, "REFLECTION_TOKENS", 2),
        (crowd, "LESSONS", 3),
        (crowd, "CONVERSATIONS", 3),
    ]:
        monkeypatch.setattr(module, name, small)
    monkeypatch.setattr(startup, "measure", lambda *_: [])
    written, stream = [], speed._Timed.stream

    def counted(*arguments, **options):
        pieces = list(stream(*arguments, **options))
        written.append(sum(piece.tokens for piece in pieces))
        yield from pieces

    monkeypatch.setattr(speed._Timed, "stream", counted)
    assert main(["bench", "speed", "--rounds", "1", "--model", SMALL_MODEL, "--precision", "float32"]) == 0
    assert written[:16] == [3] * 12 + [2, 3] * 2
    assert len(re.findall(r"\| [\d.]+ \|\n", capsys.readouterr().out)) == 5
