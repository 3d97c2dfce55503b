"""A served page: who gets which data, the limits, and the HTTP endpoints."""

import contextlib
import hashlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from reflexion_ui import ReflexionError, ReflexionSystem, models
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.files.tables import Row
from reflexion_ui.server import identity, quotas, sessions
from reflexion_ui.server.sessions import visitor
from reflexion_ui.system.exports import export
from reflexion_ui.system.importing import teach_rows
from reflexion_ui.ui.actions import CLICKS
from tests.conftest import CORRECTION, REWORDED, WARRANTY, served, until
from tests.encoders import WordEncoder
from tests.web import Refused, Tab


@pytest.fixture
def public(model, request):
    with served(public=True, parallel=getattr(request, "param", None)) as app:
        yield app


@pytest.fixture
def everyone(system):
    with contextlib.closing(sessions.Sessions(system)) as opened:
        yield opened


@pytest.mark.slow
def test_the_endpoints_do_the_main_job_on_the_owners_data(model):
    with served() as app:
        client = Client(app.url, verbose=False)
        assert set(client.view_api(return_format="dict")["named_endpoints"]) == {
            "/ask",
            "/feedback",
            "/not_for",
            "/lessons",
            "/erase",
        }
        turn = client.predict(WARRANTY, api_name="/ask")
        assert "37" in client.predict(turn["best"]["id"], comment=CORRECTION, api_name="/feedback")["answer"]
        assert client.predict(REWORDED, expected="37", api_name="/ask")["best"]["score"]["passed"]
        assert [lesson["text"] for lesson in client.predict(api_name="/lessons")] == [CORRECTION]
        with pytest.raises(AppError, match="no method 'guess'"):
            client.predict("Hi", method="guess", api_name="/ask")
        assert Tab(app).api("lessons")[0]["id"] == ReflexionSystem().lessons()[0].id
        for through in ({"X-Forwarded-For": "127.0.0.2"}, {"Host": "demo.test"}):
            assert Tab(app, headers=through).api("lessons") == []
        client.predict(app.system.lessons()[0].id, api_name="/erase")
        assert app.system.curation.all() == {}


@pytest.mark.slow
def test_a_client_is_a_visitor_by_its_token_or_else_by_its_session(public):
    public.system.teach("Mine?", "Yes.")
    first, again, other = (
        Client(public.url, headers=headers, verbose=False) for headers in [{"X-Visitor-Token": "t" * 32}] * 2 + [{}]
    )
    first.predict(first.predict(WARRANTY, api_name="/ask")["best"]["id"], comment=CORRECTION, api_name="/feedback")
    assert [len(client.predict(api_name="/lessons")) for client in (again, other)] == [1, 0]
    with pytest.raises(Refused, match="no visitor token"):
        Tab(public, token="short").api("lessons")


@pytest.mark.slow
def test_no_handler_reaches_another_persons_data(public, tmp_path):
    (tmp_path / "secret.txt").write_text("Quokka.")
    owner = public.system
    turn = owner.feedback(owner.ask("Quokka?", documents=[tmp_path / "secret.txt"]).best.id, comment="Quokka!")
    teach_rows(owner, [Row("row", "Wombat?", "Yes.")])
    ids = {
        "conversation": turn.conversation_id,
        "turn": turn.id,
        "attempt": turn.best.id,
        "lesson": owner.lessons()[0].id,
        "by": owner.lessons()[0].id,
        "document": owner.documents()[0].id,
    }
    before = {path: path.read_bytes() for path in owner.store.folder.rglob("*.json")}
    tab, seen = Tab(public), ""
    rest = {"rating": "down", "title": "x", "reach": "always", "question": "x", "text": "x", "source": "x"}
    rest |= {"comment": "x", "replaces": "", "given": "x", "id": turn.conversation_id}
    rest |= {"on": "true"}
    for action in [*CLICKS, "download"]:
        seen += str(tab.click("conversations", action=action, **ids, **rest)) + tab.draw()
    for action in (
        "save",
        "reach",
        "pin",
        "publish",
        "disable",
        "delete",
        "restore",
        "erase",
        "affirm",
        "keep_both",
        "split",
        "recheck",
    ):
        seen += str(tab.click("lessons", action=action, **ids, **rest))
    seen += str(tab.click("imported", action="undo_import", id=owner.imports.all()[0].id))
    for call in [("feedback", turn.best.id, "up"), ("ask", "Hi", turn.conversation_id)]:
        with pytest.raises(Refused, match="There is no"):
            tab.api(*call)
    assert "Quokka" not in seen
    assert tab.http.get(f"/gradio_api/file={owner.store.folder / 'lessons.json'}").status_code == 403
    assert {path: path.read_bytes() for path in owner.store.folder.rglob("*.json")} == before


