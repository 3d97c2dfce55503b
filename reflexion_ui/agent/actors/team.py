"""The team: a router picks the roles, the writer drafts several candidates, they vote, and a reviewer checks."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cache

from reflexion_ui.agent import confidence, generation, grading, prompts
from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.evaluators import agreement, judge
from reflexion_ui.agent.generation import Written
from reflexion_ui.agent.tools import program
from reflexion_ui.core import roles
from reflexion_ui.core.attempts import Attempt, Step
from reflexion_ui.core.events import Event, Events, Prompted, Scored, Stepped, Working
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.core.roles import REVIEWER, WRITER, Role
from reflexion_ui.models import Model, Models, Prompt

CANDIDATES = 3
VARIED = 0.7  # the least temperature for candidates; copies of one draft would prove nothing
SHOWN_ENDING = 70  # characters of a candidate, in the tally
NOTE_TOKENS, REVIEW_TOKENS = 160, 60


def act(models: Models, request: Request, attempt: Attempt) -> Events:
    team = roles.team(request.options.roles)
    order = route(models.actor, request, attempt)
    yield _step(attempt, kind="note", title="Router", text=" → ".join([*order, WRITER]))
    found: list[str] = []
    for name in order:
        found += yield from _contribute(models.actor, request, attempt, team[name], found)

    writer = _given_to(team[WRITER], request)
    fitted, saw = direct.prepare(models.actor, writer, attempt, found)
    heard = {lesson.id for name in order for lesson in _given_to(team[name], request).lessons}
    lessons = tuple(lesson.id for lesson in request.lessons if lesson.id in heard or lesson.id in saw.lessons)
    saw = saw.but(lessons=lessons, settings=attempt.saw.settings if attempt.saw else saw.settings)
    yield Prompted(attempt_id=attempt.id, saw=saw, prompt=fitted.messages)

    drafts = yield from _candidates(models.actor, fitted, attempt, max(request.options.temperature, VARIED))
    groups = vote(models, [draft.text for draft in drafts], request)
    draft = drafts[groups[0][0]]
    yield _step(attempt, kind="vote", title="Vote", text=tally([one.text for one in drafts], groups))

    drafted = attempt.but(text=draft.text, saw=saw, confidence=confidence.read(draft.pieces, request.question))
    if review := (yield from _review(models, request, drafted, team[REVIEWER])):
        sent_back = Attempt(text=draft.text, own_reflection=review)
        again = writer.but(turn=request.turn.with_attempt(sent_back))
        fitted, _ = direct.prepare(models.actor, again, attempt.but(follows=sent_back.id), found)
        shown = Working(attempt_id=attempt.id, part="answer")
        revised = yield from generation.write(models.actor, fitted, shown, request.options.temperature)
        if revised.text.strip():
            draft = revised
            yield Prompted(attempt_id=attempt.id, saw=saw, prompt=fitted.messages)
    yield draft.answered(attempt.id, request.question)


def route(model: Model, request: Request, attempt: Attempt) -> list[str]:
    """The roles that work before the writer, in order. One that has a lesson to apply is never passed over."""
    team = {name: role for name, role in roles.team(request.options.roles).items() if name != REVIEWER}
    order: list[str] = []

    def build(team: Sequence[Role]) -> Prompt:
        return prompts.chat("router", question=request.question, team=team, order=order)

    while len(order) < min(request.options.max_steps, len(team) - 1):
        fitted = prompts.fit(model, build, 8, team=list(team.values()))
        if (chosen := generation.choose(model, fitted.prompt, [name for name in team if name not in order])) == WRITER:
            break
        order.append(chosen)
    failed = request.turn.attempt(attempt.follows)
    owed = [*(lesson.role for lesson in request.lessons), *([failed.at_fault] if failed else [])]
    return [name for name in dict.fromkeys([*order, *owed]) if name in team and name != WRITER]


def _given_to(role: Role, request: Request) -> Request:
    """The request as one role gets it. A person's facts reach every role, and all their words reach the writer."""

    def concerns(lesson: Lesson) -> bool:
        if lesson.role == role.name:
            return True
        is_fact = lesson.reach == "question" and (lesson.origin == "person" or lesson.role == "actor")
        for_the_writer = role.name == WRITER and (lesson.origin == "person" or lesson.role == "actor")
        return is_fact or lesson.reach == "person" or for_the_writer

    def as_told(attempt: Attempt) -> Attempt:
        if attempt.at_fault in (role.name, "actor"):
            return attempt
        return attempt.but(own_reflection="", feedback=attempt.feedback and attempt.feedback.but(reflection=""))

    options = request.options
    if role.name == WRITER:
        options = options.model_copy(update={"system_prompt": f"{options.system_prompt}\n{role.prompt}".strip()})
    else:
        brief = {"system_prompt": role.prompt, "max_tokens": min(options.max_tokens, NOTE_TOKENS), "rubric": ""}
        options = options.model_copy(update=brief)
    return request.but(
        options=options,
        turn=request.turn.but(attempts=tuple(map(as_told, request.turn.attempts))),
        lessons=tuple(filter(concerns, request.lessons)),
        passages=request.passages if role.tool == "search" or role.name == WRITER else (),
    )


