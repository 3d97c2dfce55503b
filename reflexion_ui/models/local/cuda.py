"""What torch knows of the graphics card."""

import contextlib
import re
import shutil
import subprocess
import sys
import warnings

import torch

from reflexion_ui.models.hardware import Card

INDEX = "https://download.pytorch.org/whl/"
QUERY = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv"]
OLDEST_FOR_NF4, OLDEST_FOR_CUDA_13, BLACKWELL = (6, 0), (7, 5), (10, 0)
LEAST_DRIVER = {"cu126": 525, "cu130": 580}


def card() -> Card:
    with warnings.catch_warnings(action="ignore"):  # it says at length what the advice says in a line
        if not torch.cuda.is_available():
            return Card(advice=_unused())
        capability = torch.cuda.get_device_capability()
        if not _has_kernels(capability):
            return Card(advice=_unsupported(capability))
        try:
            return Card(torch.cuda.get_device_name(), torch.cuda.mem_get_info()[0])
        except RuntimeError:
            return Card(advice="The graphics card is full, or held by another program. Close that, and start again.")


def _has_kernels(capability: tuple[int, int]) -> bool:
    """Machine code runs on later cards of its generation, and PTX on any later card. AMD's builds list neither."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(
        (int(major), int(minor)) <= capability and (form == "compute" or int(major) == capability[0])
        for form, major, minor in built
    )


def _unsupported(capability: tuple[int, int]) -> str:
    found = f"This torch has no kernels for the card, whose compute capability is {capability[0]}.{capability[1]}."
    return f"{found} {_remedy(capability, _listed()[1], installed=None)}"


def _unused() -> str:
    """Advice for a card that the driver lists and torch does not find."""
    if not shutil.which("nvidia-smi"):
        return ""
    cause = "torch cannot use it" if torch.version.cuda else "this torch was built without CUDA"
    return f"An NVIDIA card seems present, but {cause}. {_remedy(*_listed(), installed=torch.version.cuda)}"


def _listed() -> tuple[tuple[int, int], int]:
    """The best card's compute capability and its driver's version. A driver that does not tell needs an update."""
    said = ""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run(QUERY, capture_output=True, text=True, timeout=10).stdout
    found = re.findall(r"^(\d+)\.(\d+), (\d+)", said, re.MULTILINE)
    return max((((int(major), int(minor)), int(driver)) for major, minor, driver in found), default=(BLACKWELL, 0))


def _remedy(capability: tuple[int, int], driver: int, installed: str | None) -> str:
    """It chooses the build as start.py does. `installed` is the CUDA version of a torch that may still serve."""
    if capability < OLDEST_FOR_NF4:
        return "It is too old for 4-bit models, so use the CPU."
    older = capability < OLDEST_FOR_CUDA_13 or (driver < LEAST_DRIVER["cu130"] and capability < BLACKWELL)
    build, steps = "cu126" if older else "cu130", []
    if driver < LEAST_DRIVER[build]:
        steps.append(f"update its driver to version {LEAST_DRIVER[build]} or newer")
    if not installed or (older and not installed.startswith("12.")):
        python = subprocess.list2cmdline([sys.executable])
        steps.append(f"run: {python} -m pip install --force-reinstall torch --index-url {INDEX}{build}")
    advice = ", then ".join(steps) or "check CUDA_VISIBLE_DEVICES, or restart the computer"
    return f"To use the card, {advice}" + ("" if INDEX in advice else ".")
