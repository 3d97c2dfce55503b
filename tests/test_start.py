import pytest

import start


@pytest.mark.parametrize(
    ("system", "macos", "said"),
    [
        ("macos-x86_64", "15.1", "Intel Macs"),
        ("macos-arm64", "13.6", "macOS 14"),
        ("win-arm64", "", "Windows on Arm"),
        ("win32", "", "64-bit"),
    ],
)
def test_a_system_without_a_torch_is_told_so(system, macos, said):
    assert said in start.obstacle(system, macos)


def test_the_usual_systems_install():
    usual = [("macos-arm64", "14.0"), ("win-amd64", ""), ("linux-x86_64", ""), ("linux-aarch64", "")]
    assert [start.obstacle(*one) for one in usual] == [""] * 4


@pytest.mark.parametrize(
    ("system", "python", "capability", "last"),
    [
        ("win-amd64", (3, 12), 8.9, "/cu130"),
        ("win-amd64", (3, 12), 0, start.TESTED_TORCH),
        ("linux-x86_64", (3, 12), 8.9, start.TESTED_TORCH),
        ("linux-x86_64", (3, 12), 6.1, "/cu126"),
        ("linux-x86_64", (3, 15), 0, "torch"),
    ],
)
def test_the_torch_suits_the_card_and_the_python(system, python, capability, last):
    assert start.torch_for(system, python, capability)[-1].endswith(last)


def test_a_torch_that_cannot_be_had_ends_in_one_line(monkeypatch):
    monkeypatch.setattr(start.subprocess, "call", lambda _: 1)
    with pytest.raises(SystemExit, match=r"could not get PyTorch for Python 3\.\d+"):
        start.install_torch(["pip"], "linux-x86_64")
