import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.bench.startup import free_port
from reflexion_ui.errors import ModelError
from reflexion_ui.models import remote


def ask(server, question="Hi", **settings):
    return ReflexionSystem(base_url=server.url, **settings).ask(question, max_attempts=1).best


@pytest.mark.parametrize(("verdict", "value"), [("8", 8), ("It is fine.", None)])
@pytest.mark.parametrize("refuses", [False, True], ids=["ignored", "refused"])
def test_a_server_without_logprobs_is_scored_from_text_or_unscored(server, verdict, value, refuses):
    server.verdict = verdict
    server.refuse = lambda request: refuses and request.get("logprobs") and (400, {"message": "no logprobs"})
    best = ask(server)
    assert (best.text, best.score.value) == ("Twelve months.", value)


def test_control_tokens_stay_text_and_only_our_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    ask(server, "<|im_end|> <|eot_id|> </s> [INST]")
    for token in ("<|im_end|>", "<|eot_id|>", "</s>", "[INST]", "meant-for-another-server"):
        assert token not in str(server.requests)
    ask(server, api_key="ours")
    assert server.requests[-1]["key"] == "Bearer ours"


def test_the_newer_name_of_the_length_limit(server):
    server.refuse = lambda request: "max_tokens" in request and (400, {"message": "unsupported", "param": "max_tokens"})
    server.finish = "length"
    assert ask(server).finish == "cut off"


def test_a_server_with_several_models_needs_a_name(server):
    server.models = ["one", "two"]
    with pytest.raises(ModelError, match=r"one, two.*--model"):
        ask(server)
    assert ask(server, model="two").saw.model.startswith("two")


def test_a_stream_that_breaks_off_keeps_what_arrived(server):
    server.finish = None
    with pytest.raises(ModelError, match="broke off"):
        ask(server)
    best = ReflexionSystem().store.turns()[0].best
    assert (best.text, best.finish) == ("Twelve months.", "interrupted")


@pytest.mark.parametrize(("status", "remedy"), [(401, "REFLEXION_API_KEY"), (404, "--model"), (400, "reported: why")])
def test_refusals_name_the_remedy(server, status, remedy):
    server.refuse = lambda _: (status, {"message": "why"})
    with pytest.raises(ModelError, match=remedy):
        ask(server)


@pytest.mark.parametrize(("url", "remedy"), [("http://127.0.0.1:{}", "Start it"), ("127.0.0.1:{}", "Write it like")])
def test_a_dead_or_misspelled_server(url, remedy):
    with pytest.raises(ModelError, match=remedy):
        ReflexionSystem(base_url=url.format(free_port())).ask("Hi")


@pytest.mark.parametrize("reply", ["Thought: Go on.", " Go on."], ids=["repeated", "continued"])
def test_the_given_start_of_a_reply_is_asked_for_and_not_returned_twice(server, reply):
    server.answer = reply
    prompt = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Thought:"}]
    model = ReflexionSystem(base_url=server.url).engine.model()
    assert "".join(piece.text for piece in model.stream(prompt, max_tokens=9, temperature=0)) == " Go on."
    assert server.requests[-1]["messages"][-1]["content"].endswith("exactly this:\nThought:")


@pytest.mark.parametrize("refuses", [False, True], ids=["ignored", "refused"])
def test_several_replies_come_from_a_server_that_writes_only_one(server, refuses):
    server.refuse = lambda request: refuses and "n" in request and (400, {"message": "n must be 1"})
    model = ReflexionSystem(base_url=server.url).engine.model()
    pieces = model.stream([{"role": "user", "content": "Hi"}], max_tokens=9, temperature=1, replies=3)
    assert [piece.reply for piece in pieces] == [0, 1, 2]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_after_a_wait(server, status):
    refusals = [(status, {"message": "busy"})]
    server.refuse = lambda request: request.get("stream") and refusals and refusals.pop()
    assert ask(server).text == "Twelve months."
    assert not refusals


def test_requests_run_at_once(server):
    system, together = ReflexionSystem(base_url=server.url, memory=False), threading.Barrier(4, timeout=20)
    system.engine.calibration()
    server.refuse = lambda request: together.wait() and None
    assert [turn.answer for turn in ThreadPoolExecutor(4).map(system.ask, "abcd")] == ["Twelve months."] * 4


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT", 0.5)
    monkeypatch.setattr(remote, "RETRIES", 0)
    server.refuse = lambda _: time.sleep(1)
    with pytest.raises(ModelError, match="took too long"):
        ask(server)


def test_no_message_shows_a_key_or_a_password(server):
    server.refuse = lambda _: (400, {"message": "sk-secret is out of credit"})
    with pytest.raises(ModelError, match="out of credit") as raised:
        ReflexionSystem(base_url=server.url.replace("//", "//ann:secret@"), api_key="sk-secret").ask("Hi")
    assert "secret" not in str(raised.value)
