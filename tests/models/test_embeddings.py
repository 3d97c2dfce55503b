"""The embedder on a server."""

import subprocess
import sys

import numpy as np
import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.cli import main
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.memory.grouping import Grouping
from reflexion_ui.models.llama_cpp.process import Process
from reflexion_ui.models.remote import encoder as remote
from tests import gguf_file
from tests.conftest import CORRECTION, WARRANTY, texts, until
from tests.encoders import WordEncoder
from tests.fakes import FakeServer
from tests.ports import free_port

pytestmark = pytest.mark.usefixtures("short_pauses")

ALIKE = "What is the warranty on the X200 again?"
WITHOUT_TORCH = f"""
import sys
from reflexion_ui.cli import main
from tests.conftest import served
from tests.web import Tab

main(["doctor", "--base-url", sys.argv[1], "--embedder-base-url", sys.argv[1]])
with served(base_url=sys.argv[1], embedder_base_url=sys.argv[1]) as app:
    tab = Tab(app)
    tab.api("feedback", tab.api("ask", {WARRANTY!r})["best"]["id"], None, {CORRECTION!r})
    print(app.system.ask({ALIKE!r}).lessons[0].text)
print([name for name in ("torch", "transformers") if name in sys.modules])
"""


def connect(server, **settings):
    return models.load_encoder(Settings.load(embedder_base_url=server.url, **settings), print)


def test_rows_have_unit_length_and_the_order_of_the_texts(server):
    many = [f"text {number}" for number in range(remote.BATCH + 3)]
    assert connect(server).embed(many) == pytest.approx(WordEncoder().embed(many), abs=1e-6)


@pytest.mark.parametrize("refusal", [(400, "maximum context length"), (500, "input is too large to process")])
def test_only_what_the_server_cannot_take_is_cut(server, refusal):
    def refuse(request):
        sizes = list(map(len, request["input"]))
        return (len(sizes) > 2 or not 0 < min(sizes) <= max(sizes) < 400) and (refusal[0], {"message": refusal[1]})

    server.refuse, long = refuse, " ".join(map(str, range(2000)))
    expected = WordEncoder().embed([long[:399], long[:250], "."])
    assert connect(server).embed([long[:399], long, ""]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rows", [[], [[0, 0]], [[]], [[[1, 2], [3, 4]]], [["a"]], [[float("nan")]]])
def test_what_is_no_embedding_is_said_plainly(server, rows):
    server.vectors = lambda _: np.array(rows)
    with pytest.raises(ModelError, match=r"not OpenAI's format\. Check --embedder-base-url"):
        connect(server)


def test_errors_name_the_embedders_own_settings(server):
    server.models = ["one", "two"]
    with pytest.raises(ModelError, match=r"one, two\. Choose one with --embedder\."):
        connect(server)
    for status, remedy in [(401, "REFLEXION_EMBEDDER_API_KEY"), (404, "--embedder and --embedder-base-url")]:
        server.refuse = lambda _, status=status: (status, {"message": "no"})
        with pytest.raises(ModelError, match=remedy):
            connect(server, embedder="two")


@pytest.mark.parametrize("key", [None, "embedding"])
def test_a_key_goes_only_to_its_own_server(server, key):
    with FakeServer() as other:
        ReflexionSystem(base_url=server.url, api_key="chat", embedder_base_url=other.url, embedder_api_key=key).ask(
            "Hi"
        )
        other.shutdown()
    assert {request["key"] for request in server.requests} == {"Bearer chat"}
    assert {request["key"] for request in other.requests} == {key and f"Bearer {key}"}


def test_a_question_is_embedded_once_for_its_kind_its_lessons_and_its_passages(server, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("The shop opens at nine.")
    system = ReflexionSystem(base_url=server.url, embedder_base_url=server.url)
    system.teach(WARRANTY, "37 months.")
    system.ask("Hi", documents=[notes])
    until(lambda: not system.memory.index().filling)
    server.requests.clear()
    system.ask("Who wrote Emma?")
    assert [request["input"] for request in server.requests if "input" in request] == [["Who wrote Emma?"]]


def test_a_correction_outlasts_a_server_that_is_down(server):
    system = ReflexionSystem(base_url=server.url, embedder_base_url=server.url)
    first = system.ask(WARRANTY).best
    server.refuse = lambda request: "input" in request and (503, {"message": "down"})
    with pytest.raises(ModelError, match=r"The embedder's server at .* reported: down"):
        system.feedback(first.id, comment=CORRECTION)
    server.refuse = lambda _: None
    assert texts(system.ask(ALIKE).lessons) == [CORRECTION]


def test_another_model_under_the_same_name_meets_no_old_vector(server):
    with ReflexionSystem(base_url=server.url, embedder_base_url=server.url) as system:
        lesson = system.teach(WARRANTY, "37 months.")
        Grouping(system.store, system.memory.index).groups([WARRANTY, "Who wrote Emma?"])
        server.vectors = lambda given: np.tile(WordEncoder().embed(given)[:, ::-1], 2)
        with pytest.raises(ModelError, match="now runs another model"):
            system.recall(ALIKE)
    with ReflexionSystem(base_url=server.url, embedder_base_url=server.url) as system:
        assert system.recall(ALIKE, check=False) == [lesson]
        groups = Grouping(system.store, system.memory.index).groups([WARRANTY, "Who wrote Emma?", ALIKE])
        assert groups[WARRANTY] == groups[ALIKE] != groups["Who wrote Emma?"]


@pytest.mark.slow
def test_a_real_llama_cpp_embeds_even_what_is_too_long_for_its_batch(tmp_path, requested):
    params = {"embedding": True, "pooling_type": 1, "n_batch": 256, "n_ubatch": 256, "n_ctx": 2048, "n_parallel": 2}
    process = Process(gguf_file.thinker(tmp_path / "thinker.gguf"), params)  # by the mean, it counts letters
    address = process.address()
    encoder = models.load_encoder(Settings.load(embedder_base_url=str(address), embedder_api_key=address.key), print)
    vectors = encoder.embed(["x" * 5000, "yyy", "xxx"])
    assert vectors @ vectors[2] == pytest.approx([1, 0, 1], abs=0.01)
    assert requested.count("embeddings") == 6  # a refusal is not sent again as it was
    process.stop()


def test_the_doctor_asks_the_server(server, capsys):
    assert main(["doctor", "--base-url", server.url, "--embedder-base-url", server.url]) == 0
    assert "Embedder: only on a server, with 64 dimensions" in capsys.readouterr().out
    assert main(["doctor", "--base-url", server.url, "--embedder-base-url", f"http://127.0.0.1:{free_port()}"]) == 1
    assert "Start it, or check --embedder-base-url" in capsys.readouterr().out


@pytest.mark.slow
def test_with_both_models_on_servers_the_app_imports_no_torch(server):
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, server.url], text=True)
    assert printed.splitlines()[-2:] == [CORRECTION, "[]"]