@pytest.mark.slow
def test_the_named_login_is_the_owner_and_no_secret_reaches_the_page(model):
    ReflexionSystem().teach("Mine?", "Yes.")
    with served(auth="ann:hunter2,owner:pw", owner="ann", api_key="sk-hunter2") as app:
        ann, other = Tab(app, login=("ann", "hunter2")), Tab(app, login=("owner", "pw"))
        assert [len(tab.api("lessons")) for tab in (ann, other)] == [1, 0]
        assert "hunter2" not in other.http.get("/config").text + other.draw()
        with pytest.raises(Refused):
            Tab(app, login=("ann", "wrong")).api("lessons")


@pytest.mark.parametrize(
    ("given", "message"), [({"auth": "ann"}, "password"), ({"auth": "a:b", "owner": "c"}, "no such")]
)
def test_faulty_logins_are_refused(given, message):
    with pytest.raises(ReflexionError, match=message):
        identity.logins(Settings.load(**given))


@pytest.mark.parametrize(
    ("name", "lasts", "who"), [("author", 60, None), ("owner", 60, "hub:7"), ("author", -60, "anonymous:")]
)
def test_on_a_space_its_author_is_the_owner_while_signed_in(monkeypatch, name, lasts, who):
    for variable, value in {"SPACE_ID": "author/demo", "SPACE_AUTHOR_NAME": "author", "OAUTH_CLIENT_ID": "x"}.items():
        monkeypatch.setenv(variable, value)
    signed = {"userinfo": {"preferred_username": name, "sub": "7"}, "expires_at": time.time() + lasts}
    inner = SimpleNamespace(scope={"session": {"oauth_info": signed}})
    request = SimpleNamespace(request=inner, headers={"x-visitor-token": "t" * 32})
    found = identity.visitor(request, Settings.load(), public=True)
    assert found is None if who is None else found.startswith(who)
    monkeypatch.setenv("SPACE_CREATOR_USER_ID", "7")  # as in an organisation's Space
    assert (identity.visitor(request, Settings.load(), public=True) is None) == (lasts > 0)
    assert identity.visitor(request, Settings.load(owner="another"), public=True) is not None


def test_published_lessons_reach_every_visitor_at_once_and_are_read_only(system):
    ann, bo = visitor(system, "ann").system, visitor(system, "bo").system
    turn = system.feedback(system.ask(WARRANTY).best.id, comment=CORRECTION)
    (lesson,) = system.lessons()
    assert ann.recall(REWORDED) == []
    with system.memory.editing() as editor:
        editor.change(lesson.id, published=True)
    answered = ann.ask(REWORDED)
    assert "37" in answered.answer
    assert turn.conversation_id not in answered.model_dump_json()
    with pytest.raises(ReflexionError, match="no lesson"):
        ann.forget(lesson.id)

    ann.feedback(ann.ask(WARRANTY).best.id, comment="No, it's 50 months.")
    assert [[one.text for one in who.recall(WARRANTY)] for who in (ann, bo, system)] == [
        ["No, it's 50 months."],
        [CORRECTION],
        [CORRECTION],
    ]
    system.forget(lesson.id)
    assert bo.recall(WARRANTY) == []


