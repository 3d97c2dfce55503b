"""What torch knows of the graphics card."""

import re
import shutil
import warnings

import torch

from reflexion_ui.models.hardware import Card

INDEX = "https://download.pytorch.org/whl/"
OLDEST_FOR_CUDA_13 = (7, 5)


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
    if capability < (6, 0):  # bitsandbytes' floor for NF4
        return f"{found} It is too old for 4-bit models, so use the CPU."
    return f"{found} {_reinstall('cu126' if capability < OLDEST_FOR_CUDA_13 else 'cu130')}"


def _unused() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    if torch.version.cuda:
        return (
            f"An NVIDIA card seems present, but torch cannot use it. Update its driver to one for CUDA "
            f"{torch.version.cuda} (nvidia-smi shows the version), and check CUDA_VISIBLE_DEVICES."
        )
    return f"An NVIDIA card seems present, but this torch was built without CUDA. {_reinstall('cu130')}"


def _reinstall(build: str) -> str:
    return f"To use the card, run: pip install --force-reinstall torch --index-url {INDEX}{build}"
