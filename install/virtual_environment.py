"""Creating a virtual environment, installing into it, and moving it."""

import os
import re
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from scumble_client.retry import retry_on_permission_error
from torch_build import CUDA_BUILD, INDEX_URL, PYPI_BUILD

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS_PATH = ROOT / "install/constraints.txt"
# Nothing may need a compiler. pyvips has only a source distribution, but is pure Python.
PIP_INSTALL_ARGUMENTS = ("-m", "pip", "install", "--only-binary", ":all:", "--no-binary", "pyvips")
IMPORT_CHECK_SCRIPT = "import cv2, flask, pyvips, transformers, scumble.cli, scumble.pipeline.stylizer"


def run_command(*command: str | Path) -> bool:
    """Return whether `command` succeeded. It prints to stderr, since stdout is the requested program's."""
    # Settings meant for another Python would redirect the installation, or expose that Python's packages.
    variables = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")
    }
    try:
        return not subprocess.call(command, cwd=ROOT, stdout=sys.stderr, env=variables | {"PIP_USER": "0"})
    except OSError:
        return False


@dataclass(frozen=True)
class VirtualEnvironment:
    directory: Path

    @property
    def python(self) -> Path:
        return self.directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def create(self) -> None:
        if not run_command(sys.executable, "-m", "venv", "--clear", self.directory):
            sys.exit(f"Python could not create {self.directory}. On Debian or Ubuntu, install python3-venv.")

    def has_package(self, name: str) -> bool:
        """Return whether site-packages contains `name`. It works even if the interpreter is broken."""
        patterns = (f"lib/python*/site-packages/{name}", f"Lib/site-packages/{name}")
        return any(any(self.directory.glob(pattern)) for pattern in patterns)

    def can_run_pip(self) -> bool:
        return self.python.exists() and run_command(self.python, "-P", "-c", "import pip._internal.cli.main")

    def can_import_packages(self) -> bool:
        return run_command(self.python, "-P", "-c", IMPORT_CHECK_SCRIPT)

    def install_torch(self, build: str, with_torchvision: bool) -> None:
        """Install `build` from PyTorch's index. If that fails, `install_packages` installs PyPI's build."""
        if build == PYPI_BUILD:
            return
        name_pattern = "torch|torchvision" if with_torchvision else "torch"
        pins = [
            f"{pin}+{build}"
            for pin in re.findall(rf"(?m)^(?:{name_pattern})==\S+", CONSTRAINTS_PATH.read_text())
        ]
        # An extra index, so that pip searches the user's mirror too. PyPI has no local versions (+cpu).
        options = ("--no-deps", "--retries", "1", "--extra-index-url", f"{INDEX_URL}/{build}")
        if run_command(self.python, *PIP_INSTALL_ARGUMENTS, *options, *pins):
            return
        if sys.platform == "win32" and build == CUDA_BUILD:
            sys.exit(
                f"PyTorch for your NVIDIA GPU could not be installed from {INDEX_URL}/{build}. "
                "Run this again, or set SCUMBLE_TORCH=cpu to use the CPU."
            )
        print(f"{INDEX_URL}/{build} could not be used, so PyTorch comes from PyPI.", file=sys.stderr)
        if sys.platform == "linux" and build != CUDA_BUILD:
            print(
                "That build does not load without its CUDA libraries, so they are installed too.",
                file=sys.stderr,
            )

    def install_packages(self, build: str, extras: Collection[str]) -> None:
        self.install_torch(build, with_torchvision="pth" in extras)
        target = f".[{','.join(extras)}]" if extras else "."
        if not run_command(self.python, *PIP_INSTALL_ARGUMENTS, "-c", CONSTRAINTS_PATH, "-e", target):
            sys.exit(
                "The install failed; pip's messages above give the cause. It is safe to run this again. "
                "If pip found no matching version, that package has no wheel for this operating system, "
                "processor or Python version."
            )

    def move_to(self, destination: Path) -> None:
        """Move the environment to a sibling directory, and update its path in the scripts and pyvenv.cfg."""
        old_name, new_name = os.fsencode(self.directory.name), os.fsencode(destination.name)
        for path in (self.directory / "pyvenv.cfg", *self.python.parent.iterdir()):
            if path.is_file(follow_symlinks=False) and old_name in (content := path.read_bytes()):
                path.write_bytes(content.replace(old_name, new_name))
        retry_on_permission_error(lambda: self.directory.rename(destination))
