"""Times the waits that a person feels, against the plain way of running the same weights."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from types import SimpleNamespace
from typing import Any

from tqdm import tqdm

from reflexion_ui.bench import crowd, startup
from reflexion_ui.errors import InputError
from reflexion_ui.events import Answered, Scored, Working
from reflexion_ui.models import Model, Piece, Prompt
from reflexion_ui.records import new_id
from reflexion_ui.reflector import MOST_TOKENS as REFLECTION_LIMIT
from reflexion_ui.settings import Options, Settings
from reflexion_ui.workspace import Workspace

ANSWER_TOKENS, REFLECTION_TOKENS, VISITORS = 48, 32, 8
# Their answers run past the limit by themselves, so none is padded with loops that would be easy to guess.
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
SECOND_ANSWER, TOKEN = "a correction to the scored second answer", "one token, for one user"
SHARED_TOKEN = f"one token, for {VISITORS} visitors at once (plain: this app, serving them in turn)"

Times = dict[str, list[float]]


def measure(settings: Settings, rounds: int) -> Iterator[str]:
    """The lines of the report, as they become known."""
    if settings.base_url or settings.for_judge():
        raise InputError("This benchmark times one local model. Leave out --base-url and the judge's settings.")
    from reflexion_ui.models.plain import PlainModel, tireless

    fixed = Options(temperature=0, max_tokens=ANSWER_TOKENS, auto_reflect=False).model_dump()
    with tempfile.TemporaryDirectory() as folder:
        given: dict[str, Any] = settings.model_dump() | fixed | {"data_dir": folder}
        with Workspace(**given) as system:
            local: Any = system.engine.model()
            system.ask("Hello!")  # loads, calibrates and warms up
            yield f"Model: {local.info.label}. Medians of {rounds} round{'s' * (rounds > 1)}, in seconds.\n"
            plain: Times = defaultdict(list)
            fast: Times = defaultdict(list)
            for _ in tqdm(range(rounds), "rounds"):
                ours = tireless(local).private_to(new_id())
                # Turn by turn, so that a busy moment on the computer falls on both sides.
                list(zip(_chat(system, PlainModel(local), plain), _chat(system, ours, fast), strict=True))
                for at_once, times in ((1, plain), (VISITORS, fast)):
                    times[SHARED_TOKEN].append(_serve(tireless(local), at_once))
            yield "| wait | plain | this app | times as fast |\n|---|---|---|---|"
            for name in (FIRST_TOKEN, SCORE, SECOND_ANSWER, TOKEN, SHARED_TOKEN):
                before, after = median(plain[name]), median(fast[name])
                yield f"| {name} | {before:.3g} | {after:.3g} | {before / after:.2f} |"
            yield ""
            yield from startup.measure(system.settings, rounds)
            yield _overhead(system, tireless(local))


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


def _use(system: Workspace, model: Model) -> _Timed:
    timed: Any = _Timed(model)
    system.engine.model.value = timed
    return timed


def _chat(system: Workspace, model: Model, times: Times) -> Iterator[None]:
    """It pauses before each turn."""
    conversation_id = None
    for question in QUESTIONS[:6]:
        yield
        _use(system, model)
        start, at = time.perf_counter(), dict[type, float]()
        run = system.ask_stream(question, conversation_id=conversation_id)
        for event in run:
            if not isinstance(event, Working) or event.text:
                at.setdefault(type(event), time.perf_counter())
        conversation_id = run.turn.conversation_id
        times[TOKEN].append((at[Answered] - at[Working]) / (ANSWER_TOKENS - 1))
        times[SCORE].append(at[Scored] - at[Answered])
    times[FIRST_TOKEN].append(at[Working] - start)
    yield
    _use(system, model)
    start, rejected = time.perf_counter(), run.turn.best.id
    system.feedback(rejected, comment=CORRECTION)
    times[SECOND_ANSWER].append(time.perf_counter() - start)
    system.withdraw(rejected)


def _serve(model: Any, at_once: int) -> float:
    """Seconds for each token written, the reading of the prompts included."""

    def answer(question: str) -> int:
        prompt = [{"role": "system", "content": Options().system_prompt}, {"role": "user", "content": question}]
        pieces: Sequence[Piece] = model.private_to(new_id()).stream(prompt, max_tokens=ANSWER_TOKENS, temperature=0)
        return sum(piece.tokens for piece in pieces)

    start = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        written = sum(pool.map(answer, QUESTIONS[:VISITORS]))
    return (time.perf_counter() - start) / written


def _overhead(system: Workspace, model: Model) -> str:
    crowd.fill(system)
    timed = _use(system, model)
    encoder, index = system.engine.encoder(), system.memory.index()
    timing: Any = SimpleNamespace(embed=timed.timing(encoder.embed), relate=timed.timing(encoder.relate))
    index.encoder = timing
    questions, start = crowd.questions(3), time.perf_counter()
    for question in questions:
        system.ask(question)
    whole = time.perf_counter() - start
    outside = whole - timed.seconds
    return (
        f"With {crowd.LESSONS:,} lessons and {crowd.CONVERSATIONS:,} conversations, a turn spends "
        f"{outside / len(questions):.2f} s outside the models, which is {outside / whole:.1%} of it."
    )
