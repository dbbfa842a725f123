import base64
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from devtools.helpers import COMMAND, create_disk_mask, create_photo, wait_until

from .helpers import FAST_FLAGS, read_files, save_image

# What scumble 0.5.0 wrote for a 2 x 2 input named Trip/Zoë.png. Never regenerate these.
STORED_OUTPUT_PATH = Path("out/Trip/Zoë.png")
STORED_OUTPUT = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAtGVYSWZJSSoACAAAAAYAEgEDAAEAAAABAAAAGgEFAAEAAABWAAAA"
    "GwEFAAEAAABeAAAAKAEDAAEAAAACAAAAEwIDAAEAAAABAAAAaYcEAAEAAABmAAAAAAAAAC8ZAQDoAwAALxkBAOgDAAAGAACQBwAE"
    "AAAAMDIxMAGRBwAEAAAAAQIDAACgBwAEAAAAMDEwMAGgAwABAAAA//8AAAKgBAABAAAAAgAAAAOgBAABAAAAAgAAAAAAAAD8moEF"
    "AAAACXBIWXMAAAsSAAALEgHS3X78AAAAF0lEQVQIHQKM6Wyd7pkaHSZmZiYmJiYAIGEC/xBsj9YAAAAASUVORK5CYII="
)
STORED_RECORD_PATH = Path("out/.scumble-batch/4e614c36d84c9652309816edbe0807e5")
STORED_RECORD = (
    '{"d8b5c8382097b8948fea25d4fd619f7bbb1e71429fe8fa97a220b511dfa7152c": '
    '"7aea5ca1659d3c65c32c6956f146ea0066c6d27efb3440e13b1e54c952c5e2fb"}'
)
# The same from scumble 0.6.0.
STORED_OUTPUT_0_6_0 = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAtGVYSWZJSSoACAAAAAYAEgEDAAEAAAABAAAAGgEFAAEAAABWAAAA"
    "GwEFAAEAAABeAAAAKAEDAAEAAAACAAAAEwIDAAEAAAABAAAAaYcEAAEAAABmAAAAAAAAAC8ZAQDoAwAALxkBAOgDAAAGAACQBwAE"
    "AAAAMDIxMAGRBwAEAAAAAQIDAACgBwAEAAAAMDEwMAGgAwABAAAA//8AAAKgBAABAAAAAgAAAAOgBAABAAAAAgAAAAAAAAD8moEF"
    "AAAACXBIWXMAAAsSAAALEgHS3X78AAAAF0lEQVQIHQKMaXZF3pyKPCaG/wz/GRgAKCkFBq0m8ngAAAAASUVORK5CYII="
)
STORED_RECORD_0_6_0 = (
    '{"9d71fc8ce759db1d095ce14c7f77d05b48fcd82b249f7d8f1bd34eeb8bad6fb0": '
    '"29c7255015d87d9bf21df74f46f09f8b884bf58607dc2c9ac65e3f0f1a26724b"}'
)


