"""The Krita extension: one controller for all windows, its timer, and the actions for shortcuts."""

from collections.abc import Callable
from typing import Any

from krita import DockWidgetFactory, DockWidgetFactoryBase, Extension, Krita

from scumble_client.plugin.controller import PluginController

from .canvas import find_active_canvas, get_active_view
from .changes import EDIT_COUNTER
from .compositor import COMPOSITOR
from .docker import Docker
from .document import get_active_document
from .event_filter import PickEventFilter
from .overlay import Overlay
from .qt import QtCore, QtWidgets

BUSY_TICK_MILLISECONDS, IDLE_TICK_MILLISECONDS = 10, 40


class ScumbleExtension(Extension):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.controller = PluginController("krita", get_active_document)
        self.dockers: list[Docker] = []
        self.overlay: Overlay | None = None
        self.event_filter: PickEventFilter | None = None
        # Single-shot, because Krita runs the event loop while it waits, and ticks must not nest.
        self.timer = QtCore.QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.timeout.connect(self.tick)
        self.controller.request_tick = lambda: self.timer.start(0) if self.timer.isActive() else None
        self.actions: dict[str, tuple[str, Callable[[], None]]] = {
            "preview": ("Show Before or After", self.controller.previewer.toggle),
            "apply": ("Apply", self.controller.applier.apply),
            "pick": ("Pick an Object", self.controller.picker.toggle),
            "invert": ("Invert the Region", self.controller.picker.toggle_inverted),
            "cycle": ("Next Shape of the Pick", self.controller.picker.cycle_shape),
            "select": ("Make Selection from the Pick", self.controller.picker.make_selection),
            "cancel": ("Cancel", self.controller.cancel),
        }

    def setup(self) -> None:
        notifier = Krita.instance().notifier()
        notifier.setActive(True)
        notifier.windowCreated.connect(lambda: self.timer.start(IDLE_TICK_MILLISECONDS))
        notifier.applicationClosing.connect(self.close)

    def createActions(self, window: Any) -> None:
        for name, (text, callback) in self.actions.items():
            action = window.createAction(f"scumble_{name}", f"Scumble: {text}", "tools/scripts")
            action.triggered.connect(lambda _=False, callback=callback: callback())

    def create_docker(self) -> Docker:
        docker = Docker(self.controller)
        self.dockers.append(docker)
        docker.destroyed.connect(lambda: self.dockers.remove(docker))
        return docker

    def list_visible_dockers(self) -> list[Docker]:
        return [docker for docker in self.dockers if not docker.visibleRegion().isEmpty()]

    def tick(self) -> None:
        controller = self.controller
        try:
            strength_map = controller.editor.strength_map
            EDIT_COUNTER.strength_map_id = strength_map.layer_id if strength_map else ""
            controller.gallery.is_visible = bool(self.list_visible_dockers())
            controller.tick()
            COMPOSITOR.release_copy(only_if_expired=controller.previewer.is_enabled)
            self.update_overlay()
            for docker in self.list_visible_dockers():
                docker.refresh()
        finally:
            is_busy = controller.tasks or controller.is_in_click_mode
            interval = BUSY_TICK_MILLISECONDS if is_busy else IDLE_TICK_MILLISECONDS
            self.timer.start(0 if controller.has_runnable_task else interval)

    def update_overlay(self) -> None:
        controller, application = self.controller, QtWidgets.QApplication.instance()
        needs_overlay = bool(
            controller.previewer.preview or controller.picker.picked or controller.is_in_click_mode
        )
        # Searching the widgets is too slow for every tick.
        is_in_active_view = self.overlay is not None and self.overlay.view == get_active_view()
        view_and_widget = find_active_canvas() if needs_overlay and not is_in_active_view else None
        if self.overlay is not None and not (needs_overlay and is_in_active_view):
            self.overlay.destroyed.disconnect(self.release_overlay)
            self.overlay.deleteLater()
            self.release_overlay()
        if view_and_widget and self.overlay is None:
            self.overlay = Overlay(controller, *view_and_widget)
            self.overlay.destroyed.connect(self.release_overlay)
        if self.overlay is None:
            return
        self.overlay.refresh()
        if controller.is_in_click_mode and self.event_filter is None:
            self.event_filter = PickEventFilter(self.overlay)
            application.installEventFilter(self.event_filter)
        elif self.event_filter is not None and not controller.is_in_click_mode:
            self.event_filter.deleteLater()
            self.event_filter = None

    def release_overlay(self) -> None:
        self.overlay = self.event_filter = None

    def close(self) -> None:
        self.timer.timeout.disconnect()
        COMPOSITOR.release_copy()
        self.controller.save_preferences()


def register_plugin() -> None:
    krita = Krita.instance()
    extension = ScumbleExtension(krita)
    krita.addExtension(extension)
    position = DockWidgetFactoryBase.DockPosition.DockRight
    krita.addDockWidgetFactory(DockWidgetFactory("scumble", position, extension.create_docker))