def test_a_visitor_changes_their_own_options_within_the_owners_limits(system):
    ann = visitor(system, "ann").system
    ann.preferences.change(max_attempts=2, temperature=1, model="other", base_url="http://elsewhere")
    with pytest.raises(ReflexionError, match="limit for max tokens on this server is 384"):
        ann.preferences.change(max_tokens=8000)
    system.preferences.change(max_attempts=1)
    again = visitor(system, "ann").system
    assert (again.options.temperature, again.options.max_attempts, system.options.temperature) == (1, 1, 0.3)
    assert set(again.store.values("settings")) == {"max_attempts", "temperature"}


@pytest.mark.slow
def test_each_limit_is_named_when_it_refuses_and_a_full_visitor_can_still_vote(public, monkeypatch):
    monkeypatch.setattr(quotas, "REQUESTS_A_MINUTE", 3)
    tab = Tab(public)
    with pytest.raises(Refused, match="20,001 characters, and the limit is 20,000"):
        tab.api("ask", "x" * 20_001)
    turn = tab.api("ask", "Hi")
    monkeypatch.setattr(quotas, "STORAGE", 100)
    with pytest.raises(Refused, match="Your data has reached the limit"):
        tab.api("ask", "Hi")
    assert tab.api("feedback", turn["best"]["id"], "up")["best"]["score"]["value"] == 10
    tab.api("lessons")
    with pytest.raises(Refused, match=r"3 requests a minute. Wait \d+ seconds"):
        tab.api("lessons")
    assert Tab(public).api("lessons") == []
    with pytest.raises(ReflexionError, match="limit is 5 MB"):
        visitor(public.system, "ann").admit(adds=6 * 2**20)


@pytest.mark.slow
@pytest.mark.parametrize("public", [1], indirect=True)
def test_a_closed_tab_frees_the_model_for_the_next_in_line(public, model):
    model.answers("Hold [wait] on")
    gone, waiting = Tab(public), Tab(public)
    gone.click("conversation", action="example", question="First")
    until(lambda: model.prompts["actor"])
    waiting.click("conversation", action="example", question="Second")
    first, second = public.sessions._open.values()
    until(
        lambda: [run for run in second.system.chats.runs() if run.working and run.working.title == "Number 1 in line"]
    )
    first.seen -= sessions.GRACE_SECONDS
    assert "12 months" in waiting.draw()
    assert [(turn.answer, turn.best.finish) for turn in first.system.store.turns()] == [("Hold", "interrupted")]


@pytest.mark.slow
def test_a_client_that_leaves_an_endpoint_gives_up_its_place(public, model):
    model.answers("Hold [wait] on")
    (number,) = (key for key, fn in public.fns.items() if fn.api_name == "ask")
    with contextlib.closing(Tab(public).messages(number, ["Hi", *[None] * 5])) as messages:
        next(messages)
        until(lambda: model.prompts["actor"])
    assert until(lambda: not public.system.engine.busy)


