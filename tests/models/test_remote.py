import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.agent import prompts
from reflexion_ui.bench import tasks
from reflexion_ui.bench.experiment import Experiment
from reflexion_ui.bench.results import Plan
from reflexion_ui.core.events import Working
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import Busy, ModelError
from reflexion_ui.models.protocol import chat_template_options
from reflexion_ui.models.remote import connection
from reflexion_ui.models.remote import model as remote
from reflexion_ui.models.remote.replies import Reply
from reflexion_ui.models.waiting import watch
from reflexion_ui.system import exports
from reflexion_ui.system.engine import Engine
from tests.conftest import CORRECTION, REWORDED, WARRANTY, served, until
from tests.ports import free_port
from tests.web import Tab

HI = [{"role": "user", "content": "Hi"}]

pytestmark = pytest.mark.usefixtures("shared_encoder", "short_pauses")


def connect(server):
    return models.load_model(Settings.load(base_url=server.url), lambda *_: None)


def stream(model, max_tokens=9):
    return list(model.stream(HI, max_tokens=max_tokens, temperature=0))


def joined(pieces, field="text"):
    return "".join(getattr(piece, field) for piece in pieces)


def ask(server, question="Hi", **settings):
    return ReflexionSystem(base_url=server.url, **settings).ask(question, max_attempts=1).best


@pytest.mark.parametrize("refuses", [False, True], ids=["ignored", "refused"])
def test_a_server_without_logprobs_answers_and_is_not_checked(server, refuses):
    server.refuse = lambda request: refuses and request.get("logprobs") and (400, {"message": "no logprobs"})
    best = ask(server)
    assert (best.text, best.score.value) == ("Twelve months.", None)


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


@pytest.mark.parametrize(
    ("status", "remedy"),
    [(401, "REFLEXION_API_KEY"), (402, "credits are spent"), (404, "--model"), (400, "reported: why")],
)
def test_refusals_name_the_remedy(server, status, remedy):
    server.refuse = lambda _: (status, {"message": "why"})
    with pytest.raises(ModelError, match=remedy):
        ask(server)


def test_errors_name_the_judges_own_settings(server):
    def judge(**settings):
        return stream(Engine(Settings.load(**settings)).judge())

    with pytest.raises(ModelError, match=r"The judge's server at .* check --judge-base-url\."):
        judge(judge_base_url=f"http://127.0.0.1:{free_port()}")
    server.refuse = lambda _: (401, {"message": "no"})
    with pytest.raises(ModelError, match="Set REFLEXION_JUDGE_API_KEY"):
        judge(judge_base_url=server.url)
    server.refuse = lambda _: (404, {"message": "no"})
    with pytest.raises(ModelError, match="Check --judge-model and --base-url"):
        judge(base_url=server.url, judge_model="other")
    with pytest.raises(ModelError, match="Check --model and --base-url"):
        ask(server, judge_base_url=server.url, judge_model="other")


@pytest.mark.parametrize(("url", "remedy"), [("http://127.0.0.1:{}", "Start it"), ("127.0.0.1:{}", "Write it like")])
def test_a_dead_or_misspelled_server(url, remedy):
    with pytest.raises(ModelError, match=remedy):
        ReflexionSystem(base_url=url.format(free_port())).ask("Hi")


@pytest.mark.parametrize("reply", ["Thought: Go on.", " Go on."], ids=["repeated", "continued"])
def test_the_given_start_of_a_reply_is_asked_for_and_not_returned_twice(server, reply):
    server.answer = reply
    prompt = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Thought:"}]
    model = connect(server)
    assert "".join(piece.text for piece in model.stream(prompt, max_tokens=9, temperature=0)) == " Go on."
    assert server.requests[-1]["messages"][-1]["content"].endswith("exactly this:\nThought:")


@pytest.mark.parametrize("refuses", [False, True], ids=["ignored", "refused"])
def test_several_replies_come_from_a_server_that_writes_only_one(server, refuses):
    server.refuse = lambda request: refuses and "n" in request and (400, {"message": "n must be 1"})
    model = connect(server)
    pieces = model.stream([{"role": "user", "content": "Hi"}], max_tokens=9, temperature=1, replies=3)
    assert [piece.reply for piece in pieces if piece.text] == [0, 1, 2]


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_after_a_wait(server, status):
    refusals = [(status, {"message": "busy"})]
    server.refuse = lambda request: request.get("stream") and refusals and refusals.pop()
    refusals *= 2
    pieces = stream(connect(server))
    assert joined(pieces) == "Twelve months."
    assert [status[-12:] for status in dict.fromkeys(piece.status for piece in pieces) if status] == [
        "Retry 1 of 3",
        "Retry 2 of 3",
    ]


