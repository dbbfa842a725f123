"""The preview and the pick, drawn over the canvas, so that neither changes the document or its history."""

from itertools import product
from typing import Any

from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.face_controller import OUTLINE_RGB
from scumble_client.plugin.gestures import SHADE_RGBA, iterate_markers
from scumble_client.plugin.panel import DRAFT_LABEL

from .canvas import get_image_to_widget_transform
from .nodes import to_xywh
from .pixels import Format, to_qimage
from .qt import Qt, QtCore, QtGui, QtWidgets

CHECKER_SIDE, BADGE_MARGIN = 16, 12


def create_shade(mask: Any) -> Any:
    """Return a translucent QImage that covers everything outside `mask`."""
    shade = QtGui.QImage(mask.size(), Format.Format_ARGB32_Premultiplied)
    shade.fill(QtGui.QColor(*SHADE_RGBA))
    painter = QtGui.QPainter(shade)
    painter.setCompositionMode(QtGui.QPainter.CompositionMode.CompositionMode_DestinationOut)
    painter.drawImage(0, 0, mask)
    painter.end()
    return shade


def create_checkerboard(transform: Any) -> Any:
    """Return a brush whose squares keep their size on screen under the painter's `transform`."""
    image = QtGui.QImage(2, 2, Format.Format_RGB32)
    for x, y in product(range(2), repeat=2):
        image.setPixelColor(x, y, QtGui.QColor("white" if x == y else "gainsboro"))
    brush = QtGui.QBrush(image.scaled(2 * CHECKER_SIDE, 2 * CHECKER_SIDE))
    brush.setTransform(transform.inverted()[0])
    return brush


def draw_badge(painter: Any, text: str) -> None:
    rectangle = painter.fontMetrics().boundingRect(text).adjusted(-8, -4, 8, 4)
    rectangle.moveTo(BADGE_MARGIN, BADGE_MARGIN)
    painter.fillRect(rectangle, QtGui.QColor(0, 0, 0, 180))
    painter.drawText(rectangle, Qt.AlignmentFlag.AlignCenter, text)


class Overlay(QtWidgets.QWidget):
    def __init__(self, controller: PluginController, view: Any, canvas: Any) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.controller, self.view, self.canvas = controller, view, canvas
        self.dragged_box: Any = None  # a QRectF in image pixels
        self._displayed_state: tuple[Any, ...] = ()
        self._preview_image = self._shade = None
        self.show()

    def get_transform(self) -> Any:
        return get_image_to_widget_transform(self.view, self.canvas)

    def refresh(self) -> None:
        preview, picker = self.controller.previewer.preview, self.controller.picker
        self.resize(self.canvas.size())
        state = preview, picker.picked, picker.picks, picker.is_enabled, self.dragged_box
        if not self._displayed_state or any(
            new is not old for new, old in zip(state, self._displayed_state, strict=True)
        ):
            self._preview_image = to_qimage(preview.layer.pixels) if preview else None
            if not self._displayed_state or picker.picked is not self._displayed_state[1]:
                self._shade = create_shade(to_qimage(picker.picked.mask)) if picker.picked else None
            self._displayed_state = state
            self.update()

    def paintEvent(self, _: Any) -> None:
        document = self.view.document()
        if document is None or not self._displayed_state:
            return
        preview, _, picks, is_picking, dragged_box = self._displayed_state
        painter, transform = QtGui.QPainter(self), self.get_transform()
        painter.setRenderHints(painter.RenderHint.SmoothPixmapTransform | painter.RenderHint.Antialiasing)
        painter.setTransform(transform)
        if preview:
            left, top, right, bottom = preview.edges
            target = QtCore.QRectF(left, top, right - left, bottom - top)
            painter.setRenderHint(painter.RenderHint.Antialiasing, False)  # it would outline a composite
            if preview.is_composite:
                painter.fillRect(target, create_checkerboard(transform))
            painter.drawImage(target, self._preview_image)
            painter.setRenderHint(painter.RenderHint.Antialiasing)
        # Outside pick mode the shade would obscure a preview. Without a preview, only it shows the pick.
        if self._shade is not None and (is_picking or not preview):
            painter.drawImage(QtCore.QRectF(0, 0, document.width(), document.height()), self._shade)
        painter.resetTransform()
        painter.setPen(QtGui.QPen(QtGui.QColor(*OUTLINE_RGB), 1, Qt.PenStyle.DashLine))
        for face in preview.faces if preview else ():
            painter.drawPolygon(transform.map(QtGui.QPolygonF(QtCore.QRectF(*to_xywh(face)))))
        painter.setPen(QtGui.QPen(QtGui.QColor("white"), 1.5))
        if preview and not preview.is_sharp:
            draw_badge(painter, DRAFT_LABEL)
        boxes = [
            QtCore.QRectF(QtCore.QPointF(*pick.box[:2]), QtCore.QPointF(*pick.box[2:]))
            for pick in picks
            if pick.box
        ]
        if dragged_box:
            boxes.append(dragged_box)
        for box in boxes if is_picking else ():
            painter.drawPolygon(transform.map(QtGui.QPolygonF(box)))
        for x, y, color in iterate_markers(picks if is_picking else ()):
            painter.setBrush(QtGui.QColor(*color))
            painter.drawEllipse(transform.map(QtCore.QPointF(x, y)), 5, 5)
        painter.end()
