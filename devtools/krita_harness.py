"""Real Krita under Xvfb, with the plugin installed as a user installs it, in an isolated home directory."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xmlrpc.client import ServerProxy

import cv2
import numpy as np
import pytest
from numpy.typing import NDArray

from .desktop import (
    INPUT_INTERVAL_SECONDS,
    SCREEN_SIZE,
    get_editor_environment,
    kill_servers,
    require_program,
    run_xvfb,
    wait_for_driver_port,
)
from .editor_root import find_command, is_in_chroot, redirect_launcher_to_host
from .helpers import COMMAND, wait_until

CUSTOM_COMMAND = shlex.split(os.environ.get("KRITA_COMMAND", ""))
KRITA_COMMAND = CUSTOM_COMMAND or find_command("krita")
HAS_PROGRAMS = KRITA_COMMAND and all(map(shutil.which, (KRITA_COMMAND[0], "Xvfb", "xdotool")))
KRITA_MARKS = [pytest.mark.krita, require_program(HAS_PROGRAMS, "Krita, Xvfb and xdotool")]
TASK_TIMEOUT_SECONDS = 240
Point = tuple[float, float]


class KritaSession:
    """Forwards every method that it does not define to `krita_driver.commands`."""

    def __init__(
        self, home: Path, environment: dict[str, str], process: subprocess.Popen[bytes], port: str
    ) -> None:
        self.home, self.environment, self.process = home, environment, process
        self._driver = ServerProxy(f"http://127.0.0.1:{port}", allow_none=True, use_builtin_types=True)
        self.version: str = self.arrange_window()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)

    def wait_until_idle(self) -> dict[str, Any]:
        """Wait until the controller has no task, and return its state."""
        wait_until(lambda: not self.get_state()["tasks"], TASK_TIMEOUT_SECONDS)
        return self.get_state()

    def write_image(self, pixels: NDArray, name: str = "photo.png") -> Path:
        """Write HxWx3 RGB `pixels` to the home directory."""
        cv2.imwrite(str(self.home / name), pixels[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 1])
        return self.home / name

    def open_image(
        self, pixels: NDArray, name: str = "photo.png", space: Sequence[str] | None = None
    ) -> None:
        self.open_document(self.write_image(pixels, name), space)

    def open_document(self, path: Path, space: Sequence[str] | None = None) -> None:
        """Open `path`, convert it to `space` (model, depth, profile), and wait until the plugin is ready."""
        self.open_file(str(path), space)
        wait_until(lambda: self.get_active_node() and self.is_document_synced() and self.is_docker_arranged())
        self.wait_until_idle()

    def select_mask(self, mask: NDArray) -> None:
        self.set_selection(mask.tobytes(), 0, 0, *mask.shape[::-1])

    def apply_style(self) -> None:
        self.press_button("Apply")
        message = self.wait_until_idle()["message"]
        assert message == "", message

    def select_layer(self, name: str) -> dict[str, Any]:
        """Activate a layer, and return the state once the plugin edits it, or no longer edits another."""
        self.activate_node(name)
        wait_until(lambda: self.get_active_node()[0] == name)
        self.poll_document()
        return self.wait_until_idle()

    def read_image(self, layer_name: str | None = None) -> NDArray:
        """Return the canvas, or one layer, as HxWx4 uint8 RGBA."""
        (width, height), data = self.read_projection(layer_name)
        return np.frombuffer(data, np.uint8).reshape(height, width, 4)[..., [2, 1, 0, 3]]

    def read_preview(self) -> NDArray:
        """Return the pixels that the overlay draws, as HxWx4 uint8 RGBA."""
        (width, height), data = self.read_preview_pixels()
        return np.frombuffer(data, np.uint8).reshape(height, width, 4)

    def capture_screen(self) -> NDArray:
        """Return the screen as HxWx3 uint8 RGB."""
        self.save_screenshot(str(self.home / "screen.png"))
        screen = cv2.imread(str(self.home / "screen.png"), cv2.IMREAD_COLOR_RGB)
        assert screen is not None
        return screen

    def capture_canvas(self) -> NDArray:
        """Return the part of `capture_screen` that the canvas covers."""
        left, top, right, bottom = self.get_canvas_rectangle()
        return self.capture_screen()[top:bottom, left:right]

    def wait_until_canvas_is_drawn(self) -> None:
        """Wait until the screen matches the document at a grid of points, with no message over it."""
        image = self.read_image()[..., :3].astype(int)
        height, width = image.shape[:2]
        points = [(width * column // 10, height * row // 10) for column in range(3, 8) for row in range(3, 8)]

        def is_drawn() -> bool:
            screen = self.capture_screen()
            positions = [self.map_to_screen(x + 0.5, y + 0.5) for x, y in points]
            colors = np.array([screen[y, x] for x, y in positions])
            return bool(np.median(np.abs(colors - [image[y, x] for x, y in points])) < 8)

        wait_until(lambda: not self.has_floating_message() and is_drawn())

    def run_xdotool(self, *arguments: object) -> None:
        """Send input to Krita's window. Krita handles it asynchronously."""
        command = ["xdotool", "windowfocus", self.get_window_id(), *map(str, arguments)]
        subprocess.run(command, env=self.environment, check=True)

    def drag_mouse(self, start: Point, end: Point) -> None:
        pause = "sleep", INPUT_INTERVAL_SECONDS
        press = "mousemove", *self.map_to_screen(*start), "mousedown", 1
        points = np.linspace(start, end, 5)[1:].tolist()
        moves = (word for point in points for word in (*pause, "mousemove", *self.map_to_screen(*point)))
        self.run_xdotool(*press, *moves, *pause, "mouseup", 1)

    def click_canvas(self, point: Point) -> None:
        wait_until(self.is_intercepting_clicks)
        self.run_xdotool(
            "mousemove", *self.map_to_screen(*point), "sleep", INPUT_INTERVAL_SECONDS, "click", 1
        )

    def pick_at_screen(self, position: Point, keys: str | None = None, button: int = 1) -> dict[str, Any]:
        """Click in pick mode, holding `keys`, and return the state once the click has been processed."""
        press, release = (["keydown", keys], ["keyup", keys]) if keys else ([], [])
        with self._expect_pick():
            move = "mousemove", *position, "sleep", INPUT_INTERVAL_SECONDS
            self.run_xdotool(*move, *press, "click", button, *release)
        return self.wait_until_idle()

    def pick_point(self, point: Point, keys: str | None = None, button: int = 1) -> dict[str, Any]:
        return self.pick_at_screen(self.map_to_screen(*point), keys, button)

    def pick_box(self, start: Point, end: Point) -> dict[str, Any]:
        with self._expect_pick():
            self.drag_mouse(start, end)
        return self.wait_until_idle()

    @contextmanager
    def _expect_pick(self) -> Iterator[None]:
        """Wait for pick mode before the block, and for a change of the picks or the message after it."""

        def get_outcome() -> tuple[Any, str]:
            state = self.get_state()
            return state["picks"], state["message"]

        wait_until(self.is_intercepting_clicks)
        previous_outcome = get_outcome()
        yield
        wait_until(lambda: get_outcome() != previous_outcome)