def test_strangers_cannot_take_the_places_of_logins_and_keys(everyone, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_OPEN", 1)
    everyone.of("anonymous:a")
    with pytest.raises(ReflexionError, match="which is its limit"):
        everyone.of("anonymous:b")
    assert [everyone.of(name).system.lessons() for name in ("login:bo", "key:shop")] == [[], []]


def test_only_anonymous_data_expires_and_only_after_a_long_absence(system, everyone, monkeypatch):
    def folders():
        return sorted(path.name.split("-")[0] for path in system.store.folder.parent.iterdir())

    everyone.of(identity.anonymous("a" * 32)).system.ask("Hi")
    visitor(system, "login:bo").system.teach("Kept?", "Yes.")
    monkeypatch.setattr(sessions, "IDLE_SECONDS", 0)
    everyone.sweep()
    assert folders() == ["anonymous", "login", "owner"]
    monkeypatch.setattr(sessions, "EXPIRY_DAYS", 0)
    everyone.sweep()
    assert folders() == ["login", "owner"]


@pytest.mark.slow
def test_fifty_visitors_at_once_lose_nothing_and_cross_nothing(model, monkeypatch):
    def visit(number):
        tab, conversation = Tab(app), None
        for turn in range(20):
            asked = tab.api("ask", f"Visitor {number}, question {turn}", conversation)
            conversation = asked["conversation_id"]
            tab.api("feedback", asked["best"]["id"], "down" if turn % 10 == 1 else "up")
        return tab.token

    monkeypatch.setattr(models, "load_encoder", lambda *_: WordEncoder())
    with served(public=True) as app:
        tokens = list(ThreadPoolExecutor(50).map(visit, range(50)))
    for number, token in enumerate(tokens):
        system = ReflexionSystem(user=identity.ANONYMOUS + hashlib.sha256(token.encode()).hexdigest())
        turns = system.store.turns()
        assert [turn.question for turn in turns] == [f"Visitor {number}, question {turn}" for turn in range(20)]
        assert [turn.attempts[0].feedback.rating for turn in turns] == (["up", "down"] + ["up"] * 8) * 2
        stored = json.dumps([path.read_text() for path in system.store.folder.rglob("*.json")])
        assert set(re.findall(r"Visitor (\d+)", stored)) == {str(number)}
    assert all(len(set(re.findall(r"Visitor (\d+)", str(prompt)))) == 1 for prompt in model.prompts["actor"])


@pytest.mark.slow
def test_a_visitor_is_told_neither_an_address_nor_the_operators_remedy_nor_a_programmers_text(public, model, caplog):
    model.info = replace(model.info, advice="Update the driver.")
    down = ModelError("The server at http://127.0.0.1:9/v1 does not answer. Check --base-url.")
    model.answers(down, down, KeyError("choices"))
    tab = Tab(public)
    seen = tab.draw()
    with pytest.raises(Refused) as refused:
        tab.api("ask", "Hi")
    for question in ("One", "Two", "word " * 3999):
        model.info = replace(model.info, context=4096 if len(question) < 9 else 256)
        tab.click("conversation", action="example", question=question)
        seen += tab.draw()
    seen += str(refused.value)
    assert [said in seen for said in ("cannot answer at present", "Something went wrong", "Shorten it")] == [True] * 3
    assert [
        hidden for hidden in ("127.0.0.1:9", "--base-url", "--context", "'choices", "driver") if hidden in seen
    ] == []
    assert "--base-url" in caplog.text


def test_a_visitors_archive_comes_back_past_the_upload_limit_and_with_a_setting_above_the_owners(system, tmp_path):
    for number in range(6):
        (tmp_path / f"{number}.txt").write_text("A few more words here. " * 40_000)
        system.attach(tmp_path / f"{number}.txt")
    system.preferences.change(max_tokens=2000, threshold=5)
    (file := tmp_path / "all.json").write_text(export(system, "archive"))
    system.preferences.change(max_tokens=100)
    ann = visitor(system, "ann")
    assert file.stat().st_size > quotas.UPLOAD
    assert [ann.restore(file)["documents"] for _ in range(2)] == [6, 0]
    assert (ann.system.options.max_tokens, ann.system.options.threshold) == (100, 5)


@pytest.mark.slow
def test_logins_without_an_owner_are_told_how_to_reach_the_earlier_data(model, capsys):
    ReflexionSystem().teach("Mine?", "Yes.")
    with served(auth="ann:pw") as app:
        assert "--owner ann" in capsys.readouterr().err
        assert "--owner ann" in Tab(app, login=("ann", "pw")).data_notices()
        remote = Tab(app, login=("ann", "pw"), headers={"X-Forwarded-For": "127.0.0.2"})
        assert "--owner" not in remote.data_notices()


@pytest.mark.slow
def test_a_visitor_refuses_a_lesson_over_http(public):
    public.system.sharing.publish([(lesson := public.system.teach(WARRANTY, "37 months.")).id])
    tab = Tab(public)
    first = tab.api("ask", REWORDED)["best"]
    assert first["saw"]["lessons"] == [lesson.id]
    assert tab.api("not_for", first["id"], lesson.id)["best"]["saw"]["lessons"] == []
