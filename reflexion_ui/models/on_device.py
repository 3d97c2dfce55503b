"""Runs a model on this computer, in the back end that the plan calls for."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import choice, hardware, hub
from reflexion_ui.models.protocol import TRANSFORMERS_LOCK, Model, Report

BACK_ENDS = {"llama.cpp": "reflexion_ui.models.llama_cpp", "transformers": "reflexion_ui.models.local.loading"}


def load(settings: Settings, report: Report) -> Model:
    found = _detect(settings)
    plan = _plan(settings, found)
    try:
        return _load(plan, settings, found, report)
    except ModelError as error:
        if settings.model or plan.precision != "gguf":
            raise
        cause = str(error).partition(". ")[0].rstrip(".")  # its remedy is for a model that the person named
        notice = (
            f"transformers runs the model, which is slower than llama.cpp. {cause}. "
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


def _back_end(plan: choice.Plan) -> str:
    return "llama.cpp" if plan.precision == "gguf" else "transformers"


def _load(plan: choice.Plan, settings: Settings, found: hardware.Hardware, report: Report) -> Model:
    with contextlib.nullcontext() if plan.precision == "gguf" else TRANSFORMERS_LOCK:
        return import_module(BACK_ENDS[_back_end(plan)]).load(plan, settings, found, report)


def _described(plan: choice.Plan) -> str:
    where = "on disk" if hub.on_disk(plan.model) else "downloaded at first use"
    return f"{plan.model}, {plan.precision} in {_back_end(plan)} on {plan.device}, {where}"
