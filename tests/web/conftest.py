import pytest
import requests


@pytest.fixture(scope="session")
def send_request(client):
    """Return a function that sends a request to the real server, by default with its token."""

    def send(method, path, headers=None, **arguments):
        headers = {"Authorization": f"Bearer {client.token}", **(headers or {})}
        return requests.request(method, f"{client.url}/v1/{path}", headers=headers, timeout=120, **arguments)

    return send
