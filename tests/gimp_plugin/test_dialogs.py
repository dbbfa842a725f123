"""The dialogs in real GIMP under Xvfb, operated with mouse and keyboard events."""

import os
import shutil
import signal
import subprocess

import cv2
import numpy as np
import pytest
from skimage import data

from devtools.desktop import INPUT_INTERVAL_SECONDS, find_server_in, kill_servers, require_program
from devtools.gimp_harness import GIMP_COMMAND, run_gimp
from devtools.helpers import COMMAND, compute_difference, create_disk_mask, create_photo, wait_until
from scumble import advise

pytestmark = [
    pytest.mark.gimp,
    require_program(GIMP_COMMAND and all(map(shutil.which, ("Xvfb", "xdotool"))), "GIMP 3, Xvfb and xdotool"),
]
COFFEE, DRINK, SPOON, TABLE = data.coffee(), (290, 150), (355, 290), (540, 330)
RESULT_NAME, SIDEBAR_WIDTH, SCREEN_SIZE = "Scumble: impasto", 402, (1400, 900)


class GimpWindow:
    """GIMP's main window with an open image, and the plug-in's dialog."""

    def __init__(self, gimp, image):
        self.gimp, self.size = gimp, image.shape[1::-1]
        gimp.open_image(image)
        self.main_window = gimp.wait_for_window("{}x{}".format(*self.size))

    def send_keys(self, *keys):
        self.gimp.run_xdotool("mousemove", 700, 450)
        self.gimp.send_keys(self.main_window, *keys)

    def open_dialog(self, keys=("alt+r", "a", "m"), title="^Scumble$"):
        self.send_keys(*keys)
        self.title, self.dialog = title, self.gimp.wait_for_window(title)
        self.gimp.run_xdotool("windowmove", self.dialog, 0, 0)
        wait_until(lambda: self.gimp.get_window_geometry(self.dialog)[:2] == [0, 0])
        wait_until(self.locate_preview)

    def locate_preview(self):
        """Find the saturated pixels in GIMP's gray theme. Return whether they form the complete preview."""
        _, _, width, height = self.gimp.get_window_geometry(self.dialog)
        view = self.gimp.capture_screen()[:height, : width - SIDEBAR_WIDTH]
        is_saturated = np.ptp(view, axis=2) > 25
        self.left, self.top, self.width, self.height = cv2.boundingRect(is_saturated.view(np.uint8))
        expected_height = self.width * self.size[1] / self.size[0]
        return self.width > 0.95 * view.shape[1] and abs(self.height - expected_height) < 5

    def capture_preview(self, size=None):
        """Return the preview area, resampled to `size` or else to the image's size."""
        image = self.gimp.capture_screen()[self.top :, self.left :][: self.height, : self.width]
        return cv2.resize(image, size or self.size, interpolation=cv2.INTER_AREA)

    def click_preview(self, point, key=None):
        x = self.left + point[0] * self.width // self.size[0]
        y = self.top + point[1] * self.height // self.size[1]
        press, release = (["keydown", key], ["keyup", key]) if key else ([], [])
        self.gimp.run_xdotool(
            "mousemove", x, y, "sleep", INPUT_INTERVAL_SECONDS, *press, "click", 1, *release
        )

    def is_shaded(self, point):
        patch = np.s_[point[1] - 15 : point[1] + 15, point[0] - 15 : point[0] + 15]
        return self.capture_preview()[patch][..., 0].mean() < 0.75 * COFFEE[patch][..., 0].mean()

    def close_dialog(self, key):
        self.gimp.send_keys(self.dialog, key)
        wait_until(lambda: not self.gimp.find_window(self.title), 240)
        self.wait_for_plugin_exit()

    def wait_for_plugin_exit(self):
        wait_until(lambda: not self.gimp.find_plugin_processes())


def measure_detail(image):
    return np.abs(cv2.Laplacian(image, cv2.CV_32F)).mean()


def test_dialog_adds_undoable_layer_and_repeat_omits_picks(gimp, stylizer):
    window, expected = GimpWindow(gimp, COFFEE), stylizer.stylize(COFFEE, "impasto").image
    window.open_dialog()
    assert window.width > 700
    wait_until(
        lambda: (
            compute_difference(window.capture_preview(), expected).mean()
            < 0.8 * compute_difference(COFFEE, expected).mean()
        ),
        120,
    )
    window.click_preview(DRINK)
    wait_until(lambda: window.is_shaded(TABLE), 240)
    assert not window.is_shaded(DRINK)
    assert not gimp.get_state()["dirty"]
    window.close_dialog("alt+o")
    left, top, width, height = gimp.describe_layer(RESULT_NAME)["rectangle"]
    assert gimp.list_layers() == [RESULT_NAME, "photo"]
    assert not gimp.read_mask().any()
    assert left < DRINK[0] < left + width < 450
    assert top < DRINK[1] < top + height < 300
    window.send_keys("ctrl+z")
    wait_until(lambda: gimp.list_layers() == ["photo"])
    assert not gimp.get_state()["dirty"]
    assert np.array_equal(gimp.read_image()[..., :3], COFFEE)

    other_image = create_photo(480, 360, "chelsea")
    window = GimpWindow(gimp, other_image)
    window.send_keys("ctrl+f")
    wait_until(lambda: gimp.list_layers() == [RESULT_NAME, "photo"])
    assert (
        compute_difference(gimp.read_image()[..., :3], stylizer.stylize(other_image, "impasto").image).max()
        <= 1
    )
    window.wait_for_plugin_exit()
    gimp.select_mask(create_disk_mask(other_image))
    window.open_dialog(["ctrl+shift+f"])
    window.close_dialog("alt+o")
    assert tuple(gimp.describe_layer(gimp.list_layers()[0])["rectangle"]) == cv2.boundingRect(
        create_disk_mask(other_image)
    )


