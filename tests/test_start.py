import shutil
import subprocess
from types import SimpleNamespace

import pytest

import start


def nvidia_smi_lists(cards, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    said = SimpleNamespace(stdout=f"compute_cap, driver_version\n{cards}\n")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: said)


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
    ("system", "python", "cards", "last"),
    [
        ("win-amd64", (3, 12), "8.9, 581.29", "/cu130"),
        ("win-amd64", (3, 12), "8.9, 566.36", "/cu126"),
        ("win-amd64", (3, 12), "12.0, 572.16", "/cu130"),
        ("win-amd64", (3, 12), "", start.TESTED_TORCH),
        ("linux-x86_64", (3, 12), "6.1, 580.95.05\n8.9, 580.95.05", start.TESTED_TORCH),
        ("linux-x86_64", (3, 12), "8.6, 535.183.01", "/cu126"),
        ("linux-x86_64", (3, 12), "12.0, 570.86.16", start.TESTED_TORCH),
        ("linux-x86_64", (3, 12), "6.1, 580.95.05", "/cu126"),
        ("linux-x86_64", (3, 15), "", "torch"),
    ],
)
def test_the_torch_suits_the_card_its_driver_and_the_python(monkeypatch, system, python, cards, last):
    nvidia_smi_lists(cards, monkeypatch)
    assert start.torch_for(system, python, *start.card())[-1].endswith(last)


def test_a_torch_that_cannot_be_had_ends_in_one_line(monkeypatch):
    monkeypatch.setattr(start.subprocess, "call", lambda _: 1)
    with pytest.raises(SystemExit, match=r"could not get PyTorch for Python 3\.\d+"):
        start.install_torch(["pip"], "linux-x86_64")
