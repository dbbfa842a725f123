"""The base of both dialogs, which display the controller's state and forward user input to it."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from gi.repository import Gdk, GimpUi, GLib, Gtk

from scumble_client.plugin import gestures, panel
from scumble_client.plugin.controller import PluginController

from .controls import SignalRouter, create_control_widget
from .document import GimpDocument
from .preview_view import PreviewView
from .progress import StatusBarProgress
from .widgets import create_box, create_button_row, create_label

BUSY_TICK_MILLISECONDS, IDLE_TICK_MILLISECONDS, GC_INTERVAL_SECONDS = 5, 40, 5
SIDEBAR_WIDTH = 390


class PreviewDialog:
    """A preview beside a column of settings."""

    title: str
    responses: ClassVar = {"_Cancel": Gtk.ResponseType.CANCEL, "_OK": Gtk.ResponseType.OK}

    def __init__(self, controller: PluginController, document: GimpDocument) -> None:
        GimpUi.init("scumble")
        self.controller, self.document = controller, document
        self.signals, self.status_bar = SignalRouter(), StatusBarProgress()
        self.buttons: dict[str, Any] = {}
        self.controls: dict[str, Any] = {}
        self.view = PreviewView(controller, document)
        self.progress_bar = Gtk.ProgressBar(show_text=True, hexpand=True)
        self.message_label, self.server_label = create_label(), create_label()
        self.click_help = create_label()
        self.message_label.set_selectable(True)  # it may hold a command to copy
        self.server_label.set_sensitive(False)
        self._displayed_state: list[Any] = []
        self._timer_id, self.is_committing, self._is_closing = 0, False, False

        self.overlay = Gtk.Overlay(child=self.view)
        self.settings = Gtk.ScrolledWindow(hscrollbar_policy=Gtk.PolicyType.NEVER, vexpand=True)
        self.settings.add(create_box(*self.create_settings(), vertical=True))
        sidebar = create_box(self.settings, self.server_label, vertical=True)
        sidebar.set_properties(width_request=SIDEBAR_WIDTH, hexpand=False)
        toolbar = create_box(
            *self.create_view_buttons(),
            self.create_toggle("100%", self.view.set_full_size),
            self.progress_bar,
        )
        # The notices are under the preview, so that the settings do not move when one appears.
        notices = *self.create_notices(), self.message_label, self.click_help
        self.page = create_box(create_box(self.overlay, toolbar, *notices, vertical=True), sidebar)
        self.page.set_border_width(8)
        self.window = GimpUi.Dialog(title=self.title, role="scumble")
        self.window.get_content_area().pack_start(self.page, True, True, 0)
        for label, response in self.responses.items():
            self.window.add_button(label, response)
        GimpUi.window_set_transient(self.window)  # it stays visible while the user works on the canvas
        self.window.connect("response", self._on_response)
        self.window.connect("key-press-event", self._on_key_press)
        display = Gdk.Display.get_default()
        work_area = (display.get_primary_monitor() or display.get_monitor(0)).get_workarea()
        self.window.set_default_size(min(work_area.width * 0.85, 1500), min(work_area.height * 0.9, 950))

    def create_settings(self) -> list[Any]:
        raise NotImplementedError

    def start_tasks(self) -> None:
        raise NotImplementedError

    def commit(self, response: int) -> None:
        """Handle a button of `responses` other than Cancel."""
        raise NotImplementedError

    def finish_commit(self) -> None:
        """Handle the end of the task that ran while `is_committing` was set."""
        raise NotImplementedError

    def follow_document(self) -> None:
        """Handle a poll of the document."""

    def create_view_buttons(self) -> list[Any]:
        return []

    def create_notices(self) -> list[Any]:
        return []

    def can_commit(self) -> bool:
        return self.controller.has_document

    def create_button(self, text: str, callback: Callable[[], None]) -> Any:
        button = self.buttons[text] = Gtk.Button(label=text, tooltip_text=panel.TOOLTIPS[text])
        self.signals.connect(button, "clicked", callback)
        return button

    def create_toggle(self, text: str, callback: Callable[[bool], None]) -> Any:
        button = self.buttons[text] = Gtk.ToggleButton(label=text, tooltip_text=panel.TOOLTIPS[text])
        self.signals.connect(button, "toggled", lambda: callback(button.get_active()))
        return button

    def create_control(self, control: panel.Control) -> tuple[str, Any]:
        widget = create_control_widget(
            control, self.signals, partial(self.controller.set_preference, control.name)
        )
        self.controls[control.name] = widget
        return control.label, widget

    def create_pick_buttons(self) -> list[Any]:
        picker = self.controller.picker
        return [
            self.create_button("Next Shape", picker.cycle_shape),
            self.create_button("Clear Pick", picker.clear_picks),
        ]

    def create_target_row(self) -> Any:
        pick_target, targets = self.controller.picker.pick_target, panel.TARGET_BUTTONS.items()
        return create_button_row(
            *(self.create_button(text, partial(pick_target, name)) for text, name in targets)
        )

    def close_dialog(self) -> None:
        if not self._is_closing:
            self._is_closing = True
            Gtk.main_quit()

    def run_dialog(self) -> None:
        """Block until the dialog closes."""
        self.controller.request_tick = lambda: self._schedule_tick(0)
        # `procedures.run_procedure` disables automatic collection, which could run on another thread.
        gc_timer_id = GLib.timeout_add_seconds(GC_INTERVAL_SECONDS, lambda: gc.collect() >= 0)
        self.window.show_all()
        self.controller.sync_source()
        with self.signals.block_callbacks():
            self.refresh()  # hides the widgets that do not apply, before the first frame
        self.start_tasks()
        self._schedule_tick(0)
        Gtk.main()
        for timer_id in (gc_timer_id, self._timer_id):
            GLib.source_remove(timer_id)
        self.controller.request_tick = lambda: None
        self.controller.cancel()
        self.status_bar.show(None)
        self.document.state.compositor.release()
        with self.signals.block_callbacks():
            self.window.destroy()

    def _on_response(self, _: Any, response: int) -> None:
        if response in (Gtk.ResponseType.OK, Gtk.ResponseType.APPLY):
            self.window.set_focus(None)  # commits a number that is still being typed
            self.commit(response)
        else:
            self.close_dialog()

    def _on_key_press(self, _: Any, event: Any) -> bool:
        controller = self.controller
        leaves_click_mode = (
            event.keyval == Gdk.KEY_Escape
            and controller.is_in_click_mode
            and controller.previewer.is_available
        )
        if leaves_click_mode:
            controller.leave_click_mode()
        return leaves_click_mode

    def _schedule_tick(self, milliseconds: int) -> None:
        if self._timer_id:
            GLib.source_remove(self._timer_id)
        # A lower priority than GTK's drawing, which consecutive steps would otherwise starve.
        self._timer_id = GLib.timeout_add(milliseconds, self._tick, priority=GLib.PRIORITY_DEFAULT_IDLE)

    def _tick(self) -> bool:
        controller, self._timer_id = self.controller, 0
        try:
            poll_time = controller.next_poll_time
            controller.tick()
            if self.is_committing and not controller.is_changing_document:
                self.is_committing = False
                self.finish_commit()
            if not controller.has_document:
                self.close_dialog()
            if self._is_closing:
                return False
            if poll_time != controller.next_poll_time:
                self.follow_document()
            self.view.refresh()
            self.status_bar.show(controller.activity if self.is_committing else None)
            if self._displayed_state != (state := [*controller.display_state, self.is_committing]):
                self._displayed_state = state
                with self.signals.block_callbacks():
                    self.refresh()
        finally:
            interval = BUSY_TICK_MILLISECONDS if controller.tasks else IDLE_TICK_MILLISECONDS
            self._schedule_tick(0 if controller.has_runnable_task else interval)
        return False

    def refresh(self) -> None:
        controller, values = self.controller, panel.get_control_values(self.controller.preferences)
        for name, control in self.controls.items():
            control.display_value(values[name])
        self.message_label.set_text(controller.message)
        self.message_label.set_visible(bool(controller.message))
        self.click_help.set_text(controller.click_help or gestures.HELP_TEXT)  # any click starts picking
        self.server_label.set_text(f"Server: {controller.connection.status}")
        self.buttons["Next Shape"].set_sensitive(controller.picker.has_shapes)
        self.buttons["Clear Pick"].set_sensitive(controller.picker.can_clear)
        label, fraction = controller.activity or ("", 0)
        self.progress_bar.set_properties(text=label, fraction=fraction, opacity=bool(label))
        self.page.set_sensitive(not self.is_committing)
        self.window.set_response_sensitive(Gtk.ResponseType.OK, self.can_commit() and not self.is_committing)
