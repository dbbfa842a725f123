from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pytest
import torch
from PIL import Image

from devtools.helpers import create_photo
from scumble_client import find_server

from .helpers import read_files, save_image


def test_the_remote_backend_writes_the_same_files_as_the_local_one(run_batch, client):
    Image.fromarray(create_photo()).convert("CMYK").save("in/cmyk.tif")
    assert run_batch("--server", client.url, "--token", client.token).counts == (4, 0, 0)
    run_batch("-o", "local")
    assert read_files() == read_files("local")


def test_a_wrong_token_is_reported_once(run_batch, client):
    result = run_batch("--server", client.url, "--token", "wrong")
    assert result.exit_code == 2
    assert result.stderr.count("\n") == 1
    assert "token" in result.stderr


def test_the_remote_backend_resolves_clicks(run_batch, client):
    save_image("coffee.png", create_photo(600, 400, "coffee"))
    result = run_batch("--click", "290,150", "--layer", "--server", client.url, inputs=["coffee.png"])
    assert result.counts == (1, 0, 0)
    alpha = np.array(Image.open("out/coffee.png"))[..., 3]
    assert alpha[150, 290] == 255
    assert alpha[330, 540] == 0


@pytest.mark.parametrize("is_remote", [False, True])
def test_other_weights_under_the_same_name_redo_the_outputs(
    run_batch, start_server, checkpoints, tmp_path, monkeypatch, is_remote
):
    monkeypatch.setenv("SCUMBLE_HOME", str(tmp_path / "home"))
    model_directory, port = checkpoints["r31"].copy(tmp_path / "model"), 0

    def run_and_count():
        nonlocal port
        flags = ["--model", model_directory]
        with ExitStack() as stack:
            if is_remote:
                stack.enter_context(start_server("--port", str(port), *flags))
                url = find_server().url
                flags, port = ["--server", url], urlsplit(url).port
            return run_batch(*flags, inputs=["in/sub"]).counts

    assert run_and_count() == (1, 0, 0)
    assert run_and_count() == (0, 1, 0)
    path = min(model_directory.iterdir())
    torch.save({name: tensor * 0.9 for name, tensor in torch.load(path).items()}, path)
    assert run_and_count() == (1, 0, 0)
