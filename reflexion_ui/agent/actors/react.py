"""ReAct: think, act and observe until the model chooses to finish. The trajectory is its short-term memory."""

from collections.abc import Generator, Sequence

from reflexion_ui.agent import generation, prompts
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.tools import program, search
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.events import Event, Events, Stepped, Working
from reflexion_ui.core.request import Request
from reflexion_ui.models import Model, Models, Prompt

THOUGHT_TOKENS, QUERY_TOKENS = 48, 20
LINE_END = ("\n", "Action:")


def act(models: Models, request: Request, attempt: Attempt) -> Events:
    trail = _Trail(models.actor, request, attempt)
    for _ in range(request.options.max_steps):
        yield from trail.advance()
        if trail.finished:
            break
    else:
        yield Stepped(attempt_id=attempt.id, step=Step(kind="limit", title="The step limit was reached", ok=False))
    passages = tuple(dict.fromkeys(trail.passages))
    yield from direct.act(models, request.but(passages=passages[::-1]), attempt, trail.results)


class _Trail:
    def __init__(self, model: Model, request: Request, attempt: Attempt) -> None:
        self._model, self._request, self._attempt = model, request, attempt
        self._tools = ["search", "python"] if request.library else ["python"]
        self._moves: list[tuple[str, str]] = []
        """What the model said, and what came of it."""
        self.passages: list[Passage] = []
        self.results: list[str] = []
        self.finished = False

    def advance(self) -> Events:
        thought = yield from self._line("Thought", "Thought:", THOUGHT_TOKENS)
        yield self._step(Step(kind="thought", title="Thought", text=thought))
        said = f"Thought: {thought}\nAction:"
        action = generation.choose(self._model, self._fitted(said, QUERY_TOKENS).prompt, [*self._tools, "finish"])
        if action == "finish":
            self.finished = True
            return
        if action == "search":
            query = yield from self._line("Search", f"{said} search for", QUERY_TOKENS)
            yield self._step(Step(kind="action", title="Search", text=query))
            found = search.search(self._request.library, query)
            self.passages += found[::-1]
            action, observed = f"search for {query}", search.quoted(found)
            yield self._step(Step(kind="observation", title="Found", text=observed))
        else:
            known = [*self._reflections(), *(result for _, result in self._moves)]
            outcome = yield from program.compute(self._model, self._request, self._attempt, "answer", known)
            self.results += filter(None, [program.told(self._request, outcome)])
            observed = outcome.text
        # Going round in a circle will not end by itself.
        self.finished = any(result == observed for _, result in self._moves)
        self._moves.append((f"{said} {action}", observed))

    def _line(self, title: str, start: str, most: int) -> Generator[Event, None, str]:
        shown = Working(attempt_id=self._attempt.id, part="step", title=title)
        temperature = self._request.options.temperature
        text, *_ = yield from generation.write(self._model, self._fitted(start, most), shown, temperature, LINE_END)
        return text.strip()

    def _fitted(self, start: str, most: int) -> prompts.Fitted:
        request = self._request

        def build(moves: Sequence[tuple[str, str]], notes: Sequence[str], examples: Sequence[str]) -> Prompt:
            messages = prompts.chat(
                "react", question=request.question, tools=self._tools, notes=notes, moves=moves[::-1], examples=examples
            )
            return generation.begun(messages, start)

        notes = [*request.taught, *self._reflections()]
        return prompts.fit(self._model, build, most, examples=self._tools, moves=self._moves[::-1], notes=notes)

    def _reflections(self) -> list[str]:
        return [f"After an earlier try: {text}" for text in self._request.turn.reflections[-2:]]

    def _step(self, step: Step) -> Stepped:
        return Stepped(attempt_id=self._attempt.id, step=step)