def _contribute(
    model: Model, request: Request, attempt: Attempt, role: Role, found: Sequence[str]
) -> Generator[Event, None, list[str]]:
    own, results = _given_to(role, request), []
    if role.tool == "python" and request.kind == "calculation":
        outcome = yield from program.compute(model, own, attempt, "answer", found)
        results = [told] if (told := program.told(own, outcome)) else []
    fitted, _ = direct.prepare(model, own, attempt, [*found, *results])
    shown = Working(attempt_id=attempt.id, part="step", title=role.name.capitalize())
    text, *_ = yield from generation.write(model, fitted, shown, request.options.temperature)
    yield _step(attempt, kind="role", role=role.name, title=shown.title, text=text.strip())
    return [f"The {role.name} says: {text.strip()}", *results]


def _candidates(
    model: Model, fitted: prompts.Fitted, attempt: Attempt, temperature: float
) -> Generator[Event, None, list[Written]]:
    drafts = [Written("", False)] * CANDIDATES
    shown = Working(attempt_id=attempt.id, part="step", title=f"Writer, the first of {CANDIDATES} candidates")
    yield shown
    batch = model.stream(fitted.prompt, max_tokens=fitted.max_tokens, temperature=temperature, replies=CANDIDATES)
    with closing(batch) as pieces:
        for piece in pieces:
            text, cut_off, before = drafts[piece.reply]
            drafts[piece.reply] = Written(text + piece.text, cut_off or piece.cut_off, (*before, piece))
            yield shown.but(text="" if piece.reply else piece.text, status=piece.status)
    for number, draft in enumerate(drafts, 1):
        yield _step(attempt, kind="candidate", title=f"Candidate {number}", text=draft.text.strip())
    return drafts


def _review(models: Models, request: Request, draft: Attempt, role: Role) -> Generator[Event, None, str]:
    """Whether to send it back is decided by token probability. Only the feedback is written."""
    yield Working(attempt_id=draft.id, part="step", title="Reviewer")
    scores = [event.score for event in judge.evaluate(models, request, draft) if isinstance(event, Scored)]
    if not any(score.under(request.options.threshold) for score in scores):
        yield _step(draft, kind="role", title="Reviewer", text="Sends it on.", ok=True)
        return ""

    def build(answer: Sequence[str], notes: Sequence[str]) -> Prompt:
        said = {"answer": "".join(answer), "doubt": scores[0].reason, "notes": notes}
        return prompts.chat("review", role=role, question=request.question, **said)

    notes = _given_to(role, request).taught
    fitted = prompts.fit(models.actor, build, REVIEW_TOKENS, notes=notes, answer=prompts.pieces(draft.text))
    shown = Working(attempt_id=draft.id, part="step", title="Reviewer")
    text, *_ = yield from generation.write(models.actor, fitted, shown, stop=["\n\n"])
    review = text.strip() or scores[0].reason
    yield _step(draft, kind="role", title="Reviewer", text=f"Sends it back: {review}", ok=False)
    return review


def _step(attempt: Attempt, **fields: object) -> Stepped:
    return Stepped(attempt_id=attempt.id, step=Step.model_validate(fields))


def vote(models: Models, candidates: Sequence[str], request: Request) -> list[list[int]]:
    """The candidates' places, in groups. The winner comes first: the largest, unless another follows a correction."""
    groups: list[list[int]] = []
    for place, text in enumerate(candidates):
        if group := next((one for one in groups if _agree(models, candidates[one[0]], text, request.question)), None):
            group.append(place)
        else:
            groups.append([place])

    @cache
    def merit(place: int) -> tuple[bool, bool]:
        return bool(candidates[place].strip()), agreement.follows(models.judge, candidates[place], request)

    groups = [sorted(group, key=merit, reverse=True) for group in groups]
    return sorted(groups, key=lambda group: (merit(group[0]), len(group)), reverse=True)


def tally(candidates: Sequence[str], groups: Sequence[Sequence[int]]) -> str:
    lines = []
    for group in groups:
        places = ", ".join(str(place + 1) for place in sorted(group))
        ending = " ".join(candidates[group[0]].split())
        if len(ending) > SHOWN_ENDING:
            ending = "…" + ending[-SHOWN_ENDING:]
        lines.append(f"{len(group)} of {len(candidates)} (no. {places}): {ending}")
    return "\n".join(lines)


def _agree(models: Models, one: str, other: str, question: str) -> bool:
    figures = [grading.final_number(text, question) for text in (one, other)]
    if None not in figures and "```" not in one:
        return figures[0] == figures[1]
    if not (one.strip() and other.strip()):
        return one.strip() == other.strip()
    return bool(agreement.says_the_same(models.judge, question, one, other))
