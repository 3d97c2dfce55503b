"""Many people and programs at once, on a server that is killed again and again."""

import contextlib
import itertools
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from reflexion_ui import ReflexionSystem
from reflexion_ui.server import identity
from tests.conftest import until
from tests.ports import free_port

CLIENTS, KILLS = 200, 3
SERVE = """
import sys
from reflexion_ui import cli, models
from tests.fakes import WordEncoder
models.load_encoder = lambda *_: WordEncoder()
cli.main(sys.argv[1:])
"""


class Client:
    """It notes only what the server has acknowledged. A full queue is the one refusal that it puts up with."""

    def __init__(self, number, url, user, headers):
        self.number, self.user = number, user
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
        self.asked, self.corrected, self.sent_in = set(), {}, set()

    def run(self, stopped, last_round):
        for count in itertools.count():
            if stopped.is_set() or (last_round.is_set() and self.sent_in):
                return self.http.close()
            with contextlib.suppress(httpx.TransportError, BlockingIOError):
                self.visit(f"Visitor {self.number}, question {count}")
            stopped.wait(10)

    def post(self, path, **body):
        reply = self.http.post(path, json=body)
        if "Your feedback is saved" in reply.text:  # though no reflection could follow
            return None
        if "line is full" in reply.text:
            raise BlockingIOError
        return reply.raise_for_status().json()


class Program(Client):
    def visit(self, question):
        attempt = self.post("/v1/chat/completions", messages=[{"role": "user", "content": question}])["id"]
        self.asked.add(question)
        self.post("/v1/feedback", id=attempt, better_answer=f"As told to {question}", send_in=True)
        self.corrected[question] = f"As told to {question}"
        self.sent_in.add(question)


class Person(Client):
    def visit(self, question):
        shown = self.post("/chat", action="ask", question=question)
        self.asked.add(question)
        while shown["busy"]:
            time.sleep(2)
            shown = self.post("/chat", action="show", conversation=shown["conversation"])
        assert set(re.findall(r"Visitor (\d+)", shown["html"])) == {str(self.number)}
        if turn := re.search(r'"send_in" data-turn="(\w+)"', shown["html"]):
            self.post("/chat", action="send_in", turn=turn[1], conversation=shown["conversation"])
            self.sent_in.add(question)


@pytest.mark.slow
def test_nothing_acknowledged_is_lost_and_nothing_is_crossed(server, shared_encoder):
    port, owner, stopped, clients = free_port(), ReflexionSystem(), threading.Event(), []
    url = f"http://127.0.0.1:{port}"
    last_round = threading.Event()  # those who have been served then leave the line to the rest
    for number in range(0, CLIENTS, 2):
        secret, token = owner.keys.create(str(number)), f"{number:x>32}"
        user, _ = identity.holder(owner.keys.find(secret))
        clients.append(Program(number, url, user, {"Authorization": f"Bearer {secret}"}))
        clients.append(Person(number + 1, url, identity.anonymous(token), {"X-Visitor-Token": token}))

    def sent():
        return sum(len(client.sent_in) for client in clients)

    command = [sys.executable, "-c", SERVE, "serve", "--public", "--chat-page", f"--port={port}"]
    with ThreadPoolExecutor(CLIENTS) as pool:
        visits = [pool.submit(client.run, stopped, last_round) for client in clients]
        try:
            for life in range(KILLS + 1):
                with subprocess.Popen([*command, f"--base-url={server.url}"], stdout=subprocess.DEVNULL) as app:
                    try:
                        enough = sent() + CLIENTS // 4
                        until(lambda n=enough: sent() >= n or any(one.done() for one in visits), 300)
                        if life == KILLS:
                            last_round.set()
                            until(lambda: all(one.done() for one in visits), 300)
                    finally:
                        app.kill()
        finally:
            stopped.set()
    assert [visit.result() for visit in visits] == [None] * CLIENTS

    inbox = {entry.question for item in owner.triage.items(most_new=0) for entry in item.entries}
    for client in clients:
        system = ReflexionSystem(user=client.user)
        turns = {turn.question: turn for turn in system.store.turns()}
        assert (client.asked - turns.keys(), client.sent_in - inbox) == (set(), set())
        assert {question: turns[question].answer for question in client.corrected} == client.corrected
        stored = " ".join(path.read_text() for path in system.store.folder.rglob("*.json"))
        assert (set(re.findall(r"Visitor (\d+)", stored)), system.store.damaged_files()) == ({str(client.number)}, [])
    assert max(len(set(re.findall(r"Visitor (\d+)", str(request)))) for request in server.requests) == 1
