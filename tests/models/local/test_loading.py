"""Loading and quantizing weights, once."""

import json
import os
import shutil

import bitsandbytes as bnb
import pytest
import torch

from reflexion_ui import ReflexionSystem, models
from reflexion_ui.core.settings import Settings
from reflexion_ui.errors import ModelError
from reflexion_ui.models.local import int8, loading, quantizing
from tests.models.local.tiny_llama import (
    DEVICE,
    load,
    user,
)

pytestmark = pytest.mark.slow


def test_the_loop_runs_in_4_bits(folder):
    with ReflexionSystem(str(folder), precision="4bit", device=DEVICE, max_tokens=4, auto_reflect=False) as system:
        assert 0 <= system.ask("Who wrote Emma?").best.score.value <= 10
        info = system.engine.model().info
    assert (info.precision, info.attribution) == ("4-bit", "Built with Meta Llama 3")


def test_weights_are_quantized_once_and_a_damaged_copy_is_made_again(folder, tmp_path, monkeypatch):
    def weigh(source=folder):
        return load(source, precision="4bit").weigh([user("Hi")], ["Yes"])

    first = weigh()
    (saved,) = (tmp_path / "cache" / "quantized").iterdir()
    quantization = json.loads((saved / "config.json").read_text())["quantization_config"]
    assert (quantization["bnb_4bit_quant_type"], quantization["bnb_4bit_use_double_quant"]) == ("nf4", True)
    (saved / "model.safetensors").write_bytes(b"damaged")
    assert weigh() == first

    monkeypatch.setattr(quantizing, "BitsAndBytesConfig", None)
    assert weigh() == first
    # With a tokenizer beside it, that copy is what a pre-quantized repository holds.
    for file in [*folder.glob("tokenizer*"), *folder.glob("*.jinja")]:
        (saved / file.name).write_bytes(file.read_bytes())
    assert weigh(saved) == first

    monkeypatch.setattr(loading, "half_precision", lambda _: torch.float16)  # a card without bfloat16
    monkeypatch.setattr(quantizing, "repack", lambda *_: None)
    weights = list(load(saved).network.parameters())
    assert {getattr(weight, "quant_state", weight).dtype for weight in weights} == {torch.float16}


@pytest.mark.parametrize("precision", ["4bit", "int8"])
def test_quantizing_tells_how_far_it_has_come_and_only_the_first_time(folder, precision):
    def shares():
        told = []
        models.load_model(
            Settings.load(model=str(folder), precision=precision, device="cpu"), lambda *one: told.append(one)
        )
        return [share for text, share in told if text.startswith("Quantizing")]

    first = shares()
    assert (first[0], first[-1] > 0.9, first == sorted(first), shares()) == (0, True, True, [])


REPACKS = pytest.mark.skipif(not bnb.functional.has_avx512bf16(), reason="only with AVX512-BF16 are weights repacked")


@pytest.mark.parametrize(
    ("precision", "kept_in", "maker"),
    [
        ("int8", "quantized", (int8, "quantized")),
        pytest.param("4bit", "repacked", (bnb.nn.modules, "_convert_weight_packed_for_cpu"), marks=REPACKS),
    ],
)
def test_weights_are_fitted_to_the_cpu_once(folder, tmp_path, monkeypatch, precision, kept_in, maker):
    def weigh():
        return load(folder, precision=precision, device="cpu").weigh([user("Hi")], ["Yes"])

    first = weigh()
    (saved,) = (tmp_path / "cache" / kept_in).iterdir()
    saved.write_bytes(b"damaged")
    assert weigh() == first
    monkeypatch.setattr(*maker, None)
    assert weigh() == first


def test_a_load_fetches_no_kernels(llama):
    assert not llama.network.use_kernels


def test_a_damaged_model_gets_its_remedy(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    os.truncate(copy / "model.safetensors", 10_000)
    with pytest.raises(ModelError, match=r"is damaged\. Delete it"):
        load(copy, precision="float32")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_4_bits_on_a_gpu(folder):
    model = load(folder, device="cuda")
    assert (model.info.precision, model.info.device) == ("4-bit", "GPU")
    assert list(model.stream(user("Hi"), max_tokens=2, temperature=1))[-1].cut_off
