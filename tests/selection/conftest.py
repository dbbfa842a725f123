import importlib

import pytest
from PIL import Image

from scumble import Selector

from .helpers import COFFEE


@pytest.fixture(scope="package")
def selector():
    """A selector with the real default model."""
    return Selector()


@pytest.fixture(scope="package")
def coffee_scene(selector):
    return selector.prepare(COFFEE)


@pytest.fixture
def cli_environment(selector, monkeypatch, tmp_path):
    """Write coffee.png to the working directory, and make the command line reuse its cached encoding."""
    # Do not patch the defining module: a lazy import would bind the stub for the rest of the run.
    for module in ("scumble.cli.select", "scumble.pipeline.regions"):
        monkeypatch.setattr(importlib.import_module(module), "Selector", lambda *_: selector)
    monkeypatch.chdir(tmp_path)
    Image.fromarray(COFFEE).save("coffee.png")
