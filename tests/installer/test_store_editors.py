"""Installing for the Microsoft Store and Mac App Store builds, whose profiles are in private directories."""

import sys
from types import SimpleNamespace

import pytest

from scumble.cli import diagnostics
from scumble.installer import gimp, krita, system
from scumble_client import ScumbleError, launch, paths

KRITA_PACKAGE = "Local/Packages/49800KritaProject.Krita_n3kgb906j1zjg"
GIMP_PACKAGE = "Local/Packages/GIMP.43237F745459_3.2.4.0_x64__nq49gba4h4mx8"
KRITA_CONTAINER = "Library/Containers/org.kde.krita/Data"
KRITA_PLUGIN = "pykrita/scumble_krita/__init__.py"
ENABLED_ENTRY = "enable_scumble_krita=true"


def set_home(monkeypatch, home):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))


def simulate_platform(monkeypatch, platform, home):
    """Patch only this project's modules, because the standard library also reads `sys.platform`."""
    for module in (paths, gimp, krita, system):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))
    for name in ("SCUMBLE_HOME", "GIMP3_DIRECTORY", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(home))
    set_home(monkeypatch, home)


@pytest.fixture
def app_data(tmp_path, monkeypatch):
    simulate_platform(monkeypatch, "win32", tmp_path)
    for name, directory in {
        "APPDATA": "Roaming",
        "LOCALAPPDATA": "Local",
        "PROGRAMFILES": "Programs",
    }.items():
        monkeypatch.setenv(name, str(tmp_path / directory))
    return tmp_path


@pytest.fixture
def container(tmp_path, monkeypatch):
    simulate_platform(monkeypatch, "darwin", tmp_path)
    (tmp_path / KRITA_CONTAINER).mkdir(parents=True)
    return tmp_path / KRITA_CONTAINER


def write_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def find_plugin_problems():
    return [result.detail for result in diagnostics.check_plugins() if not result.ok]


@pytest.mark.parametrize("resource_directory_name", [None, "krita", "my resources"])
def test_microsoft_store_krita_gets_the_plugin_in_its_private_profile(
    app_data, scumble, resource_directory_name
):
    private_directory = app_data / KRITA_PACKAGE / "LocalCache"
    resource_directory = private_directory / "Roaming" / (resource_directory_name or "krita")
    resource_directory.mkdir(parents=True)
    settings = "undoStackLimit=7\n"
    if resource_directory_name:  # Krita stores the path that it sees, which is not the private one
        settings += f"ResourceDirectory={app_data.as_posix()}/Roaming/{resource_directory_name}\n"
    kritarc = write_file(private_directory / "Local/kritarc", settings)
    krita.get_default_profile().install()
    assert find_plugin_problems() == [f"{resource_directory / 'pykrita/scumble_krita'} is missing"]

    assert scumble("install")[0] == 0
    assert (resource_directory / KRITA_PLUGIN).exists()
    assert kritarc.read_text().startswith(settings)
    assert ENABLED_ENTRY in kritarc.read_text()
    assert find_plugin_problems() == []

    assert scumble("uninstall")[0] == 0
    assert not list(app_data.rglob("*.py"))
    assert ENABLED_ENTRY not in kritarc.read_text()


def test_microsoft_store_krita_keeps_reading_the_profile_of_an_earlier_installation(app_data, scumble):
    (app_data / KRITA_PACKAGE).mkdir(parents=True)
    kritarc = write_file(app_data / "Local/kritarc", "undoStackLimit=7\n")
    exit_code, stdout, _ = scumble("install")
    assert (exit_code, stdout.count("Installed in")) == (0, 1)
    assert not list((app_data / KRITA_PACKAGE).iterdir())
    assert (app_data / "Roaming/krita" / KRITA_PLUGIN).exists()
    assert ENABLED_ENTRY in kritarc.read_text()


def test_a_private_kritarc_is_enabled_even_if_the_resources_are_not_private(app_data, scumble):
    kritarc = write_file(app_data / KRITA_PACKAGE / "LocalCache/Local/kritarc")
    krita.get_default_profile().install()
    assert [problem.endswith("is not enabled") for problem in find_plugin_problems()] == [True]
    assert scumble("install")[0] == 0
    assert ENABLED_ENTRY in kritarc.read_text()
    assert find_plugin_problems() == []


def test_microsoft_store_gimp_gets_the_plugin_and_no_second_profile(app_data, scumble):
    profile_directory = app_data / GIMP_PACKAGE / "LocalCache/Roaming/GIMP/3.2"
    profile_directory.mkdir(parents=True)
    assert find_plugin_problems() == [f"{profile_directory / 'plug-ins/scumble'} is missing"]
    assert scumble("install")[0] == 0
    assert (profile_directory / "plug-ins/scumble/scumble.py").exists()
    assert not (app_data / "Roaming/GIMP").exists()
    assert find_plugin_problems() == []


@pytest.mark.parametrize(("flags", "expected_exit_code"), [([], 0), (["--gimp"], 2)])
def test_microsoft_store_gimp_must_create_its_own_profile(app_data, scumble, flags, expected_exit_code):
    (app_data / GIMP_PACKAGE).mkdir(parents=True)
    exit_code, stdout, stderr = scumble("install", *flags)
    assert exit_code == expected_exit_code
    assert "Start it once" in stderr
    assert "Installed in" not in stdout
    assert not (app_data / "Roaming/GIMP").exists()


def test_mac_app_store_krita_gets_the_plugin_in_its_container(container, scumble):
    resource_directory = container / "Library/Application Support/krita"
    krita.get_default_profile().install()
    assert find_plugin_problems() == [f"{resource_directory / 'pykrita/scumble_krita'} is missing"]
    assert scumble("install")[0] == 0
    assert (resource_directory / KRITA_PLUGIN).exists()
    assert ENABLED_ENTRY in (container / "Library/Preferences/kritarc").read_text()
    assert find_plugin_problems() == []


def test_the_plugin_in_the_container_names_the_command_and_shares_a_directory_with_the_server(
    container, scumble, monkeypatch
):
    assert scumble("install")[0] == 0
    server_directories = paths.list_home_directories()
    set_home(monkeypatch, container)
    monkeypatch.setenv("APP_SANDBOX_CONTAINER_ID", "org.kde.krita")
    assert paths.get_home_directory().is_relative_to(container)
    assert paths.get_home_directory() in server_directories
    with pytest.raises(ScumbleError, match=r"In a terminal, run: .* -m scumble serve"):
        launch.start_server()


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_install_and_doctor_fail_if_the_container_cannot_be_written(container, scumble):
    container.rmdir()
    container.symlink_to(container / "unreachable")  # unlike permission bits, this also stops root
    exit_code, _, stderr = scumble("install")
    assert exit_code == 2
    assert str(container) in stderr
    assert [str(container) in problem for problem in find_plugin_problems()] == [True]
    assert paths.list_home_directories() == [paths.get_home_directory()]
