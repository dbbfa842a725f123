"""Checks of PyTorch's operating system requirements, which run before any download."""

import ctypes
import platform
import sys

MIN_MACOS_VERSION = 14
VISUAL_CPP_LIBRARIES = ("msvcp140.dll", "vcruntime140_threads.dll")  # in neither Python nor torch's wheel
VISUAL_CPP_URL = "https://aka.ms/vs/17/release/vc_redist.x64.exe"


def check_macos() -> None:
    version, _, machine = platform.mac_ver()
    if machine != "arm64":
        sys.exit("PyTorch is no longer built for Intel Macs. On a newer Mac, use an Apple silicon Python.")
    if int(version.partition(".")[0]) < MIN_MACOS_VERSION:
        sys.exit(f"PyTorch needs macOS {MIN_MACOS_VERSION} or later, but this is macOS {version}.")


def check_windows() -> None:
    for library in VISUAL_CPP_LIBRARIES:
        try:
            ctypes.CDLL(library)
        except OSError:
            sys.exit(
                f"PyTorch needs {library}, from the Microsoft Visual C++ Redistributable. "
                f"Install or update it from {VISUAL_CPP_URL} and run this again."
            )


def check_prerequisites() -> None:
    if sys.platform == "darwin":
        check_macos()
    elif sys.platform == "win32":
        check_windows()
