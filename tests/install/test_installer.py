"""Creating, updating and replacing .venv."""

import ctypes
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import installer
import virtual_environment
from devtools.helpers import write_shell_script
from scumble_client.paths import get_launcher_path, write_private
from virtual_environment import VirtualEnvironment

TORCH_VERSION = re.search(r"torch==(\S+)", virtual_environment.CONSTRAINTS_PATH.read_text())[1]
CAPABLE_GPU = "echo RTX 3060, 581.29, 8.6"


class CommandRecorder:
    """Replaces `run_command`. A command fails once for each entry of `failures` that it contains."""

    def __init__(self):
        self.commands, self.failures = [], []

    def __call__(self, *command):
        self.commands.append(line := " ".join(map(str, command)))
        if failure := next((text for text in self.failures if text in line), None):
            self.failures.remove(failure)
            return False
        if "--clear" in command:
            write_shell_script(VirtualEnvironment(command[-1]).python, "")
            (command[-1] / "pyvenv.cfg").touch()
        return True

    def count_commands(self, text):
        return sum(text in line for line in self.commands)


@pytest.fixture
def recorder(monkeypatch, set_nvidia_smi):
    monkeypatch.setattr(virtual_environment, "run_command", recorder := CommandRecorder())
    return recorder


@pytest.fixture
def environment(tmp_path):
    return VirtualEnvironment(tmp_path / "Zoë's clone" / ".venv")


@pytest.fixture
def outdated_stamp(environment):
    """Make `environment` look like one that 0.5.0 built, and return its stamp file."""
    write_shell_script(environment.python, "")
    (stamp := environment.directory / "installed-0123456789abcdef").touch()
    return stamp


def run_update(environment, needs_dev_tools=False, is_full_setup=False):
    installer.update_environment(environment, needs_dev_tools, is_full_setup)


def test_an_interrupted_install_is_repeated_and_a_complete_one_is_not(recorder, environment):
    recorder.failures = [" -e "]
    with pytest.raises(SystemExit, match="safe to run this again"):
        run_update(environment)
    for _ in range(2):
        run_update(environment)
    assert (recorder.count_commands(" -e "), recorder.count_commands("+cpu")) == (2, 2)
    assert recorder.count_commands("pip install") == recorder.count_commands("--only-binary :all:")


def test_dev_tools_are_added_without_a_rebuild(recorder, environment):
    for needs_dev_tools in (False, True, False, True):
        run_update(environment, needs_dev_tools)
    assert (
        recorder.count_commands("--clear"),
        recorder.count_commands(" -e "),
        recorder.count_commands(".[dev]"),
    ) == (1, 2, 1)


def test_an_environment_that_does_not_load_is_rebuilt(recorder, environment):
    run_update(environment)
    recorder.failures = ["import cv2"]
    run_update(environment, is_full_setup=True)
    assert recorder.count_commands("--clear") == 2


def test_the_build_follows_the_gpu_at_setup_and_scumble_torch_always(
    recorder, environment, set_nvidia_smi, monkeypatch
):
    def get_build_after_update(**options):
        run_update(environment, **options)
        return installer.read_stamp(environment.directory).build, recorder.count_commands("--clear")

    assert get_build_after_update() == ("cpu", 1)
    set_nvidia_smi(CAPABLE_GPU)
    assert get_build_after_update() == ("cpu", 1)
    assert get_build_after_update(is_full_setup=True) == ("cu132", 2)
    monkeypatch.setenv("SCUMBLE_TORCH", "cpu")
    assert get_build_after_update() == ("cpu", 3)


def test_a_rebuild_keeps_the_pth_extra(recorder, environment, outdated_stamp):
    (environment.directory / "lib/python3.11/site-packages/segment_anything").mkdir(parents=True)
    run_update(environment)
    assert not outdated_stamp.exists()
    assert recorder.count_commands("-e .[pth]") == 1
    assert any(re.search(r"torchvision==\S+\+cpu", line) for line in recorder.commands)


@pytest.mark.parametrize(
    ("failure", "message"),
    [("--clear", "python3-venv"), (" -e ", "install failed"), ("import cv2", "do not load")],
)
def test_a_failed_rebuild_leaves_the_old_environment(recorder, environment, outdated_stamp, failure, message):
    recorder.failures = [failure]
    with pytest.raises(SystemExit, match=message):
        run_update(environment)
    assert outdated_stamp.exists()
    assert list(environment.directory.parent.iterdir()) == [environment.directory]


