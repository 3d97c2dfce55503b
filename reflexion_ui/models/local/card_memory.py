"""How much of the card's memory this process takes."""

import contextlib
from collections.abc import Callable, Iterator

import torch

from reflexion_ui.models.choice import CUDA_MEMORY
from reflexion_ui.models.hardware import GIB


def claim() -> float:
    """Holds torch to the card's free memory, and returns the bytes that its tensors may take in all.

    Past the card's memory, the drivers of Windows and WSL raise no error. They use the computer's, many times slower.
    """
    free, total = torch.cuda.mem_get_info()
    most = max(free + torch.cuda.memory_reserved() - CUDA_MEMORY, 0)
    if torch.cuda.is_initialized():  # ZeroGPU only pretends that there is a card, outside its workers
        torch.cuda.set_per_process_memory_fraction(most / total)
    return most


def left(claimed: float) -> float:
    return claimed - torch.cuda.memory_allocated()


@contextlib.contextmanager
def as_small_as(size: float) -> Iterator[Callable[[], str]]:
    """Fills all of the card but `size` bytes. Gives a function that tells the peak since the last call."""
    total = torch.cuda.mem_get_info()[1]
    ballast = torch.empty(max(int(total - size), 0), dtype=torch.uint8, device="cuda")

    def peak() -> str:
        outside = total - torch.cuda.mem_get_info()[0] - torch.cuda.memory_reserved()
        in_torch = torch.cuda.max_memory_reserved() - ballast.nbytes
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        return f"{in_torch / GIB:.2f} GiB in torch, and {outside / GIB:.2f} for CUDA itself"

    yield peak