@pytest.mark.parametrize("retry_after_a_correction", [False, True])
def test_a_server_that_stays_busy_for_all_but_the_answer_costs_only_the_checks(server, retry_after_a_correction):
    system = ReflexionSystem(base_url=server.url, rubric="Be kind.", system_prompt="You are the actor.")
    lesson, first = system.teach(WARRANTY, "37 months."), system.ask(REWORDED)
    server.answer = "It is 37 months."
    server.refuse = lambda request: "You are the actor." not in str(request) and (429, {"message": "slow down"})
    if retry_after_a_correction:
        turn = system.feedback(first.best.id, comment=CORRECTION)
    else:
        turn = system.ask("How long does the X200's warranty last?")
        assert turn.lessons[0].id == lesson.id
        assert system.ask("And the X300?", conversation_id=turn.conversation_id).answer == server.answer
    assert (turn.answer, turn.best.score.value) == (server.answer, None)
    assert "too busy" in turn.best.score.reason
    server.refuse = lambda _: (429, {"message": "slow down"})
    with pytest.raises(Busy, match="quota is spent"):
        system.ask("Hi")


def test_a_reply_without_log_probabilities_changes_no_later_request(server):
    model = connect(server)
    stream(model)
    server.requests.clear()
    for _ in range(2):
        assert model.weigh([HI], ["Yes"]) is None
        stream(model)
    assert [request["top_logprobs"] for request in server.requests] == [20, 1, 20, 1]


@pytest.mark.parametrize(
    ("listed", "required", "reasoning"),
    [(["logprobs"], True, False), (["logprobs", "reasoning"], True, True), (["seed"], False, True)],
)
def test_a_router_is_held_to_the_providers_that_give_log_probabilities(server, listed, required, reasoning):
    server.pages["/v1/models"] = {"data": [{"id": "only", "supported_parameters": listed}]}
    stream(model := connect(server))
    assert server.requests[-1].get("provider") == ({"require_parameters": True} if required else None)
    assert ("reasoning_effort" in server.requests[-1]) == reasoning
    none_left = 404, {"message": "No endpoints found that can handle the requested parameters."}
    server.refuse = lambda request: "provider" in request and none_left
    assert joined(stream(model)) == server.answer
    assert server.requests[-1]["logprobs"]


def test_a_list_of_models_may_be_a_bare_array(server):
    server.pages["/v1/models"] = [{"id": "one", "type": "chat"}, {"id": "two", "type": "chat"}]
    assert ask(server, model="two").text == server.answer


def test_the_template_is_told_the_same_day_as_the_actor(server):
    stream(connect(server))
    day = datetime.strptime(server.requests[-1]["chat_template_kwargs"]["date_string"], "%d %b %Y")
    assert prompts.today().endswith(f" {day.day} {day:%B %Y}.")


@pytest.mark.parametrize(
    ("pages", "paths"),
    [
        ({"/v1/models": {"data": [{"id": "only", "max_model_len": 999}]}}, ["/tokenize"]),
        ({"/v1/chat/completions/input_tokens": {"input_tokens": 2}}, ["chat/completions/input_tokens"]),
        ({"/apply-template": {"prompt": "Hi"}}, ["/apply-template", "/tokenize"]),
    ],
    ids=["vLLM", "llama.cpp", "an older llama.cpp"],
)
def test_a_question_is_counted_once(server, requested, pages, paths):
    server.pages = {"/props": {"default_generation_settings": {"n_ctx": 999}}, "/tokenize": {"tokens": [1, 2]}} | pages
    system = ReflexionSystem(base_url=server.url)
    system.ask("Hi")  # the first learns what the server can do
    requested.clear()
    assert system.ask("Where is the Louvre?").best.cost.read == 2
    assert requested == [*paths, "chat/completions"]


def test_requests_run_at_once(server):
    system, together = ReflexionSystem(base_url=server.url, memory=False), threading.Barrier(4, timeout=20)
    system.ask("Hi")  # the first request learns what the server can do
    server.refuse = lambda request: together.wait() and None
    assert [turn.answer for turn in ThreadPoolExecutor(4).map(system.ask, "abcd")] == ["Twelve months."] * 4