@pytest.mark.parametrize("locked_name", [".venv", ".venv-staging"])
def test_a_locked_directory_leaves_the_old_environment(
    recorder, environment, outdated_stamp, monkeypatch, locked_name
):
    rename = Path.rename

    def rename_unless_locked(path, target):
        if path.name == locked_name:
            raise PermissionError(13, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", rename_unless_locked)
    with pytest.raises(SystemExit, match=r"Access is denied.*stop any scumble server"):
        run_update(environment)
    assert outdated_stamp.exists()


def test_the_server_is_stopped_only_once_the_new_environment_works(
    recorder, environment, outdated_stamp, start_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path / "home"))
    write_private(get_launcher_path(), json.dumps({"command": [str(environment.python)]}).encode())
    with start_server("--port", "0") as server:
        recorder.failures = ["import cv2"]
        with pytest.raises(SystemExit):
            run_update(environment)
        assert installer.find_server()
        run_update(environment)
        assert not installer.find_server()
        assert server.wait(60) == 0
        assert not outdated_stamp.exists()


@pytest.mark.parametrize("missing_library", ["msvcp140.dll", "vcruntime140_threads.dll"])
def test_a_missing_visual_cpp_runtime_is_reported_before_any_download(
    recorder, environment, monkeypatch, missing_library
):
    def load_library(name):
        if name == missing_library:
            raise FileNotFoundError(f"Could not find module '{name}' (or one of its dependencies).")

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(ctypes, "CDLL", load_library)
    with pytest.raises(SystemExit, match=rf"{missing_library}.*Visual C\+\+ Redistributable.*vc_redist"):
        run_update(environment)
    assert recorder.commands == []


def test_windows_with_an_nvidia_gpu_never_falls_back_to_the_cpu_build(recorder, environment, monkeypatch):
    recorder.failures = ["index-url"]
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="NVIDIA"):
        environment.install_packages("cu132", [])
    assert recorder.count_commands(" -e ") == 0


def write_wheel(directory, name, version, requirement=None):
    """Write a wheel whose console script `name` prints `version`, and a simple index for it."""
    directory.mkdir(parents=True, exist_ok=True)
    path, info = directory / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", f"def main(): print({version!r})")
        wheel.writestr(f"{info}/METADATA", metadata + f"Requires-Dist: {requirement}\n" * bool(requirement))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    (directory / "index.html").write_text(f'<a href="{path.name}">{path.name}</a>')
    return path


def test_real_pip_installs_cuda_libraries_only_if_there_is_no_cpu_build(environment, tmp_path, monkeypatch):
    clone, pypi, torch_index = environment.directory.parent, tmp_path / "pypi", tmp_path / "whl"
    write_wheel(pypi / "torch", "torch", TORCH_VERSION, "cudalibrary")
    write_wheel(pypi / "cudalibrary", "cudalibrary", "1")
    project_wheel = write_wheel(clone, "project", "1", "torch")
    (clone / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    (clone / "backend.py").write_text(
        "import shutil\n"
        "def build_editable(directory, *_, **__):\n"
        f"    shutil.copy({project_wheel.name!r}, directory)\n"
        f"    return {project_wheel.name!r}\n"
    )
    for name, value in {
        "ROOT": clone,
        "INDEX_URL": torch_index.as_uri(),
        "IMPORT_CHECK_SCRIPT": "import torch",
    }.items():
        monkeypatch.setattr(virtual_environment, name, value)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", pypi.as_uri())
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    for name in ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SCUMBLE_TORCH", "cpu")

    def get_installed_version():
        return subprocess.check_output([environment.python.with_name("torch")], text=True).strip()

    run_update(environment)
    assert get_installed_version() == TORCH_VERSION
    assert environment.has_package("cudalibrary.py")
    write_wheel(torch_index / "cpu/torch", "torch", f"{TORCH_VERSION}+cpu")
    (environment.directory / installer.STAMP_FILE_NAME).unlink()
    run_update(environment)
    assert get_installed_version() == f"{TORCH_VERSION}+cpu"
    assert not environment.has_package("cudalibrary.py")
    assert list(clone.glob(".venv*")) == [environment.directory]
