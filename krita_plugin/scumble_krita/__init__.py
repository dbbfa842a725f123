"""Scumble for Krita: pixel access, the canvas overlay and the docker. The logic is in `scumble_client`."""

import sys
from pathlib import Path

# Krita's importer copies one directory, so the client is bundled inside it.
sys.path.append(str(Path(__file__).parent / "bundled"))

from .extension import register_plugin

register_plugin()
