"""With no login, only the owner's own programs and page are the owner."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from reflexion_ui.server import web
from tests.conftest import served, until
from tests.ports import free_port
from tests.web import Tab

pytestmark = pytest.mark.slow

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
needs_nginx = pytest.mark.skipif(not NGINX and not os.environ.get("CI"), reason="needs nginx")
needs_two_users = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")
CONFIGURATION = """daemon off; pid {folder}/pid; error_log stderr; {user} events {{}}
http {{
  access_log off; client_max_body_size 0; {temporary}
  server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {to}; {more} }} }}
}}"""


@contextlib.contextmanager
def nginx(to, more="", as_the_owner=False):
    """Its address. Started by root, its workers are another user."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        user = "user root;" if as_the_owner and os.geteuid() == 0 else ""
        text = CONFIGURATION.format(folder=folder, user=user, temporary=temporary, port=port, to=to, more=more)
        (file := Path(folder, "nginx.conf")).write_text(text)
        with subprocess.Popen([NGINX, "-c", file]) as process:
            try:
                until(lambda: listens(port))
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def app(model):
    with served() as opened:
        opened.system.teach("Mine?", "Yes.")
        yield opened


def tab_at(url, app, **headers):
    return Tab(SimpleNamespace(url=url, fns=app.fns, blocks=app.blocks), headers=headers)


@needs_nginx
@pytest.mark.parametrize(
    "proxy",
    [
        {},
        {"as_the_owner": True, "more": "proxy_http_version 1.0;"},
        pytest.param({"more": "proxy_http_version 1.1;"}, marks=needs_two_users),
    ],
    ids=["bare", "told by its protocol", "told by its user"],
)
def test_a_program_behind_nginx_is_a_visitor_and_the_owner_needs_no_login(app, proxy):
    with nginx(app.url, **proxy) as url:
        tab = tab_at(url, app)
        assert (tab.api("lessons"), "through a proxy" in tab.data_notices()) == ([], True)
        assert httpx.get(f"{url}/v1/models", trust_env=False).status_code == 401
        assert httpx.get(f"{app.url}/v1/models", trust_env=False).status_code == 200
        assert len(Tab(app, headers={"Origin": app.url}).api("lessons")) == 1


@needs_nginx
def test_a_browser_is_told_by_its_origin_whoever_runs_the_proxy(app):
    with nginx(app.url, "proxy_http_version 1.1;", as_the_owner=True) as url:
        assert tab_at(url, app, Origin=url).api("lessons") == []


def test_a_visitor_that_nobody_expected_has_a_limit_on_uploads(model, monkeypatch):
    monkeypatch.setattr(web, "LARGEST_UPLOAD", 1000)
    with served() as app:
        tabs = Tab(app), Tab(app, headers={"X-Forwarded-For": "127.0.0.2"})
        replies = [tab.http.post("/gradio_api/upload", files={"files": ("a.txt", b"x" * 2000)}) for tab in tabs]
    assert [reply.status_code for reply in replies] == [200, 413]
