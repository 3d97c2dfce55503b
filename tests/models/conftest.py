import pytest

from reflexion_ui.models.remote import connection
from reflexion_ui.models.remote.connection import Connection

IMPORT_TORCH = ("local", "test_real.py")


def pytest_ignore_collect(collection_path, config):
    """The quick tests do not even collect what imports torch."""
    if collection_path.name in IMPORT_TORCH and not config.getoption("all"):
        return True
    return None


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(connection, "PAUSES", (0.01,) * 3)


@pytest.fixture
def requested(monkeypatch):
    """The path of each request to a model's server."""
    paths, exchange = [], Connection._exchange

    def noted(self, client, path, *rest):
        paths.append(path)
        return exchange(self, client, path, *rest)

    monkeypatch.setattr(Connection, "_exchange", noted)
    return paths
