"""With `grounded`, an answer rests on the material: that is checked before it is written, and again after."""

from collections.abc import Generator, Sequence
from datetime import date

from reflexion_ui.agent import generation, languages, material, prompts
from reflexion_ui.agent.evaluators import opinions, recomputation, signals
from reflexion_ui.core import values
from reflexion_ui.core.events import Event, Events, Stepped, Working
from reflexion_ui.core.records import Attempt, Step
from reflexion_ui.core.request import Informed, Request, Scope
from reflexion_ui.core.text import same_question
from reflexion_ui.models import Models, Prompt

MOST_QUESTIONS = 4
RECENT_YEARS = 10
UNFIT = ("rule", "echo", "contradicted", "program", "correction")
"""A low score with one of these against it keeps an answer from the person. Doubt alone does not."""


def examine(models: Models, request: Request, attempt: Attempt) -> Events:
    """Sorts the message's questions into those that the material answers, and the rest."""
    if not request.options.grounded or request.scope or request.turn.checks.game:
        return
    scope = Scope(language=languages.named(models.actor, request.turn.question))
    if request.intent == "small_talk":
        rules = tuple(lesson for lesson in request.lessons if lesson.is_rule)
        yield Informed(request=request.but(scope=scope, kind="open", passages=(), lessons=rules))
        return
    shown = Working(attempt_id=attempt.id, part="step", title="Looking it up")
    taught = any(one in request.material for one in request.corrections) or any(
        same_question(one.question, request.question) for one in request.facts
    )
    questions = [] if taught else (yield from _questions(models, request, shown))
    known: dict[str, float] = {}
    for question in questions if len(questions) > 1 else [request.question]:
        found = (
            material.SURELY
            if taught or (request.vouched and len(questions) <= 1)
            else _states(models, request, question)
        )
        if found < 0 and len(questions) == 1 and not same_question(questions[0], question):
            found = max(found, _states(models, request, questions[0]))  # typos and preambles put a model off
        if found < 0 and (again := (yield from material.search_again(models, request, question, shown))):
            request, found = material.widened(request, question, again[0]), again[1]
            yield Stepped(attempt_id=attempt.id, step=Step(kind="action", title="Search", text=again[0]))
        if found >= 0:
            known[question] = found
        else:
            scope = scope.but(unknown=(*scope.unknown, question))
            step = Step(kind="note", title="Not in your material", text=question, ok=False)
            yield Stepped(attempt_id=attempt.id, step=step)
    if request.kind == "open":  # what has to come from the material has a right answer
        request = request.but(kind="fact")
    if request.kind == "fact" and _gives_own_year(request):
        request = request.but(kind="calculation")
    yield Informed(request=request.but(scope=scope.but(known=tuple(known), stated=min(known.values(), default=0))))


def recompute(models: Models, request: Request, attempt: Attempt) -> Events:
    """A figure that the material lacks may follow from it, as a price does from a discount. A program tells."""
    if request.scope and request.kind == "fact" and signals.new_figures(request, attempt):
        yield from recomputation.run(models, request, attempt, "score")


def reconsider(_: Models, request: Request, attempt: Attempt) -> Events:
    """If the program did work a figure out, the question was a calculation after all."""
    if request.scope and request.kind == "fact" and recomputation.gives_a_figure(request):
        yield Informed(request=request.but(kind="calculation"))


def fault(request: Request, attempt: Attempt) -> str:
    """What keeps this answer from being given, if anything."""
    if not request.scope or attempt.verified or attempt.outcome != "answered":
        return ""
    evidence, low = attempt.estimate.evidence if attempt.estimate else (), attempt.score.under(attempt.threshold)
    if low and attempt.score.source == "check":
        return attempt.score.reason
    quoted = any(one.name == "quoted" and one.supports for one in evidence)  # then the lesson is beside the point
    unfit = UNFIT if quoted else (*UNFIT, "lesson")
    if low and (against := [one.reason for one in evidence if one.name in unfit and not one.supports]):
        return " ".join(against)
    computed = any(one.name == "program" and one.supports for one in evidence) and not recomputation.is_made_up(request)
    if not computed and (figures := signals.new_figures(request, attempt)):
        return signals.unmentioned(figures)
    return ""


def is_unfit(request: Request, attempt: Attempt) -> bool:
    return bool(fault(request, attempt))


def _gives_own_year(request: Request) -> bool:
    """A recent year that the material does not name has to be set against today, which takes a program."""
    known = " ".join([*(passage.text for passage in request.passages), *request.taught])
    years = map(str, range(date.today().year - RECENT_YEARS, date.today().year + 1))
    return any(year in request.question and year not in known for year in years)


def _questions(models: Models, request: Request, shown: Working) -> Generator[Event, None, list[str]]:
    """Each in plain words. There are none if the model brings in a figure of its own."""

    def build(message: Sequence[str]) -> Prompt:
        return prompts.chat("questions", message_text="".join(message))

    fitted = prompts.fit(models.actor, build, 20 * MOST_QUESTIONS, message=prompts.pieces(request.question))
    text, cut_off, _ = yield from generation.write(models.actor, fitted, shown, stop=["\n\n"])
    lines = list(dict.fromkeys(line.strip(" -") for line in text.splitlines() if values.tokens(line)))
    faithful = not cut_off and set(values.exact(text)) <= set(values.exact(request.question))
    return lines if faithful and len(lines) <= MOST_QUESTIONS else []


def _states(models: Models, request: Request, question: str) -> float:
    """A model without usable probabilities is asked for a plain Yes or No."""
    if not (request.passages or request.material):
        return -material.SURELY
    if (found := material.states(models, request, question)) is not None:
        return found
    prompt = opinions.asking(models.judge, *material.about(request, question), opinions.CRITERIA["stated"])
    return 1 if generation.choose(models.judge, prompt, ["Yes", "No"]) == "Yes" else -1
