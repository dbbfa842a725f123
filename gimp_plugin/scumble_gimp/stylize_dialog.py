"""The dialog of Filters > Artistic > Scumble."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from gi.repository import Gtk

from scumble_client.plugin import panel
from scumble_client.plugin.apply_controller import Resolution
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.preferences import Preferences
from scumble_client.plugin.source import Source
from scumble_client.plugin.styles import EmbeddedStyle

from .document import GimpDocument
from .gallery import Gallery
from .preview_dialog import PreviewDialog
from .source import compute_selection_signature
from .style_menu import StyleMenuButton
from .widgets import (
    MenuButton,
    MenuEntry,
    add_css,
    create_box,
    create_button_row,
    create_form,
    create_label,
    create_single_line_label,
)

DRAFT_CSS = b"label { background-color: rgba(0, 0, 0, 0.7); color: white; padding: 2px 8px; }"
HINT_HEIGHT = 36
QUESTION_CSS = b"label { font-weight: bold; }"
Settings = tuple[Preferences, EmbeddedStyle | Source | None]


class StylizeDialog(PreviewDialog):
    """The preview is always on, except between an Apply and the next change, when OK only closes."""

    title = "Scumble"
    responses: ClassVar = {
        "_Cancel": Gtk.ResponseType.CANCEL,
        "_Apply": Gtk.ResponseType.APPLY,
        "_OK": Gtk.ResponseType.OK,
    }

    def __init__(self, controller: PluginController, document: GimpDocument) -> None:
        super().__init__(controller, document)
        self.applied_settings: Settings | None = None  # those of the latest added layer
        self._pending_settings: Settings | None = None
        self._previous_layer: Any = None  # `added_layer` before the running Apply
        self._applied_signature: Hashable = None
        self._closes_after_apply = False
        self.unread_message = ""  # the notes of the Apply that closed the dialog
        self.draft_label = Gtk.Label(label=panel.DRAFT_LABEL, halign=Gtk.Align.START, valign=Gtk.Align.START)
        add_css(self.draft_label, DRAFT_CSS)
        self.overlay.add_overlay(self.draft_label)
        self.overlay.set_overlay_pass_through(self.draft_label, True)
        self.window.get_widget_for_response(Gtk.ResponseType.APPLY).set_tooltip_text(panel.TOOLTIPS["Apply"])

    def create_settings(self) -> list[Any]:
        controller, picker = self.controller, self.controller.picker
        self.gallery, self.style_label = Gallery(controller, self.signals), create_single_line_label()
        self.style_button = StyleMenuButton(controller, self.document.state.compositor)
        self.map_label = create_single_line_label()
        self.map_button = MenuButton(self.map_label, self._list_strength_maps)
        self.map_button.set_tooltip_text(panel.TOOLTIPS[panel.STRENGTH_MAP_LABEL])
        map_row = create_box(
            self.map_button, self.create_button("Paint", controller.editor.create_strength_map)
        )
        controls = list(panel.iterate_controls())
        main_rows = [self.create_control(control) for control in controls if not control.is_advanced]
        advanced_rows = [self.create_control(control) for control in controls if control.is_advanced]
        server_rows = [
            (label, self._create_server_field(name)) for name, label in panel.SERVER_FIELDS.items()
        ]
        self.expander = Gtk.Expander(label="More", child=create_form([*advanced_rows, *server_rows]))
        pick_row = create_button_row(
            self.create_toggle("Pick", picker.set_enabled),
            self.create_toggle("Invert", picker.set_inverted),
            *self.create_pick_buttons(),
        )
        return [
            self.gallery,
            create_box(self.style_label, self.style_button),
            create_form([*main_rows, (panel.STRENGTH_MAP_LABEL, map_row)]),
            pick_row,
            self.create_target_row(),
            self.expander,
        ]

    def _list_strength_maps(self) -> list[MenuEntry]:
        editor = self.controller.editor
        return [
            MenuEntry(
                item.name if item else panel.NO_STRENGTH_MAP_LABEL, partial(editor.set_strength_map, item)
            )
            for item in (None, *editor.list_strength_maps())
        ]

    def _create_server_field(self, name: str) -> Any:
        is_url = name == "server_url"
        field = Gtk.Entry(text=getattr(self.controller.preferences, name), visibility=is_url)
        field.set_placeholder_text(panel.LOCAL_SERVER_LABEL if is_url else "")
        for signal in ("activate", "notify::is-focus"):
            self.signals.connect(
                field, signal, lambda: self.controller.set_server_preference(name, field.get_text())
            )
        return field

    def create_view_buttons(self) -> list[Any]:
        preview = self.create_toggle("Preview", self._set_preview_visible)
        with self.signals.block_callbacks():
            preview.set_active(True)
        return [preview, self.create_toggle("Faces", self.controller.faces.set_enabled)]

    def _set_preview_visible(self, is_visible: bool) -> None:
        self.view.is_preview_visible = is_visible
        self._refresh_draft_label()

    def create_notices(self) -> list[Any]:
        self.hint_label, self.edit_label, self.question_label = create_label(), create_label(), create_label()
        add_css(self.question_label, QUESTION_CSS)
        self.edit_row = create_box(
            self.edit_label,
            self.question_label,
            self.create_button("Replace", partial(self._start_apply, "replace")),
            self.create_button("Keep Both", partial(self._start_apply, "keep")),
            self.create_button("Not Now", self.controller.applier.dismiss_question),
        )
        hint_row = create_box(
            self.hint_label, self.create_button("Do It", self.controller.previewer.follow_hint)
        )
        hint_row.set_size_request(-1, HINT_HEIGHT)  # or each new hint would resize the preview
        return [hint_row, self.edit_row]

    def start_tasks(self) -> None:
        message = self.controller.message  # about the active layer's record
        self.controller.previewer.set_enabled(True)
        self.controller.load_styles()
        self.controller.message = self.controller.message or message

    def _compute_signature(self) -> Hashable:
        """Return a value that changes when the user does something in GIMP that calls for another Apply."""
        source, edit = self.controller.sync_source(), self.controller.editor.edit
        added_layer = self.document.state.added_layer
        if source is None:
            return None
        return (
            source.layer_id,
            compute_selection_signature(self.document.image),
            edit and (edit.result.layer_id, source.get_signature()),
            added_layer and added_layer.is_valid(),  # Undo removes it
        )

    def follow_document(self) -> None:
        controller = self.controller
        if self.is_committing:
            return
        if controller.previewer.is_enabled:
            self._applied_signature = None
        elif self._compute_signature() != self._applied_signature:
            message, self._applied_signature = controller.message, None
            controller.previewer.set_enabled(True)
            controller.message = message

    def commit(self, response: int) -> None:
        self._closes_after_apply = response == Gtk.ResponseType.OK
        self.follow_document()
        if self.controller.previewer.is_enabled:
            self._start_apply("ask")
        elif self._closes_after_apply:
            self.close_dialog()

    def _start_apply(self, resolution: Resolution) -> None:
        controller = self.controller
        if resolution != "ask" and not controller.applier.question:
            self._closes_after_apply = False  # only an answer continues an earlier OK
        self._previous_layer, self.is_committing = self.document.state.added_layer, True
        controller.applier.apply(resolution)
        self._pending_settings, compositor = self._get_settings(), self.document.state.compositor
        if controller.applier.is_running and compositor.scaled_image:
            compositor.release()  # the Cancel button in GIMP's status bar would leak it
            self.window.present()  # GIMP raises its own window when that image is deleted

    def _get_settings(self) -> Settings:
        """Return the settings for Repeat. A record's copy of a gallery style becomes that style."""
        controller, edit = self.controller, self.controller.editor.edit
        if (
            edit
            and controller.style is edit.record.style
            and controller.style_name in controller.catalog.thumbnails
        ):
            return replace(controller.preferences, style=controller.style_name), None
        return controller.preferences, controller.style_override

    def finish_commit(self) -> None:
        if self.document.state.added_layer is self._previous_layer:
            return
        self.applied_settings = self._pending_settings
        if self._closes_after_apply:
            self.unread_message = self.controller.message
            self.close_dialog()
        else:
            message, self._applied_signature = self.controller.message, self._compute_signature()
            self.controller.message = message

    def _refresh_draft_label(self) -> None:
        self.draft_label.set_visible(self.controller.previewer.is_draft and self.view.is_preview_visible)

    def refresh(self) -> None:
        super().refresh()
        controller, editor, question = (
            self.controller,
            self.controller.editor,
            self.controller.applier.question,
        )
        for name, value in controller.auto_values.items():
            self.controls[name].display_number(value)
        self.gallery.refresh()
        self._refresh_draft_label()
        self.style_label.set_text(controller.style_name)
        self.map_label.set_text(
            editor.strength_map.name if editor.strength_map else panel.NO_STRENGTH_MAP_LABEL
        )
        self.hint_label.set_text(controller.previewer.hint_text)
        self.edit_label.set_properties(label=editor.status_text, visible=not question)
        self.question_label.set_properties(label=question, visible=bool(question))
        self.edit_row.set_visible(bool(editor.edit))
        for name in ("Replace", "Not Now"):
            self.buttons[name].set_visible(bool(question))
        self.buttons["Do It"].set_visible(bool(controller.previewer.hinted_change))
        self.buttons["Pick"].set_active(controller.picker.is_enabled)
        self.buttons["Faces"].set_active(controller.faces.is_enabled)
        self.buttons["Invert"].set_active(controller.picker.region.is_inverted)
        can_apply = self.can_commit() and controller.previewer.is_enabled and not self.is_committing
        self.window.set_response_sensitive(Gtk.ResponseType.APPLY, can_apply)

    def can_commit(self) -> bool:
        return super().can_commit() and not self.controller.applier.question