def test_no_message_shows_a_key_or_a_password(server):
    server.refuse = lambda _: (400, {"message": "sk-secret is out of credit"})
    with pytest.raises(ModelError, match="out of credit") as raised:
        ReflexionSystem(base_url=server.url.replace("//", "//ann:secret@"), api_key="sk-secret").ask("Hi")
    assert "secret" not in str(raised.value)


def test_the_address_is_not_saved_with_an_attempt(server):
    assert ask(server).saw.model == "only · server"


@pytest.fixture
def hung(server, monkeypatch):
    """A model whose server has stopped replying. `dropped` is set once the client has closed its request."""
    monkeypatch.setattr(connection, "NOTICE_SECONDS", 0)
    model = connect(server)
    stream(model)
    model.dropped = threading.Event()
    server.finish_request = lambda socket, _: model.dropped.set() if socket.makefile("rb").read() else None
    return model


def test_a_hung_server_is_shown_and_given_up_without_a_retry(hung, monkeypatch):
    monkeypatch.setattr(connection, "SILENT_SECONDS", 0.5)
    statuses = []
    with pytest.raises(ModelError, match=r"sent nothing for 0\.5 seconds\. Restart it"):
        statuses.extend(piece.status for piece in hung.stream(HI, max_tokens=9, temperature=0))
    assert {status.partition(":")[0] for status in statuses} == {"Waiting for the model's server"}


def test_stopping_drops_the_request_of_a_stream_and_of_a_weighing(hung):
    weighing = (hung.weigh([HI], ["Yes"]) for _ in range(1))
    for work in (hung.stream(HI, max_tokens=9, temperature=0), watch(weighing, str)):
        assert list(itertools.islice((seen for seen in work if "Waiting" in str(seen)), 3))
        work.close()
        assert hung.dropped.wait(20)
        hung.dropped.clear()


def test_a_hung_server_delays_only_one_count(server, monkeypatch):
    monkeypatch.setattr(remote, "COUNT_SECONDS", 0.5)
    server.pages = {"/v1/models": {"data": [{"id": "only", "max_model_len": 999}]}, "/tokenize": {"tokens": [1, 2]}}
    model, asked = connect(server), []
    assert (model.count(HI), model.info.context) == (2, 999)
    server.finish_request = lambda socket, _: asked.append(1) or socket.makefile("rb").read()
    assert model.count(HI * 2) == model.count(HI * 2) > 2
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("field", "refused", "error"),
    [
        ("temperature", lambda value: True, {"message": "Only the default (1) is supported.", "param": "temperature"}),
        ("reasoning_effort", lambda value: value == "none", {"message": "'reasoning_effort' does not support 'none'"}),
        ("reasoning_effort", lambda value: True, {"message": "Reasoning is mandatory for this endpoint"}),
        ("chat_template_kwargs", lambda value: True, {"detail": [{"loc": ["chat_template_kwargs"], "msg": "Extra"}]}),
        ("top_logprobs", lambda value: value > 5, {"message": "top_logprobs must be at most 5"}),
        (
            "max_tokens",
            lambda value: value < 16,
            {"message": "Provider error", "metadata": {"raw": '{"error": {"message": "max_output_tokens < 16"}}'}},
        ),
    ],
)
def test_what_a_server_refuses_is_adapted_once(server, field, refused, error):
    server.refuse = lambda request: field in request and refused(request[field]) and (400, error)
    server.deltas = lambda _: [{"content": "word "}] * 20
    model = connect(server)
    for _ in range(2):
        server.requests.clear()
        pieces = stream(model, max_tokens=3)
        assert (joined(pieces), any(piece.cut_off for piece in pieces)) == ("word " * 3, True)
        model.weigh([HI], ["Yes"])
    assert [bool(server.refuse(request)) for request in server.requests] == [False, False]
    assert server.requests[-1]["logprobs"]


def test_a_prompt_that_is_too_long_changes_no_later_request(server):
    model = connect(server)
    stream(model)
    first = server.requests[-1]
    server.refuse = lambda _: (400, {"message": "Provider error", "metadata": {"raw": "the prompt is too long"}})
    with pytest.raises(ModelError, match="reported: the prompt is too long"):
        stream(model)
    server.refuse = lambda _: None
    stream(model)
    assert server.requests[-1] == first
    assert (first["reasoning_effort"], first["chat_template_kwargs"]) == ("none", chat_template_options())


