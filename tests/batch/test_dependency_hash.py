"""An output is rewritten whenever any key of its recipe changes."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from devtools.helpers import create_disk_mask, create_photo
from scumble.batch.naming import OutputFormat
from scumble.batch.plan import plan_batch
from scumble.batch.recipe import parse_recipe
from scumble.batch.runner import Runner
from scumble_client import Options
from scumble_client.spec import REGION_KEYS

from .helpers import save_image

BASE_REGION = {"style": "ink", "click": [10, 10]}
# Two values for each key. Every key of a region must be listed.
VALUE_PAIRS = {
    "style": ("ink", "mosaic"),
    "style_size": ("auto", 300),
    "colors": ("content", "style"),
    "strength": (0.6, 0.61),
    "stroke_scale": ("auto", 1),
    "method": ("partial", "style-then-mask"),
    "protect_faces": (True, False),
    "blend_edge": (0, 0.5),
    "seed": (0, 1),
    "strength_map": ("small/a.png", "large/a.png"),
    "strength_maps": ("small", "large"),
    "name": ("Sky", "Sea"),
    "mask": ("small/a.png", "large/a.png"),
    "masks": ("small", "large"),
    "target": ("sky", "subject"),
    "click": ([10, 10], [10, 11]),
    "exclude": ([1, 1], [1, 2]),
    "box": ([0, 0, 20, 20], [0, 0, 20, 21]),
    "choice": ("best", "whole"),
    "add": ([1, 1], [1, 2]),
    "subtract": ([1, 1], [1, 2]),
    "invert": (False, True),
    "grow": (0, 1),
    "feather": (0, 1),
}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_image("a.png", image := create_photo(32, 24))
    save_image("small/a.png", create_disk_mask(image, 0.2))
    save_image("large/a.png", create_disk_mask(image, 0.4))


def run_region(region):
    """Run a one-region recipe with a backend that returns no layer, and return the output's status."""
    source = "[[region]]\n" + "\n".join(f"{key} = {json.dumps(value)}" for key, value in region.items())
    recipe = parse_recipe(source, Path(), None, Options())
    plan = plan_batch([Path("a.png")], [recipe], Path("out"), OutputFormat(), slice(None))
    backend = SimpleNamespace(identity="stub", select_mask=lambda *_: None, run_request=lambda _: [])
    outcomes = []
    Runner(plan, lambda _: backend, overwrite=False).run_jobs(outcomes.append)
    (outcome,) = outcomes
    return outcome.message or outcome.status


@pytest.mark.parametrize("key", REGION_KEYS)
def test_every_region_key_changes_the_dependency_hash(key):
    region = {"style": "ink"} if key in ("mask", "masks") else BASE_REGION
    first, second = VALUE_PAIRS[key]
    statuses = [run_region(region | {key: value}) for value in (first, first, second, second)]
    assert statuses == ["written", "skipped", "written", "skipped"]


def test_a_mask_counts_by_content_and_not_by_path():
    Path("small/a.png").copy("copy.png")
    assert run_region({"style": "ink", "masks": "small"}) == "written"
    assert run_region({"style": "ink", "mask": "copy.png"}) == "skipped"
