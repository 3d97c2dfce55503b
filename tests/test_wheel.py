import ast
import os
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import CORRECTION, REWORDED, WARRANTY
from tests.ports import free_port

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


@pytest.mark.slow
def test_the_wheel_is_whole_and_runs_the_main_job_outside_the_checkout(server, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    source = [path for path in (ROOT / "reflexion_ui").rglob("*.*") if path.is_file() and path.suffix != ".pyc"]
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(ROOT).as_posix() for path in source}

    installed = tmp_path / "installed"
    subprocess.run([*pip, "install", "--no-deps", "--target", installed, wheel], check=True)
    command = [sys.executable, "-c", MAIN_JOB, installed, server.url, str(free_port())]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, text=True)
    assert printed.splitlines()[-2:] == [CORRECTION, "200"]


def imported_packages():
    """The top-level packages that the wheel's modules import."""
    nodes = [node for path in (ROOT / "reflexion_ui").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules}


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needs = [*project["dependencies"], *project["optional-dependencies"]["games"]]
    declared = {canonicalize_name(Requirement(need).name) for need in needs}
    imported = imported_packages() - sys.stdlib_module_names - {"reflexion_ui"}
    sources = packages_distributions()
    undeclared = {name for name in imported if not declared & {*map(canonicalize_name, [name, *sources.get(name, [])])}}
    assert undeclared == {"spaces"}  # a Space installs its own, and only there is it imported


def test_no_module_of_the_wheel_imports_evals():
    assert "evals" not in imported_packages()


@pytest.mark.slow
def test_the_page_imports_no_measuring_module():
    script = "import sys; from reflexion_ui.ui import launch; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())
    from_bench = {name.split(".")[2] for name in loaded if name.startswith("reflexion_ui.bench.")}
    assert from_bench == {"comparison", "experiment", "results", "statistics", "tasks"}  # the Experiments tab
    assert "reflexion_ui.models.local.baseline" not in loaded