def test_controls_hint_ranking_and_full_size_preview(gimp, stylizer):
    image = create_photo(1500, 1500)
    mask = create_disk_mask(image, 0.2, (0.44, 0.25))
    gimp.open_image(image)
    gimp.select_mask(mask)
    actions = [
        ("click_tile", "mosaic"),
        ("set_control", "protect_faces", False),
        "Do It",
        ("set_control", "best_first", True),
        ("set_control", "strength", 0.8),
        "100%",
        "OK",
    ]
    gimp.open_dialog()
    initial, unprotected, corrected, ranked, _, full_size, _ = map(gimp.operate_dialog, actions)
    assert "protect faces" in unprotected["hint"]
    assert corrected["hint"] == initial["hint"]
    assert corrected["preview"] == initial["preview"]
    ratings = advise(image, mask=mask)
    assert initial["tiles"] == sorted(initial["tiles"]) != ranked["tiles"]
    assert {ranked["tiles"][0], ranked["tiles"][-1]} <= {
        entry["style"] for entry in ratings[:2] + ratings[-2:]
    }
    expected = stylizer.stylize(image, "mosaic", mask, strength=0.8)
    assert full_size["numbers"]["style_size"] == str(expected.style_size)
    assert full_size["preview"] == expected.layer.tobytes()
    assert compute_difference(gimp.read_image()[..., :3], expected.image).max() <= 1


def test_colors_slider_and_seed_field_set_the_options(gimp, stylizer):
    image = create_photo(480, 360)
    gimp.open_image(image)
    gimp.open_dialog()
    snapshot = gimp.operate_dialog(("set_control", "colors", 0.7), ("set_control", "seed", 2**31 - 1))
    gimp.operate_dialog("OK")
    expected = stylizer.stylize(image, "impasto", colors=0.7, seed=2**31 - 1)
    assert (snapshot["options"]["colors"], snapshot["options"]["seed"]) == (0.7, 2**31 - 1)
    assert snapshot["preview"] == expected.layer.tobytes()
    assert compute_difference(gimp.read_image()[..., :3], expected.image).max() <= 1


def test_select_dialog_sets_selection_in_one_undo_step(gimp):
    window = GimpWindow(gimp, COFFEE)
    window.open_dialog(["alt+s", "k"], "^Select by Clicking$")
    window.click_preview(DRINK)
    wait_until(lambda: window.is_shaded(TABLE), 240)
    assert window.is_shaded(SPOON)
    window.click_preview(SPOON, "ctrl")
    wait_until(lambda: not window.is_shaded(SPOON))
    window.close_dialog("alt+o")
    assert [gimp.read_mask()[y, x] > 200 for x, y in (DRINK, SPOON, TABLE)] == [True, True, False]
    window.send_keys("ctrl+z")
    wait_until(lambda: not gimp.read_mask().any())
    assert gimp.get_state() == {"dirty": False, "active": ["photo"], "channels": 0, "images": 1}


@pytest.mark.parametrize("method", ["dialog", "killed"])
def test_cancel_stops_job_and_leaves_image_unchanged(gimp, method):
    gimp.settings_path.write_text('{"stroke_scale": 0.5}')
    image = create_photo(3000, 2000, "coffee")
    window = GimpWindow(gimp, image)
    window.open_dialog()
    # Only the sharp preview has more detail than the original. After it, the next job is that of OK.
    size = window.width, window.height
    original_detail = measure_detail(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    wait_until(lambda: measure_detail(window.capture_preview(size)) > 2 * original_detail, 240)
    server = find_server_in(gimp.home)
    wait_until(lambda: server.health()["jobs"] == 0)
    gimp.send_keys(window.dialog, "alt+o")
    wait_until(lambda: server.health()["jobs"] == 1)
    if method == "dialog":
        window.close_dialog("alt+c")
    else:  # the Cancel button in GIMP's status bar kills the plug-in
        (process_id,) = gimp.find_plugin_processes()
        os.kill(process_id, signal.SIGKILL)
    wait_until(lambda: server.health()["jobs"] == 0, 10)  # an uncancelled job takes far longer
    assert gimp.list_layers() == ["photo"]
    assert not gimp.get_state()["dirty"]


def test_sandboxed_dialog_connects_once_server_is_started(gimp):
    kill_servers(gimp.home)
    with run_gimp(gimp.home, gimp.environment | {"FLATPAK_ID": "org.gimp.GIMP"}, SCREEN_SIZE) as sandboxed:
        window = GimpWindow(sandboxed, COFFEE)
        assert sandboxed.call_procedure("scumble-stylize").endswith("-m scumble serve")
        window.open_dialog()
        before = window.capture_preview()
        with subprocess.Popen([*COMMAND, "serve", "--port", "0"], env=gimp.environment) as server:
            try:
                wait_until(lambda: compute_difference(window.capture_preview(), before).mean() > 4)
            finally:
                server.terminate()
