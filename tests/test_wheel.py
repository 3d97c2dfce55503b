import os
import subprocess
import sys
import zipfile
from pathlib import Path

from reflexion_ui.bench.startup import free_port
from tests.conftest import CORRECTION, REWORDED, WARRANTY

ROOT = Path(__file__).parent.parent
MAIN_JOB = f"""
import sys, urllib.request
import reflexion_ui
from reflexion_ui import ui
from reflexion_ui.server import Server

assert reflexion_ui.__file__.startswith(sys.argv[1])
with reflexion_ui.ReflexionSystem(base_url=sys.argv[2]) as system:
    system.feedback(system.ask({WARRANTY!r}).best.id, comment={CORRECTION!r})
    print(system.ask({REWORDED!r}).lessons[0].text)
    app = ui.launch(Server(system.settings), port=int(sys.argv[3]))
    print(urllib.request.urlopen(app.local_url).status)
"""


def test_the_wheel_is_whole_and_runs_the_main_job_outside_the_checkout(server, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    source = [path for path in (ROOT / "reflexion_ui").rglob("*.*") if path.suffix != ".pyc"]
    assert {path.relative_to(ROOT).as_posix() for path in source} <= set(zipfile.ZipFile(wheel).namelist())

    installed = tmp_path / "installed"
    subprocess.run([*pip, "install", "--no-deps", "--target", installed, wheel], check=True)
    command = [sys.executable, "-c", MAIN_JOB, installed, server.url, str(free_port())]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, text=True)
    assert printed.splitlines()[-2:] == [CORRECTION, "200"]
