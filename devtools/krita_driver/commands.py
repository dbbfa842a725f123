"""The commands that tests call inside Krita. They operate the plugin through its widgets."""

import time
from functools import cache
from typing import Any

from krita import Krita, Selection

from scumble_client.plugin.gallery_controller import TABS
from scumble_client.plugin.panel import SAVE_PRESET_LABEL
from scumble_client.plugin.tasks import TaskKind
from scumble_krita.animation import open_blank_animation
from scumble_krita.canvas import find_active_canvas, get_image_to_widget_transform
from scumble_krita.docker import LAYOUT_SETTING
from scumble_krita.document import get_active_document
from scumble_krita.nodes import iterate_layers
from scumble_krita.qt import Qt, QtCore, QtGui, QtWidgets

ERRORS: list[str] = []
PREVIEW_TIMES: list[float] = []
APPLY_LOG: list[tuple[float, int]] = []
CLONES: list[Any] = []  # `app.documents()` does not list them
HEARTBEAT = {"last": time.monotonic(), "longest": 0}
app = Krita.instance()


def record_heartbeat() -> None:
    now = time.monotonic()
    HEARTBEAT.update(last=now, longest=max(HEARTBEAT["longest"], now - HEARTBEAT["last"]))


def pop_longest_pause() -> float:
    """Return the longest interval, in seconds, between heartbeats of the main loop since the last call."""
    longest, HEARTBEAT["longest"] = HEARTBEAT["longest"], 0
    return longest


def pop_errors() -> list[str]:
    tracebacks = list(ERRORS)
    ERRORS.clear()
    return tracebacks


def _get_docker(name: str = "scumble") -> Any:
    return next(docker for docker in app.dockers() if docker.objectName() == name)


@cache
def _get_extension() -> Any:
    """In Krita 6, `app.extensions()` can hold other plugins' deleted extensions, which crash it."""
    return next(child for child in app.children() if hasattr(child, "controller"))


def is_plugin_waiting() -> bool:
    """Return whether Krita is running its event loop inside a tick. It holds back user input meanwhile."""
    return not _get_extension().timer.isActive()


def _get_node(name: str) -> Any:
    return app.activeDocument().nodeByName(name)


def arrange_window() -> str:
    """Maximize the window, add the docker to the default workspace, and return Krita's version."""
    app.activeWindow().qwindow().setGeometry(QtWidgets.QApplication.primaryScreen().geometry())
    _get_docker().show()
    return app.version()


def is_docker_arranged() -> bool:
    return bool(app.readSetting(*LAYOUT_SETTING, ""))


def get_canvas_rectangle() -> list[int]:
    """Return the left, top, right and bottom of the canvas widget on the screen."""
    widget = _get_canvas()[1]
    return list(QtCore.QRect(widget.mapToGlobal(QtCore.QPoint()), widget.size()).getCoords())


def get_window_size() -> tuple[int, int]:
    window = app.activeWindow().qwindow()
    return window.width(), window.height()


def list_clipped_controls() -> list[str]:
    """Return the visible buttons and controls that are not wholly on screen without scrolling."""
    docker = _get_docker()
    docker.refresh()
    QtWidgets.QApplication.sendPostedEvents(None, QtCore.QEvent.Type.LayoutRequest)
    return [
        name
        for name, widget in (docker.buttons | docker.controls | {"gallery": docker.tile_view}).items()
        if widget.isVisible() and widget.visibleRegion().boundingRect() != widget.rect()
    ]


def toggle_docker() -> None:
    _get_docker().toggleViewAction().trigger()


def open_file(path: str, space: list[str] | None = None) -> None:
    document = app.openDocument(path)
    document.setBatchmode(True)
    if space:
        assert document.setColorSpace(*space)
    if not path.endswith(".kra"):
        document.topLevelNodes()[0].setName("photo")
    app.activeWindow().addView(document)


def clone_document() -> bool:
    """Open a copy of the active document, and return whether the two roots have the same UUID."""
    original = app.activeDocument()
    clone = original.clone()
    CLONES.append(clone)
    app.activeWindow().addView(clone)
    return clone.rootNode().uniqueId() == original.rootNode().uniqueId()


def _flush_layer_updates() -> None:
    """Krita 5.3.4 crashes, even with the plugin stopped, if a document closes with these updates queued."""
    QtWidgets.QApplication.processEvents()
    for model in _get_docker("KisLayerBox").findChildren(QtCore.QAbstractItemModel):
        if model.metaObject().className() == "KisNodeModel":
            QtCore.QMetaObject.invokeMethod(model, "processUpdateQueue")


