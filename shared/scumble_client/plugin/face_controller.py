"""Correcting the protected faces by clicking on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..geometry import Bounds

if TYPE_CHECKING:
    from .controller import PluginController

HELP_TEXT = "Click an outlined face to stop protecting it, or any other face to protect it. Esc leaves."
OUTLINE_RGB = (255, 210, 60)


class FaceClick(NamedTuple):
    """In canvas pixels."""

    x: float
    y: float
    radius: float = 0  # of the face that it removes, so that another click there can restore it


def contains_point(bounds: Bounds, x: float, y: float) -> bool:
    return bounds.left <= x < bounds.right and bounds.top <= y < bounds.bottom


def toggle_face(
    clicks: tuple[FaceClick, ...], faces: Sequence[Bounds], x: float, y: float
) -> tuple[FaceClick, ...]:
    """Return `clicks` after one at `x`, `y`. `faces` are those that are protected now."""
    if face := next((face for face in faces if contains_point(face, x, y)), None):
        reverted = [click for click in clicks if not click.radius and contains_point(face, *click[:2])]
        # The center, because Apply may find the face a few pixels from where the preview did.
        radius = max(face.width, face.height) / 2
        new_click = FaceClick(face.left + face.width / 2, face.top + face.height / 2, radius)
    else:
        reverted = [click for click in clicks if max(abs(click.x - x), abs(click.y - y)) < click.radius]
        new_click = FaceClick(x, y)
    return tuple(click for click in clicks if click not in reverted) if reverted else (*clicks, new_click)


class FaceController:
    """Owns face mode, in which clicks edit `clicks` instead of the picks."""

    def __init__(self, controller: PluginController) -> None:
        self._controller = controller
        self.is_enabled = False
        self.clicks: tuple[FaceClick, ...] = ()

    @property
    def outlines(self) -> Sequence[Bounds]:
        """The faces that the preview protects, in canvas pixels."""
        preview = self._controller.previewer.preview
        return preview.faces if preview else ()

    def set_enabled(self, enabled: bool) -> None:
        """Entering face mode leaves pick mode, and turns the protection and the preview on."""
        controller = self._controller
        self.is_enabled = enabled and controller.sync_source() is not None
        if self.is_enabled:
            controller.picker.set_enabled(False)
            controller.set_preference("protect_faces", True)

    def add_click(self, x: float, y: float) -> None:
        self.clicks = toggle_face(self.clicks, self.outlines, x, y)
        self._controller.previewer.set_enabled(True)

    def reset(self, clicks: tuple[FaceClick, ...] = ()) -> None:
        self.is_enabled, self.clicks = False, clicks