def test_a_rerun_writes_only_what_is_missing_or_has_changed(run_batch):
    save_image("style.png", create_photo(name="rocket"))
    save_image("in/mask.png", create_disk_mask(create_photo()))
    shutil.rmtree("in/sub")

    def run_and_count(*flags):
        return run_batch("--mask", "in/mask.png", *flags, style="style.png").counts

    assert run_and_count() == (2, 0, 0)
    assert run_and_count() == (0, 2, 0)
    first_outputs = read_files()
    Path("out/a.png").unlink()
    assert run_and_count() == (1, 1, 0)
    assert read_files() == first_outputs
    assert run_and_count("--strength", 0.9) == (2, 0, 0)
    assert read_files() != first_outputs
    assert run_and_count() == (2, 0, 0)
    assert read_files() == first_outputs
    for path, expected in {"in/a.png": (1, 1, 0), "style.png": (2, 0, 0), "in/mask.png": (2, 0, 0)}.items():
        status = Path(path).stat()
        save_image(path, np.array(Image.open(path)) // 2)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert run_and_count() == expected


def test_an_unrecorded_or_edited_output_is_replaced_only_with_overwrite(run_batch):
    save_image("out/a.png", create_photo(name="rocket"))
    assert run_batch()[:2] == (1, (2, 0, 1))
    save_image("out/sub/a.png", create_photo(name="rocket"))
    edited_files = read_files()
    result = run_batch()
    assert result[:2] == (1, (0, 1, 2))
    assert "--overwrite" in result.stderr
    assert read_files() == edited_files
    assert run_batch("--overwrite")[:2] == (0, (2, 1, 0))


def test_another_images_result_is_replaced_only_with_overwrite(run_batch):
    save_image("first/a.png", create_photo())
    save_image("second/a.png", create_photo(name="rocket"))
    assert run_batch(inputs=["first"]).counts == (1, 0, 0)
    Path("first").rename("moved")
    assert run_batch("--strength", 0.9, inputs=["moved"]).counts == (1, 0, 0)
    expected_files = read_files()
    result = run_batch(inputs=["second"])
    assert result[:2] == (1, (0, 0, 1))
    assert "another image's result" in result.stderr
    assert read_files() == expected_files
    assert run_batch("--overwrite", inputs=["second"])[:2] == (0, (1, 0, 0))


@pytest.fixture(
    params=[(STORED_OUTPUT, STORED_RECORD), (STORED_OUTPUT_0_6_0, STORED_RECORD_0_6_0)],
    ids=["0.5.0", "0.6.0"],
)
def run_on_stored_output(run_batch, request):
    """Return a function that reruns a batch whose output directory an earlier release wrote."""
    save_image("old/Trip/Zoë.png", create_photo())
    output, record = request.param
    for path, content in {STORED_OUTPUT_PATH: output, STORED_RECORD_PATH: record.encode()}.items():
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
    return lambda: run_batch(inputs=["old"])


def test_an_output_of_an_earlier_release_is_replaced_without_overwrite(run_on_stored_output):
    assert run_on_stored_output()[:2] == (0, (1, 0, 0))
    assert Image.open(STORED_OUTPUT_PATH).size == (200, 150)
    assert list(STORED_RECORD_PATH.parent.iterdir()) == [STORED_RECORD_PATH]
    assert run_on_stored_output()[:2] == (0, (0, 1, 0))


def test_an_edited_output_of_an_earlier_release_is_kept(run_on_stored_output):
    save_image(STORED_OUTPUT_PATH, np.array(Image.open(STORED_OUTPUT_PATH)) // 2)
    edited_files = read_files()
    result = run_on_stored_output()
    assert result[:2] == (1, (0, 0, 1))
    assert "--overwrite" in result.stderr
    assert read_files() == edited_files


def build_command(*flags):
    return [*COMMAND, "batch", "in", "--style", "ink", "-o", "out", *map(str, [*FAST_FLAGS, *flags])]


def test_a_killed_run_leaves_complete_files_and_the_next_run_resumes(run_batch):
    for index in range(40):
        save_image(f"in/many/{index}.png", create_photo(200 + index))
    with subprocess.Popen(build_command(), stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(Path("out").rglob("*.png"))) > 4)
        process.send_signal(signal.SIGKILL)
    written_count = len(read_files())
    assert written_count < 43
    assert run_batch()[:2] == (0, (43 - written_count, written_count, 0))
    run_batch("-o", "uninterrupted")
    assert read_files() == read_files("uninterrupted")
    assert not list(Path().rglob("*.partial"))


def test_a_partial_write_keeps_the_previous_output(run_batch):
    run_batch()
    previous_files = read_files()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    command = build_command("--strength", 0.9)
    process = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.count("Cannot write") == 3
    assert read_files() == previous_files
    assert not list(Path().rglob("*.partial"))
    assert run_batch().counts == (0, 3, 0)
    assert run_batch("--strength", 0.9).counts == (3, 0, 0)