def close_documents() -> None:
    documents = [*(clone for clone in CLONES if clone not in app.documents()), *app.documents()]
    CLONES.clear()
    for document in documents:
        document.waitForDone()
        _flush_layer_updates()
        document.setModified(False)
        document.close()


def save_as(path: str) -> bool:
    return app.activeDocument().saveAs(path)


def set_selection(mask: bytes | None, x: int, y: int, width: int, height: int) -> None:
    selection = Selection()
    if mask:
        selection.setPixelData(mask, x, y, width, height)
    app.activeDocument().setSelection(selection)


def read_selection() -> bytes | None:
    document = app.activeDocument()
    selection = document.selection()
    return (
        None if selection is None else bytes(selection.pixelData(0, 0, document.width(), document.height()))
    )


def add_node(kind: str, name: str, content: Any = None) -> None:
    """`content` is a file's path, SVG text, the name of a group's child, or `setPixelData` arguments."""
    document = app.activeDocument()
    if kind == "file":
        node = document.createFileLayer(name, content, "None")
    elif kind == "vector":
        node = document.createVectorLayer(name)
    elif kind == "group":
        node = document.createGroupLayer(name)
        node.setChildNodes([_get_node(content).duplicate()])
    else:
        node = document.createNode(name, "paintlayer")
        if content:
            node.setPixelData(*content)
    document.rootNode().addChildNode(node, None)
    if kind == "vector":
        node.addShapesFromSvg(content)
    document.refreshProjection()


def call_node(name: str, method: str, *arguments: Any) -> Any:
    value = getattr(_get_node(name), method)(*arguments)
    app.activeDocument().refreshProjection()
    return value


def add_frames(frames: list[list[Any]], step: int) -> None:
    """Add the layer "frames", with a keyframe every `step` frames. Each is `setPixelData` arguments."""
    times = range(0, step * len(frames), step)
    with open_blank_animation(times) as scratch:
        for frame_time, frame in zip(times, frames, strict=True):
            scratch.setCurrentTime(frame_time)
            scratch.waitForDone()
            scratch.topLevelNodes()[0].setPixelData(*frame)
        node = scratch.topLevelNodes()[0].duplicate()
    node.setName("frames")
    app.activeDocument().rootNode().addChildNode(node, None)


def set_time(frame: int) -> None:
    app.activeDocument().setCurrentTime(frame)
    app.activeDocument().waitForDone()


def count_records() -> int:
    return sum(key.startswith("scumble-result") for key in app.activeDocument().annotationTypes())


def activate_node(name: str) -> None:
    app.activeDocument().setActiveNode(_get_node(name))


def get_active_node() -> list[str] | None:
    node = app.activeDocument().activeNode() if app.activeDocument() else None
    return node and [node.name(), node.type()]


def list_layers(document_name: str | None = None) -> list[list[str]]:
    """Return each layer's name followed by its children's types, top first."""
    document = (
        next(other for other in app.documents() if document_name in other.fileName())
        if document_name
        else app.activeDocument()
    )
    return [
        [node.name(), *(child.type() for child in node.childNodes())]
        for node in iterate_layers(document.rootNode())
    ]


def read_raw_pixels(name: str) -> bytes:
    document = app.activeDocument()
    return bytes(_get_node(name).pixelData(0, 0, document.width(), document.height()))


def read_projection(name: str | None = None) -> tuple[tuple[int, int], bytes]:
    """Return the size and 8-bit sRGB BGRA pixels of the canvas, or of one layer after its masks."""
    document = app.activeDocument()
    document.waitForDone()
    size = 0, 0, document.width(), document.height()
    if name:
        return size[2:], bytes(_get_node(name).projectionPixelData(*size))
    image = document.projection(*size).convertToFormat(QtGui.QImage.Format.Format_ARGB32)
    return size[2:], image.constBits().asstring(4 * size[2] * size[3])


def get_history() -> tuple[int, bool]:
    """Return the number of rows in the undo history, and whether the document is modified."""
    view = _get_docker("History").findChild(QtWidgets.QListView)
    return view.model().rowCount(), app.activeDocument().modified()


def trigger_action(action: str) -> None:
    app.action(action).trigger()


def press_button(button: str) -> None:
    _get_docker().refresh()
    assert _get_docker().buttons[button].isEnabled() and _get_docker().buttons[button].isVisible()
    _get_docker().buttons[button].click()


def set_control(name: str, value: Any) -> None:
    _get_docker().refresh()
    control = _get_docker().controls[name]
    if isinstance(control, QtWidgets.QComboBox):
        control.activated.emit(control.values.index(value))
    elif isinstance(control, QtWidgets.QCheckBox):
        if control.isChecked() != value:
            control.click()
    elif value == "auto":
        if not control.auto_checkbox.isChecked():
            control.auto_checkbox.click()
    elif control.scale.end_labels:
        control.slider.setValue(control.scale.find_step(value))
    else:
        control.spin_box.setValue(value)


