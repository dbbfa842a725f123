"""Real GIMP 3, with the plug-in installed as a user installs it, in an isolated home directory."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from xmlrpc.client import ServerProxy

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageGrab

from scumble.core.arrays import convert_dtype

from .desktop import get_editor_environment, kill_servers, run_xvfb, wait_for_driver_port
from .editor_root import find_command, is_in_chroot, redirect_launcher_to_host
from .helpers import COMMAND, wait_until

GIMP_COMMAND, GIMP_CONSOLE_COMMAND = find_command("gimp-3"), find_command("gimp-console-3")
DIALOG_TIMEOUT_SECONDS = 240
KEY_INTERVAL_SECONDS = 0.3  # between the keys of a sequence, as a person types them


def install_plugin(home: Path) -> dict[str, str]:
    """Create a GIMP profile with the plug-in and the driver, and return the environment that uses it."""
    profile = home / "profile"
    environment = get_editor_environment(home) | {"GIMP3_DIRECTORY": str(profile)}
    environment |= {"NO_AT_BRIDGE": "1", "GSETTINGS_BACKEND": "memory"}
    subprocess.run([*COMMAND, "install", "--gimp"], env=environment, check=True, capture_output=True)
    if is_in_chroot("gimp-3"):
        redirect_launcher_to_host(home)
    version = subprocess.check_output(
        [*GIMP_CONSOLE_COMMAND, "--version"], env=environment, text=True
    ).split()[-1]
    settings = f'(config-version "{version}") (show-welcome-dialog no) (check-updates no)'
    (profile / "gimprc").write_text(settings)
    for name in ("gimp_driver.py", "gimp_dialog_driver.py"):
        shutil.copy(Path(__file__).with_name(name), home)
    return environment


class GimpSession:
    """Forwards every method that it does not define to `gimp_driver` or `gimp_dialog_driver`."""

    def __init__(self, home: Path, environment: dict[str, str], process_id: int, port: str) -> None:
        self.home, self.environment, self._process_id = home, environment, process_id
        self.settings_path = home / ".local/share/scumble/gimp.json"
        self._driver = ServerProxy(f"http://127.0.0.1:{port}", allow_none=True, use_builtin_types=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._driver, name)

    def open_image(self, pixels: NDArray, name: str = "photo.png") -> None:
        """Open HxWx3 RGB or HxWx4 RGBA `pixels`."""
        bgr = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
        cv2.imwrite(str(self.home / name), bgr, [cv2.IMWRITE_PNG_COMPRESSION, 1])
        self.open_file(str(self.home / name))

    def select_mask(self, mask: NDArray) -> None:
        self.set_selection(mask.tobytes())

    def read_image(self, dtype: str = "uint8") -> NDArray:
        """Return the visible layers as HxWx4 RGBA."""
        (width, height), data = self.read_projection()
        return convert_dtype(np.frombuffer(data, np.float32).reshape(height, width, 4), dtype)

    def read_mask(self) -> NDArray:
        """Return the selection as HxW uint8."""
        (width, height), data = self.read_selection()
        return np.frombuffer(data, np.uint8).reshape(height, width)

    def open_dialog(self) -> dict[str, Any]:
        """Open the dialog on the active layer, in the driver's process, and return `wait_for_dialog()`."""
        self.request_dialog()
        return self.wait_for_dialog()

    def wait_for_dialog(self) -> dict[str, Any]:
        """Wait until the dialog is idle or closed, and return `describe_dialog()`."""
        self.request_poll()
        wait_until(self.is_dialog_idle, DIALOG_TIMEOUT_SECONDS)
        return self.describe_dialog()

    def operate_dialog(self, *actions: str | tuple[Any, ...]) -> dict[str, Any]:
        """Perform each action and wait for its effect. A string is the label of a button to click.

        A tuple is a method of `DialogDriver` and its arguments.
        """
        for action in actions:
            method, *arguments = ("click_button", action) if isinstance(action, str) else action
            getattr(self, method)(*arguments)
            state = self.wait_for_dialog()
        return state

    def read_dialog_view(self) -> NDArray:
        """Return what the dialog's preview area shows, as HxWx3 uint8 RGB."""
        (width, height), data = self.read_view()
        return np.frombuffer(data, np.uint8).reshape(height, width, 4)[..., :3]

    def find_plugin_processes(self) -> list[int]:
        """Return the ids of the Scumble plug-in processes that this GIMP started."""
        process_ids = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # the process has exited
                is_in_session = os.getsid(int(path.name)) == self._process_id
                if is_in_session and b"plug-ins/scumble/" in (path / "cmdline").read_bytes():
                    process_ids.append(int(path.name))
        return process_ids

    def run_xdotool(self, *arguments: object) -> str:
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout.strip()

    def find_window(self, title_pattern: str) -> str:
        """Return the id of a visible window, or "" if no title matches."""
        return self.run_xdotool("search", "--onlyvisible", "--name", title_pattern).split("\n")[0]

    def wait_for_window(self, title_pattern: str) -> str:
        wait_until(lambda: self.find_window(title_pattern))
        return self.find_window(title_pattern)

    def send_keys(self, window: str, *keys: str) -> None:
        self.run_xdotool("windowfocus", "--sync", window)  # there is no window manager to assign the focus
        for key in keys:
            self.run_xdotool("sleep", KEY_INTERVAL_SECONDS, "key", key)

    def capture_screen(self) -> NDArray:
        """Return the screen as HxWx3 uint8 RGB."""
        return np.array(ImageGrab.grab(xdisplay=self.environment["DISPLAY"]).convert("RGB"))

    def get_window_geometry(self, window: str) -> list[int]:
        """Return the left, top, width and height."""
        lines = self.run_xdotool("getwindowgeometry", "--shell", window).split()
        return [int(line.partition("=")[2]) for line in lines[1:5]]


@contextmanager
def run_gimp(
    home: Path, environment: dict[str, str], screen_size: tuple[int, int] | None
) -> Iterator[GimpSession]:
    """Run GIMP on a virtual display of `screen_size`, or its console version if that is None."""
    port_file = home / "port"
    port_file.unlink(missing_ok=True)
    script = f"import sys; sys.path.append({str(home)!r}); import gimp_driver"
    script += f"; gimp_driver.serve_requests({str(port_file)!r})"
    program = [*GIMP_COMMAND, "-n", "-s", "-c", "-d"] if screen_size else [*GIMP_CONSOLE_COMMAND, "-i", "-d"]
    with ExitStack() as stack:
        environment = environment | (
            {"DISPLAY": stack.enter_context(run_xvfb(screen_size))} if screen_size else {}
        )
        log = stack.enter_context((home / "gimp.log").open("wb"))
        command = [*program, "--batch-interpreter=python-fu-eval", "-b", script]
        process = stack.enter_context(
            subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
        )
        stack.callback(os.killpg, process.pid, signal.SIGKILL)
        port = wait_for_driver_port(process, port_file, home / "gimp.log")
        yield GimpSession(home, environment, process.pid, port)


@contextmanager
def create_gimp_home(home: Path) -> Iterator[dict[str, str]]:
    """Yield the environment of `install_plugin`, and afterwards kill the servers that it started."""
    try:
        yield install_plugin(home)
    finally:
        kill_servers(home)
