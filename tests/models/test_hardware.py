import pytest

from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models import ModelInfo, choice, hardware
from reflexion_ui.models.hardware import GIB, Card, Hardware

LLAMA_8B, LLAMA_3B = (f"{model.name}-bnb-4bit" for model in choice.FOR_CARDS)
LARGEST, LARGE, SMALL, SMALLEST = choice.FOR_CPUS
QUICK, SLOW = {"int8": 20e9, "float32": 4e9}, {"int8": 11e9, "float32": 4e9}


def computer(*cpu, memory=16, free=0, **more):
    card = Card("A card", int(free * GIB)) if free else Card()
    return Hardware(memory * GIB, **{"card": card, "cpu": frozenset(cpu), "llama_cpp": True} | more)


def plan(found, measured=None, **given):
    return choice.plan(Settings.load(**given), found, lambda _: measured)


@pytest.mark.parametrize(
    ("found", "measured", "given", "chosen"),
    [
        (computer(free=6.8), None, {}, (LLAMA_8B, "4bit", "cuda")),
        (computer(free=5.5), None, {}, (LLAMA_3B, "4bit", "cuda")),
        (computer(free=6.8), None, {"context": 16384}, (LLAMA_3B, "4bit", "cuda")),
        (computer(free=6.8), None, {"parallel": 8}, (LLAMA_3B, "4bit", "cuda")),
        (computer(free=11), None, {"parallel": 8}, (LLAMA_8B, "4bit", "cuda")),
        (computer(free=6.3), None, {}, (LLAMA_3B, "4bit", "cuda")),
        (computer(free=23), None, {"precision": "bfloat16"}, (LLAMA_8B.removesuffix("-bnb-4bit"), "bfloat16", "cuda")),
        (computer(free=11), None, {"precision": "float16"}, (LLAMA_3B.removesuffix("-bnb-4bit"), "float16", "cuda")),
        (computer(free=23), None, {"precision": "float32"}, (LLAMA_3B.removesuffix("-bnb-4bit"), "float32", "cuda")),
        (computer(free=24), None, {"model": "mine"}, ("mine", "4bit", "cuda")),
        (computer("AVX2", free=1.5), SLOW, {}, (LARGEST.gguf, "gguf", "cpu")),
        (computer("AVX2", "AVX512VNNI", "AVX512BF16"), None, {}, (LARGEST.name, "4bit", "cpu")),
        (computer("AVX2", "AVX512VNNI"), QUICK, {}, (LARGEST.name, "int8", "cpu")),
        (computer("AVX2", "AVX512VNNI"), SLOW, {}, (LARGEST.gguf, "gguf", "cpu")),
        (computer(apple_gpu=True, memory=8), None, {}, (LARGEST.gguf, "gguf", "mps")),
        (computer(apple_gpu=True, llama_cpp=False), {"float16": 40e9}, {}, (LARGEST.name, "float16", "mps")),
        (computer("AVX2"), QUICK, {}, (LARGEST.name, "int8", "cpu")),
        (computer("AVX2"), SLOW, {}, (LARGEST.gguf, "gguf", "cpu")),
        (computer("AVX2"), {"int8": 5e9}, {}, (LARGE.gguf, "gguf", "cpu")),
        (computer("AVX2", memory=4), QUICK, {}, (SMALL.name, "int8", "cpu")),
        (computer("AVX2", llama_cpp=False), SLOW, {}, (LARGE.name, "int8", "cpu")),
        (computer("AVX2"), SLOW, {"precision": "int8"}, (LARGE.name, "int8", "cpu")),
        (computer("AVX2"), SLOW, {"model": "mine"}, ("mine", "int8", "cpu")),
        (computer("AVX2"), None, {"model": "mine", "precision": "4bit"}, ("mine", "4bit", "cpu")),
        (computer("AVX2", free=24), None, {"model": "a/b:Q8_0"}, ("a/b:Q8_0", "gguf", "cpu")),
        (computer(), {"int8": 3e9, "float32": 4e9}, {}, (SMALL.name, "float32", "cpu")),
        (computer(), {"float32": 1e8}, {}, (SMALLEST.name, "float32", "cpu")),
    ],
)
def test_the_plan_suits_the_hardware(found, measured, given, chosen):
    made = plan(found, measured, **given)
    assert (made.model, made.precision, made.device) == chosen


@pytest.mark.parametrize(
    ("found", "given", "cause"),
    [
        (computer(), {"device": "cuda"}, "no cuda device"),
        (computer(free=1.5), {"device": "cuda"}, "only 1.5 GB free"),
        (computer(llama_cpp=False), {"model": "a.gguf"}, "needs the xllamacpp package"),
    ],
)
def test_what_cannot_run_is_refused_before_any_download(found, given, cause):
    with pytest.raises(ModelError, match=cause):
        plan(found, **given)


def test_a_smaller_model_comes_with_the_reason():
    assert f"--model {LARGEST.gguf}" in plan(computer("AVX2"), {"int8": 5e9}).advice
    assert "has 5.5 GB free" in plan(computer(free=5.5)).advice
    assert plan(computer("AVX2"), SLOW).advice == plan(computer("AVX2"), SLOW, model=SMALL.name).advice == ""


def test_a_containers_limits_count(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "CGROUP", tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (tmp_path / "memory.max").write_text(f"{GIB}\n")
    (tmp_path / "cpu.max").write_text("150000 100000\n")
    assert (hardware._memory(), hardware._threads()) == (GIB, 1)


@pytest.mark.parametrize(
    ("name", "attribution"),
    [
        (LLAMA_8B, "Built with Llama"),
        (LLAMA_3B, "Built with Llama"),
        ("llama3.2:3b", "Built with Llama"),
        ("meta-llama/Meta-Llama-3-8B-Instruct", "Built with Meta Llama 3"),
        ("Llama_3_8B.gguf", "Built with Meta Llama 3"),
        (LARGE.name, ""),
        ("/opt/llama.cpp/qwen3.gguf", ""),
    ],
)
def test_llama_gets_its_attribution(name, attribution):
    assert ModelInfo(name, "", "", 0).attribution == attribution
