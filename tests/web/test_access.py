"""The token, the `Origin` and `Host` checks, and the rule that no path in a request is opened."""

import os
import re

import pytest

from scumble.io.styles import find_named_style
from scumble.web.access import Access
from scumble.web.app import create_app

from .helpers import FILES, parse_error


@pytest.fixture(scope="module")
def wildcard_app(stylizer):
    """The application of a server that listens on every interface."""
    return create_app(stylizer, Access("t", frozenset({"studio"}), allow_local_addresses=True))


def test_health_needs_no_token(send_request):
    assert send_request("GET", "health", {"Authorization": None}).json()["status"] == "ok"


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", "Bearer ", "Bearer é"])
def test_a_missing_or_wrong_token_is_rejected(send_request, authorization):
    for method, path in [("POST", "stylize"), ("POST", "uploads"), ("GET", "styles"), ("DELETE", "jobs/a")]:
        response = send_request(method, path, {"Authorization": authorization})
        assert parse_error(response) == (401, "unauthorized")


def test_every_route_except_health_needs_the_token(wildcard_app):
    test_client, public_routes = wildcard_app.test_client(), set()
    for rule in wildcard_app.url_map.iter_rules():
        for method in rule.methods:
            path = re.sub(r"<\w+>", "health", rule.rule)
            if test_client.open(path, method=method, headers={"Host": "studio"}).status_code != 401:
                public_routes.add(rule.rule)
    assert public_routes == {"/v1/health"}


@pytest.mark.parametrize("path", ["health", "styles"])
def test_origins_and_unknown_hosts_are_rejected(send_request, path):
    for origin in ("https://example.com", "null", "http://localhost"):
        assert parse_error(send_request("GET", path, {"Origin": origin})) == (403, "forbidden_origin")
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com:80", "127.0.0.2"):
        assert parse_error(send_request("GET", path, {"Host": host})) == (403, "forbidden_host")
    assert send_request("GET", path, {"Host": "LOCALHOST:1234"}).ok


@pytest.mark.parametrize(
    ("host", "expected_status"), [("studio:1", 200), ("127.0.0.1", 200), ("example.com", 403)]
)
def test_a_wildcard_server_allows_its_own_names_and_addresses(wildcard_app, host, expected_status):
    response = wildcard_app.test_client().get("/v1/health", headers={"Host": host})
    assert response.status_code == expected_status


def test_no_path_in_a_request_is_opened(send_request, tmp_path):
    def get_stylize_error(files, **fields):
        return parse_error(send_request("POST", "stylize", files=files, data=fields))

    path = tmp_path / "private.png"
    path.write_bytes(FILES["image"])
    image, style = {"image": FILES["image"]}, {"style": FILES["style"]}
    for name in (path, find_named_style("ink"), "../example.jpg", "../example"):
        assert get_stylize_error(image, style=str(name)) == (404, "unknown_style")
    assert get_stylize_error(style, image=str(path)) == (400, "bad_request")
    assert get_stylize_error(image | style, mask=str(path)) == (400, "bad_request")
    assert get_stylize_error(image | style, model=str(tmp_path)) == (400, "bad_option")
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="{path.as_uri()}"/></svg>'
    )
    assert get_stylize_error(style | {"image": svg}) == (400, "bad_image")


@pytest.mark.skipif(os.name != "posix", reason="Windows protects the user's directory with ACLs")
def test_the_token_is_long_and_stored_privately(client, home):
    assert (home / "token").read_text().strip() == client.token
    assert len(client.token) >= 32
    assert {path.stat().st_mode & 0o777 for path in [home / "token", *home.glob("servers/*")]} == {0o600}
