"""The actor's prompt: where each kind of lesson stands in it."""

from collections.abc import Mapping, Sequence

from reflexion_ui.agent import prompts
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.lessons import Lesson
from reflexion_ui.core.request import Request
from reflexion_ui.core.turns import Exchange
from reflexion_ui.models import Message, Prompt
from reflexion_ui.text import lexical


def prompt(
    request: Request,
    history: Sequence[Exchange],
    passages: Sequence[Passage],
    lessons: Sequence[Lesson],
    found: Sequence[str],
    answer: Sequence[str],
    findings: Sequence[str],
    reflection: Sequence[str],
    rules: Sequence[str],
    tests: Sequence[str],
    older_corrections: Sequence[Lesson],
) -> Prompt:
    """Each argument after the request is a list, from whose end `prompts.fit` drops what the context cannot hold."""
    question = request.turn.question
    corrections = [*request.corrections[:1], *older_corrections]

    def asking(corrections: Sequence[Lesson], found: Sequence[str]) -> str:
        originals, amendments = _with_amendments([*corrections, *lessons])
        return prompts.render(
            "actor",
            question=question,
            corrections=corrections,
            lessons=originals,
            amendments=amendments,
            found=found,
            passages=passages,
            rubric="".join(rules),
            tests=tests,
            scope=request.scope,
            # Unless told not to, a small model repeats the old result.
            calculates=bool(lexical.figures(question))
            and any(lexical.figures(one.says) for one in request.conventions),
        )

    originals, amendments = _with_amendments([*corrections, *lessons])
    about_me = prompts.render("about_me", lessons=originals, amendments=amendments)
    # Some chat templates refuse a conversation that the assistant begins.
    greetings = [prompts.render("greeting", text=one.answer) for one in history if not one.question]
    instructions = [request.options.system_prompt, request.turn.instructions, prompts.today(), about_me, *greetings]
    messages: list[Message] = [{"role": "system", "content": "\n".join(filter(None, instructions))}]
    asked = [one for one in reversed(history) if one.question]
    chat = [message for one in asked for message in prompts.exchange(one.question, one.answer)]
    taught = _earlier_turns(request, [one for one in (*corrections, *lessons) if one.id in amendments], amendments)
    # After the chat, they leave its cached start as it was. But a follow-up has to stand next to what it refers to.
    messages += [*taught, *chat] if request.turn.standalone else [*chat, *taught]
    if answer:
        messages += prompts.exchange(asking(corrections=[], found=[]), "".join(answer))
        said = {"findings": "".join(findings), "reflection": "".join(reflection)}
        last = prompts.render("retry", question=question, corrections=corrections, found=found, **said)
    else:
        last = asking(corrections=corrections, found=found)
    return [*messages, {"role": "user", "content": last}]


def _with_amendments(lessons: Sequence[Lesson]) -> tuple[list[Lesson], dict[str, list[Lesson]]]:
    """The lessons that amend none of the others, oldest first; and by the id of each, its amendments."""
    first_of: dict[str, str] = {}
    amendments: dict[str, list[Lesson]] = {}
    lessons = sorted(lessons, key=lambda one: one.affirmed_at)
    for lesson in lessons:
        if first := next((first_of[key] for key in lesson.amends if key in first_of), None):
            amendments[first].append(lesson)
        else:
            amendments[lesson.id] = []
        first_of[lesson.id] = first or lesson.id
    return [lesson for lesson in lessons if lesson.id in amendments], amendments


def _earlier_turns(
    request: Request, lessons: Sequence[Lesson], amendments: Mapping[str, Sequence[Lesson]]
) -> list[Message]:
    """Conventions and examples, the nearest last. A small model follows what it seems to have done or promised."""
    messages: list[Message] = []
    for lesson in reversed(lessons):
        if lesson.reach == "example":
            messages += prompts.exchange(lesson.question or "Show me how you write.", lesson.says)
        elif lesson.reach == "kind" and not lesson.step:
            later = amendments[lesson.id]
            told = prompts.render("convention", lesson=lesson, amendments=later)
            messages += prompts.exchange(told, _promise(request, later[-1] if later else lesson))
    return messages


def _promise(request: Request, lesson: Lesson) -> str:
    """What the model is shown to have replied to a convention: its reflection, or else a plain "Understood"."""
    corrected = request.turn.attempt(lesson.sources[0].attempt_id) if lesson.sources else None
    reflection = corrected.reflection if corrected else lesson.reflection
    return reflection if reflection and _is_safe_to_promise(lesson) else prompts.render("understood")


def shows_reflection_on(request: Request, correction: Lesson) -> bool:
    """Whether the prompt holds the reflection on this correction. It does if that sets or amends a convention."""
    is_on_a_convention = any(one.id in (correction.id, *correction.amends) for one in request.conventions)
    return is_on_a_convention and _is_safe_to_promise(correction)


def _is_safe_to_promise(lesson: Lesson) -> bool:
    """A reflection is out of date once the lesson is edited, and a small model garbles the figures in one."""
    return bool(lesson.comment) and not lesson.edited and not lexical.figures(lesson.says)
