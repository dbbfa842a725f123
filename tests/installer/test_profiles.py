"""Installing and uninstalling the plugins in each editor's profiles."""

import os
import sys
import zipfile

import pytest

from scumble.installer import gimp, krita, packaging


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    """Return an empty home directory on a machine with no editor."""
    home = tmp_path / "Zoë Ann"
    home.mkdir()
    for name in ("SCUMBLE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "GIMP3_DIRECTORY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": home, "PATH": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    return home


def create_directories(home, *directories):
    for directory in directories:
        (home / directory).mkdir(parents=True)


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def test_every_gimp_3_profile_gets_an_executable_plugin(user_home, scumble):
    profiles = [
        ".config/GIMP/3.0",
        ".config/GIMP/3.2",
        ".var/app/org.gimp.GIMP/config/GIMP/3.0",
        "snap/gimp/current/.config/GIMP/3.2",
    ]
    create_directories(
        user_home,
        *profiles,
        ".config/GIMP/2.10",
        ".config/GIMP/3.0.old",
        f"{profiles[0]}/plug-ins/scumble/stale",
    )
    assert scumble("install", "--gimp")[0] == 0
    scripts = sorted(user_home.rglob("scumble.py"))
    assert scripts == sorted(user_home / profile / "plug-ins/scumble/scumble.py" for profile in profiles)
    assert all(os.access(path, os.X_OK) and path.read_bytes().startswith(b"#!") for path in scripts)
    assert not list(user_home.rglob("stale"))
    assert (user_home / "snap/gimp/common/scumble/launcher.json").exists()


def test_with_no_profile_the_default_one_is_used(user_home, scumble):
    assert scumble("install", "--gimp")[0] == 0
    assert gimp.Profile(user_home / ".config/GIMP/3.0").find_problem() is None


@pytest.mark.parametrize("evidence", ["profile", "program"])
def test_gimp_2_is_reported_and_krita_still_gets_the_plugin(user_home, scumble, evidence):
    if evidence == "profile":
        create_directories(user_home, ".config/GIMP/2.10")
    else:
        (user_home.parent / "gimp").write_text(
            "#!/bin/sh\necho GNU Image Manipulation Program version 2.10.34\n"
        )
        (user_home.parent / "gimp").chmod(0o755)
    exit_code, _, stderr = scumble("install", "--gimp", "--krita")
    assert exit_code == 2
    assert "GIMP 2.10" in stderr
    assert not list(user_home.rglob("3.0"))
    assert krita.get_default_profile().find_problem() is None
    assert scumble("install")[0] == 0


def test_the_gimp_zip_unpacks_to_what_is_installed(user_home, scumble):
    assert scumble("install", "--gimp", "--gimp-zip", user_home / "g.zip")[0] == 0
    with zipfile.ZipFile(user_home / "g.zip") as archive:
        archived_files = {
            entry.filename: archive.read(entry) for entry in archive.infolist() if not entry.is_dir()
        }
        assert archive.getinfo("scumble/scumble.py").external_attr >> 16 & 0o111
    assert archived_files == read_files(user_home / ".config/GIMP/3.0/plug-ins")


def test_with_no_flags_only_detected_editors_get_the_plugin(user_home, scumble):
    assert "neither Krita nor GIMP" in scumble("install")[1]
    assert not list(user_home.rglob("*.py"))
    create_directories(user_home, ".local/share/flatpak/app/org.kde.krita")
    assert scumble("install")[0] == 0
    assert not (user_home / ".config/GIMP").exists()
    assert b"enable_scumble_krita=true" in (user_home / ".var/app/org.kde.krita/config/kritarc").read_bytes()


@pytest.mark.parametrize(
    ("platform", "expected_paths"),
    [
        ("win32", ["Roaming/krita/pykrita/scumble_krita", "Roaming/GIMP/3.0/plug-ins/scumble"]),
        (
            "darwin",
            [
                f"Library/Application Support/{path}"
                for path in ("krita/pykrita/scumble_krita", "GIMP/3.0/plug-ins/scumble")
            ],
        ),
    ],
)
def test_plugin_directories_on_windows_and_macos(user_home, monkeypatch, platform, expected_paths):
    monkeypatch.setenv("APPDATA", str(user_home / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(user_home / "Local"))
    monkeypatch.setattr(gimp, "query_version", lambda: None)
    monkeypatch.setattr(sys, "platform", platform)
    assert [editor.find_profiles()[0].directory for editor in (krita, gimp)] == [
        user_home / path for path in expected_paths
    ]


def test_uninstalling_restores_the_original_files(user_home, scumble):
    original_files = {
        ".config/kritarc": b"[python]\nenable_other=true\n",
        ".local/share/krita/pykrita/other.desktop": b"other",
        ".config/GIMP/3.0/plug-ins/other/other.py": b"other",
        ".local/share/scumble/styles/custom.png": b"my painting",
        ".local/share/scumble/gimp.json": b"{}",
    }
    for name, content in original_files.items():
        (user_home / name).parent.mkdir(parents=True, exist_ok=True)
        (user_home / name).write_bytes(content)
    assert scumble("install")[1].count("Installed in") == 2
    assert scumble("uninstall", "--gimp")[1].count("Removed") == 1
    assert krita.get_default_profile().find_problem() is None
    for _ in range(2):
        assert scumble("uninstall")[0] == 0
        assert read_files(user_home) == original_files


def test_a_symlinked_plugin_directory_is_replaced_without_touching_its_target(tmp_path):
    create_directories(tmp_path, "work", "plug-ins")
    (tmp_path / "work/source.py").write_text("source")
    (tmp_path / "plug-ins/scumble").symlink_to(tmp_path / "work")
    gimp.Profile(tmp_path).install()
    assert read_files(tmp_path / "work") == {"source.py": b"source"}
    assert packaging.find_mismatch(gimp.list_plugin_files(), tmp_path / "plug-ins") is None


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "python_section", [b"", b"[python]\nenable_other=true\n[z]\n", b"[python]\nenable_scumble_krita=false\n"]
)
def test_installing_keeps_kritas_other_settings_and_is_idempotent(tmp_path, newline, python_section):
    resource_directory = tmp_path / "my résources"
    original = (
        f"top=\xe9\nResourceDirectory={resource_directory}\n[a][b]\nx[$e]=1\n".encode() + python_section
    ).replace(b"\n", newline)
    profile = krita.Profile(tmp_path / "default", tmp_path / "kritarc")
    profile.kritarc.write_bytes(original)
    for _ in range(2):
        profile.install()
    assert profile.directory == resource_directory / "pykrita/scumble_krita"
    assert profile.find_problem() is None
    lines = profile.kritarc.read_bytes().split(newline)
    assert lines[lines.index(b"[python]") + 1] == b"enable_scumble_krita=true"
    assert lines.count(b"[python]") == 1
    assert [line for line in lines if b"scumble_krita" in line] == [b"enable_scumble_krita=true"]
    assert set(original.split(newline)) - set(lines) <= {b"enable_scumble_krita=false"}
