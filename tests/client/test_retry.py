"""Replacing a file that is open elsewhere, which Windows refuses."""

import errno
import os
import sys
from types import SimpleNamespace

import pytest

from scumble.installer import gimp
from scumble.io.files import write_file
from scumble_client import InputError, retry
from scumble_client.paths import write_private


def deny_while_open(monkeypatch, function_name, file):
    """Make `os.<function_name>` fail while `file` is open, as it does on Windows without any patch."""
    function = getattr(os, function_name)

    def call_unless_open(*arguments, **keywords):
        if not file.closed:
            raise PermissionError(errno.EACCES, "Access is denied")
        return function(*arguments, **keywords)

    if sys.platform != "win32":
        monkeypatch.setattr(os, function_name, call_unless_open)


def replace_sleep(monkeypatch, function):
    monkeypatch.setattr(retry, "time", SimpleNamespace(sleep=function))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "target").write_bytes(b"old")
    return tmp_path / "target"


@pytest.mark.parametrize("write", [write_file, write_private])
def test_a_file_is_replaced_once_its_reader_closes_it(path, monkeypatch, write):
    with path.open("rb") as reader:
        deny_while_open(monkeypatch, "replace", reader)
        replace_sleep(monkeypatch, lambda _: reader.close())
        write(path, b"new")
        assert reader.closed
    assert path.read_bytes() == b"new"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("write", "expected_error"), [(write_file, InputError), (write_private, PermissionError)]
)
def test_a_file_that_stays_open_is_left_intact(path, monkeypatch, write, expected_error):
    delays = []
    with path.open("rb") as reader, pytest.raises(expected_error, match="denied"):
        deny_while_open(monkeypatch, "replace", reader)
        replace_sleep(monkeypatch, delays.append)
        write(path, b"new")
    assert tuple(delays) == retry.RETRY_DELAYS_SECONDS
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_other_errors_are_not_retried(tmp_path, monkeypatch):
    delays = []
    replace_sleep(monkeypatch, delays.append)
    with pytest.raises(FileNotFoundError):
        retry.retry_on_permission_error((tmp_path / "missing").unlink)
    assert delays == []


def test_a_plugin_is_reinstalled_once_its_reader_closes_it(tmp_path, monkeypatch):
    profile = gimp.Profile(tmp_path)
    profile.install()
    with (profile.directory / "scumble.py").open("rb") as reader:
        deny_while_open(monkeypatch, "unlink", reader)
        replace_sleep(monkeypatch, lambda _: reader.close())
        profile.install()
        assert reader.closed
    assert profile.find_problem() is None
