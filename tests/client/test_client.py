"""`Client`, against a real server."""

from dataclasses import asdict

import numpy as np
import pytest

from devtools.helpers import add_alpha, create_disk_mask, create_photo
from scumble.core.image import Image
from scumble.io.styles import find_named_style
from scumble.io.wire import WIRE_DTYPES, array_to_wire
from scumble.ops.masks import extract_mask
from scumble_client import (
    VERSION,
    Cancelled,
    Client,
    Edge,
    InputError,
    LayerSpec,
    Options,
    Pixels,
    ScumbleError,
    SelectionSpec,
    Upload,
    create_job_id,
)


def create_upload(array, depth="u8"):
    height, width, channels = np.atleast_3d(array).shape
    return Upload(Pixels(width, height, channels, depth, array.astype(WIRE_DTYPES[depth]).tobytes()))


@pytest.mark.parametrize(("depth", "gain"), [("u8", 1), ("u16", 257), ("f32", 1 / 255)])
def test_stylize_matches_the_python_api_and_ignores_proxies(client, stylizer, monkeypatch, depth, gain):
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    content = (add_alpha(create_photo(), 200) * float(gain)).astype(WIRE_DTYPES[depth])
    mask = create_disk_mask(content)
    options = Options(strength=0.8, style_size=128)
    style = Upload(find_named_style("ink").read_bytes())
    layer = client.stylize(create_upload(content, depth), style, create_upload(mask), options)
    expected = stylizer.stylize(content, "ink", mask, **asdict(options))
    assert layer.pixels == create_upload(expected.layer, depth).content
    assert layer.offset == expected.offset


def test_run_applies_the_options_and_edge_of_the_spec(client, stylizer):
    content, within = create_photo(), (30, 20, 1200, 1200)
    mask = create_disk_mask(content)
    options, edge = Options(style_size=96, colors="style", strength=0.9), Edge(grow=4, feather=3)
    spec = LayerSpec("ink", options, SelectionSpec(edge=edge))
    response = client.run(spec, create_upload(content), "ink", create_upload(mask), within=within, hint=True)
    feathered_mask = extract_mask(Image(content), Image(mask), edge)
    expected = stylizer.paint(content, "ink", feathered_mask, within=within, hint=True, **asdict(options))
    assert response.layer.pixels.layout == array_to_wire(expected.layer).layout
    assert response.layer.pixels.data == expected.layer.tobytes()
    assert response.layer.offset == expected.offset
    assert response.style_size == 96
    assert response.hint == expected.hint


def test_run_reports_the_resolved_style_size_and_no_hint_by_default(client, stylizer):
    content = create_photo(40, 30)
    response = client.run(LayerSpec(), create_upload(content), "ink")
    assert response.style_size == stylizer.paint(content, "ink").style_size
    assert response.hint is None


def test_run_sends_none_of_the_paths_in_the_spec(client, tmp_path):
    image = create_upload(create_photo(40, 30))
    spec = LayerSpec(str(tmp_path / "missing.jpg"), selection=SelectionSpec(tmp_path / "missing.png"))
    assert client.run(spec, image, "ink").layer == client.stylize(image, "ink")


def test_check_version_returns_the_health_of_a_matching_server(client):
    health = client.check_version()
    assert health["version"] == VERSION
    assert health["status"] == "ok"


def test_check_version_names_both_versions_if_they_differ(client, monkeypatch):
    monkeypatch.setattr("scumble_client.client.VERSION", "0.0.1")
    with pytest.raises(ScumbleError, match=rf"0\.0\.1 but the server is {VERSION}") as raised:
        client.check_version()
    assert raised.value.code == "wrong_version"


@pytest.mark.parametrize("health", [{"status": "ok"}, ["version"], None])
def test_check_version_rejects_the_json_of_another_program(client, monkeypatch, health):
    monkeypatch.setattr(Client, "health", lambda _: health)
    with pytest.raises(ScumbleError) as raised:
        client.check_version()
    assert raised.value.code == "not_scumble"


def test_an_upload_is_sent_again_only_if_the_server_lacks_it(client, monkeypatch):
    image, send_upload, sent_uploads = create_upload(create_photo(40, 30)), Client._send_upload, []

    def record_upload(self, upload):
        sent_uploads.append(upload)
        return send_upload(self, upload)

    monkeypatch.setattr(Client, "_send_upload", record_upload)
    first_layer = client.stylize(image, "ink")
    assert client.stylize(image, "mosaic") != first_layer
    assert len(sent_uploads) == 1
    image.id = "evicted"
    assert client.stylize(image, "ink") == first_layer
    assert len(sent_uploads) == 2


def test_a_job_can_be_cancelled_before_its_request(client):
    job_id = create_job_id()
    client.cancel(job_id)
    with pytest.raises(Cancelled):
        client.stylize(create_upload(create_photo()), "ink", job=job_id)
    assert client.progress(job_id) is None


def test_styles_are_listed_and_have_thumbnails(client):
    assert {"name": "impasto", "built_in": True} in client.styles()
    assert client.thumbnail("impasto").startswith(b"\x89PNG")


def test_error_responses_raise_input_error(client):
    with pytest.raises(InputError, match="no style called"):
        client.thumbnail("été ?")
    with pytest.raises(InputError, match="token"):
        Client(client.url, "wrong").styles()
