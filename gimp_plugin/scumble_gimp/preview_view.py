"""The dialog's preview area, and picking in it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gi.repository import Gdk, Gtk

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin import face_controller, gestures
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.raw_pixels import invert_mask
from scumble_client.plugin.viewport import Viewport

from . import pixbufs
from .buffers import RGBA_U8, compute_thumbnail_checksum, read_buffer
from .document import GimpDocument
from .rendering import render_image

WHITE = 0xFFFFFFFF
SCROLL_PIXELS = 60


def pack_color(rgb: tuple[int, int, int]) -> int:
    """Return the opaque color as 0xRRGGBBAA."""
    return int.from_bytes(bytes([*rgb, 255]), "big")


def normalize_box(start: tuple[float, ...], end: tuple[float, ...]) -> tuple[float, ...]:
    return *map(min, start, end), *map(max, start, end)


class PreviewView(Gtk.EventBox):
    def __init__(self, controller: PluginController, document: GimpDocument) -> None:
        super().__init__(hexpand=True, vexpand=True, above_child=True)
        self.controller, self.document, self.is_preview_visible = controller, document, True
        self.viewport = Viewport(document.canvas, 1, 1)
        self.image_widget = Gtk.Image()
        self._press_position: tuple[float, float] | None = None
        self._dragged_box: tuple[float, ...] | None = None
        self._cache: dict[str, tuple[Any, Any]] = {}
        frame = Gtk.ScrolledWindow()  # keeps the image's size from becoming the dialog's minimum size
        frame.set_policy(Gtk.PolicyType.EXTERNAL, Gtk.PolicyType.EXTERNAL)
        frame.add(self.image_widget)
        self.add(frame)
        self.set_size_request(360, 200)
        self.add_events(
            Gdk.EventMask.BUTTON_MOTION_MASK | Gdk.EventMask.SCROLL_MASK | Gdk.EventMask.SMOOTH_SCROLL_MASK
        )
        self.connect("button-press-event", self._on_button_press)
        self.connect("motion-notify-event", self._on_motion)
        self.connect("button-release-event", self._on_button_release)
        self.connect("scroll-event", self._on_scroll)

    def set_full_size(self, enabled: bool) -> None:
        """Switch between fitting the canvas and 100% zoom, which starts centered on the previewed layer."""
        preview, (_, _, width, height) = self.controller.previewer.preview, self.viewport.canvas
        edges = preview.edges if preview else (0, 0, width, height)
        center = ((edges[0] + edges[2]) / 2, (edges[1] + edges[3]) / 2) if enabled else (0, 0)
        self.viewport = replace(self.viewport, is_full_size=enabled, center=center)
        self.controller.previewer.set_full_size(enabled)

    def _get_or_compute(self, name: str, key: Any, compute: Callable[[], Any]) -> Any:
        if name not in self._cache or self._cache[name][0] != key:
            self._cache[name] = key, compute()
        return self._cache[name][1]

    def refresh(self) -> None:
        controller, document, size = self.controller, self.document, self.get_allocation()
        self.viewport = replace(self.viewport, canvas=document.canvas, width=size.width, height=size.height)
        preview = controller.previewer.preview if self.is_preview_visible else None
        poll_key = controller.next_poll_time, document.state.added_layer
        image_key = self._get_or_compute("image key", poll_key, self._compute_image_key)
        picker = controller.picker
        overlays = preview, picker.picked, picker.picks, picker.is_enabled, self._dragged_box
        if image_key:
            self._get_or_compute(
                "frame", (self.viewport, image_key, overlays), lambda: self._draw(image_key, preview)
            )

    def _compute_image_key(self) -> Any:
        """Return a value that changes with the image's composite, or None once the image is closed."""
        image = self.document.image
        if not image.is_valid():
            return None
        # The cached buffer may be a layer's own, which is unreadable after its removal or conversion.
        storage = image.get_layers(), image.get_precision(), image.get_base_type()
        return self.document.canvas, storage, compute_thumbnail_checksum(image)

    def _render_background(self, image_key: Any) -> Any:
        """Return the visible part of the whole image, over a checkerboard."""
        rendered = self._get_or_compute("image", image_key, lambda: render_image(self.document.image))
        zoom, visible_bounds = self.viewport.zoom, self.viewport.visible_bounds
        # An enlargement uses the preview's filter, so that the preview's border does not show.
        bounds, zoom = (self.viewport.canvas, 1) if zoom > 1 else (visible_bounds, zoom)
        area = bounds.translate(-round(rendered.left * zoom), -round(rendered.top * zoom))
        pixels = Pixels(area.width, area.height, 4, "u8", read_buffer(rendered.buffer, area, RGBA_U8, zoom))
        pixels = pixbufs.resize_pixels(pixels, visible_bounds.width, visible_bounds.height)
        return pixbufs.composite_on_checkerboard(pixbufs.to_pixbuf(pixels))

    def _map_bounds(self, edges: Any) -> Bounds:
        return Bounds(*self.viewport.map_to_visible(*edges[:2]), *self.viewport.map_to_visible(*edges[2:]))

    def _draw(self, image_key: Any, preview: Any) -> None:
        controller, viewport = self.controller, self.viewport
        image = self._get_or_compute(
            "background", (viewport, image_key), lambda: self._render_background(image_key)
        ).copy()
        if preview:
            preview_pixbuf = self._get_or_compute(
                "preview", preview, lambda: pixbufs.to_pixbuf(preview.layer.pixels)
            )
            draw = pixbufs.draw_on_checkerboard if preview.is_composite else pixbufs.draw_scaled
            draw(image, preview_pixbuf, self._map_bounds(preview.edges))
        if controller.picker.picked and (controller.picker.is_enabled or not preview):
            mask = controller.picker.picked.mask
            shade = self._get_or_compute("shade", mask, lambda: self._create_shade(mask))
            pixbufs.draw_scaled(image, shade, self._map_bounds(viewport.canvas), gestures.SHADE_RGBA[3])
        for face in preview.faces if preview else ():
            pixbufs.draw_outline(image, self._map_bounds(face), pack_color(face_controller.OUTLINE_RGB))
        self._draw_markers(image)
        self.image_widget.set_from_pixbuf(image)

    @staticmethod
    def _create_shade(mask: Pixels) -> Any:
        return pixbufs.to_pixbuf(invert_mask(mask), gestures.SHADE_RGBA[:3])

    def _draw_markers(self, image: Any) -> None:
        picks = self.controller.picker.picks if self.controller.picker.is_enabled else ()
        for box in filter(None, (*(pick.box for pick in picks), self._dragged_box)):
            pixbufs.draw_outline(image, self._map_bounds(box), WHITE)
        for x, y, color in gestures.iterate_markers(picks):
            marker = Bounds.from_size(0, 0, *self.viewport.map_to_visible(x, y))
            pixbufs.fill_rectangle(image, marker.expand(5), WHITE)
            pixbufs.fill_rectangle(image, marker.expand(3), pack_color(color))

    def _on_button_press(self, _: Any, event: Any) -> bool:
        self._press_position = event.x, event.y
        return True

    def _get_dragged_box(self, event: Any) -> tuple[float, ...] | None:
        """Return the dragged box in canvas pixels, or None if the movement is small enough for a click."""
        start, end = self._press_position, (event.x, event.y)
        if start is None or math.dist(start, end) < gestures.MIN_DRAG_PIXELS:
            return None
        return normalize_box(self.viewport.map_to_canvas(*start), self.viewport.map_to_canvas(*end))

    def _on_motion(self, _: Any, event: Any) -> bool:
        if self._press_position and event.state & Gdk.ModifierType.BUTTON2_MASK:
            self.viewport = self.viewport.pan_by(
                self._press_position[0] - event.x, self._press_position[1] - event.y
            )
            self._press_position = event.x, event.y
        elif event.state & Gdk.ModifierType.BUTTON1_MASK:
            self._dragged_box = self._get_dragged_box(event)
        self.controller.request_tick()
        return True

    def _on_button_release(self, _: Any, event: Any) -> bool:
        box, start = self._get_dragged_box(event), self._press_position
        self._press_position = self._dragged_box = None
        if event.button == Gdk.BUTTON_SECONDARY:
            self.controller.picker.cycle_shape()
        elif start and event.button == Gdk.BUTTON_PRIMARY:
            masks = Gdk.ModifierType
            modifiers = (masks.SHIFT_MASK, masks.MOD1_MASK, masks.CONTROL_MASK | masks.META_MASK)
            gesture = gestures.get_gesture(*(bool(event.state & modifier) for modifier in modifiers))
            self.controller.picker.add_gesture(
                gesture, box or tuple(map(math.floor, self.viewport.map_to_canvas(*start)))
            )
        return True

    def _on_scroll(self, _: Any, event: Any) -> bool:
        _, dx, dy = event.get_scroll_deltas()
        if event.state & Gdk.ModifierType.SHIFT_MASK:
            dx, dy = dy, dx
        self.viewport = self.viewport.pan_by(dx * SCROLL_PIXELS, dy * SCROLL_PIXELS)
        self.controller.request_tick()
        return True
