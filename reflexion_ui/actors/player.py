"""Plays a text game. Each command is chosen by token probability, among those that the game allows."""

from collections.abc import Sequence

from reflexion_ui import prompts, replies
from reflexion_ui.events import Answered, Events, Prompted, Scored, Stepped, Working
from reflexion_ui.models import Model, Models, Prompt
from reflexion_ui.records import Attempt, Score, Step
from reflexion_ui.request import Request
from reflexion_ui.tools import games

EXPLORING = 1.0  # the temperature of a retry; at an answer's, it mostly replays the same game

Move = tuple[str, str]
"""A command, and what came of it."""


def act(models: Models, request: Request, attempt: Attempt) -> Events:
    def stepped(**fields: object) -> Stepped:
        return Stepped(attempt_id=attempt.id, step=Step.model_validate(fields))

    if attempt.saw:
        yield Prompted(attempt_id=attempt.id, saw=attempt.saw.but(lessons=tuple(one.id for one in request.lessons)))
    yield Working(attempt_id=attempt.id, part="step", title="Starting the game")
    moves: list[Move] = []
    with games.playing(request.turn.checks.game or 1) as game:
        yield stepped(kind="note", title="Goal", text=f"{game.goal}\n{game.opening}")
        while not game.over and len(set(moves)) == len(moves):
            if len(moves) == request.options.max_steps:
                yield stepped(kind="limit", title="The step limit was reached", ok=False)
                break
            yield Working(attempt_id=attempt.id, part="step", title="Command")
            command = _choose(models.actor, request, game, moves, retrying=bool(attempt.follows))
            moves.append((command, game.do(command)))
            yield stepped(kind="action", title="Command", text=command)
            yield stepped(kind="observation", title="Game", text=moves[-1][1])

    yield Answered(attempt_id=attempt.id, text=", ".join(command for command, _ in moves), finish="complete")
    reason = f"Won the game in {len(moves)} moves." if game.won else "The game was not won."
    score = Score(
        value=10 * game.won, source="check", reason=reason, evaluator="game", passed=game.won, findings=reason
    )
    yield Scored(attempt_id=attempt.id, score=score)


def _choose(model: Model, request: Request, game: games.Game, moves: Sequence[Move], retrying: bool) -> str:
    def build(moves: Sequence[Move], notes: Sequence[str]) -> Prompt:
        return prompts.chat("player", game=game, moves=moves[::-1], notes=notes, question=request.question)

    notes = [*request.taught, *request.turn.reflections[::-1][:2]]
    fitted = prompts.fit(model, build, 16, moves=moves[::-1], notes=notes)
    seed = None if request.seed is None else f"{request.seed} {len(request.turn.attempts)} {len(moves)}"
    return replies.choose(model, fitted.prompt, game.commands, EXPLORING if retrying else 0, seed)
