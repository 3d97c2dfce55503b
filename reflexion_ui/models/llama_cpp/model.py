"""A model in llama.cpp's server: the remote model, with slots and memory shared out from here."""

import contextlib
import copy
import threading
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from typing import Any, NamedTuple

from reflexion_ui.core.settings import Settings
from reflexion_ui.models import choice, hub
from reflexion_ui.models.hardware import Hardware
from reflexion_ui.models.kv_budget import KVBudget
from reflexion_ui.models.llama_cpp.process import Process
from reflexion_ui.models.protocol import ModelInfo, Piece, Prompt, Report
from reflexion_ui.models.remote import servers
from reflexion_ui.models.remote.connection import Connection
from reflexion_ui.models.remote.model import RemoteModel
from reflexion_ui.models.waiting import wait_for

SLOTS_A_VISITOR, MOST_SLOTS = 3, 192  # for the actor, the judge and the reflector
CPU_BATCH, GPU_BATCH = 128, 512  # tokens of a prompt read between two steps of other replies, and two chances to stop
LIKELIEST = 100  # tokens, among which `weigh` looks for its choices
SAMPLING = {"top_k": 50, "top_p": 1, "min_p": 0}  # as in the transformers back end


def load(plan: choice.Plan, settings: Settings, hardware: Hardware, report: Report) -> "LlamaCppModel":
    file = hub.fetch(plan.model, report, hardware.memory)
    name = plan.model if hub.is_repository(plan.model) else file.name
    report(f"Loading {name}", None)
    slots = min(max(settings.parallel, 3) * SLOTS_A_VISITOR, MOST_SLOTS)
    kv_tokens = settings.context * (choice.full_contexts(settings) + 1)
    batch = max(CPU_BATCH if plan.device == "cpu" else GPU_BATCH, slots)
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
        raise hub.CannotLoad(
            "This llama.cpp has no GPU support.", "Leave out --device, or choose transformers' format."
        )
    connection = Connection("llama.cpp", process.address, own=True)
    context = servers.identify(connection, name, report).limit(settings.context)
    gpu = "Apple GPU" if hardware.apple_gpu else "GPU"
    device = gpu if process.on_gpu else "CPU"
    info = ModelInfo(name, "llama.cpp", device, context, plan.advice)
    return LlamaCppModel(process, connection, info, slots, kv_tokens)


class LlamaCppModel:
    def __init__(self, process: Process, connection: Connection, info: ModelInfo, slots: int, kv_tokens: int) -> None:
        self.info = info
        self.process = process
        self._remote = RemoteModel(connection, servers.Server("llama.cpp", info.name, info.context), info)
        self._slots = Slots(slots)
        self._budget = KVBudget(kv_tokens)
        self._user = ""
        self._options: dict[str, Any] = SAMPLING | {"return_progress": True}

    def private_to(self, user: str) -> "LlamaCppModel":
        view = copy.copy(self)
        view._user = user
        return view

    def ignoring_eos(self) -> "LlamaCppModel":
        view = copy.copy(self)
        view._options = self._options | {"ignore_eos": True}
        return view

    def count(self, prompt: Prompt) -> int:
        return self._remote.count(prompt)

    def stream(
        self, prompt: Prompt, *, max_tokens: int, temperature: float, replies: int = 1, seed: int | None = None
    ) -> Generator[Piece, None, None]:
        def write() -> Generator[Piece, None, None]:
            with self._slots.take(self._user, prompt, replies) as slot:
                options = self._options | slot
                yield from self._remote.stream(
                    prompt, max_tokens=max_tokens, temperature=temperature, replies=replies, seed=seed, **options
                )

        yield from self._budget.within(self.count(prompt) + max_tokens * replies, write())

    def weigh(self, prompts: Sequence[Prompt], choices: Sequence[str]) -> list[list[float]] | None:
        def read() -> Generator[Piece, None, list[list[float]] | None]:
            rows = []
            for prompt in prompts:
                with self._slots.take(self._user, prompt) as slot:
                    row = yield from self._remote.weighing([prompt], choices, top_logprobs=LIKELIEST, **slot)
                if row is None:
                    return None
                rows += row
            return rows

        return wait_for(self._budget.within(max(map(self.count, prompts)) + 1, read()))


class _Holder(NamedTuple):
    user: str | None = None
    instructions: str = ""


class Slots:
    """Decides which of llama.cpp's slots serves a prompt. A slot keeps its last prompt, so this is the prefix cache.

    Left to itself, the server shares slots among users, and gives the judge the actor's, whose prompt begins alike.
    """

    def __init__(self, count: int) -> None:
        self._holders = dict.fromkeys(range(count), _Holder())
        """Who used each slot last. The least recently used slot comes first."""
        self._busy = Counter[int]()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def take(self, user: str, prompt: Prompt, replies: int = 1) -> Iterator[dict[str, int]]:
        """Holds the least busy slot, if possible the holder's own. Gives the fields that send a request to it."""
        holder = _Holder(user, prompt[0]["content"] if prompt[0]["role"] == "system" else "")
        with self._lock:
            slot = min(self._holders, key=lambda slot: (self._busy[slot], self._holders[slot] != holder))
            is_own = self._holders.pop(slot).user == user
            self._holders[slot] = holder
            self._busy[slot] += 1
        try:
            yield {"id_slot": slot, "cache_prompt": is_own}
        finally:
            with self._lock:
                self._busy[slot] -= 1
                if replies > 1:  # the server has copied the prompt to slots of its own choice
                    self._forget_all_but(user)

    def _forget_all_but(self, user: str) -> None:
        for slot, holder in self._holders.items():
            if holder.user != user:
                self._holders[slot] = _Holder()
