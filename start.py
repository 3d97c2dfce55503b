"""Sets the project up in .venv, if that is still to do, and starts it. It needs nothing but Python.

python start.py [ARGUMENTS]        the page, or any reflexion-ui command
python start.py test [ARGUMENTS]   the tests
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TESTED_TORCH = "torch==2.13.0"


def install(target: str, name: str) -> None:
    wanted = (ROOT / "pyproject.toml").read_bytes()
    done = ROOT / ".venv" / f"installed-{name}.toml"
    if done.exists() and done.read_bytes() == wanted:
        return
    print("Installing into .venv. This happens once, and takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet"]
    has_torch = subprocess.call([PYTHON, "-m", "pip", "show", "--quiet", "torch"], stderr=subprocess.DEVNULL) == 0
    if subprocess.call([*pip, *([] if has_torch else [TESTED_TORCH]), "--editable", target], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above. Mend that, and run this again.")
    done.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("reflexion-ui needs Python 3.11 or newer.")
    if arguments[:1] != ["test"]:
        install(".", "app")
        return run([str(PYTHON), "-m", "reflexion_ui", *arguments])
    install(".[dev]", "tests")
    if not any(map(shutil.which, [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"])):
        subprocess.call([PYTHON, "-m", "playwright", "install", "chromium"])
    os.chdir(ROOT)
    return run([str(PYTHON), "-m", "pytest", *arguments[1:]])


def run(command: list[str]) -> int:
    if os.name != "nt":
        os.execv(command[0], command)  # so that signals reach the program itself
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
