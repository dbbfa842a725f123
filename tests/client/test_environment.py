"""The environment of a server that an editor starts."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scumble.installer import launcher
from scumble_client import ScumbleError, environment, launch, paths

GIMP_MACOS_CACHE = "Library/Application Support/GIMP/3.2/cache"


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "SCUMBLE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in launcher.MODEL_CACHE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def evaluate_in_server_process(expression):
    """Start a process as a plugin starts the server, and return the value that `expression` has there."""
    script = f"import json, os, sys; from importlib import import_module; print(json.dumps({expression}))"
    settings = launch.read_launcher() | {"command": [sys.executable, "-c", script]}
    paths.get_launcher_path().write_text(json.dumps(settings))
    with pytest.raises(ScumbleError, match="did not start"):
        launch.start_server()
    return json.loads((paths.get_home_directory() / "server.log").read_bytes())


def get_server_model_cache():
    return Path(evaluate_in_server_process("import_module('huggingface_hub.constants').HF_HUB_CACHE"))


def set_variables(monkeypatch, variables):
    for name, entries in variables.items():
        monkeypatch.setenv(name, os.pathsep.join(map(str, entries)))


def test_no_path_into_an_appimage_reaches_the_server(user_home, monkeypatch):
    bundle, other_directory = user_home / ".mount_GIMP", user_home / ".mount_GIMP-other"
    editor_variables = {
        "APPDIR": [bundle],
        "LD_PRELOAD": [bundle / f"usr/lib/lib{name}.so.0" for name in ("babl-0.1", "gegl-0.4", "gimp-3.0")],
        "GIO_MODULE_DIR": [bundle / "usr/lib/gio/modules"],
        "LIBHEIF_PLUGIN_PATH": [bundle / "usr/lib/libheif/plugins"],
        "XDG_DATA_DIRS": [bundle / "usr/share", ""],
    }
    set_variables(monkeypatch, editor_variables | {"LD_LIBRARY_PATH": [bundle / "usr/lib", other_directory]})
    monkeypatch.setenv("https_proxy", "http://proxy.invalid:3128")
    actual = evaluate_in_server_process("{name.upper(): value for name, value in os.environ.items()}")
    assert not actual.keys() & editor_variables.keys()
    assert actual["LD_LIBRARY_PATH"] == str(other_directory)
    assert actual["HTTPS_PROXY"] == "http://proxy.invalid:3128"


def test_an_unrelated_appdir_does_not_move_the_users_directories(user_home, monkeypatch):
    set_variables(monkeypatch, {"APPDIR": [user_home], "HF_HOME": [user_home / "models"]})
    actual = environment.get_clean_environment()
    assert (actual["HOME"], actual["SCUMBLE_HOME"]) == (str(user_home), str(user_home))
    assert actual["HF_HOME"] == str(user_home / "models")


def test_no_path_into_a_macos_application_reaches_the_server(user_home, monkeypatch):
    contents = user_home / "GIMP 3.app/Contents"
    monkeypatch.setattr(sys, "prefix", str(contents / "Resources/lib/Python.framework/Versions/3.13"))
    set_variables(
        monkeypatch,
        {
            "PATH": [contents / "MacOS", user_home / "bin"],
            "FONTCONFIG_PATH": [contents / "Resources/etc/fonts"],
        },
    )
    actual = environment.get_clean_environment()
    assert actual["PATH"] == str(user_home / "bin")
    assert "FONTCONFIG_PATH" not in actual


@pytest.mark.parametrize(
    ("variable", "expected_cache"),
    [
        (None, ".cache/huggingface/hub"),
        ("XDG_CACHE_HOME", "custom/huggingface/hub"),
        ("HF_HOME", "custom/hub"),
        ("HF_HUB_CACHE", "custom"),
    ],
)
def test_gimp_on_macos_uses_the_model_cache_of_the_terminal(user_home, monkeypatch, variable, expected_cache):
    with monkeypatch.context() as terminal:
        if variable:
            terminal.setenv(variable, str(user_home / "custom"))
        launcher.record_launcher()
    monkeypatch.setenv("XDG_CACHE_HOME", str(user_home / GIMP_MACOS_CACHE))
    assert get_server_model_cache() == user_home / expected_cache


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "HF_HOME"])
def test_a_cache_that_the_user_moved_after_installing_is_used(user_home, monkeypatch, variable):
    monkeypatch.setenv(variable, str(user_home / "old"))
    launcher.record_launcher()
    monkeypatch.setenv(variable, str(user_home / "new"))
    assert get_server_model_cache().is_relative_to(user_home / "new")


def test_a_launcher_file_with_only_a_command_still_works(user_home, monkeypatch):
    paths.get_launcher_path().write_text('{"command": ["python", "-P", "-m", "scumble"]}')
    assert launch.get_server_command() == ["python", "-P", "-m", "scumble"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(user_home / GIMP_MACOS_CACHE))
    assert get_server_model_cache() == user_home / ".cache/huggingface/hub"


def test_the_dll_directory_is_unset_only_while_the_server_is_spawned(user_home, monkeypatch):
    history, directories_at_spawn = [str(user_home / "GIMP 3/bin")], []

    def fail_to_spawn(*_, **__):
        directories_at_spawn.append(history[-1])
        raise FileNotFoundError

    monkeypatch.setattr(environment, "get_dll_directory", lambda: history[-1])
    monkeypatch.setattr(environment, "set_dll_directory", history.append)
    monkeypatch.setattr(subprocess, "Popen", fail_to_spawn)
    launcher.record_launcher()
    with pytest.raises(ScumbleError, match="could not be started"):
        launch.start_server()
    assert directories_at_spawn == [None]
    assert history[-1] == history[0]


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_gimps_dll_directory_does_not_reach_the_server(user_home, monkeypatch):
    bin_directory = str(user_home / "GIMP 3/bin")
    monkeypatch.setenv("PATH", bin_directory, prepend=os.pathsep)
    environment.set_dll_directory(bin_directory)
    try:
        dll_directory, search_path = evaluate_in_server_process(
            "[import_module('scumble_client.environment').get_dll_directory(), os.environ['PATH']]"
        )
        assert dll_directory is None
        assert bin_directory not in search_path
        assert environment.get_dll_directory() == bin_directory
    finally:
        environment.set_dll_directory(None)
