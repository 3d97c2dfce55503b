"""What torch tells of the processor's speed and of the graphics card."""

import itertools
import os
import re
import sys
import time

import pytest
import torch

import start
from reflexion_ui.models import choice, hardware
from reflexion_ui.models.hardware import GIB
from reflexion_ui.models.local import card_memory, cuda, speeds
from tests.test_start import nvidia_smi_lists

pytestmark = pytest.mark.slow


@pytest.mark.skipif(os.name == "nt", reason="Windows has no fine clock for a thread")
def test_a_busy_computer_is_not_taken_for_a_slow_one(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", itertools.count(step=1000).__next__)
    assert speeds._weights_a_second("cpu", "float32") > 1e7


def test_speeds_are_measured_once(tmp_path, monkeypatch):
    monkeypatch.setattr(speeds, "_weights_a_second", lambda *_: time.perf_counter())
    measured = choice.remembered_speeds("cpu", tmp_path)
    assert set(measured) == {"int8", "float32", "bfloat16"}
    assert choice.remembered_speeds("cpu", tmp_path) == measured


@pytest.mark.parametrize(
    ("capability", "built", "remedy"),
    [
        ((6, 1), "sm_75 sm_80 sm_86 sm_120 compute_120", "cu126"),
        ((5, 2), "sm_75", "too old"),
        ((12, 0), "sm_50 sm_86 sm_90", "cu130"),
        ((8, 9), "sm_75 sm_86", ""),
        ((12, 1), "sm_75 compute_90", ""),
        ((11, 0), "gfx1100", ""),
    ],
)
def test_a_card_is_used_only_if_torch_has_kernels_for_it(monkeypatch, capability, built, remedy):
    answers = {"is_available": True, "get_device_capability": capability, "get_arch_list": built.split()}
    for name, answer in (answers | {"get_device_name": "A card", "mem_get_info": (5, 8)}).items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    card = cuda.card()
    assert remedy in card.advice
    assert (card.name, card.free) == (("", 0) if remedy else ("A card", 5))


@pytest.mark.parametrize(("is_real", "caps"), [(True, [7 / 8]), (False, [])])
def test_torch_is_held_to_the_free_memory_of_a_real_card_so_that_no_driver_spills(monkeypatch, is_real, caps):
    answers = {
        "is_initialized": is_real,
        "memory_reserved": GIB,
        "mem_get_info": (6 * GIB + choice.CUDA_MEMORY, 8 * GIB),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", (given := []).append)
    assert (card_memory.claim(), given) == (7 * GIB, caps)


@pytest.mark.parametrize(
    ("cards", "installed", "remedy"),
    [
        ("8.6, 535.183.01", "13.0", "card, run: .*/cu126"),
        ("8.6, 566.36", None, "card, run: .*/cu126"),
        ("8.9, 581.29", None, "card, run: .*/cu130"),
        ("12.0, 570.86.16", "13.0", r"driver to version 580 or newer\."),
        ("12.0, 572.16", None, "driver to version 580 or newer, then run: .*/cu130"),
        ("8.6, 515.65", "12.6", r"driver to version 525 or newer\."),
        ("8.6, 550.54", "12.6", "check CUDA_VISIBLE_DEVICES.*"),
        ("5.2, 550.54", "13.0", "too old.*"),
        ("", "13.0", "update its driver.*"),
    ],
)
def test_a_torch_that_is_already_there_and_cannot_use_the_card_gets_its_remedy(monkeypatch, cards, installed, remedy):
    nvidia_smi_lists(cards, monkeypatch)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", installed)
    advice = hardware.detect().card.advice
    assert re.search(f"{remedy}$", advice)
    if "run: " in advice:
        assert sys.executable in advice
        assert advice.endswith(start.torch_for("win-amd64", (3, 12), *start.card())[-1])
