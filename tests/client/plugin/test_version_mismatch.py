import pytest

from scumble_client import ScumbleError
from scumble_client.plugin import connection


def test_a_version_mismatch_names_both_versions(client, monkeypatch):
    monkeypatch.setattr("scumble_client.client.VERSION", "0.0.1")
    expected = f"scumble 0.0.1 but the server is {client.health()['version']}"
    with pytest.raises(ScumbleError, match=expected):
        connection.Connection().call(lambda client: client.styles())
