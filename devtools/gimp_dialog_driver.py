"""Runs the plug-in's dialog in the process of `gimp_driver`, which serves requests from its main loop."""

import gc
import sys
import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from gi.repository import Gimp, GLib

SCRIPT_INTERVAL_MILLISECONDS = 5


class DialogDriver:
    """Each public method except `run_requested_dialog` is a command."""

    def __init__(self) -> None:
        self._dialog: Any = None
        self._is_requested = self._renders_thumbnails = False
        self._outcome = ""
        self._draft_label_states: set[tuple[bool, bool]] = set()
        self._timings: list[list[float]] = []
        self._is_timing = False
        self._idle_poll_time: float | None = None

    def request_dialog(self) -> None:
        self._is_requested = True

    def set_thumbnails_enabled(self, is_enabled: bool) -> None:
        """Set whether later dialogs render thumbnails, which most tests need not wait for."""
        self._renders_thumbnails = is_enabled

    def run_requested_dialog(self, server: Any, image: Any) -> None:
        if not self._is_requested:
            return
        self._is_requested = False
        gc.disable()  # as `procedures.run_procedure` does
        if (directory := f"{Gimp.directory()}/plug-ins/scumble") not in sys.path:
            sys.path.append(directory)
        from scumble_client import Cancelled
        from scumble_gimp import handlers
        from scumble_gimp.stylize_dialog import StylizeDialog

        start_tasks = StylizeDialog.start_tasks

        def register_dialog(dialog: Any) -> None:
            self._dialog, self._draft_label_states = dialog, set()
            dialog.controller.gallery.is_visible &= self._renders_thumbnails
            dialog.draft_label.connect("notify::visible", self._record_draft_label)
            start_tasks(dialog)

        def handle_request(*_: Any) -> bool:
            server.handle_request()
            return True

        watch_id = GLib.io_add_watch(server.fileno(), GLib.PRIORITY_DEFAULT_IDLE, GLib.IO_IN, handle_request)
        try:
            with patch.object(StylizeDialog, "start_tasks", register_dialog):
                layer = handlers.run_stylize(
                    Gimp.RunMode.INTERACTIVE, image, image.get_selected_drawables(), None
                )
            self._outcome = layer.get_name()
        except Cancelled:
            self._outcome = "cancelled"
        finally:
            self._dialog = None
            GLib.source_remove(watch_id)
            gc.collect()

    def _record_draft_label(self, label: Any, _: Any) -> None:
        self._draft_label_states.add((self._dialog.controller.previewer.is_draft, label.get_visible()))

    def abort_dialog(self) -> None:
        """Close the dialog if a test left it open, and restore the driver's defaults."""
        self._renders_thumbnails = False
        if self._dialog:
            self._dialog.close_dialog()

    def request_poll(self) -> None:
        self._idle_poll_time = None

    def is_dialog_idle(self) -> bool:
        """Return whether the dialog is closed, or a poll since `request_poll` has started no task."""
        if self._dialog is None:
            return True
        controller = self._dialog.controller
        if controller.tasks or self._dialog.is_committing or self._is_timing:
            self._idle_poll_time = None
        elif self._idle_poll_time is None:
            self._idle_poll_time = controller.next_poll_time = 0
        else:
            return controller.next_poll_time != self._idle_poll_time
        return False

    def click_button(self, label: str) -> None:
        """Click a button or a tab, which must be visible and enabled."""
        dialog = self._dialog
        buttons = dialog.buttons | dialog.gallery.tab_buttons
        for text, response in dialog.responses.items():
            buttons[text.replace("_", "")] = dialog.window.get_widget_for_response(response)
        assert buttons[label].is_visible(), f"The button {label!r} is hidden."
        assert buttons[label].is_sensitive(), f"The button {label!r} is disabled."
        buttons[label].clicked()

    def click_tile(self, label_or_index: str | int) -> None:
        """Emit the signals of a click."""
        gallery = self._dialog.gallery
        path = gallery.store[self._find_tile_index(label_or_index)].path
        gallery.icon_view.select_path(path)
        gallery.icon_view.item_activated(path)

    def _find_tile_index(self, label_or_index: str | int) -> int:
        labels = [tile.label for tile in self._dialog.gallery.tiles]
        return labels.index(label_or_index) if isinstance(label_or_index, str) else label_or_index

    def click_canvas(self, *coordinates: int) -> None:
        """Pick at a point, or with a box."""
        self._dialog.controller.picker.add_gesture("new", coordinates)

    def set_control(self, name: str, value: Any) -> None:
        self._dialog.controls[name].display_value(value)

    def leave_number_field(self, name: str) -> None:
        """Parse the field's text, as GTK does when it loses the focus."""
        self._dialog.controls[name].spin_box.update()

    def expand_more(self, is_expanded: bool) -> None:
        self._dialog.expander.set_expanded(is_expanded)

    def choose_menu_entry(self, button_name: str, *labels: str) -> None:
        """Activate a path of `labels` in the menu of the dialog's `style_button` or `map_button`."""
        from gi.repository import Gtk

        button = getattr(self._dialog, button_name)
        button.clicked()
        (menu,) = Gtk.Menu.get_for_attach_widget(button)
        menu.popdown()
        self._activate_entry(menu, labels)

    def choose_tile_menu_entry(self, tile_label: str, label: str) -> None:
        gallery = self._dialog.gallery
        self._activate_entry(
            gallery.create_context_menu(gallery.tiles[self._find_tile_index(tile_label)]), [label]
        )

    @staticmethod
    def _activate_entry(menu: Any, labels: Any) -> None:
        """Each of `labels` is a part of an entry's text."""
        for label in labels:
            items = {item.get_label(): item for item in menu.get_children()}
            matches = [item for text, item in items.items() if label in text]
            assert matches, f"No menu entry of {list(items)} contains {label!r}."
            item = matches[0]
            menu = item.get_submenu()
        assert item.get_sensitive(), f"The menu entry {labels!r} is disabled."
        item.activate()

    def enter_preset_name(self, name: str) -> None:
        field = self._dialog.style_button.name_field
        field.set_text(name)
        field.activate()

    def describe_dialog(self) -> dict[str, Any]:
        """Return what the dialog displays. Once it is closed, return the `outcome`: a layer's name."""
        dialog = self._dialog
        if dialog is None:
            return {"outcome": self._outcome}
        controller, gallery = dialog.controller, dialog.gallery
        labels = ("hint", "message", "edit", "question", "style", "map")
        source, preview = controller.sync_source(), controller.previewer.preview
        return {name: self._read_label(getattr(dialog, f"{name}_label")) for name in labels} | {
            "source": source and source.name,
            "options": vars(controller.preferences.options),
            "numbers": {
                name: x.spin_box.get_text() for name, x in dialog.controls.items() if hasattr(x, "spin_box")
            },
            "is_inverted": dialog.buttons["Invert"].get_active(),
            "can_clear": dialog.buttons["Clear Pick"].get_sensitive(),
            "tiles": [tile.label for tile in gallery.tiles],
            "current_tiles": [
                gallery.tiles[path[0]].label for path in gallery.icon_view.get_selected_items()
            ],
            "thumbnails": [tile.thumbnail and tile.thumbnail.data for tile in gallery.tiles],
            "preview": preview and preview.layer.pixels.data,
            "faces": [list(face) for face in controller.faces.outlines],
            "is_composite": bool(preview and preview.is_composite),
            "draft_label_states": sorted(self._draft_label_states),
        }

    @staticmethod
    def _read_label(label: Any) -> str:
        return label.get_text() if label.is_visible() else ""

    def measure_layout(self) -> dict[str, Any]:
        """Return the window's size, and the height by which the settings overflow."""
        dialog = self._dialog
        adjustment = dialog.settings.get_vadjustment()
        return {
            "size": list(dialog.window.get_size()),
            "overflow": adjustment.get_upper() - adjustment.get_page_size(),
        }

    def locate_tile(self, label: str) -> list[int]:
        """Return the screen position of a tile's center."""
        gallery = self._dialog.gallery
        _, cell = gallery.icon_view.get_cell_rect(gallery.store[self._find_tile_index(label)].path, None)
        _, left, top = gallery.icon_view.get_window().get_origin()
        return [left + cell.x + cell.width // 2, top + cell.y + cell.height // 2]

    def read_view(self) -> tuple[tuple[int, int], bytes]:
        pixbuf = self._dialog.view.image_widget.get_pixbuf().add_alpha(False, 0, 0, 0)
        return (pixbuf.get_width(), pixbuf.get_height()), pixbuf.get_pixels()

    def start_timing(self, changes: list[list[Any]]) -> None:
        """Make each `[preference, value]` change in turn, for `get_timings`."""
        self._timings, self._is_timing = [], True
        steps = self._time_changes(changes)
        GLib.timeout_add(SCRIPT_INTERVAL_MILLISECONDS, lambda: next(steps, False) is None)

    def get_timings(self) -> list[list[float]]:
        """Return each change's seconds to the first preview, to the last one, and of the longest pause."""
        return self._timings

    def _time_changes(self, changes: list[list[Any]]) -> Iterator[None]:
        controller = self._dialog.controller
        for change in changes:
            start_time = previous_time = time.perf_counter()
            preview, preview_seconds, longest_pause = controller.previewer.preview, [], 0.0
            controller.set_preference(*change)
            while controller.tasks:
                yield
                now = time.perf_counter()
                previous_time, longest_pause = now, max(longest_pause, now - previous_time)
                if controller.previewer.preview is not preview:
                    preview = controller.previewer.preview
                    preview_seconds.append(now - start_time)
            self._timings.append([preview_seconds[0], preview_seconds[-1], longest_pause])
        self._is_timing = False


DRIVER = DialogDriver()