@pytest.mark.parametrize(
    ("thought", "shown"),
    [
        ([{"content": text} for text in ("\n<th", "ink>", *"Hmm", "</", "think>\n\n")], "Hmm"),
        ([{"content": text} for text in (*"Hmm", "</think>", "\n")], "Hmm"),
        ([{"reasoning_content": letter} for letter in "Hmm"], "Hmm"),
        ([{"reasoning": letter} for letter in "Hmm"], "Hmm"),
        ([{}] * 3, ""),
    ],
    ids=["in the content", "opened by the template", "llama.cpp", "Ollama", "hidden"],
)
def test_reasoning_is_set_apart_and_does_not_use_up_the_answers_length(server, thought, shown):
    server.deltas = lambda _: [*thought, {"content": "Use "}, {"content": "<think>."}]
    model = connect(server)
    stream(model, max_tokens=2)
    pieces = stream(model, max_tokens=2)
    assert (joined(pieces), joined(pieces, "reasoning")) == ("Use <think>.", shown)
    assert not any(piece.cut_off for piece in pieces)
    assert model.weigh([HI], ["Yes"]) is None


def test_reasoning_without_end_is_an_error_and_not_an_empty_answer(server):
    server.deltas = lambda _: [{"reasoning": "on "}] * 3000
    with pytest.raises(ModelError, match="all its tokens on reasoning"):
        stream(connect(server))


def test_a_server_without_log_probabilities_still_writes_any_text(server):
    server.answer = "One\u2028two"
    pieces = stream(connect(server))
    assert (joined(pieces), [piece.logprobs for piece in pieces if piece.text]) == (server.answer, [()])


@pytest.mark.parametrize("page", [[1], {"data": 7}, {"data": [{}]}])
def test_something_else_at_the_address_is_said_plainly(server, page):
    server.pages["/v1/models"] = page
    with pytest.raises(ModelError, match=r"not OpenAI's format\. Check --base-url\.$"):
        connect(server)


@pytest.mark.slow
def test_reasoning_is_shown_folded_and_reaches_no_prompt_lesson_or_export(server, shared_encoder):
    server.deltas = lambda _: [{"content": text} for text in ("<think>", "Secretly", "</think>", "It is 8")]
    with served(base_url=server.url) as app:
        tab = Tab(app)
        turn = tab.api("feedback", tab.api("ask", WARRANTY)["best"]["id"], None, CORRECTION)
        tab.api("feedback", turn["best"]["id"], "up")
        tab.click("conversations", action="open", conversation=turn["conversation_id"])
        assert "Secretly" not in tab.draw()
        tab.click("conversation", action="unfold", id=turn["best"]["id"])
        assert re.search(r"reasoning.*Secretly", tab.draw(), re.DOTALL)
        exported = [exports.export(app.system, name, None) for name in exports.FORMATS]
        assert not re.search("Secretly|think>", str([turn, exported, app.system.lessons(), server.requests]))


@pytest.mark.parametrize("judging", [False, True])
def test_a_run_and_an_experiment_show_a_hung_server_and_stop_at_once(server, monkeypatch, shared_encoder, judging):
    monkeypatch.setattr(connection, "NOTICE_SECONDS", 0)
    system, freed = ReflexionSystem(base_url=server.url, rubric="Be kind."), threading.Event()
    system.ask("Hi")
    server.refuse = lambda request: ("breaks a rule" in str(request)) == judging and freed.wait() and None
    try:
        run = system.ask_stream("Hi")
        stage = "score" if judging else "answer"
        next(e for e in run if isinstance(e, Working) and e.part == stage and "Waiting for" in e.status)
        run.stop()
        assert run.finish().answer == ("Twelve months." if judging else "")

        experiment = Experiment(system, "set", tasks.read_tasks(Path("facts"))[:1], Plan(stop="judge"))
        runner = threading.Thread(target=experiment.run)
        runner.start()
        until(lambda: "Waiting for" in experiment.status)
        experiment.stopped = True
        until(lambda: not runner.is_alive())
    finally:
        freed.set()


def test_the_blank_that_a_server_sends_before_it_has_read_the_prompt_is_no_token():
    reply = Reply(0, start="", limit=None, opened=False)
    assert [reply.take({"delta": {"content": text}}).tokens for text in ("\n", "Yes", "\n")] == [0, 1, 1]
