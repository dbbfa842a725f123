from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.helpers import create_photo
from scumble.batch.inputs import InputFile, normalize_name
from scumble.batch.naming import OutputFormat, name_outputs

from .helpers import read_files, save_image

COLLIDING_PATHS = st.from_regex(r"[xy]/[aA](-2|-x|-png|-ink)?\.(png|jpg)", fullmatch=True)


def test_inputs_with_the_same_stem_get_separate_outputs(run_batch):
    save_image("in/a.jpg", create_photo(name="rocket"))
    inputs = ["in/a.png", "in/a.jpg", "in/sub/a.png", "./in/a.png"]
    assert run_batch("--format", "webp", inputs=inputs).counts == (3, 0, 0)
    assert len(set(read_files().values())) == 3
    assert "a-jpg.webp" in read_files()


@given(st.lists(COLLIDING_PATHS, min_size=1, unique=True), st.integers(1, 2))
def test_output_names_are_unique(paths, style_count):
    inputs = [InputFile(Path(path), Path(Path(path).name)) for path in paths]
    names = name_outputs(inputs, ["ink"] * style_count, OutputFormat("png"))
    assert len(set(map(normalize_name, names))) == len(paths) * style_count


@pytest.mark.parametrize(
    ("output_format", "input_name", "expected"),
    [
        (OutputFormat(), "a.JPG", ".JPG"),
        (OutputFormat(), "a.gif", ".png"),
        (OutputFormat(is_layer_only=True), "a.jpg", ".png"),
        (OutputFormat(is_layer_only=True), "a.tif", ".tif"),
        (OutputFormat(".ORA"), "a.jpg", ".ora"),
    ],
)
def test_the_suffix_is_the_requested_one_or_the_inputs_or_png(output_format, input_name, expected):
    assert output_format.choose_suffix(Path(input_name)) == expected
