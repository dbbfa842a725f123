"""Repaint a selection in the style of any painting."""

import sys

# After `git pull`, a plugin still starts this package with the Python of the previous environment, and shows
# this message. The file must parse there, so it uses __lazy_modules__ and not the `lazy` keyword.
if sys.version_info < (3, 15):  # noqa: UP036
    sys.exit("scumble needs Python 3.15 or later. With that Python, run in the clone: python install/run.py")

# Importing torch takes seconds, and `scumble --help` passes through here.
__lazy_modules__ = [
    "scumble.analysis.ranking",
    "scumble.core.types",
    "scumble.pipeline.stylizer",
    "scumble.selection.selector",
]

from scumble_client import VERSION as __version__
from scumble_client.errors import InputError, ScumbleError
from scumble_client.picks import Pick

from .analysis.ranking import advise
from .core.types import Result
from .pipeline.stylizer import Stylizer
from .selection.selector import Selector

__all__ = ["InputError", "Pick", "Result", "ScumbleError", "Selector", "Stylizer", "__version__", "advise"]