def set_server(url: str, token: str) -> None:
    for field, text in ((_get_docker().token_field, token), (_get_docker().url_field, url)):
        field.setText(text)
        field.editingFinished.emit()


def choose_style(name: str) -> None:
    row = get_state()["styles"].index(name)
    _get_docker().tile_view.choose_row(row)


def get_tile_position(row: int) -> tuple[int, int]:
    view = _get_docker().tile_view
    point = view.viewport().mapToGlobal(view.visualItemRect(view.item(row)).center())
    return point.x(), point.y()


def choose_tab(tab: str) -> None:
    _get_docker().tab_bar.tabBarClicked.emit(TABS.index(tab))


def choose_menu_item(button: str, *labels: str) -> None:
    """Trigger the item at the path `labels` in the menu of `button`."""
    menu = _get_docker().buttons[button].menu()
    menu.aboutToShow.emit()
    for label in labels:
        action = next(action for action in menu.actions() if action.text() == label)
        menu = action.menu()
    action.trigger()


def save_preset(name: str) -> None:
    def answer_dialog() -> None:
        dialog = QtWidgets.QApplication.activeModalWidget()
        dialog.setTextValue(name)
        dialog.accept()

    QtCore.QTimer.singleShot(0, answer_dialog)
    choose_menu_item("Style From", SAVE_PRESET_LABEL)


def copy_to_clipboard(path: str) -> None:
    QtWidgets.QApplication.clipboard().setImage(QtGui.QImage(path))


def drop_file(path: str) -> None:
    data = QtCore.QMimeData()
    data.setUrls([QtCore.QUrl.fromLocalFile(path)])
    arguments = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (
        QtGui.QDragEnterEvent(QtCore.QPoint(50, 90), *arguments),
        QtGui.QDropEvent(QtCore.QPointF(50, 90), *arguments),
    ):
        QtWidgets.QApplication.sendEvent(_get_docker(), event)


def _list_tasks() -> list[str]:
    """Omit the thumbnails, which nothing waits for."""
    return sorted(kind.name.lower() for kind in _get_docker().controller.tasks if kind != TaskKind.THUMBNAILS)


def get_state() -> dict[str, Any]:
    docker = _get_docker()
    docker.refresh()
    controller, gallery = docker.controller, docker.tile_view
    preview = controller.previewer.preview
    return {
        "tasks": _list_tasks(),
        "edit": docker.edit_label.text(),
        "style": docker.buttons["Style From"].text(),
        "strength_map": docker.buttons["Strength map"].text(),
        "numbers": {name: x.spin_box.text() for name, x in docker.controls.items() if hasattr(x, "spin_box")},
        "current_row": gallery.currentRow(),
        "has_thumbnails": bool(gallery.tiles) and all(tile.thumbnail for tile in gallery.tiles),
        "has_overlay": _get_extension().overlay is not None,
        "message": docker.message_label.text(),
        "hint": docker.hint_label.text(),
        "server": docker.server_label.text(),
        "progress": docker.progress_bar.value() if docker.progress_bar.isVisible() else None,
        "styles": [
            gallery.item(row).data(Qt.ItemDataRole.AccessibleTextRole) for row in range(gallery.count())
        ],
        "preview": preview and ("sharp" if preview.is_sharp else "draft"),
        "is_picking": controller.picker.is_enabled,
        "picks": [vars(pick) for pick in controller.picker.picks],
        "faces": [list(face) for face in controller.faces.outlines],
        "has_document": controller.has_document,
    }


def read_preview_pixels() -> tuple[tuple[int, int], bytes]:
    pixels = _get_docker().controller.previewer.preview.layer.pixels
    return (pixels.width, pixels.height), pixels.data


def get_preview_edges() -> list[float]:
    return list(_get_docker().controller.previewer.preview.edges)


def poll_document() -> None:
    _get_docker().controller.sync_source()


def is_document_synced() -> bool:
    """Return whether the controller has polled the document that is now active."""
    document = get_active_document()
    source = document and document.find_source("")
    return source is not None and _get_docker().controller.is_in_active_document(source)


def is_intercepting_clicks() -> bool:
    return _get_extension().event_filter is not None


def has_floating_message() -> bool:
    return any(
        widget.isVisible() and widget.metaObject().className() == "KisFloatingMessage"
        for widget in QtWidgets.QApplication.allWidgets()
    )


