"""Pick mode and face mode, which intercept mouse and pen events before Krita's tools receive them."""

import math
from typing import Any

from scumble_client.plugin.gestures import MIN_DRAG_PIXELS, get_gesture

from .overlay import Overlay
from .qt import Qt, QtCore

Event, Modifier = QtCore.QEvent.Type, Qt.KeyboardModifier
PRESS_EVENTS = {Event.MouseButtonPress, Event.MouseButtonDblClick, Event.TabletPress}
RELEASE_EVENTS = {Event.MouseButtonRelease, Event.TabletRelease}
POINTER_EVENTS = PRESS_EVENTS | RELEASE_EVENTS | {Event.MouseMove, Event.TabletMove}
KEY_EVENTS = {Event.ShortcutOverride, Event.KeyPress, Event.KeyRelease}


def get_position(event: Any) -> Any:
    if hasattr(event, "position"):  # Qt 6
        return event.position()
    return event.posF() if hasattr(event, "posF") else event.localPos()


class PickEventFilter(QtCore.QObject):
    """Install this on the application. On the widget, Krita's filter takes precedence after focus changes."""

    def __init__(self, overlay: Overlay) -> None:
        super().__init__(overlay)
        self.overlay, self.controller = overlay, overlay.controller
        self._press_position: Any = None
        self._is_panning = False

    def eventFilter(self, receiver: Any, event: Any) -> bool:
        event_type = event.type()
        if event_type in KEY_EVENTS:
            return self._handle_key(event_type, event)
        if event_type == Event.ApplicationDeactivate:
            self._is_panning = False  # another application will receive the key release
        if event_type not in POINTER_EVENTS or receiver is not self.overlay.canvas:
            return False
        if self._press_position is None and not (
            event_type in PRESS_EVENTS and self._is_pick_button(event.button())
        ):
            return False
        if event_type in PRESS_EVENTS and self._press_position is None:
            self._press_position = get_position(event)
        elif event_type in RELEASE_EVENTS:
            self._handle_release(event)
        else:
            self.overlay.dragged_box = self._get_dragged_box(event)
        event.accept()  # or Qt resends a tablet event as a mouse event
        return True

    def _is_pick_button(self, button: Any) -> bool:
        return not self._is_panning and button in (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton)

    def _handle_key(self, event_type: Any, event: Any) -> bool:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._is_panning = event_type != Event.KeyRelease
        if event.key() != Qt.Key.Key_Escape:
            return False
        if event_type == Event.KeyPress:
            self.controller.leave_click_mode()
        event.accept()
        return True

    def _get_dragged_box(self, event: Any) -> Any:
        """Return the dragged QRectF in image pixels, or None if the movement is small enough for a click."""
        start, end = self._press_position, get_position(event)
        if (end - start).manhattanLength() < MIN_DRAG_PIXELS:
            return None
        widget_to_image = self.overlay.get_transform().inverted()[0]
        return QtCore.QRectF(widget_to_image.map(start), widget_to_image.map(end)).normalized()

    def _handle_release(self, event: Any) -> None:
        box = self._get_dragged_box(event)
        point = self.overlay.get_transform().inverted()[0].map(self._press_position)
        self._press_position = self.overlay.dragged_box = None
        modifiers = (Modifier.ShiftModifier, Modifier.AltModifier, Modifier.ControlModifier)
        gesture = get_gesture(*(bool(event.modifiers() & modifier) for modifier in modifiers))
        if event.button() == Qt.MouseButton.RightButton:
            self.controller.picker.cycle_shape()
        else:
            self.controller.picker.add_gesture(
                gesture, box.getCoords() if box else (math.floor(point.x()), math.floor(point.y()))
            )
