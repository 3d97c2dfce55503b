"""Times the waits that a person feels, against the plain way of running the same model."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from tqdm import tqdm

from reflexion_ui import models
from reflexion_ui.agent.reflector import MOST_TOKENS as REFLECTION_LIMIT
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
    fixed = Options(temperature=0, max_tokens=ANSWER_TOKENS, auto_reflect=False).model_dump()
    with tempfile.TemporaryDirectory() as folder:
        settings = settings.model_copy(update=fixed | {"data_dir": Path(folder)})
        with ReflexionSystem.of(settings) as system:
            sides = _sides(system, baseline, compare=bool({"chat", "visitors"} & set(parts)))
            system.ask("Hello!")  # warms up
            system.engine.encoder()
            system.engine.warm_up(settings.user)  # as the page does
            yield f"Medians of {rounds} round{'s' * (rounds > 1)}, in seconds. Model: {sides[0].info.label}."
            if "chat" in parts:
                yield from _chats(system, sides, rounds)
            for side in sides if "visitors" in parts else ():
                yield _visitors(side, rounds)


def _sides(system: ReflexionSystem, baseline: str | None, compare: bool) -> list[Any]:
    """The app's back ends. The last is transformers, if there is to be a comparison. None ends a reply early."""
    sides: list[Any] = [system.engine.model()]
    if compare and isinstance(sides[0], LlamaCppModel):
        if not (name := baseline or next((m.name for m in choice.FOR_CPUS if m.gguf == sides[0].info.name), None)):
            raise InputError("Name the GGUF model's original with --baseline, so that `generate` can run it.")
        sides.append(models.load_model(system.settings.model_copy(update={"model": name}), lambda *_: None))
        list(sides[-1].stream(_asking("Hello!"), max_tokens=1, temperature=0))
    return [side.ignoring_eos() for side in sides]


def _chats(system: ReflexionSystem, sides: Sequence[Any], rounds: int) -> Iterator[str]:
    from reflexion_ui.models.local.baseline import PlainModel

    history = Replay(sides[0], system.settings.data_dir / "history.jsonl")
    played = []
    for _ in tqdm(range(rounds), "rounds"):
        ours = [side.private_to(new_id()) for side in sides]
        played.append([_chat(system, history, model) for model in ours])
        played[-1].insert(0, _chat(system, history, PlainModel(sides[-1]), caches=False))
    names = " | ".join(f"{side.info.label} | times as fast" for side in sides)
    yield f"\n| wait | plain | {names} |\n|{'---|' * (2 + 2 * len(sides))}"
    for wait in (FIRST_TOKEN, SCORE, SECOND_ANSWER, WHOLE, TOKEN):
        plain, *others = (median(times[wait] for times in side) for side in zip(*played, strict=True))
        yield f"| {wait} | {plain:.3g} | {' | '.join(f'{one:.3g} | {plain / one:.2f}' for one in others)} |"
    yield ""


class _Timed:
    """A model that writes reflections of a fixed length, and notes how long its calls take."""

    def __init__(self, model: Model) -> None:
        self.info, self.count = model.info, model.count
        self.seconds = 0.0
        self.weigh = self.timing(model.weigh)
        self._model = model

    def timing(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = call(*arguments)
            self.seconds += time.perf_counter() - start
            return result

        return timed

    def stream(self, prompt: Prompt, *, max_tokens: int, **options: Any) -> Generator[Piece, None, None]:
        length = REFLECTION_TOKENS if max_tokens == REFLECTION_LIMIT else max_tokens
        pieces, step = self._model.stream(prompt, max_tokens=length, **options), self.timing(next)
        while piece := step(pieces, None):
            yield piece


def _use(system: ReflexionSystem, model: Model) -> _Timed:
    timed: Any = _Timed(model)
    system.engine.model.value = timed
    return timed


def _chat(system: ReflexionSystem, history: Model, model: Model, caches: bool = True) -> dict[str, float]:
    """The sixth turn of a chat, and its correction. A model that `caches` plays the fifth turn too."""
    conversation_id = None
    for number, question in enumerate(QUESTIONS[:5], 1):
        _use(system, model if caches and number == 5 else history)
        conversation_id = system.ask(question, conversation_id=conversation_id).conversation_id
    _use(system, model)
    start, at = time.perf_counter(), dict[type, float]()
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


def _asking(question: str) -> Prompt:
    return [{"role": "system", "content": Options().system_prompt}, {"role": "user", "content": question}]


def _arrivals(model: Any, question: str) -> list[float]:
    """When each token of a new visitor's answer came."""
    pieces = model.private_to(new_id()).stream(_asking(question), max_tokens=ANSWER_TOKENS, temperature=0)
    return [time.perf_counter() for piece in pieces for _ in range(piece.tokens)]


def _visitors(model: Any, rounds: int) -> str:
    def seconds_a_token(visitors: int, at_once: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(at_once) as pool:
            written = sum(map(len, pool.map(partial(_arrivals, model), QUESTIONS[:visitors])))
        return (time.perf_counter() - start) / written

    # In turn, each visitor costs the same, so two are enough.
    timed = [(seconds_a_token(2, 1), seconds_a_token(VISITORS, VISITORS)) for _ in range(rounds)]
    in_turn, at_once = map(median, zip(*timed, strict=True))
    return (
        f"{model.info.label}: for {VISITORS} visitors a token takes {in_turn:.3g} in turn and {at_once:.3g} at once, "
        f"prompts included, which is {in_turn / at_once:.2f} times as fast."
    )
