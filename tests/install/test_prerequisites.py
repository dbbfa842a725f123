import platform
import sys

import pytest

import prerequisites


@pytest.mark.parametrize(
    ("version", "machine", "message"), [("13.7.1", "arm64", "needs macOS 14"), ("15.1", "x86_64", "Intel")]
)
def test_an_unsupported_mac_is_rejected(monkeypatch, version, machine, message):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "mac_ver", lambda: ("14.0", (), "arm64"))
    prerequisites.check_prerequisites()
    monkeypatch.setattr(platform, "mac_ver", lambda: (version, (), machine))
    with pytest.raises(SystemExit, match=message):
        prerequisites.check_prerequisites()
