"""ZeroGPU lends a GPU to a forked worker for one call at a time. So only the model's work runs there."""

import os
from collections.abc import Generator
from typing import Any

import gradio as gr

from reflexion_ui.core.request import Request
from reflexion_ui.errors import LimitError, ModelError, ReflexionError, one_line
from reflexion_ui.system.engine import Task

# An anonymous visitor has 120 seconds a day, and a call is admitted only if 1.5 times its reservation is left.
BRIEF_SECONDS, LOOP_SECONDS, LONG_SECONDS = 15, 30, 60
TOKENS_A_SECOND = 20  # assumed, on the low side, so that a run ends before its reservation does
LONG_METHODS = ("react", "team")


def present() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def in_workers(do_here: Task[Any]) -> Task[Any]:
    """Wraps the model's work to run in a worker. Call it before torch is imported and the page is launched."""
    import spaces

    @spaces.GPU(duration=lambda _user, _task, *arguments: seconds(*arguments))
    def in_worker(user: str, task: Task[Any], *arguments: Any) -> Generator[Any, None, None]:
        try:
            yield from do_here(user, task, *arguments)
        except ReflexionError as error:
            yield error  # if it were raised, only its class's name would arrive

    def do(user: str, task: Task[Any], *arguments: Any) -> Generator[Any, None, None]:
        try:
            for result in in_worker(user, task, *map(_within_reservation, arguments)):
                if isinstance(result, ReflexionError):
                    raise result
                yield result
        except gr.Error as error:
            raise _explained(error) from error

    return do


def seconds(*arguments: Any) -> int:
    request = next((one for one in arguments if isinstance(one, Request)), None)
    if request is None:
        return BRIEF_SECONDS
    return LONG_SECONDS if request.turn.method in LONG_METHODS else LOOP_SECONDS


def _within_reservation(argument: Any) -> Any:
    if not isinstance(argument, Request):
        return argument
    most = seconds(argument) * TOKENS_A_SECOND
    options = argument.options
    fitted = options.changed(token_budget=min(options.token_budget, most), max_tokens=min(options.max_tokens, most))
    return argument.but(options=fitted)


def _explained(error: gr.Error) -> ReflexionError:
    """ZeroGPU gives no error code, and its title speaks of a quota also when no GPU was free."""
    if "You have exceeded your" in error.message:
        return LimitError(
            "Your free GPU time on Hugging Face is used up for today. Sign in there for more, or come back tomorrow."
        )
    if "quota" in error.title or "queue" in error.title:
        return LimitError("Hugging Face has no GPU free for this Space at present. Try again in a moment.")
    return ModelError(f"ZeroGPU could not run this ({one_line(error.message)}). Try again in a moment.")