def set_view(zoom: float, rotation: float = 0, mirror: bool = False) -> None:
    canvas = app.activeWindow().activeView().canvas()
    canvas.setMirror(mirror)
    canvas.setRotation(rotation)
    canvas.setZoomLevel(zoom)


def _get_canvas() -> tuple[Any, Any]:
    view_and_widget = find_active_canvas()
    assert view_and_widget, "no document is open"
    return view_and_widget


def pan_view(dx: int, dy: int) -> None:
    area = _get_canvas()[1].parent()
    while not isinstance(area, QtWidgets.QAbstractScrollArea):
        area = area.parent()
    for bar, delta in ((area.horizontalScrollBar(), dx), (area.verticalScrollBar(), dy)):
        bar.setValue(bar.value() + delta)


def map_to_screen(x: float, y: float) -> tuple[int, int]:
    view, widget = _get_canvas()
    point = widget.mapToGlobal(
        get_image_to_widget_transform(view, widget).map(QtCore.QPointF(x, y)).toPoint()
    )
    return point.x(), point.y()


def _create_pen_event(event_type: Any, position: Any, global_position: Any, buttons: Any) -> Any:
    """Qt 6 moved the device type and the pointer type from QTabletEvent to QPointingDevice."""
    left, modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    event_class, pressure_and_axes = QtGui.QTabletEvent, (0.5, 0, 0, 0, 0, 0)
    if QtCore.QT_VERSION_STR.startswith("5."):
        arguments = position, global_position, event_class.Stylus, event_class.Pen, *pressure_and_axes
        return event_class(event_type, *arguments, modifiers, 1, left, buttons)
    device = QtGui.QPointingDevice(
        "test pen",
        1,
        QtGui.QInputDevice.DeviceType.Stylus,
        QtGui.QPointingDevice.PointerType.Pen,
        QtGui.QInputDevice.Capability.Pressure,
        1,
        1,
        parent=QtWidgets.QApplication.instance(),
    )
    return event_class(
        event_type, device, position, global_position, *pressure_and_axes, modifiers, left, buttons
    )


def tap_pen(x: float, y: float) -> None:
    widget, screen = _get_canvas()[1], QtCore.QPoint(*map_to_screen(x, y))
    position, global_position = QtCore.QPointF(widget.mapFromGlobal(screen)), QtCore.QPointF(screen)
    for event_type, buttons in (
        (QtCore.QEvent.Type.TabletPress, Qt.MouseButton.LeftButton),
        (QtCore.QEvent.Type.TabletRelease, Qt.MouseButton.NoButton),
    ):
        event = _create_pen_event(event_type, position, global_position, buttons)
        QtWidgets.QApplication.sendEvent(widget, event)


def get_window_id() -> str:
    return str(int(app.activeWindow().qwindow().winId()))


def save_screenshot(path: str) -> bool:
    """Repaint the canvas, so that no update of the overlay is pending, and save the screen."""
    _get_canvas()[1].repaint()
    QtGui.QGuiApplication.sync()
    return QtWidgets.QApplication.primaryScreen().grabWindow(0).save(path)


def import_zip(path: str, directory: str) -> list[str]:
    from plugin_importer.plugin_importer import PluginImporter  # type: ignore[import-not-found]

    return [plugin["name"] for plugin in PluginImporter(path, directory, lambda _: True).import_all()]


def quit_krita() -> None:
    close_documents()
    QtCore.QTimer.singleShot(100, app.action("file_quit").trigger)


def time_preview(name: str, value: Any) -> None:
    """Change a control, and record the seconds until each new preview for `get_preview_times`."""
    controller, start_time = _get_docker().controller, time.perf_counter()
    previews = [controller.previewer.preview]
    PREVIEW_TIMES.clear()

    def poll() -> None:
        if controller.previewer.preview is not previews[-1]:
            previews.append(controller.previewer.preview)
            PREVIEW_TIMES.append(time.perf_counter() - start_time)
        if _list_tasks():
            QtCore.QTimer.singleShot(5, poll)

    if name == "style":
        choose_style(value)
    else:
        set_control(name, value)
    poll()


def get_preview_times() -> list[float]:
    return PREVIEW_TIMES


def time_apply() -> None:
    """Press Apply, and record (seconds, progress bar value) pairs for `get_apply_log` until it finishes."""
    docker, start_time = _get_docker(), time.perf_counter()
    APPLY_LOG.clear()

    def poll() -> None:
        APPLY_LOG.append((time.perf_counter() - start_time, docker.progress_bar.value()))
        if docker.controller.applier.is_running:
            QtCore.QTimer.singleShot(10, poll)

    press_button("Apply")
    docker.refresh()
    poll()


def get_apply_log() -> list[tuple[float, int]]:
    return APPLY_LOG
