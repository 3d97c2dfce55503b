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
        self.chats, self.chat, self.question = {}, None, None
        self.drafts, self.sent, self.votes = {}, {}, {}
        model.answers(*(f"Reply {number}." for number in range(10 * STEPS)))

    def ask(self):
        self.question = f"Question {next(self.numbers)}?"
        self.app.type("question", self.question)
        self.chat = self.chat or self.question
        self.chats.setdefault(self.chat, []).append(self.question)

    def new_chat(self):
        self.app.button("+ New chat").click()
        expect(self.page.locator(".welcome")).to_be_visible()
        self.chat = None
        self.ask()

    def switch_chat(self):
        self.chat = self.chance.choice(list(self.chats))
        self.question = self.chats[self.chat][-1]
        self.app.button(self.chat).click()

    def select_turn(self):
        self.question = self.chance.choice(self.chats[self.chat])
        asked = self.page.locator(".question", has_text=self.question)  # other turns may quote it in a lesson
        self.page.locator(".turn", has=asked).locator("[data-action=select]").click()

    def pick_attempt(self):
        row = self._some_row()
        row.locator("[data-action=correct]").click()
        answer = row.locator(".text").inner_text()
        assert self._target() == answer
        if answer not in self.drafts and self.app.box("comment").input_value():  # filled in, to be edited
            self.drafts[answer] = self.app.box("comment").input_value()

    def type(self):
        answer, word = self._target(), f"word{next(self.numbers)};"
        self.app.box("comment").press("Control+End")
        self.page.keyboard.type(word)
        self.drafts[answer] = self.drafts.get(answer, "") + word

    def send(self):
        self.type()
        answer = self._target()
        self.page.keyboard.press("Enter")
        self.sent.setdefault(answer, []).extend(self.drafts.pop(answer).replace("\n", "").split(";")[:-1])
        expect(self.page.locator("#board")).to_contain_text(self.sent[answer][-1])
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
        self.app.restart_server(max_attempts=1, memory=False)
        self.ask()  # which must go on in the chat that is open

    def check_the_page(self):
        expect(self.page.locator("#correction header")).to_contain_text(self.question)
        until(lambda: not self.app.server.sessions.of(None).jobs.answering)
        (turn,) = (turn for turn in self.app.system.store.turns() if turn.question == self.question)
        expect(self.app.attempts.locator(".text")).to_have_text([attempt.text for attempt in turn.attempts])
        self.app.settle()
        expect(self.page.locator(".question")).to_have_text(self.chats[self.chat])
        expect(self.app.box("comment")).to_have_value(self.drafts.get(self._target(), ""))

    def check_the_store(self):
        chats = self.app.system.chats.all()
        assert {chat.title: [turn.question for turn in chat.turns] for chat in chats} == self.chats
        for attempt in (attempt for chat in chats for turn in chat.turns for attempt in turn.attempts):
            said = "".join(one.comment for one in (attempt.feedback, *attempt.set_aside) if one)
            assert set(said.replace("\n", "").split(";")[:-1]) == set(self.sent.get(attempt.text, []))
            assert (attempt.feedback and attempt.feedback.rating) == self.votes.get(attempt.text)

    def _target(self):
        return self.page.locator("#correction [data-part=about]").inner_text().split("”")[0].strip("“")

    def _some_row(self):
        return self.app.attempts.nth(self.chance.randrange(self.app.attempts.count()))


ACTS = "ask new_chat switch_chat switch_chat select_turn pick_attempt type type type send send send vote vote vote"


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
