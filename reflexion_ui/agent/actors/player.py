"""Plays a text game. After a thought, a command is chosen by token probability, among those that the game allows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from reflexion_ui.agent import generation, prompts
from reflexion_ui.agent.tools import games
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.events import Answered, Events, Prompted, Scored, Stepped, Working
from reflexion_ui.core.request import Request
from reflexion_ui.core.scores import Score
from reflexion_ui.models import Model, Models, Prompt

THOUGHT_TOKENS = 20
EXPLORING = 0.7  # the temperature of a retry; at an answer's, it mostly replays the same game


class Move(NamedTuple):
    thought: str
    command: str
    result: str


def act(models: Models, request: Request, attempt: Attempt) -> Events:
    def stepped(**fields: object) -> Stepped:
        return Stepped(attempt_id=attempt.id, step=Step.model_validate(fields))

    if attempt.saw:
        yield Prompted(attempt_id=attempt.id, saw=attempt.saw.but(lessons=tuple(one.id for one in request.lessons)))
    yield Working(attempt_id=attempt.id, part="step", title="Starting the game")
    moves: list[Move] = []
    with games.playing(request.turn.checks.game or 1) as game:
        yield stepped(kind="note", title="Goal", text=f"{game.goal}\n{game.opening}")
        while not game.over and not _goes_in_circles(moves):
            if len(moves) == request.options.max_steps:
                yield stepped(kind="limit", title="The step limit was reached", ok=False)
                break
            start = f"The {'next' if moves else 'first'} step is to"
            shown = Working(attempt_id=attempt.id, part="step", title="Thought")
            fitted = _fitted(models.actor, request, game, moves, f"Thought: {start}")
            temperature = EXPLORING if attempt.follows else 0
            rest, *_ = yield from generation.write(models.actor, fitted, shown, temperature, stop=[".", "\n"])
            yield stepped(kind="thought", title="Thought", text=f"{start}{rest}.")
            command = generation.choose(
                models.actor, generation.begun(fitted.prompt, f"{rest}.\nCommand:"), game.commands
            )
            moves.append(Move(f"{start}{rest}.", command, game.do(command)))
            yield stepped(kind="action", title="Command", text=command)
            yield stepped(kind="observation", title="Game", text=moves[-1].result)

    yield Answered(attempt_id=attempt.id, text=", ".join(move.command for move in moves), finish="complete")
    reason = f"Won the game in {len(moves)} moves." if game.won else "The game was not won."
    score = Score(
        value=10 if game.won else 0, source="check", reason=reason, evaluator="game", passed=game.won, findings=reason
    )
    yield Scored(attempt_id=attempt.id, score=score)


def _goes_in_circles(moves: Sequence[Move]) -> bool:
    return len({(move.command, move.result) for move in moves}) < len(moves)


def _fitted(model: Model, request: Request, game: games.Game, moves: Sequence[Move], start: str) -> prompts.Fitted:
    def build(moves: Sequence[Move], notes: Sequence[str]) -> Prompt:
        return generation.begun(prompts.chat("player", game=game, moves=moves[::-1], notes=notes), start)

    notes = [*request.taught, *request.turn.reflections[::-1][:2]]
    fitted = prompts.fit(model, build, 2 * THOUGHT_TOKENS, moves=moves[::-1], notes=notes)  # with room for the command
    return replace(fitted, max_tokens=min(fitted.max_tokens, THOUGHT_TOKENS))
