"""Sets the project up in .venv, if that is still to do, and starts it. It needs nothing but Python.

python start.py [ARGUMENTS]              the page, or any reflexion-ui command
python start.py test [ARGUMENTS]         the quick tests
python start.py test --all [ARGUMENTS]   those, and the slow ones, such as in a browser and on real chat models
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TESTED_TORCH, ITS_NEWEST_PYTHON = "torch==2.13.0", (3, 14)
CUDA_INDEX = "https://download.pytorch.org/whl/"


def obstacle(system: str, macos: str) -> str:
    """Why nothing can be installed for this Python, whose platform is `system`."""
    if macos and system.endswith("x86_64"):
        return "PyTorch has no build for Intel Macs. On Apple silicon, run this with a Python built for arm64."
    if macos and int(macos.split(".")[0]) < 14:
        return "PyTorch and bitsandbytes have no build for this macOS. Update to macOS 14 or newer."
    if system == "win-arm64":
        return "PyTorch has no build for Windows on Arm. Run this with a Python built for x64, or under WSL."
    if not system.endswith(("x86_64", "amd64", "aarch64", "arm64")):
        return f"PyTorch has no build for {system}. Use a 64-bit Python on x86 or Arm."
    return ""


def torch_for(system: str, python: tuple[int, int], capability: float, driver: int) -> list[str]:
    """pip's arguments for the torch that suits an NVIDIA card of this compute capability, which is 0 without one."""
    torch = TESTED_TORCH if python <= ITS_NEWEST_PYTHON else "torch"
    # CUDA 13 has dropped the cards before 7.5, and needs driver 580. CUDA 12.6 does not know Blackwell.
    if 6 <= capability < 10 and (capability < 7.5 or driver < 580):
        return [torch, "--index-url", CUDA_INDEX + "cu126"]
    if capability >= 7.5 and system.startswith("win"):  # there, the usual build is for the CPU alone
        return [torch, "--index-url", CUDA_INDEX + "cu130"]
    return [torch]


def card() -> tuple[float, int]:
    """The compute capability of the best NVIDIA card, and its driver's version."""
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv"]
    if not shutil.which(query[0]):
        return 0, 0
    said = subprocess.run(query, capture_output=True, text=True).stdout
    found = re.findall(r"^(\d+\.\d+), (\d+)", said, re.MULTILINE)
    return max(((float(capability), int(driver)) for capability, driver in found), default=(0, 0))


def install_torch(pip: list[str], system: str) -> None:
    wanted = torch_for(system, sys.version_info[:2], *card())
    binary = [*pip, "--only-binary", "torch"]
    if subprocess.call([*binary, *wanted]) == 0:
        return
    if len(wanted) > 1 and subprocess.call([*binary, wanted[0]]) == 0:
        print("The torch for your card could not be had. `python start.py doctor` tells more.", file=sys.stderr)
        return
    newest = ".".join(map(str, ITS_NEWEST_PYTHON))
    sys.exit(
        f"pip could not get PyTorch for Python {platform.python_version()} on {system}. "
        f"Check the network and the disk, or delete .venv and run this with Python 3.11 to {newest}."
    )


def install(target: str, name: str) -> None:
    """Installs the target into .venv, unless that was done for this very pyproject.toml."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    done = ROOT / ".venv" / f"installed-{name}.toml"
    if done.exists() and done.read_bytes() == wanted:
        return
    macos = platform.mac_ver()[0]
    system = f"macos-{platform.machine()}" if macos else sysconfig.get_platform()
    if reason := obstacle(system, macos):
        sys.exit(reason)
    print("Installing into .venv. This happens once, and takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet"]
    has_torch = subprocess.call([PYTHON, "-m", "pip", "show", "--quiet", "torch"], stderr=subprocess.DEVNULL) == 0
    if not has_torch:
        install_torch(pip, system)
    if subprocess.call([*pip, "--editable", target], cwd=ROOT) != 0:
        sys.exit("The installation failed; pip's message is above. Mend that, and run this again.")
    done.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("reflexion-ui needs Python 3.11 or newer.")
    if arguments[:1] != ["test"]:
        install(".", "app")
        return run([str(PYTHON), "-m", "reflexion_ui", *arguments])
    install(".[dev]", "tests")
    browsers = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if "--all" in arguments and not any(map(shutil.which, browsers)):
        subprocess.call([PYTHON, "-m", "playwright", "install", "chromium"])
    os.chdir(ROOT)
    # Two workers of one thread each are quicker than one of two, since much of the time goes to Python.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    return run([str(PYTHON), "-m", "pytest", "-n", "2", "--dist", "worksteal", *arguments[1:]])


def run(command: list[str]) -> int:
    if os.name != "nt":
        os.execv(command[0], command)  # so that signals reach the program itself
    try:
        return subprocess.call(command)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
