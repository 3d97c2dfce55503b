"""What this computer has. Importing torch takes seconds, so it is asked only where there may be a card."""

import contextlib
import os
import platform
import shutil
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import psutil

GIB = 2**30
CARD_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA's, AMD's, and any under WSL
CGROUP = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Card:
    name: str = ""
    """Empty if there is none that torch can use."""
    free: int = 0
    advice: str = ""


@dataclass(frozen=True)
class Hardware:
    memory: int
    threads: int = 1
    card: Card = Card()
    apple_gpu: bool = False
    cpu: frozenset[str] = frozenset()
    """Its instruction sets, by NumPy's names."""
    llama_cpp: bool = False
    """Whether llama.cpp is installed, and this CPU can run it."""

    @property
    def label(self) -> str:
        if self.card.name:
            gpu = f"{self.card.name} with {self.card.free / GIB:.1f} GB free"
        else:
            gpu = "Apple's GPU" if self.apple_gpu else "no GPU"
        label = f"{self.memory / GIB:.0f} GB of memory, {gpu}, {self.threads}-core CPU"
        sets = ", ".join(name for name in ("AVX2", "AVX512VNNI", "AVX512BF16") if name in self.cpu)
        return f"{label} with {sets}" if sets else label


def detect(ask_torch: bool = False) -> Hardware:
    features = import_module("numpy._core._multiarray_umath").__cpu_features__
    cpu = frozenset(name for name, present in features.items() if present)
    signs = (shutil.which("nvidia-smi"), os.environ.get("SPACES_ZERO_GPU"), *map(os.path.exists, CARD_DEVICES))
    return Hardware(
        memory=_memory(),
        threads=_threads(),
        card=import_module("reflexion_ui.models.local.cuda").card() if ask_torch or any(signs) else Card(),
        apple_gpu=(platform.system(), platform.machine()) == ("Darwin", "arm64"),
        cpu=cpu,
        llama_cpp=bool(find_spec("xllamacpp")) and ("AVX2" in cpu or "SSE2" not in cpu),
    )


def _memory() -> int:
    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # a container sees all of its host's
        return min(total, int((CGROUP / "memory.max").read_text()))
    return total


def _threads() -> int:
    """One for each physical core that we may use. With more, each token waits for a thread that is not running."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, (CGROUP / "cpu.max").read_text().split())
        limits.append(quota // period)
    with contextlib.suppress(KeyError, ValueError):
        limits.append(int(os.environ["OMP_NUM_THREADS"]))
    return max(min(limits), 1)
