"""The model's own answer to a client's messages, as for a chat's title. Nothing is recalled, scored or saved."""

from reflexion_ui.agent.actors import direct
from reflexion_ui.agent.runner import Runner
from reflexion_ui.core.events import Events, Final
from reflexion_ui.core.records import Turn
from reflexion_ui.core.request import Request
from reflexion_ui.core.settings import Options
from reflexion_ui.models import Models


def request(turn: Turn, options: Options) -> Request:
    """The owner's instructions and rules are for answers to people, and would spoil a title."""
    return Request(turn=turn, options=options.changed(system_prompt="", rubric=""), history=turn.history)


def answer(models: Models, request: Request) -> Events:
    yield Final()
    yield from Runner(models, request).start(None, direct.act)
