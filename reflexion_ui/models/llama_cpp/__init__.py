"""GGUF models, in the llama.cpp that the `xllamacpp` wheel holds."""

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import choice, hub
from reflexion_ui.models.hardware import Hardware
from reflexion_ui.models.llama_cpp.model import LlamaCppModel
from reflexion_ui.models.llama_cpp.process import Process
from reflexion_ui.models.protocol import ModelInfo, Report
from reflexion_ui.models.remote import servers
from reflexion_ui.models.remote.connection import Connection

SLOTS_A_VISITOR, MOST_SLOTS = 3, 192  # for the actor, the judge and the reflector
BATCH = 128  # tokens of a prompt read between two steps of the other replies, and two chances to stop


def load(plan: choice.Plan, settings: Settings, hardware: Hardware, report: Report) -> LlamaCppModel:
    file = hub.fetch(plan.model, report, hardware.memory)
    name = plan.model if hub.is_repository(plan.model) else file.name
    report(f"Loading {name}", None)
    slots = min(max(settings.parallel, 3) * SLOTS_A_VISITOR, MOST_SLOTS)
    kv_tokens = settings.context * (choice.full_contexts(settings) + 1)
    batch = max(BATCH * (1 if plan.device == "cpu" else 4), slots)
    # Its prompt-lookup decoding stays off, since the tokens that it drafts come without log-probabilities.
    params = {
        "n_ctx": kv_tokens,
        "n_parallel": slots,
        "kv_unified": True,  # so an idle slot takes no more than its prompt, and gives that up when room is short
        "cache_ram_mib": 0,
        "cache_idle_slots": False,
        "n_batch": batch,
        "n_ubatch": batch,
        "n_gpu_layers": 0 if settings.device == "cpu" else -1,
        "cpuparams.n_threads": hardware.threads,
        "cpuparams_batch.n_threads": hardware.threads,
        "fit_params": plan.device != "cpu",  # it reads the vocabulary once more, which takes seconds
        "warmup": False,
    }
    process = Process(file, params)
    if settings.device in ("cuda", "mps") and not process.on_gpu:
        process.stop()
        raise ModelError("This llama.cpp has no GPU support. Leave out --device, or choose transformers' format.")
    connection = Connection("llama.cpp", process.address, own=True)
    context = min(settings.context, servers.identify(connection, name, report).context or settings.context)
    device = "CPU" if not process.on_gpu else "Apple GPU" if hardware.apple_gpu else "GPU"
    info = ModelInfo(name, "llama.cpp", device, context, plan.advice)
    return LlamaCppModel(process, connection, info, slots, kv_tokens)
