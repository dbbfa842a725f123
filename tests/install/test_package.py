"""The package as pip installs it from a git URL, outside the clone."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from devtools.helpers import ROOT


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """Install the package through a wheel. Return its directory, a separate home, and a command runner."""
    directory = tmp_path_factory.mktemp("outside")
    source, target, home = directory / "source", directory / "packages", directory / "Zoë Ann"
    for name in ("server", "shared", "krita_plugin", "gimp_plugin"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "LICENSE", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git_commands = (
        "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test"
    )
    subprocess.run(git_commands, shell=True, cwd=source, check=True)
    pip_install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target]
    subprocess.run([*pip_install, f"git+{source.as_uri()}"], check=True)
    shutil.rmtree(source)
    home.mkdir()
    environment = {"HOME": str(home), "PATH": str(directory), "PYTHONPATH": str(target), "LC_ALL": "C.UTF-8"}

    def run_command(*arguments):
        return subprocess.run(
            [target / "bin/scumble", *arguments], env=environment, cwd=home, capture_output=True, text=True
        )

    return SimpleNamespace(home=home, packages=target, run_command=run_command)


def test_the_package_stylizes_and_installs_both_plugins(installation):
    assert str(installation.packages) in installation.run_command("styles", "--json").stdout
    assert not {"server", "shared", "tests", "training"} & {
        path.name for path in installation.packages.iterdir()
    }
    (license_path,) = installation.packages.glob("scumble-*.dist-info/licenses/LICENSE")
    assert license_path.read_text().startswith("MIT License")
    process = installation.run_command(
        "stylize",
        installation.packages / "scumble/data/example.jpg",
        "--style",
        "ink",
        "-o",
        "é.png",
        "--hint",
    )
    assert process.returncode == 0
    assert (installation.home / "é.png").exists()
    assert installation.run_command("install", "--krita", "--gimp").stdout.count("Installed in") == 2


def test_doctor_passes_a_valid_installation_and_reports_each_failure(installation):
    def find_failures():
        process = installation.run_command("doctor", "--json")
        checks = json.loads(process.stdout)["checks"]
        assert {"Device", "Style model", "Selection model", "Trial", "Server", "Token"} < {
            check["subject"] for check in checks
        }
        failures = {
            check["subject"]: f"{check['detail']} {check['remedy']}" for check in checks if not check["ok"]
        }
        assert process.returncode == bool(failures)
        return failures

    installation.run_command("install", "--krita", "--gimp")
    assert find_failures() == {}
    home, scumble_home = installation.home, installation.home / ".local/share/scumble"
    (home / ".config/kritarc").write_text("")
    (home / ".config/GIMP/3.0/plug-ins/scumble/scumble_client/__init__.py").write_text('VERSION = "0.0.1"')
    (scumble_home / "token").chmod(0o644)
    (scumble_home / "launcher.json").write_text('{"command": ["/missing/python"]}')
    failures = find_failures()
    assert "not enabled" in failures["Krita plugin"]
    assert "scumble install --krita" in failures["Krita plugin"]
    assert "another version" in failures["GIMP plugin"]
    assert "Other users" in failures["Token"]
    assert "Launcher" in failures
