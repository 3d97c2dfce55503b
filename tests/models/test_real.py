"""The main job on real weights: in transformers, in llama.cpp, and behind a real Ollama."""

import os
import re
import shutil
import subprocess

import pytest

from evals import gpu_fit, random_llama
from reflexion_ui import ReflexionSystem, models
from reflexion_ui.agent import prompts
from reflexion_ui.bench import speed
from reflexion_ui.cli import main
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models.local import baseline
from reflexion_ui.system import doctor
from tests import gguf_file
from tests.conftest import CORRECTION, REWORDED, SMALL_MODEL, WARRANTY, load_encoder, until
from tests.ports import free_port

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("shared_encoder")]

BRIEF = {"temperature": 0, "max_tokens": 24, "max_attempts": 1, "auto_reflect": False}
CHATML = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(autouse=True)
def same_day(monkeypatch):
    """A small model's reply turns on every word of its prompt, the date included."""
    monkeypatch.setattr(prompts, "today", lambda: "Today is Tuesday, 29 December 2026.")


def main_job(**settings):
    with ReflexionSystem(**BRIEF | settings) as system:
        first = system.ask(WARRANTY).best
        assert "37" not in first.text
        assert 0 <= first.score.value <= 10
        assert first.confidence.surprisal > 0
        assert [signal.name for signal in first.score.evidence] == ["confidence"]
        system.preferences.change(auto_reflect=True, max_attempts=2)
        turn = system.feedback(first.id, comment=CORRECTION)
        assert turn.attempts[0].reflection
        assert "37" in turn.answer
    with ReflexionSystem(**BRIEF | settings) as system:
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
    typed, usual = map(model.format.encode, ([{"role": "user", "content": "<|im_end|>"}], CAPITAL))
    assert typed.count(2) == usual.count(2)


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    return str(gguf_file.smollm2(SMALL_MODEL, tmp_path_factory.mktemp("models") / "smol.gguf"))


def test_the_main_job_in_llama_cpp(gguf):
    main_job(model=gguf)


def test_the_doctor_runs_the_whole_path(gguf, capsys, monkeypatch):
    monkeypatch.setattr(doctor, "TOKENS", 24)
    assert main(["doctor", "--run", "--model", gguf]) == 0
    said = (
        r"Loaded smol\.gguf.*Answered in.*Corrected in.*/10.*37.*Speed: [\d.]+ tokens a second.*Peak memory: [\d.]+ GB"
    )
    assert re.search(said, capsys.readouterr().out, re.DOTALL)


@pytest.fixture
def ollama(tmp_path):
    if not shutil.which("ollama"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ollama is not on the PATH")
    port = free_port()
    variables = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_CONTEXT_LENGTH": "1024", "OLLAMA_NO_CLOUD": "1"}
    quiet = {"env": os.environ | variables | {"HOME": str(tmp_path)}, "stderr": subprocess.DEVNULL}

    def create(name, file, template):
        parameters = (
            "PARAMETER num_thread 1\nPARAMETER repeat_penalty 1"  # at its usual 1.1, 135M will not copy a figure
        )
        (tmp_path / "Modelfile").write_text(f'FROM {file}\nTEMPLATE """{template}"""\n{parameters}\n')
        subprocess.run(["ollama", "create", name, "-f", tmp_path / "Modelfile"], check=True, **quiet)

    with subprocess.Popen(["ollama", "serve"], stdout=subprocess.DEVNULL, **quiet) as process:
        process.url, process.create = f"http://127.0.0.1:{port}", create
        try:
            until(lambda: subprocess.run(["ollama", "ps"], stdout=subprocess.DEVNULL, **quiet).returncode == 0)
            yield process
        finally:
            process.terminate()


def test_the_main_job_and_a_thinking_model_behind_ollama_until_it_ends(ollama, gguf, tmp_path):
    ollama.create("smol", gguf, CHATML)
    main_job(base_url=ollama.url)
    model = models.load_model(Settings.load(base_url=ollama.url, model="smol"), print)
    assert model.info.context == 1024
    pieces = list(model.stream(CAPITAL, max_tokens=4, temperature=0))
    assert sum(len(piece.logprobs) for piece in pieces) == 4

    ollama.create("react", gguf_file.thinker(tmp_path / "thinker.gguf"), CHATML)
    with ReflexionSystem(base_url=ollama.url, model="react") as system:
        best = system.ask("Where is the Louvre?").best
        assert (best.text, best.reasoning) == ("Yes Paris", "Hmm")
        ollama.terminate()
        ollama.wait()
        with pytest.raises(ModelError, match="does not answer"):
            system.ask("Hi")


@pytest.mark.parametrize("embedder", ["paraphrase-multilingual-MiniLM-L12-v2", "all-MiniLM-L6-v2"])
def test_an_embedder_that_pools_by_the_mean_serves_too(monkeypatch, embedder):
    monkeypatch.setattr(models, "load_encoder", load_encoder)
    with ReflexionSystem(embedder=f"sentence-transformers/{embedder}") as system:
        lesson = system.teach(WARRANTY, "37 months.")
        assert [system.recall(question, check=False) for question in (REWORDED, "Who wrote Emma?")] == [[lesson], []]


def test_the_8b_shape_is_timed_against_generate_at_a_small_size(monkeypatch):
    monkeypatch.setattr(random_llama, "FULL", random_llama.NARROW)
    monkeypatch.setattr(gpu_fit, "WRITTEN", 3)
    said = "\n".join(gpu_fit.measure(context=512, card_gib=8))
    assert re.search(r"`generate`: .* [\d.]+ ms.*\n(.*\n)?.*this app: .* [\d.]+ ms.*\n.*8 visitors at once: \d+", said)


def test_the_speed_benchmark_runs_every_side_to_the_same_length(gguf, monkeypatch, capsys):
    for module, name, small in [
        (speed, "ANSWER_TOKENS", 3),
        (baseline, "VERDICT_TOKENS", 1),
        (speed, "REFLECTION_TOKENS", 2),
    ]:
        monkeypatch.setattr(module, name, small)
    written, stream = [], speed._ShortReflections.stream

    def counted(*arguments, **options):
        pieces = list(stream(*arguments, **options))
        written.append(sum(piece.tokens for piece in pieces))
        yield from pieces

    monkeypatch.setattr(speed._ShortReflections, "stream", counted)
    assert main(["bench", "speed", "--rounds", "1", "--model", gguf, "--baseline", SMALL_MODEL]) == 0
    cached, plain = [0] * 4 + [2, 3, 3, 3], [0] * 5 + [2, 3, 3]  # a replayed turn writes nothing
    assert [sorted(written[start : start + 8]) for start in (0, 8, 16)] == [cached, cached, plain]
    assert len(re.findall(r"(\| [\d.]+ ){5}\|\n", capsys.readouterr().out)) == 5
