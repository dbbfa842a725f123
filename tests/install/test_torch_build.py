import sys

import pytest

import torch_build


@pytest.mark.parametrize(
    ("nvidia_smi", "expected", "reason"),
    [
        (None, "cpu", ""),
        ("exit 9", "cpu", ""),
        ("printf 'RTX 5070 \\351, 581.29, 12.0\\r\\n'", "cu132", ""),
        ("echo GTX 1650, 580.65.06, 7.5", "cu132", ""),
        ("echo GT 1030, 581.29, 6.1; echo RTX 3060, 581.29, 8.6", "cu132", ""),
        ("echo GTX 1060, 581.29, 6.1", "cpu", "compute capability 6.1"),
        ("echo RTX 3060, 550.54.14, 8.6", "cpu", "driver is version 550"),
        ('case "$1" in *compute_cap) exit 2;; esac; echo GTX 760, 470.256.02', "cpu", "version 470"),
    ],
)
def test_the_build_is_detected_from_the_gpu(set_nvidia_smi, capsys, nvidia_smi, expected, reason):
    if nvidia_smi:
        set_nvidia_smi(nvidia_smi)
    assert torch_build.detect_build() == expected
    message = capsys.readouterr().err
    assert reason in message
    assert bool(message) == bool(reason)


def test_scumble_torch_selects_the_build(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for value, expected in {
        "cpu": "cpu",
        "cu132": "cu132",
        "cu130": "cu132",
        "cu126": None,
        "": None,
    }.items():
        monkeypatch.setenv("SCUMBLE_TORCH", value)
        assert torch_build.get_requested_build() == expected
    monkeypatch.setenv("SCUMBLE_TORCH", "rocm")
    with pytest.raises(SystemExit, match="cpu or cu132, not 'rocm'"):
        torch_build.get_requested_build()
