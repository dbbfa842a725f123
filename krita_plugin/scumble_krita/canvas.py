"""Finding the canvas widget, and the transform from image to widget coordinates."""

from typing import Any

from krita import Krita

from .qt import QtGui, QtWidgets

CANVAS_CLASSES = ("KisOpenGLCanvas2", "KisQPainterCanvas")


def get_active_view() -> Any:
    window = Krita.instance().activeWindow()
    return window.activeView() if window else None


def find_active_canvas() -> tuple[Any, Any] | None:
    """Return the active view and its canvas widget, or None if no document is open."""
    view = get_active_view()
    if not (view and view.document()):
        return None
    area = Krita.instance().activeWindow().qwindow().findChild(QtWidgets.QMdiArea)
    subwindow = area.currentSubWindow() if area else None
    widgets = subwindow.findChildren(QtWidgets.QWidget) if subwindow else []
    return next(((view, item) for item in widgets if item.metaObject().className() in CANVAS_CLASSES), None)


def get_image_to_widget_transform(view: Any, widget: Any) -> Any:
    """Return the QTransform for the view's zoom, pan, rotation and mirroring."""
    if hasattr(view, "flakeToCanvasTransform"):
        return view.flakeToImageTransform().inverted()[0] * view.flakeToCanvasTransform()
    # Krita 5.1 lacks those calls.
    area, canvas, document = widget.parent(), view.canvas(), view.document()
    while not isinstance(area, QtWidgets.QAbstractScrollArea):
        area = area.parent()
    scroll_bars = area.horizontalScrollBar(), area.verticalScrollBar()
    pan_x, pan_y = ((bar.minimum() + bar.maximum()) / 2 - bar.value() for bar in scroll_bars)
    zoom = canvas.zoomLevel() * 72 / document.resolution()
    transform = QtGui.QTransform().translate(widget.width() / 2 + pan_x, widget.height() / 2 + pan_y)
    transform.rotate(canvas.rotation()).scale(-zoom if canvas.mirror() else zoom, zoom)
    return transform.translate(-document.width() / 2, -document.height() / 2)
