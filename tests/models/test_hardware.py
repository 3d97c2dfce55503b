import itertools
import os
import shutil
import time

import pytest
import torch

from reflexion_ui.errors import ModelError
from reflexion_ui.models import ModelInfo, hardware, int8
from reflexion_ui.models.hardware import LLAMA_3B, LLAMA_8B, Hardware, Plan
from reflexion_ui.settings import Settings

GB = 2**30
LARGE, MEDIUM, SMALL = hardware.SMOL_PARAMETERS


@pytest.mark.parametrize(
    ("found", "speeds", "given", "plan"),
    [
        (Hardware(16 * GB, cuda_memory=int(7.6 * GB)), None, {}, Plan(LLAMA_8B, "4bit", "cuda")),
        (Hardware(16 * GB, cuda_memory=6 * GB), None, {}, Plan(LLAMA_3B, "4bit", "cuda")),
        (Hardware(16 * GB, cuda_memory=24 * GB), None, {"model": "mine"}, Plan("mine", "4bit", "cuda")),
        (Hardware(16 * GB, fast_4bit=True), None, {}, Plan(LARGE, "4bit", "cpu")),
        (Hardware(16 * GB, apple_gpu=True), {"float16": 40e9}, {}, Plan(LARGE, "float16", "mps")),
        (Hardware(16 * GB), {"int8": 12e9, "float32": 4e9}, {}, Plan(LARGE, "int8", "cpu")),
        (Hardware(16 * GB), {"int8": 3e9, "float32": 4e9}, {}, Plan(MEDIUM, "float32", "cpu")),
        (Hardware(8 * GB), {"float32": 40e9}, {}, Plan(MEDIUM, "float32", "cpu")),
        (Hardware(16 * GB), {"float32": 1e8}, {}, Plan(SMALL, "float32", "cpu")),
        (Hardware(16 * GB), {"int8": 2e8, "float32": 1e8}, {"model": "mine"}, Plan("mine", "int8", "cpu")),
        (Hardware(16 * GB), None, {"precision": "4bit"}, Plan(LARGE, "4bit", "cpu")),
    ],
)
def test_the_plan_suits_the_hardware(found, speeds, given, plan):
    assert hardware.plan(Settings.load(**given), found, lambda _: speeds) == plan


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(ModelError, match="no cuda device"):
        hardware.plan(Settings.load(device="cuda"), Hardware(GB), dict)


def test_a_smaller_model_comes_with_the_way_to_the_larger():
    said = [
        hardware.stepped_down(Settings.load(model=asked), Plan(chosen, "int8", "cpu"))
        for asked, chosen in ((None, MEDIUM), (MEDIUM, MEDIUM), (None, LARGE), (None, LLAMA_8B))
    ]
    assert [f"--model {LARGE}" in text for text in said] == [True, False, False, False]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no fine clock for a thread")
def test_a_busy_computer_is_not_taken_for_a_slow_one(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", itertools.count(step=1000).__next__)
    assert hardware._measure("cpu", "float32") > 1e7


def test_speeds_are_measured_once(tmp_path):
    speeds = hardware.remembered_speeds("cpu", tmp_path)
    assert set(speeds) == {"int8", "float32", "bfloat16"}
    assert hardware.remembered_speeds("cpu", tmp_path) == speeds


@pytest.mark.parametrize(("build", "remedy"), [(None, "pip install --force-reinstall torch"), ("13.0", "driver")])
def test_a_card_that_torch_cannot_use_gets_its_remedy(monkeypatch, build, remedy):
    hardware.detect()
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", build)
    assert remedy in hardware.detect().advice


@pytest.mark.parametrize(
    ("name", "attribution"),
    [
        (LLAMA_8B, "Built with Llama"),
        (LLAMA_3B, "Built with Llama"),
        ("llama3.2:3b", "Built with Llama"),
        ("meta-llama/Meta-Llama-3-8B-Instruct", "Built with Meta Llama 3"),
        ("Llama_3_8B.gguf", "Built with Meta Llama 3"),
        (LARGE, ""),
        ("/opt/llama.cpp/qwen3.gguf", ""),
    ],
)
def test_llama_gets_its_attribution(name, attribution):
    assert ModelInfo(name, "", "", 0).attribution == attribution


@pytest.fixture(params=[int8.Int8Linear, int8.VnniLinear, int8.Avx2Linear])
def in_8_bits(request, monkeypatch):
    if request.param is int8.Avx2Linear and int8.fastest() is int8.Int8Linear:
        pytest.skip("needs AVX2")
    monkeypatch.setattr(int8, "fastest", lambda: request.param)
    return lambda weight: request.param(*int8.quantized(weight))


@pytest.mark.parametrize("rows", [1, 20])
def test_8_bit_layers_keep_small_inputs_beside_a_huge_one(in_8_bits, rows):
    torch.manual_seed(0)
    weight, inputs = torch.randn(32, 256), torch.randn(rows, 256)
    weight[:, 0], inputs[:, 0] = 0, 100  # rounded as they stand, the others would be off by a fifth
    exact = inputs @ weight.T
    assert (in_8_bits(weight)(inputs) - exact).norm() < 0.1 * exact.norm()


def test_8_bit_layers_do_not_overflow_on_the_largest_values(in_8_bits):
    rows = torch.zeros(8, 256)
    rows[:, :: int8.BLOCK] = 1  # rotated, every value is the largest
    assert in_8_bits(rows)(rows).flatten().tolist() == pytest.approx([4] * 64, rel=0.01)


def test_8_bits_still_work_on_a_torch_without_quantized_tensors(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict, raising=False)
    monkeypatch.delattr(torch, "_make_per_channel_quantized_tensor")
    assert int8.fastest.__wrapped__() is int8.Int8Linear
