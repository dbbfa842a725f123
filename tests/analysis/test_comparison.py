"""The sheet and the report of `scumble compare`."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.stats import wasserstein_distance

from devtools.helpers import create_disk_mask
from scumble.io.styles import load_style_pixels
from scumble_client import Options

from .images import ASTRONAUT

MASK = create_disk_mask(ASTRONAUT, 0.15, (0.2, 0.8))
COMMAND = ["compare", "photo.png", "--style", "swirls", "--mask", "mask.png", "-o", "sheet.jpg"]


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in {"photo": ASTRONAUT, "mask": MASK}.items():
        Image.fromarray(pixels).save(f"{name}.png")


def convert_to_gray(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) / 255


def test_compare_writes_a_sheet_and_a_report_that_matches_reference_metrics(stylizer, scumble):
    assert scumble(*COMMAND)[0] == 0
    assert Image.open("sheet.jpg").width > 1500
    report = json.loads(Path("sheet.json").read_bytes())
    assert set(report["results"]) == set(Options.get_options()["method"].choices)

    photo = convert_to_gray(ASTRONAUT)
    region = photo[MASK > 0]
    expected = {"mean": region.mean(), "deviation": region.std(), "contrast": np.ptp(region)}
    assert {name: report["region"][name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert report["contrast_rule"]["gap"] == pytest.approx(np.ptp(photo) - np.ptp(region), abs=1e-3)

    result = convert_to_gray(stylizer.stylize(ASTRONAUT, "swirls", MASK, colors="style").image)
    expected_emd = wasserstein_distance(
        result[MASK > 0], convert_to_gray(load_style_pixels("swirls")).ravel()
    )
    assert report["results"]["partial"]["emd"] == pytest.approx(expected_emd, abs=1e-3)
    assert min(report["results"], key=lambda method: report["results"][method]["emd"]) == "partial"


def test_sizes_flag_compares_style_sizes(scumble):
    report = json.loads(scumble(*COMMAND, "--sizes", "100,200", "--json")[1])
    assert list(report["results"]) == ["size 100", "size 200"]


def test_invalid_size_is_rejected(scumble):
    assert scumble(*COMMAND, "--sizes", "100,huge")[0] == 2


def test_the_report_replaces_only_the_same_sheets_report(scumble):
    command, report_path = [*COMMAND, "--sizes", "150"], Path("sheet.json")
    assert [scumble(*command)[0] for _ in range(2)] == [0, 0]
    assert scumble(*command, "-o", "sheet.png")[0] == 2
    report_path.write_text('{"shapes": []}')
    exit_code, _, stderr = scumble(*command)
    assert (exit_code, report_path.read_text()) == (2, '{"shapes": []}')
    assert "sheet.json" in stderr
