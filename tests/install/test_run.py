import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.helpers import ROOT


def find_old_pythons():
    pyenv_versions = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser() / "versions"
    paths = [*pyenv_versions.glob("*/bin/python[23].*"), *Path("/usr/bin").glob("python[23].*")]
    return sorted(str(path) for path in paths if re.fullmatch(r"python(2\.7|3\.(\d|1[0-4]))", path.name))


def test_the_installer_imports_with_no_library_installed():
    # -S hides site-packages. Resolving every name catches lazy imports of libraries too.
    script = "import installer; [getattr(installer, name) for name in dir(installer)]"
    search_path = os.pathsep.join(str(ROOT / name) for name in ("install", "server", "shared"))
    subprocess.run([sys.executable, "-SBc", script], env=os.environ | {"PYTHONPATH": search_path}, check=True)


@pytest.mark.parametrize("python", find_old_pythons())
def test_an_unsupported_python_reports_the_required_version(python, tmp_path):
    shutil.copytree(ROOT / "install", tmp_path / "install")
    process = subprocess.run([python, "install/run.py"], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["install"]
    assert "needs Python 3.15" in process.stderr
    assert "python.org/downloads" in process.stderr
    # A plugin runs this command when its recorded environment is outdated.
    process = subprocess.run([python, "-Bm", "scumble"], cwd=ROOT / "server", capture_output=True, text=True)
    assert "needs Python 3.15" in process.stderr
    assert "Traceback" not in process.stderr
