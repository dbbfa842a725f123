"""The gallery: tabs over one list of tiles."""

import html
from pathlib import Path
from typing import Any

from scumble_client import Pixels
from scumble_client.plugin import panel
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.gallery_controller import PRESETS, SIZE_FACTORS, TABS, VARIATIONS, Tile
from scumble_client.plugin.thumbnails import THUMBNAIL_SIDE

from .pixels import Format, to_qimage
from .qt import Qt, QtCore, QtGui, QtWidgets

MIN_ICON_SIDE, PREFERRED_ICON_SIDE, TILE_PADDING = 56, 70, 6
HIGHLIGHT_STYLE = "QListWidget::item:selected { background: #e08a1e; }"  # the themes' is barely visible
INSET_FRACTION = 0.36
SMOOTH = Qt.TransformationMode.SmoothTransformation


def read_icon(icon: bytes | Path | Pixels) -> Any:
    """Return a QImage of the style's central square. It is null if Qt cannot read the style."""
    size = QtCore.QSize(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    if isinstance(icon, Pixels):
        image = to_qimage(icon).scaled(size, Qt.AspectRatioMode.KeepAspectRatioByExpanding, SMOOTH)
    else:
        device = QtCore.QFile(str(icon)) if isinstance(icon, Path) else QtCore.QBuffer()
        if isinstance(icon, bytes):
            device.setData(icon)
        reader = QtGui.QImageReader(device)
        reader.setDecideFormatFromContent(True)
        reader.setAutoTransform(True)
        reader.setScaledSize(reader.size().scaled(size, Qt.AspectRatioMode.KeepAspectRatioByExpanding))
        image = reader.read()
    left, top = (image.width() - THUMBNAIL_SIDE) // 2, (image.height() - THUMBNAIL_SIDE) // 2
    return image if image.isNull() else image.copy(left, top, THUMBNAIL_SIDE, THUMBNAIL_SIDE)


def create_icon(style_image: Any, thumbnail: Pixels | None, has_inset: bool) -> Any:
    """Return the thumbnail with the style in its corner. Selecting it does not tint its colors."""
    image = QtGui.QImage(THUMBNAIL_SIDE, THUMBNAIL_SIDE, Format.Format_ARGB32_Premultiplied)
    image.fill(QtGui.QColor("gray"))
    painter, inset = QtGui.QPainter(image), image.rect()
    painter.setRenderHint(painter.RenderHint.SmoothPixmapTransform)
    if thumbnail:
        painter.drawImage(image.rect(), to_qimage(thumbnail))
        inset.setTopLeft(inset.bottomRight() * (1 - INSET_FRACTION))
    if has_inset and not style_image.isNull():
        painter.fillRect(inset.adjusted(-3, -3, 0, 0), QtGui.QColor("white"))
        painter.drawImage(inset, style_image)
    painter.end()
    icon = QtGui.QIcon()
    for mode in (QtGui.QIcon.Mode.Normal, QtGui.QIcon.Mode.Selected):
        icon.addPixmap(QtGui.QPixmap.fromImage(image), mode)
    return icon


class TileView(QtWidgets.QListWidget):
    def __init__(self, controller: PluginController) -> None:
        super().__init__()
        self.controller = controller
        self.tiles: list[Tile] = []
        self._style_images: dict[Any, Any] = {}  # by `Tile.icon`
        self.setViewMode(self.ViewMode.IconMode)
        self.setMovement(self.Movement.Static)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet(HIGHLIGHT_STYLE)
        self.setMinimumHeight(MIN_ICON_SIDE + 2 * TILE_PADDING)
        self.setSizePolicy(QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Ignored)

    def refresh(self) -> None:
        previous_tiles, self.tiles = self.tiles, self.controller.gallery.tiles
        images = self._style_images
        self._style_images = {
            icon: images[icon] if icon in images else read_icon(icon) if icon else QtGui.QImage()
            for icon in {tile.icon for tile in self.tiles}
        }
        while self.count() > len(self.tiles):
            self.takeItem(self.count() - 1)
        for row, tile in enumerate(self.tiles):  # in place, which keeps the scroll position
            if row >= len(previous_tiles) or tile != previous_tiles[row]:
                self._display_tile(self.item(row) or QtWidgets.QListWidgetItem(self), tile)
        current_row = next((row for row, tile in enumerate(self.tiles) if tile.is_current), -1)
        if current_row != self.currentRow():
            self.setCurrentRow(current_row)
        self._update_grid()

    def _display_tile(self, item: Any, tile: Tile) -> None:
        tab = self.controller.gallery.tab
        item.setIcon(create_icon(self._style_images[tile.icon], tile.thumbnail, tab != VARIATIONS))
        item.setText(tile.label if tab == PRESETS else "")
        item.setData(Qt.ItemDataRole.AccessibleTextRole, tile.label)
        item.setToolTip(f"<nobr>{html.escape(tile.label)}</nobr>")

    def _update_grid(self) -> None:
        """Fill the width with whole columns, of larger tiles if the view is tall."""
        tab, (width, height) = self.controller.gallery.tab, (self.viewport().width() - 2, self.height())
        min_side = max(MIN_ICON_SIDE, min(height // 3, PREFERRED_ICON_SIDE)) + TILE_PADDING
        column_count = len(SIZE_FACTORS) if tab in (VARIATIONS, PRESETS) else max(width // min_side, 1)
        text_height = self.fontMetrics().height() + 2 if tab == PRESETS else 0
        side = min(width // column_count, self.viewport().height() - text_height) - TILE_PADDING
        size = QtCore.QSize(width // column_count, side + TILE_PADDING + text_height)
        self.setIconSize(QtCore.QSize(side, side))
        self.setGridSize(size)
        for row in range(self.count()):
            self.item(row).setSizeHint(size)

    def choose_row(self, row: int) -> None:
        if row >= 0:
            self.controller.gallery.choose_tile(self.tiles[row])

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._update_grid()

    def mousePressEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.choose_row(self.indexAt(event.pos()).row())

    def mouseMoveEvent(self, event: Any) -> None:
        """Do nothing, or dragging would highlight a tile without choosing it."""

    def keyPressEvent(self, event: Any) -> None:
        row = self.currentRow()
        super().keyPressEvent(event)
        if self.currentRow() != row or event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            self.choose_row(self.currentRow())

    def contextMenuEvent(self, event: Any) -> None:
        gallery, row, menu = self.controller.gallery, self.indexAt(event.pos()).row(), QtWidgets.QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if row >= 0 and gallery.can_remove_tile(tile := self.tiles[row]):
            menu.addAction(panel.REMOVE_TILE_LABEL, lambda: gallery.remove_tile(tile))
        menu.addAction(panel.RELOAD_STYLES_LABEL, self.controller.load_styles)
        menu.popup(event.globalPos())


class TabBar(QtWidgets.QTabBar):
    def __init__(self, controller: PluginController) -> None:
        super().__init__()
        self.setDrawBase(False)
        self.setStyleSheet("QTabBar::tab { padding: 3px 4px; }")
        for tab in TABS:
            self.addTab(tab)
        self.tabBarClicked.connect(lambda index: controller.gallery.set_tab(TABS[index]))
