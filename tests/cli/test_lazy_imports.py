"""Lazy imports defer their errors to the first use, which may be on any thread."""

import subprocess
import sys

import pytest

from devtools.helpers import COMMAND, run_cli
from scumble.io.styles import EXAMPLE_PHOTO
from scumble_client import Options

RESOLVE_ALL_IMPORTS = """
import importlib, pkgutil, sys
from concurrent.futures import ThreadPoolExecutor
import scumble

assert "torch" not in sys.modules
with ThreadPoolExecutor(8) as pool:
    assert all(pool.map(lambda name: getattr(scumble, name), scumble.__all__ * 2))
for info in pkgutil.walk_packages(scumble.__path__, "scumble."):
    if info.name != "scumble.__main__":
        module = importlib.import_module(info.name)
        for name in dir(module):
            getattr(module, name)
"""


def test_every_lazy_import_resolves_including_from_concurrent_threads():
    subprocess.run([sys.executable, "-c", RESOLVE_ALL_IMPORTS], check=True, timeout=300)


def run_with_import_log(*arguments, cwd=None):
    """Run the command line so that its stderr names every module that it imports."""
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_help_lists_every_option_without_importing_torch():
    process = run_with_import_log("stylize", "--help")
    for name in Options.get_options():
        assert f"--{name.replace('_', '-')}" in process.stdout
    assert "typer" in process.stderr
    assert "torch" not in process.stderr
    assert "numpy" not in process.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["stylize", "-o", "result.xyz"],
        ["compare", "-o", "result.xyz"],
        ["batch", "-o", "out", "--format", "xyz"],
        ["batch", "-o", "out", "--mask", "missing.png"],
    ],
)
def test_invalid_input_is_rejected_before_torch_is_imported(tmp_path, arguments):
    process = run_with_import_log(*arguments, EXAMPLE_PHOTO, "--style", "ink", cwd=tmp_path)
    assert process.returncode == 2
    assert "pyvips" in process.stderr
    assert "torch" not in process.stderr


def test_select_exits_with_no_leak_report(tmp_path):
    process = run_cli("select", EXAMPLE_PHOTO, "--click", "300,200", "-o", tmp_path / "mask.png")
    assert process.returncode == 0
    assert [line for line in process.stderr.splitlines() if line and "Downloading" not in line] == []
