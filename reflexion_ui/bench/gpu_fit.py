"""How much of a card does Llama 3 8B in NF4 take? Run `python -m reflexion_ui.bench.gpu_fit`."""

from collections.abc import Iterator

from reflexion_ui.core.settings import Settings
from reflexion_ui.models import hardware
from reflexion_ui.models.hardware import GIB
from reflexion_ui.models.local import llama_8b
from reflexion_ui.models.local.model import explained_memory_errors


def measure(settings: Settings) -> Iterator[str]:
    parts = llama_8b.computed(settings.context)
    yield f"Computed from one layer on the CPU, for {settings.context:,} tokens, without CUDA's own share:"
    for name, size in parts._asdict().items():
        yield f"  {name.replace('_', ' ')}: {size / GIB:.2f} GiB"
    for answers in sorted({1, settings.parallel}):
        needed = parts.weights + answers * parts.kv_cache + parts.one_pass
        yield f"  needed with {answers} at once, each at a full context: {needed / GIB:.2f} GiB"
    if card := hardware.detect(ask_torch=True).card.name:
        with explained_memory_errors():
            trial = llama_8b.tried(settings.context)
        yield f"Measured on {card}: a peak of {trial.peak / GIB:.2f} GiB for one answer and a full prefix cache."
        yield f"It reads {trial.reads:.0f} and writes {trial.writes:.1f} tokens a second."


if __name__ == "__main__":
    for line in measure(Settings.load()):
        print(line)
