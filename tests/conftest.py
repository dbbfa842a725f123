import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image

from devtools.baseline import generate_linear_model
from devtools.helpers import COMMAND, create_disk_mask, create_photo, write_shell_script
from scumble import Stylizer, cli
from scumble_client import find_server

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# OpenMP threads spin while they wait, so oversubscribing the cores is many times slower.
THREAD_COUNT = max(torch.get_num_threads() // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")), 1)


def pytest_sessionstart():
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.environ["OMP_NUM_THREADS"] = str(THREAD_COUNT)
        torch.set_num_threads(THREAD_COUNT)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Isolate every test from the user's token, styles and proxy."""
    directory = tmp_path_factory.mktemp("home") / "scümble home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCUMBLE_HOME", str(directory))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("SCUMBLE_TOKEN", raising=False)
        yield directory


@pytest.fixture(scope="session")
def stylizer():
    """The default configuration: the best device, in its fastest precision."""
    return Stylizer()


@pytest.fixture(scope="session")
def exact():
    return Stylizer(precision="float32")


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """A directory for each official depth, with generated weights."""
    directories = {}
    for depth in ("r31", "r41"):
        directories[depth] = tmp_path_factory.mktemp(depth)
        for name, module in generate_linear_model(depth).get_modules_by_file().items():
            torch.save(module.state_dict(), directories[depth] / name)
    return directories


@contextmanager
def run_server(*arguments, **environment):
    command, env = [*COMMAND, "serve", *arguments], os.environ | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert process.stdout.readline().startswith("Serving on http://")
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def start_server():
    return run_server


@pytest.fixture(scope="session")
def client(home):
    """A client of a real `scumble serve` on loopback."""
    with run_server("--port", "0"):
        yield find_server()


@pytest.fixture
def set_nvidia_smi(tmp_path, monkeypatch):
    """Return a function that makes a shell script the only nvidia-smi on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("SCUMBLE_TORCH", raising=False)
    return lambda script: write_shell_script(tmp_path / "bin/nvidia-smi", script)


@pytest.fixture
def scumble(monkeypatch, capsys):
    """Return a function that runs the command line in this process, which imports torch only once."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["scumble", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command


@pytest.fixture
def layered(tmp_path, scumble):
    """Return the path of an .ora with two stylized regions, its expected composite, and the original."""
    image = create_photo(480, 360)
    masks = {
        "left": create_disk_mask(image, 0.2, (0.3, 0.6)),
        "right": create_disk_mask(image, 0.25, (0.5, 0.4)),
    }
    for name, pixels in {"photo": image, **masks}.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    regions = (
        '[[region]]\nname = "Bé & <co>"\nmask = "left.png"\n[[region]]\nstyle = "mosaic"\nmask = "right.png"'
    )
    (tmp_path / "recipe.toml").write_text(f'style = "ink"\ncolors = "style"\n{regions}', "utf-8")
    for file_format in ("ora", "png"):
        flags = ["--recipe", tmp_path / "recipe.toml", "--format", file_format, "-o", tmp_path / "out"]
        assert scumble("batch", tmp_path / "photo.png", *flags)[0] == 0
    return tmp_path / "out/photo.ora", np.array(Image.open(tmp_path / "out/photo.png")), image
