"""Times the waits that a person feels, against the plain way of running the same model."""

import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any, cast

from tqdm import tqdm

from reflexion_ui import models
from reflexion_ui.agent.reflector import MOST_TOKENS as REFLECTION_LIMIT
from reflexion_ui.bench.harness import scratch_system
from reflexion_ui.bench.replay import Replay
from reflexion_ui.core.events import Answered, Scored, Working
from reflexion_ui.core.record import new_id
from reflexion_ui.core.settings import Options, Settings
from reflexion_ui.errors import InputError
from reflexion_ui.models import Model, Piece, Prompt, choice
from reflexion_ui.models.llama_cpp.model import LlamaCppModel
from reflexion_ui.system.reflexion_system import ReflexionSystem

ANSWER_TOKENS, REFLECTION_TOKENS, VISITORS = 48, 32, 8
# Their answers run past the limit by themselves, so none is padded with loops that would be easy to draft.
QUESTIONS = [
    "Explain in detail how black holes form.",
    "Describe step by step how to bake sourdough bread.",
    "Tell me at length about the history of the bicycle.",
    "Explain in detail why the seasons change.",
    "Describe at length how vaccines train the immune system.",
    "Explain in detail how a lock and key work.",
    "Describe at length how rivers shape a valley.",
    "Tell me in detail how bees make honey.",
]
CORRECTION = "Right, but it leaves out the springs. Keep the rest as it is."

FIRST_TOKEN, SCORE = "first token of the sixth turn", "end of an answer to its score"
SECOND_ANSWER, WHOLE = "a correction to the scored second answer", "all of it: ask, score, correct, retry, score"
TOKEN = "one token, for one user"
PARTS = ("chat", "visitors")


def measure(
    settings: Settings, rounds: int, baseline: str | None = None, only: Sequence[str] | None = None
) -> Iterator[str]:
    """The lines of the report, as they become known. A GGUF model is compared with its `baseline` in transformers."""
    if settings.base_url or settings.for_judge():
        raise InputError("This benchmark times one local model. Leave out --base-url and the judge's settings.")
    parts = only or PARTS
    options = Options(temperature=0, max_tokens=ANSWER_TOKENS, auto_reflect=False)
    with scratch_system(settings, **options.model_dump()) as system:
        sides = _sides(system, baseline)
        system.ask("Hello!")  # warms up
        system.engine.encoder()
        system.engine.warm_up(settings.user)  # as the page does
        yield f"Medians of {rounds} {'round' if rounds == 1 else 'rounds'}, in seconds. Model: {sides[0].info.label}."
        if "chat" in parts:
            yield from _chats(system, sides, rounds)
        if "visitors" in parts:
            yield from (_visitors(side, rounds) for side in sides)


def _sides(system: ReflexionSystem, baseline: str | None) -> list[Any]:
    """The app's back ends, set to end no reply early. The last one runs in transformers."""
    sides: list[Any] = [system.engine.model()]
    if isinstance(sides[0], LlamaCppModel):
        originals = {model.gguf: model.name for model in choice.FOR_CPUS}
        name = baseline or originals.get(sides[0].info.name)
        if not name:
            raise InputError("Name the GGUF model's original with --baseline, so that `generate` can run it.")
        sides.append(models.load_model(system.settings.model_copy(update={"model": name}), lambda *_: None))
        list(sides[-1].stream(prompt_for("Hello!"), max_tokens=1, temperature=0))
    return [side.ignoring_eos() for side in sides]


def _chats(system: ReflexionSystem, sides: Sequence[Any], rounds: int) -> Iterator[str]:
    from reflexion_ui.models.local.baseline import PlainModel  # it imports torch, which is slow

    history = Replay(sides[0], system.settings.data_dir / "history.jsonl")
    played = []
    for _ in tqdm(range(rounds), "rounds"):
        ours = [_chat(system, history, side.private_to(new_id())) for side in sides]
        played.append([_chat(system, history, PlainModel(sides[-1]), caches=False), *ours])
    names = " | ".join(f"{side.info.label} | times as fast" for side in sides)
    yield f"\n| wait | plain | {names} |\n|{'---|' * (2 + 2 * len(sides))}"
    for wait in (FIRST_TOKEN, SCORE, SECOND_ANSWER, WHOLE, TOKEN):
        plain, *others = (median(times[wait] for times in side) for side in zip(*played, strict=True))
        yield f"| {wait} | {plain:.3g} | {' | '.join(f'{one:.3g} | {plain / one:.2f}' for one in others)} |"
    yield ""


class _ShortReflections:
    """A model whose reflections have a fixed length, so that every side writes as many tokens."""

    def __init__(self, model: Model) -> None:
        self.info, self.count, self.weigh = model.info, model.count, model.weigh
        self._model = model

    def stream(self, prompt: Prompt, *, max_tokens: int, **options: Any) -> Generator[Piece, None, None]:
        length = REFLECTION_TOKENS if max_tokens == REFLECTION_LIMIT else max_tokens
        return self._model.stream(prompt, max_tokens=length, **options)


def _use(system: ReflexionSystem, model: Model) -> None:
    system.engine.model.value = cast(Model, _ShortReflections(model))


def _chat(system: ReflexionSystem, history: Model, model: Model, caches: bool = True) -> dict[str, float]:
    """Times a chat's sixth turn and its correction. A model that `caches` also plays the fifth, to fill its cache."""
    conversation_id = None
    for number, question in enumerate(QUESTIONS[:5], 1):
        _use(system, model if caches and number == 5 else history)
        conversation_id = system.ask(question, conversation_id=conversation_id).conversation_id
    _use(system, model)
    at: dict[type, float] = {}  # when the first event of each type came
    start = time.perf_counter()
    run = system.ask_stream(QUESTIONS[5], conversation_id=conversation_id)
    for event in run:
        if not isinstance(event, Working) or event.text:
            at.setdefault(type(event), time.perf_counter())
    corrected = time.perf_counter()
    retry = system.feedback_stream(run.turn.best.id, comment=CORRECTION)
    next(event for event in retry if isinstance(event, Scored))
    end = time.perf_counter()
    retry.finish()  # the reflection may still be under way
    system.withdraw(run.turn.best.id)
    return {
        FIRST_TOKEN: at[Working] - start,
        TOKEN: (at[Answered] - at[Working]) / (ANSWER_TOKENS - 1),
        SCORE: at[Scored] - at[Answered],
        SECOND_ANSWER: end - corrected,
        WHOLE: end - start,
    }


def prompt_for(question: str) -> Prompt:
    return [{"role": "system", "content": Options().system_prompt}, {"role": "user", "content": question}]


def _tokens_written(model: Any, question: str) -> int:
    """Answers a new visitor, who shares no cache with the others."""
    pieces = model.private_to(new_id()).stream(prompt_for(question), max_tokens=ANSWER_TOKENS, temperature=0)
    return sum(piece.tokens for piece in pieces)


def _visitors(model: Any, rounds: int) -> str:
    def seconds_a_token(visitors: int, at_once: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            written = sum(pool.map(partial(_tokens_written, model), QUESTIONS[:visitors]))
        return (time.perf_counter() - start) / written

    # In turn, each visitor costs the same, so two are enough.
    timed = [(seconds_a_token(2, 1), seconds_a_token(VISITORS, VISITORS)) for _ in range(rounds)]
    in_turn, at_once = map(median, zip(*timed, strict=True))
    return (
        f"{model.info.label}: for {VISITORS} visitors a token takes {in_turn:.3g} in turn and {at_once:.3g} at once, "
        f"prompts included, which is {in_turn / at_once:.2f} times as fast."
    )
