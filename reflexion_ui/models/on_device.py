"""Runs a model on this computer, in the back end that the plan calls for."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import choice, hardware, hub
from reflexion_ui.models.protocol import TRANSFORMERS_LOCK, Model, Report


def load(settings: Settings, report: Report) -> Model:
    found = _detect(settings)
    plan = _plan(settings, found)
    try:
        return _load(plan, settings, found, report)
    except ModelError as error:
        if settings.model or plan.precision != "gguf":
            raise
        cause = error.cause if isinstance(error, hub.CannotLoad) else str(error)
        notice = (
            f"transformers runs the model, which is slower than llama.cpp. {cause} "
            f"To see what mends that, start with --model {plan.model}."
        )
    report(notice, None)
    plan = _plan(settings, replace(found, llama_cpp=False))
    return _load(replace(plan, advice=f"{notice} {plan.advice}".strip()), settings, found, report)


def describe(settings: Settings) -> Iterator[str]:
    found = _detect(settings)
    yield f"Hardware: {found.label}"
    plan = _plan(settings, found)
    yield f"Model: {_described(plan)}"
    if plan.precision == "gguf" and not settings.model and not hub.on_disk(plan.model):
        yield f"If that cannot be had: {_described(_plan(settings, replace(found, llama_cpp=False)))}"
    if found.card.advice and not settings.device:
        raise ModelError(found.card.advice)
    if plan.advice:
        yield plan.advice


def _detect(settings: Settings) -> hardware.Hardware:
    return hardware.detect(ask_torch=settings.device == "cuda")


def _plan(settings: Settings, found: hardware.Hardware) -> choice.Plan:
    return choice.plan(settings, found, partial(choice.remembered_speeds, cache_dir=settings.cache_dir))


def _load(plan: choice.Plan, settings: Settings, found: hardware.Hardware, report: Report) -> Model:
    if plan.precision == "gguf":
        from reflexion_ui.models.llama_cpp import model as llama_cpp

        return llama_cpp.load(plan, settings, found, report)
    with TRANSFORMERS_LOCK:
        from reflexion_ui.models.local import loading

        return loading.load(plan, settings, found, report)


def _described(plan: choice.Plan) -> str:
    back_end = "llama.cpp" if plan.precision == "gguf" else "transformers"
    return f"{plan.model}, {plan.precision} in {back_end} on {plan.device}, {hub.whereabouts(plan.model)}"
