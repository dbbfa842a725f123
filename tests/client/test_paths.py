"""Atomic writes."""

import errno
import os
import stat

import pytest

from scumble_client.paths import write_atomic, write_private

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "target").write_bytes(b"old")
    return tmp_path / "target"


@pytest.fixture
def set_umask():
    original_umask = os.umask(0o022)
    yield os.umask
    os.umask(original_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_file_is_replaced_and_no_temporary_file_remains(path):
    write_atomic(path, b"new\r\n\n")
    assert path.read_bytes() == b"new\r\n\n"
    assert list(path.parent.iterdir()) == [path]


@posix_only
@pytest.mark.parametrize(
    ("arguments", "umask", "expected_mode"),
    [({}, 0o022, 0o644), ({}, 0o002, 0o664), ({"mode": 0o600}, 0, 0o600), ({"mode": 0o660}, 0o027, 0o640)],
)
def test_the_umask_applies_to_the_mode(path, set_umask, arguments, umask, expected_mode):
    path.unlink()
    set_umask(umask)
    write_atomic(path, b"new", **arguments)
    assert get_mode(path) == expected_mode


@posix_only
def test_the_temporary_file_is_complete_and_private_when_it_is_synced(path, set_umask, monkeypatch):
    temporary_path, states = path.with_name("temporary"), []

    def record_state(_):
        states.append((get_mode(temporary_path), temporary_path.read_bytes(), path.read_bytes()))

    monkeypatch.setattr(os, "fsync", record_state)
    write_atomic(path, b"new", mode=0o600, temporary_path=temporary_path)
    assert states == [(0o600, b"new", b"old")]


@posix_only
def test_write_private_creates_a_private_directory_and_does_not_sync(tmp_path, set_umask, monkeypatch):
    path, synced_descriptors = tmp_path / "home/token", []
    monkeypatch.setattr(os, "fsync", synced_descriptors.append)
    write_private(path, b"secret")
    assert get_mode(path) == 0o600
    assert get_mode(path.parent) == 0o700
    assert synced_descriptors == []


@pytest.mark.parametrize("function_name", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_content_and_no_temporary_file(path, monkeypatch, function_name, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(os, function_name, raise_error)
    with pytest.raises(type(error)):
        write_atomic(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_directory_is_not_created(tmp_path):
    with pytest.raises(FileNotFoundError):
        write_atomic(tmp_path / "missing/target", b"new")
    assert list(tmp_path.iterdir()) == []


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(path, set_umask, mode):
    path.chmod(mode)
    write_atomic(path, b"new")
    assert (path.read_bytes(), get_mode(path)) == (b"new", mode)