@contextmanager
def run_krita(
    home: Path, opengl: bool = True, screen_size: tuple[int, int] = SCREEN_SIZE
) -> Iterator[KritaSession]:
    port_file = home / "port"
    environment = get_editor_environment(home) | {"DRIVER_PORT_FILE": str(port_file)}
    (home / ".config").mkdir()
    (home / ".config/kritarc").write_text("[python]\nenable_scumble_test_driver=true\n")
    if not opengl:
        (home / ".config/kritadisplayrc").write_text("[General]\nOpenGLRenderer=none\n")
    subprocess.run([*COMMAND, "install", "--krita"], env=environment, check=True, capture_output=True)
    if not CUSTOM_COMMAND and is_in_chroot("krita"):
        redirect_launcher_to_host(home)
    plugins = home / ".local/share/krita/pykrita"
    shutil.copytree(Path(__file__).parent / "krita_driver", plugins / "scumble_test_driver")
    entry = (plugins / "scumble_krita.desktop").read_text().replace("scumble_krita", "scumble_test_driver")
    (plugins / "scumble_test_driver.desktop").write_text(entry)
    with run_xvfb(screen_size) as display, (home / "krita.log").open("wb") as log:
        environment["DISPLAY"] = display
        command = [shutil.which(KRITA_COMMAND[0]) or KRITA_COMMAND[0], *KRITA_COMMAND[1:], "--nosplash"]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
            try:
                port = wait_for_driver_port(process, port_file, home / "krita.log")
                yield KritaSession(home, environment, process, port)
            finally:
                process.kill()
                kill_servers(home)
