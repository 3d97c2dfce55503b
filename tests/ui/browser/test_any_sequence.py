"""Random sequences of typing, switching, voting, reloading and restarting, held to the person's own account."""

import itertools
import random

import pytest
from playwright.sync_api import expect

from tests.conftest import until

pytestmark = pytest.mark.browser

STEPS = 36


class Person:
    """Knows an attempt only by what the page shows of it. Every question and answer is unique."""

    def __init__(self, app, model, seed):
        self.app, self.page, self.chance = app, app.page, random.Random(seed)
        self.numbers = itertools.count()
        self.chats, self.chat = {}, None
        self.drafts, self.sent, self.votes = {}, {}, {}
        model.answers(*(f"Reply {number}." for number in range(10 * STEPS)))

    def ask(self):
        question = f"Question {next(self.numbers)}?"
        self.app.type("question", question)
        self.chat = self.chat or question
        self.chats.setdefault(self.chat, []).append(question)

    def new_chat(self):
        self.app.button("+ New chat").click()
        expect(self.page.locator(".welcome")).to_be_visible()
        self.chat = None
        self.ask()

    def switch_chat(self):
        self.chat = self.chance.choice(list(self.chats))
        self.app.button(self.chat).click()

    def fold(self):
        if buttons := self.page.locator(".turn > header [data-action$=fold]").all():
            button = self.chance.choice(buttons)
            text = button.inner_text()
            button.click()
            expect(button).not_to_have_text(text)

    def type(self):
        row, word = self._some_row(), f"word{next(self.numbers)};"
        answer, box = row.locator(".text").inner_text(), row.get_by_label("What was wrong or missing?")
        if not box.is_visible():
            row.get_by_role("button", name="Correct", exact=True).click()
        self.drafts.setdefault(answer, box.input_value())  # an earlier comment is filled in, to be edited
        box.press("Control+End")
        self.page.keyboard.type(word)
        self.drafts[answer] += word
        return answer, box

    def send(self):
        answer, box = self.type()
        self.page.keyboard.press("Enter")
        self.sent.setdefault(answer, []).extend(self.drafts.pop(answer).replace("\n", "").split(";")[:-1])
        expect(box).to_be_hidden()
        if self.votes.get(answer) == "up":
            del self.votes[answer]

    def vote(self):
        row, rating = self._some_row(), self.chance.choice(["up", "down"])
        answer, thumb = row.locator(".text").inner_text(), row.locator(f"[data-rating={rating}]")
        self.votes[answer] = None if self.votes.get(answer) == rating else rating
        thumb.click()
        expect(thumb).to_have_attribute("aria-pressed", str(bool(self.votes[answer])).lower())

    def reload(self):
        self.page.reload()

    def restart(self):
        self.app.fall_quiet()  # a request that the restart breaks makes the page reload, and send nothing till then
        self.app.restart_server(max_attempts=1, memory=False)
        self.ask()  # which must go on in the chat that is open

    def check_the_page(self):
        expect(self.page.locator(".question")).to_have_text(self.chats[self.chat])
        until(lambda: not self.app.server.sessions.of(None).jobs.answering)
        (turn,) = (turn for turn in self.app.system.store.turns() if turn.question == self.chats[self.chat][-1])
        expect(self.app.attempts.locator(".text")).to_have_text([attempt.text for attempt in turn.attempts])
        self.app.settle()
        for row in self.page.locator(".attempt").all():
            box, draft = (
                row.get_by_label("What was wrong or missing?"),
                self.drafts.get(row.locator(".text").inner_text()),
            )
            expect(box).to_be_visible(visible=bool(draft))
            if draft:
                expect(box).to_have_value(draft)

    def check_the_store(self):
        chats = self.app.system.chats.all()
        assert {chat.title: [turn.question for turn in chat.turns] for chat in chats} == self.chats
        for attempt in (attempt for chat in chats for turn in chat.turns for attempt in turn.attempts):
            said = "".join(one.comment for one in (attempt.feedback, *attempt.set_aside) if one)
            assert set(said.replace("\n", "").split(";")[:-1]) == set(self.sent.get(attempt.text, []))
            assert (attempt.feedback and attempt.feedback.rating) == self.votes.get(attempt.text)

    def _some_row(self):
        answer = self.chance.choice(self.page.locator(".answer > .text").all_inner_texts())
        return self.page.locator(".attempt", has=self.page.locator(".answer > .text", has_text=answer))


ACTS = "ask new_chat switch_chat switch_chat fold fold type type type send send send vote vote vote"


@pytest.mark.parametrize("seed", [0, 1])
def test_every_acknowledged_input_is_on_the_attempt_that_it_was_meant_for(app, model, seed):
    app.configure(max_attempts=1, memory=False)
    app.visit()
    person = Person(app, model, seed)
    acts = [*person.chance.choices(ACTS.split(), k=STEPS - 3), "reload", "reload", "restart"]
    for act in ["ask", *person.chance.sample(acts, STEPS)]:
        print(act)
        getattr(person, act)()
        person.check_the_page()
    person.check_the_store()
    assert person.sent
