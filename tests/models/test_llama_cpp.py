"""The built-in llama.cpp, for real, on a tiny network that recites a script."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.agent import verdicts
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models.llama_cpp import process
from reflexion_ui.models.meter import Meter, Metered
from reflexion_ui.models.remote import model as remote
from tests import gguf_file
from tests.conftest import until

pytestmark = pytest.mark.slow

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is the Louvre?"}]


def load(file, **settings):
    return models.load_model(Settings.load(model=str(file), **settings), lambda *_: None)


def answer(model, prompt=ASKED, **options):
    return list(model.stream(prompt, **{"max_tokens": 8, "temperature": 0} | options))


def joined(pieces, field="text"):
    return "".join(getattr(piece, field) for piece in pieces)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return gguf_file.thinker(tmp_path_factory.mktemp("models") / "thinker.gguf")


@pytest.fixture(scope="module")
def model(file):
    return load(file)


def test_reasoning_is_turned_off_and_each_token_has_its_log_probability(model):
    pieces = answer(model)
    assert (joined(pieces), joined(pieces, "reasoning")) == ("Yes Paris", "")
    first, second = (logprob for piece in pieces for logprob in piece.logprobs)
    ((yes, no),) = model.weigh([ASKED], ["Yes", "No"])
    assert no < yes == pytest.approx(first, abs=1e-3)
    assert -1 < second < 0
    assert model.info.label.startswith("thinker.gguf · llama.cpp · ")


def test_copied_tokens_have_log_probabilities_too(model):
    """llama.cpp's own prompt-lookup decoding would lose them."""
    pieces = answer(model.ignoring_eos(), max_tokens=40)
    assert sum(len(piece.logprobs) for piece in pieces) == sum(piece.tokens for piece in pieces) == 40


def test_reasoning_that_cannot_be_turned_off_is_set_apart(tmp_path):
    stubborn = load(gguf_file.thinker(tmp_path / "stubborn.gguf", obeys=False))
    assert stubborn.weigh([ASKED], ["Yes", "No"]) is None
    pieces = answer(stubborn, max_tokens=2)  # which its reasoning alone would use up
    assert joined(pieces) == "Yes Paris"
    assert "Hmm" in joined(pieces, "reasoning")


def test_a_reply_goes_on_from_its_given_start(model):
    assert joined(answer(model, [*ASKED, {"role": "assistant", "content": "Well:"}])) == "Yes Paris"


def test_several_replies_and_visitors_at_once(model):
    def ask(user):
        pieces = answer(model.private_to(user), replies=2)
        return [joined(piece for piece in pieces if piece.reply == reply) for reply in range(2)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, "abcdefgh")) == [["Yes Paris"] * 2] * 8


def test_more_long_prompts_than_the_kv_cache_holds_take_turns(file):
    small = load(file, context=512)

    def ask(user):
        return joined(answer(small.private_to(user), [{"role": "user", "content": user * 450}]))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, "stuvwxyz")) == ["Yes Paris"] * 8


def test_the_count_is_exact_and_the_prefix_cache_outlasts_the_judge_and_is_private(model, monkeypatch):
    usages, progress = [], remote._progress
    monkeypatch.setattr(remote, "_progress", lambda chunk: usages.append(chunk.get("usage")) or progress(chunk))

    def cached(user, prompt=ASKED):
        answer(model.private_to(user), prompt)
        assert usages[-1]["prompt_tokens"] == model.count(prompt)
        return usages[-1]["prompt_tokens_details"]["cached_tokens"]

    assert cached("ann") == 0
    cached("ann", [{"role": "system", "content": "Be the judge."}, ASKED[1]])
    assert cached("ann") == model.count(ASKED) - 1
    assert [cached(f"visitor {number}") for number in range(30)] == [0] * 30


def test_a_question_takes_one_count_and_one_completion(model, monkeypatch, shared_encoder, requested):
    monkeypatch.setattr(models, "load_model", lambda *_: model)
    assert ReflexionSystem().ask("Where is the Prado?").answer == "Yes Paris"
    assert requested == ["chat/completions/input_tokens", "chat/completions"]
    requested.clear()
    assert verdicts.log_odds(Metered(model, Meter(9)), [{"role": "user", "content": "Is it so?"}]) > 0
    assert requested == ["chat/completions/input_tokens", "chat/completions"]


def test_the_template_gets_todays_date_in_the_count(tmp_path, monkeypatch, model):
    monkeypatch.setattr(gguf_file, "TEMPLATE", "{{ date_string | default('') }}" + gguf_file.TEMPLATE)
    dated = load(gguf_file.thinker(tmp_path / "dated.gguf"))
    assert dated.count(ASKED) == model.count(ASKED) + len("02 Jan 2027")
    assert joined(answer(dated)) == "Yes Paris"


def test_it_listens_on_loopback_behind_a_key_that_no_process_list_shows(model):
    address, child = model.process.address(), psutil.Process(model.process.child.pid)
    assert {one.laddr.ip for one in child.net_connections() if one.status == "LISTEN"} == {"127.0.0.1"}
    assert address.key not in str((child.cmdline(), child.environ()))
    assert httpx2.post(address.at("chat/completions"), json={"messages": ASKED}, trust_env=False).status_code == 401


def test_it_serves_as_an_outside_server_too(model):
    address = model.process.address()
    outside = models.load_model(Settings.load(base_url=str(address), api_key=address.key, context=10**5), print)
    assert (joined(answer(outside)), outside.info.context) == ("Yes Paris", 8192)
    assert "127.0.0.1" not in outside.info.label


def test_a_crash_costs_one_answer_and_letting_go_ends_the_child(file):
    model = load(file).ignoring_eos()
    pieces = model.stream(ASKED, max_tokens=4000, temperature=0)
    next(piece for piece in pieces if piece.text)
    model.process.child.kill()
    with pytest.raises(ModelError, match="broke off"):
        list(pieces)
    assert joined(answer(model, max_tokens=2)) == "Yes Paris"
    child = model.process.child
    del model, pieces

    def has_ended():
        gc.collect()
        return child.poll() is not None

    assert until(has_ended)


def test_it_does_not_outlive_an_app_that_is_killed(file):
    script = (
        "import sys; from reflexion_ui import models; from reflexion_ui.core.settings import Settings;"
        "model = models.load_model(Settings.load(model=sys.argv[1]), lambda *_: None);"
        "print(model.process.child.pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as app:
        child = psutil.Process(int(app.stdout.readline()))
        app.kill()
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize("length", [3, 100_000])
def test_a_damaged_file_gets_its_remedy(tmp_path, length):
    os.truncate(gguf_file.thinker(tmp_path / "cut.gguf"), length)
    with pytest.raises(ModelError, match=r"cut\.gguf is damaged.*download it again"):
        load(tmp_path / "cut.gguf")


def test_windows_without_its_runtime_library_is_told_what_to_install(file, monkeypatch):
    failure = "raise ImportError('DLL load failed while importing xllamacpp: The specified module could not be found.')"
    monkeypatch.setattr(process, "CHILD", [sys.executable, "-c", failure])
    with pytest.raises(ModelError, match=r"Visual C\+\+ Redistributable\. Install it"):
        load(file)
