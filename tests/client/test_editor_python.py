"""The plugins and the client run on the editors' Python 3.10, while `mypy` checks the project as 3.15."""

import ast
import subprocess
import sys

from devtools.helpers import ROOT

EDITOR_PACKAGES = ["shared/scumble_client", "krita_plugin/scumble_krita", "gimp_plugin/scumble_gimp"]


def test_editor_code_uses_only_the_standard_library_of_python_3_10(tmp_path):
    control_path = tmp_path / "control.py"
    control_path.write_text("from datetime import UTC\n")  # added in 3.11
    options = ["--python-version", "3.10", "--no-site-packages", "--cache-dir", tmp_path / "cache"]
    process = subprocess.run(
        [sys.executable, "-m", "mypy", *options, *EDITOR_PACKAGES, control_path],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    errors = [line for line in process.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 1, process.stdout + process.stderr
    assert "control.py" in errors[0]


def test_the_client_has_python_3_10_syntax_and_no_third_party_imports():
    module_names = set()
    for path in (ROOT / "shared/scumble_client").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 10))):
            if isinstance(node, ast.Import):
                module_names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                module_names.add(node.module)
    assert module_names
    assert {name.partition(".")[0] for name in module_names} <= sys.stdlib_module_names
