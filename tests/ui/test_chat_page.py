"""The chat-only page, over HTTP."""

import httpx
import pytest

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import InputError
from reflexion_ui.models import Piece
from reflexion_ui.server import Server
from tests.conftest import WARRANTY, until
from tests.web import routes_served


def click(app, token="a" * 32, **body):
    return httpx.post(f"{app.url}/chat", json=body, headers={"X-Visitor-Token": token}, trust_env=False, verify=False)


def ask(app, question, **more):
    chat = click(app, action="ask", question=question, **more).json()["conversation"]
    return until(lambda: not (shown := click(app, action="show", conversation=chat).json())["busy"] and shown)


def test_it_is_off_unless_asked_for(model):
    with routes_served() as app:
        refusals = [httpx.get(f"{app.url}/chat", trust_env=False), click(app, action="ask", question="Hi")]
    assert [(one.status_code, "--chat-page" in one.text) for one in refusals] == [(404, True)] * 2


def test_even_on_loopback_it_gets_only_what_is_published_and_no_other_visitors_chat(model):
    with routes_served(chat_page=True) as app:
        lesson = app.system.teach(WARRANTY, "37 months")
        assert "37 months" not in (first := ask(app, WARRANTY))["html"]
        app.system.sharing.publish([lesson.id])
        assert "37 months" in ask(app, WARRANTY)["html"]
        assert WARRANTY not in click(app, "b" * 32, action="show", conversation=first["conversation"]).text
        assert [click(app, "short", action="show").status_code, click(app, action="publish").status_code] == [400, 400]


def test_it_says_what_a_stalled_model_is_waiting_for(model):
    def stalled(*_, **__):
        while not model.released.wait(0.02):
            yield Piece(status="Waiting for the model's server: 9 s")

    model.stream = stalled
    with routes_served(chat_page=True) as app:
        chat = click(app, action="ask", question="Hi").json()["conversation"]
        until(lambda: "server: 9 s" in click(app, action="show", conversation=chat).json()["html"])
        model.released.set()


def test_a_page_from_before_review_was_turned_on_is_not_reviewed(model):
    with routes_served(chat_page=True, review=True, grounded=True) as app:
        ask(app, "Do you ship to France?")
        ask(app, WARRANTY, told_of_review=True)
        assert [item.question for item in app.system.inbox()] == [WARRANTY]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"embed_in": "shop.example"}, "cannot use 'shop.example'"),
        ({"embed_in": "https://shop.example/help"}, "without a path"),
        ({"embed_in": "https://shop.example; script-src *"}, "cannot use"),
        ({"auth": "ann:pw", "editors": "ann, bob"}, "--editors names 'bob'"),
        ({"editors": "bo"}, "--auth has no such login"),
    ],
)
def test_a_wrong_site_or_editor_is_named_at_the_start(model, settings, cause):
    with pytest.raises(InputError, match=cause):
        Server(Settings.load(**settings))
