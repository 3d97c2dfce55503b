import pytest
import torch

from reflexion_ui.models.local import int8

pytestmark = pytest.mark.slow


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
