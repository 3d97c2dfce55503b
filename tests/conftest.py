import contextlib
import os
import time

import pytest

from reflexion_ui import ReflexionSystem, models, ui
from reflexion_ui.core.settings import Settings
from reflexion_ui.server import Server
from tests.encoders import RecordedEncoder
from tests.fakes import FakeServer, ScriptedModel
from tests.ports import free_port

WARRANTY = "What is the warranty on the X200?"
REWORDED = "How long is the X200 covered for?"
CORRECTION = "No, it's 37 months."
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

load_encoder = models.load_encoder


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow tests, and those on real models")
    parser.addoption("--record", action="store_true", help="add the real embedder's vectors for new sentences")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("all"):
        slow = [item for item in items if any(map(item.get_closest_marker, ("browser", "real", "slow")))]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@contextlib.contextmanager
def served(**settings):
    """The page on loopback. Its `url` and the owner's `system` come with it."""
    with contextlib.closing(Server(Settings.load(**settings))) as server:
        port = free_port()
        app = ui.launch(server, port)
        app.url, app.system, app.sessions = f"http://127.0.0.1:{port}", server.owner, server.sessions
        try:
            yield app
        finally:
            app.close(verbose=False)


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def correct(system, question, comment):
    first = system.ask(question, max_attempts=1).best
    system.feedback(first.id, comment=comment)
    return first.id


def texts(lessons):
    return [lesson.text for lesson in lessons]


@pytest.fixture(scope="session")
def real_encoder():
    return load_encoder(Settings.model_construct(), lambda *_: None)


@pytest.fixture(scope="session")
def recorded_encoder(request):
    records = request.config.getoption("record")
    if records and hasattr(request.config, "workerinput"):
        pytest.exit("Record in one process: add -n0.")
    recorded = RecordedEncoder(request.getfixturevalue("real_encoder") if records else None)
    yield recorded
    if records:
        recorded.save()


@pytest.fixture
def encoder(request):
    is_real = any(map(request.node.get_closest_marker, ("real", "browser")))
    return request.getfixturevalue("real_encoder" if is_real else "recorded_encoder")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test reads or writes the person's own settings, data or cache."""
    for name in [name for name in os.environ if name.startswith("REFLEXION_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REFLEXION_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("REFLEXION_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def shared_encoder(monkeypatch, encoder):
    monkeypatch.setattr(models, "load_encoder", lambda *_: encoder)


@pytest.fixture
def model(monkeypatch, shared_encoder):
    scripted = ScriptedModel()
    monkeypatch.setattr(models, "load_model", lambda *_: scripted)
    yield scripted
    scripted.released.set()


@pytest.fixture
def system(model):
    with ReflexionSystem() as opened:
        yield opened


@pytest.fixture
def server():
    with FakeServer() as running:
        yield running
        running.shutdown()
