"""The OpenAI-compatible routes, through clients that others wrote."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import openai
import pytest

from reflexion_ui import cli
from reflexion_ui.errors import ModelError
from reflexion_ui.files import training
from reflexion_ui.server import openai_api, queue, quotas
from tests.conftest import CORRECTION, REWORDED, WARRANTY, served, texts, until
from tests.web import routes_served

PLAIN = "reflexion-ui-plain"
OPEN_WEBUI = Path(__file__).parents[1] / "fixtures/open-webui/requests.json"


@pytest.fixture
def app(model, request):
    with routes_served(**getattr(request, "param", {})) as opened:
        yield opened


def client(app, key="none", **more):
    http = openai.DefaultHttpxClient(verify=False)  # loading the certificates would take longer than most tests
    return openai.OpenAI(base_url=f"{app.url}/v1", api_key=key, max_retries=0, http_client=http, **more)


def ask(who, question, model="any", **more):
    messages = [{"role": "user", "content": question}] if isinstance(question, str) else question
    return who.chat.completions.create(model=model, messages=messages, **more)


def text(reply):
    return reply.choices[0].message.content


def pieces(stream):
    return (piece for one in stream for choice in one.choices if (piece := choice.delta.content))


def give(who, reply, **feedback):
    return who.post("/feedback", body={"attempt_id": reply.reflexion["attempt_id"], **feedback}, cast_to=object)


def test_the_main_job_on_loopback_needs_no_key(app):
    owner = client(app)
    assert [owner.models.retrieve(one.id).id for one in owner.models.list()] == ["reflexion-ui", PLAIN]
    first = ask(owner, WARRANTY)
    openai.types.chat.ChatCompletion.model_validate(first.model_dump())
    assert (first.reflexion["outcome"], first.reflexion["score"] > 7, first.choices[0].finish_reason) == (
        "answered",
        True,
        "stop",
    )
    assert first.usage.total_tokens == first.usage.prompt_tokens + first.usage.completion_tokens > 0
    assert "37" in give(owner, first, comment=CORRECTION)["answer"]
    assert (text(ask(owner, REWORDED)), texts(app.system.lessons())) == ("It is covered for 37 months.", [CORRECTION])
    assert (
        owner.post("/feedback", body={"id": first.id, "comment": ""}, cast_to=object)["attempts"][0]["feedback"] is None
    )


def test_a_stream_never_shows_an_attempt_that_is_withdrawn(app, model, monkeypatch):
    monkeypatch.setattr(openai_api, "KEEP_ALIVE_SECONDS", 0.02)
    app.system.teach(WARRANTY, "37 months")
    model.answers("It is [wait] covered for 99 months.")
    stream = ask(client(app), WARRANTY, stream=True, stream_options={"include_usage": True})
    model.released.set()
    *chunks, usage = (openai.types.chat.ChatCompletionChunk.model_validate(one.model_dump()) for one in stream)
    assert "".join(one.choices[0].delta.content or "" for one in chunks) == "It is covered for 37 months."
    assert (chunks[-1].choices[0].finish_reason, usage.choices, usage.usage.total_tokens > 0) == ("stop", [], True)
    turn, attempt = app.system.chats.attempt(chunks[0].reflexion["attempt_id"])
    assert ("99" in turn.attempts[0].text, attempt) == (True, turn.best)


@pytest.mark.parametrize(
    ("app", "name", "is_taught"),
    [
        ({}, "any", False),
        ({"max_attempts": 1}, "any", True),
        ({"auto_retry": False}, "any", True),
        ({"grounded": True}, PLAIN, True),
    ],
    indirect=["app"],
)
def test_an_answer_that_nothing_can_replace_comes_as_it_is_written(app, model, name, is_taught):
    if is_taught:
        app.system.teach(WARRANTY, "37 months")
    model.answers(" It is [wait] covered for 99 months.")
    stream = ask(client(app, timeout=30), WARRANTY, name, stream=True)
    first = next(stream)
    assert (first.choices[0].delta.role, first.choices[0].delta.content, next(pieces(stream))) == (
        "assistant",
        "It",
        " is",
    )
    model.released.set()
    *rest, last = stream
    assert ("".join(pieces(rest)), last.id, len(model.prompts["actor"])) == (" covered for 99 months.", first.id, 1)
    assert name == PLAIN or (first.reflexion["score"], last.reflexion["score"] is None) == (None, False)


@pytest.mark.parametrize(
    ("app", "question"),
    [
        ({"grounded": True}, "Hello!"),
        ({"auto_retry": True}, WARRANTY),
        ({"rubric": "Be brief."}, WARRANTY),
        ({}, "What is 17 times 23?"),
    ],
    indirect=["app"],
)
def test_an_answer_that_may_yet_be_replaced_comes_whole(app, question):
    assert list(pieces(ask(client(app), question, stream=True))) == [app.system.chats.all()[0].turns[0].answer]


@pytest.mark.parametrize(("first", "attempts"), [("again " * 30, 1), ("", 2)])
def test_what_was_streamed_is_what_is_kept_so_only_an_empty_answer_is_retried(app, model, first, attempts):
    model.answers(first)
    chunks = list(ask(client(app), WARRANTY, stream=True))
    turn, attempt = app.system.chats.attempt(chunks[0].reflexion["attempt_id"])
    assert ("".join(pieces(chunks)), attempt, len(turn.attempts)) == (turn.answer, turn.best, attempts)


@pytest.mark.parametrize("stop", [" covered for", ["s cov", "covered"], ["months. And"], "It", [""]])
def test_a_stream_and_a_whole_reply_end_at_the_same_stop(app, stop):
    streamed = "".join(pieces(ask(client(app), WARRANTY, stop=stop, stream=True)))
    assert streamed == text(ask(client(app), WARRANTY, stop=stop))


@pytest.mark.parametrize("app", [{"system_prompt": "You are Ana.", "rubric": "Sign off."}], indirect=True)
def test_the_plain_model_recalls_scores_and_stores_nothing(app, model):
    app.system.teach(WARRANTY, "37 months")
    size = app.system.store.size()
    said = [("system", "Be kind."), ("user", "Hi"), ("assistant", "Hello."), ("user", WARRANTY)]
    reply = ask(client(app), [{"role": role, "content": content} for role, content in said], PLAIN)
    assert (text(reply), reply.model, reply.usage.completion_tokens) == ("It is covered for 12 months.", PLAIN, 6)
    ((system, *chat),) = [prompt for prompts in model.prompts.values() for prompt in prompts]
    assert (system["content"].startswith("Be kind."), [tuple(one.values()) for one in chat]) == (True, said[1:])
    assert (app.system.store.size(), app.system.chats.all(), app.system.inbox()) == (size, [], [])


@pytest.mark.parametrize("app", [{"public": True, "max_tokens": 2}], indirect=True)
def test_the_plain_model_needs_a_key_and_has_its_limits(app, monkeypatch):
    monkeypatch.setattr(quotas, "REQUESTS_A_MINUTE", 1)
    shop = client(app, app.system.keys.create("shop"))
    with pytest.raises(openai.AuthenticationError):
        ask(client(app), WARRANTY, PLAIN)
    with pytest.raises(openai.BadRequestError, match="20,000"):
        ask(shop, "x" * 20_001, PLAIN)
    assert text(ask(shop, WARRANTY, PLAIN, max_tokens=8000)) == "It is"
    with pytest.raises(openai.RateLimitError):
        ask(shop, WARRANTY, PLAIN)


@pytest.mark.parametrize("app", [{"grounded": True, "review": True, "hand_over": "Ask Ana."}], indirect=True)
def test_a_question_in_open_webui_makes_one_chat_and_one_entry(app):
    shop, requests = client(app, app.system.keys.create("shop")), json.loads(OPEN_WEBUI.read_bytes())
    chat = requests.pop("chat")
    assert (bool(chat["tools"]), list(pieces(shop.chat.completions.create(**chat)))) == (True, ["Ask Ana."])
    replies = {task: text(shop.chat.completions.create(**request)) for task, request in requests.items()}
    assert replies == dict.fromkeys(["title", "follow-ups", "tags"], "It is covered for 12 months.")
    assert [one.question for item in app.system.inbox() for one in item.entries] == [WARRANTY]
    assert len(list(app.system.settings.data_dir.glob("users/*/conversations/*.json"))) == 1


def test_a_greeting_gains_no_empty_question_in_a_prompt_or_an_export(app, model):
    said = [{"role": "assistant", "content": "Hello, how can I help?"}, {"role": "user", "content": "How much is it?"}]
    give(client(app), ask(client(app), said), rating="up")
    system, *chat = model.prompts["actor"][0]
    assert (said[0]["content"] in system["content"], chat, model.prompts["follow_up"]) == (True, said[1:], [])
    assert [row["prompt"] for row in training.sft(app.system.chats.all())] == [said]


def test_a_tools_result_in_the_history_is_read(app):
    call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    said = [
        {"role": "user", "content": WARRANTY},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}], "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "48 months"},
    ]
    assert text(ask(client(app), said)) == "It is covered for 48 months."


def test_history_and_system_message_are_honoured_also_in_a_retry(app, model):
    said = [
        ("system", "Speak like a pirate."),
        ("assistant", "Ahoy."),
        ("user", "I am Ana."),
        ("assistant", "Hello, Ana."),
        ("user", [{"type": "text", "text": "One thing:"}]),
        ("user", WARRANTY),
    ]
    reply = ask(client(app), [{"role": role, "content": content} for role, content in said])
    give(client(app), reply, comment=CORRECTION)
    for prompt in (model.prompts["actor"][0], model.prompts["actor"][-1]):
        assert ("pirate" in prompt[0]["content"], "Ahoy." in prompt[0]["content"]) == (True, True)
        assert [one["content"] for one in prompt[1:3]] == ["I am Ana.", "Hello, Ana."]
        assert f"One thing:\n\n{WARRANTY}" in prompt[3]["content"]


def test_a_history_past_the_context_loses_its_start(app, model):
    long = [{"role": role, "content": f"{n} " + "word " * 200} for n in range(300) for role in ("user", "assistant")]
    ask(client(app), [*long, {"role": "user", "content": WARRANTY}])
    assert (model.prompts["actor"][0][-2]["content"][:3], app.system.store.size() < 50_000) == ("299", True)


def test_length_and_stop_end_an_answer(app):
    cut, stopped = ask(client(app), WARRANTY, max_completion_tokens=2), ask(client(app), WARRANTY, stop=" for")
    assert [(text(one), one.choices[0].finish_reason) for one in (cut, stopped)] == [
        ("It is", "length"),
        ("It is covered", "stop"),
    ]


def test_what_a_plain_reply_can_honour_is_ignored(app):
    tool = {"type": "function", "function": {"name": "f"}}
    offers = {"tools": [tool], "tool_choice": "auto", "functions": [tool["function"]], "function_call": "none"}
    neutral = {"n": 1, "stop": None, "logprobs": False, "response_format": {"type": "text"}, "modalities": ["text"]}
    vendors = {"keep_alive": "5m", "chat_template_kwargs": {}, "repeat_penalty": 1.1, "colour": "red", "max_tokens": -1}
    some_tools = {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [tool]}}}
    for fields in (offers, neutral, vendors, some_tools):
        assert text(ask(client(app), WARRANTY, extra_body=fields)) == "It is covered for 12 months."


def test_what_cannot_be_honoured_gets_a_400_that_names_it(app):
    for name, value in [
        ("tool_choice", "required"),
        ("tool_choice", {"type": "function", "function": {"name": "f"}}),
        ("tool_choice", {"type": "allowed_tools", "allowed_tools": {"mode": "required"}}),
        ("function_call", {"name": "f"}),
        ("response_format", {"type": "json_object"}),
        ("modalities", ["text", "audio"]),
        ("logprobs", True),
        ("n", 2),
        ("temperature", 9),
    ]:
        with pytest.raises(openai.BadRequestError, match=name) as raised:
            ask(client(app), WARRANTY, extra_body={name: value})
        assert (raised.value.param, raised.value.type) == (name, "invalid_request_error")
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]
    for messages in ([], picture, [{"role": "assistant", "content": "Hi"}], [{"role": "chef", "content": "1"}], " "):
        with pytest.raises(openai.BadRequestError):
            ask(client(app), messages)
    for body in (b"{", b"[]", b"\xff", b"[" * 10**5):
        assert httpx.post(f"{app.url}/v1/chat/completions", content=body, trust_env=False).status_code == 400
    with pytest.raises(openai.NotFoundError, match="no such route"):
        client(app).embeddings.create(model="any", input="Hi")
    assert app.system.chats.all() == []


def test_bodies_past_the_limit_are_refused(app):
    with httpx.Client(base_url=app.url, trust_env=False) as http:
        for content in (b" " * 2**21, iter([b" " * 2**19] * 4)):
            refusal = http.post("/v1/chat/completions", content=content)
            assert (refusal.status_code, "1 MB" in refusal.json()["error"]["message"]) == (413, True)


@pytest.mark.slow
def test_beside_the_page_the_routes_answer_and_the_pages_bodies_have_a_limit_too(model):
    with served() as app, httpx.Client(base_url=app.url, trust_env=False) as http:
        assert text(ask(client(app), WARRANTY)) == "It is covered for 12 months."
        assert "".join(pieces(ask(client(app), WARRANTY, stream=True))) == "It is covered for 12 months."
        assert "1 MB" in http.post("/v1/chat/completions", content=b" " * 2**21).text
        assert http.post("/gradio_api/queue/join", json={"data": ["x" * 9 * 2**20]}).status_code == 413
    with served(auth="ann:pw", owner="ann") as app:
        assert text(ask(client(app, app.system.keys.create("shop")), WARRANTY))
        with pytest.raises(openai.AuthenticationError):
            client(app).models.list()


def test_another_sites_page_and_a_proxy_get_nothing_without_a_key(app):
    foreign = [{"Origin": "https://other.test"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}]
    for headers in (
        *foreign,
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.test"},
        {"X-Forwarded-For": "127.0.0.2"},
    ):
        with pytest.raises((openai.AuthenticationError, openai.PermissionDeniedError)):
            ask(client(app, default_headers=headers), WARRANTY)
    assert app.system.chats.all() == []


@pytest.mark.parametrize("app", [{"public": True}, {"auth": "ann:pw", "owner": "ann"}], indirect=True)
def test_keys_are_needed_stored_hashed_and_revoked_at_once(app, capsys):
    with pytest.raises(openai.AuthenticationError, match="needs one of its own keys"):
        client(app).models.list()
    assert cli.main(["keys", "--create", "shop"]) == 0
    key = capsys.readouterr().out.strip()
    assert text(ask(client(app, key), WARRANTY))
    assert not any(key[4:].encode() in path.read_bytes() for path in app.system.settings.data_dir.rglob("*.*"))
    assert cli.main(["keys", "--revoke", "shop"]) == 0
    with pytest.raises(openai.AuthenticationError, match="revoked"):
        ask(client(app, key), WARRANTY)


def test_each_role_of_key_gets_and_teaches_what_it_should(app):
    app.system.teach("When do we open?", "In 3 months")
    shop, other, editor, owner = (
        client(app, app.system.keys.create(str(n), role))
        for n, role in enumerate(["visitor", "visitor", "editor", "owner"])
    )
    assert ["3 months" in text(ask(who, "When do we open?")) for who in (shop, editor, owner)] == [False, False, True]
    reply = ask(shop, WARRANTY)
    with pytest.raises(openai.NotFoundError):
        give(other, reply, rating="up")
    give(shop, reply, comment="No, it's 50 months.")
    assert app.system.inbox() == []
    give(shop, reply, send_in=True)
    assert (app.system.inbox()[0].entries[0].proposal, "50" in text(ask(other, WARRANTY))) == (
        "No, it's 50 months.",
        False,
    )
    give(editor, ask(editor, WARRANTY), comment=CORRECTION)
    assert "37" in text(ask(other, REWORDED))


@pytest.mark.parametrize("app", [{"grounded": True, "review": True, "hand_over": "Ask Ana."}], indirect=True)
def test_a_declined_question_says_so_and_under_review_reaches_the_inbox(app):
    reply = ask(client(app, app.system.keys.create("shop")), WARRANTY)
    assert (text(reply), reply.reflexion["outcome"], reply.reflexion["under_review"]) == ("Ask Ana.", "declined", True)
    assert [(one.by, one.question) for one in app.system.inbox()[0].entries] == [("shop", WARRANTY)]


@pytest.mark.parametrize("app", [{"parallel": 5}], indirect=True)
def test_a_key_has_the_limits_and_waits_in_a_line_that_is_bounded(app, model, monkeypatch):
    monkeypatch.setattr(queue, "LONGEST", 2)
    shop = client(app, app.system.keys.create("shop"))
    with pytest.raises(openai.BadRequestError, match="20,000"):
        ask(shop, "x" * 20_001)
    model.answers(*["Hold [wait] on"] * 5)
    with ThreadPoolExecutor(7) as pool:
        replies = [pool.submit(ask, shop, WARRANTY, max_tokens=8000) for _ in range(7)]
        try:
            until(lambda: len(model.prompts["actor"]) == 5 and len(app.system.engine._queue._waiting) == 2)
            for stream, name in ((False, "any"), (True, "any"), (False, PLAIN)):
                with pytest.raises(openai.RateLimitError, match="line is full"):
                    ask(shop, WARRANTY, name, stream=stream)
        finally:
            model.released.set()
    assert all(text(reply.result()) for reply in replies)
    saw = give(shop, replies[0].result(), rating="up")["best"]["saw"]
    assert saw["settings"]["max_tokens"] == app.system.options.max_tokens


def test_a_reply_names_its_lessons_and_one_can_be_refused(app):
    lesson, owner = app.system.teach(WARRANTY, "37 months."), client(app)
    reply = ask(owner, REWORDED)
    assert reply.reflexion["lessons"] == [lesson.id]
    assert give(owner, reply, not_for=lesson.id)["best"]["saw"]["lessons"] == []
    assert ask(owner, REWORDED).reflexion["lessons"] == []


def test_a_full_key_loses_its_oldest_chats_but_none_with_feedback(app, monkeypatch):
    monkeypatch.setattr(quotas, "STORAGE", 30_000)
    shop = client(app, app.system.keys.create("shop"))
    give(shop, rated := ask(shop, WARRANTY), rating="up")
    oldest, *_ = (ask(shop, f"Question {number}") for number in range(20))
    assert give(shop, rated, rating="up")
    with pytest.raises(openai.NotFoundError):
        give(shop, oldest, rating="up")


@pytest.mark.parametrize("name", ["any", PLAIN])
@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_stops_when_its_client_leaves(app, model, monkeypatch, stream, name):
    monkeypatch.setattr(openai_api, "KEEP_ALIVE_SECONDS", 0.02)
    model.answers("Hold [wait] on")
    if stream:
        ask(client(app), "Hi", name, stream=True).close()
    else:
        with pytest.raises(openai.APITimeoutError):
            ask(client(app, timeout=0.5), "Hi", name)
    assert until(lambda: not app.system.chats.runs() and not app.system.engine.busy)


def test_a_client_that_leaves_its_feedback_gives_up_its_place_and_the_feedback_is_kept(app, model):
    reply = ask(client(app), WARRANTY)
    model.answers("Hold [wait] on")
    with pytest.raises(openai.APITimeoutError):
        give(client(app, timeout=1), reply, comment=CORRECTION)
    assert until(lambda: app.system.lessons() and not app.system.chats.runs() and not app.system.engine.busy)


def test_a_question_that_got_no_answer_is_sent_in_with_a_note(app):
    shop = client(app, app.system.keys.create("shop"))
    with pytest.raises(openai.BadRequestError, match="need send_in"):
        shop.post("/feedback", body={"question": WARRANTY}, cast_to=object)
    shop.post("/feedback", body={"question": WARRANTY, "note": "Call me", "send_in": True}, cast_to=object)
    assert [(one.by, one.question, one.note) for one in app.system.inbox()[0].entries] == [
        ("shop", WARRANTY, "Call me")
    ]


def test_a_lesson_is_erased_by_its_owner_alone(app):
    app.system.sharing.publish([(lesson := app.system.teach(WARRANTY, "37 months")).id])
    with pytest.raises(openai.NotFoundError):
        client(app, app.system.keys.create("shop")).delete(f"/lessons/{lesson.id}", cast_to=object)
    assert client(app).delete(f"/lessons/{lesson.id}", cast_to=object)["deleted"]
    assert app.system.curation.all() == {}


def test_a_failing_model_is_an_error_also_in_a_stream_and_only_the_owner_hears_why(app, model, monkeypatch):
    monkeypatch.setattr(openai_api, "KEEP_ALIVE_SECONDS", 0.02)
    model.answers(ModelError("gpu7 is down."), ["So [wait]", ModelError("gpu7 is down.")])
    with pytest.raises(openai.InternalServerError, match="gpu7"):
        ask(client(app), WARRANTY)
    stream = ask(client(app, app.system.keys.create("shop")), WARRANTY, stream=True)
    model.released.set()
    with pytest.raises(openai.APIError, match="cannot answer at present"):
        list(stream)


@pytest.mark.slow
def test_llm_holds_a_conversation(app, model, tmp_path):
    app.system.teach(WARRANTY, "37 months")
    listed = [{"model_id": "shop", "model_name": "reflexion-ui", "api_base": f"{app.url}/v1"}]
    (tmp_path / "extra-openai-models.yaml").write_text(json.dumps(listed))

    def llm(*arguments):
        command, environment = [sys.executable, "-m", "llm", *arguments], os.environ | {"LLM_USER_PATH": str(tmp_path)}
        return subprocess.run(command, env=environment, input="", capture_output=True, text=True, check=True).stdout

    assert llm("-m", "shop", "-s", "Be kind.", REWORDED) == "It is covered for 37 months.\n"
    assert llm("--continue", "--no-stream", "Who makes the X200 kettle?")
    assert ("Be kind." in model.last("actor"), REWORDED in model.last("actor")) == (True, True)
