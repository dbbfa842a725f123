"""The menus that choose a style's origin and a strength map. Each is filled when it opens."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from krita import Krita

from scumble_client.geometry import Bounds
from scumble_client.plugin import panel
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.styles import compute_style_size

from .nodes import iterate_layers
from .pixels import from_qimage, resize_pixels
from .qt import QtWidgets
from .source import KritaSource


def escape_mnemonics(text: str) -> str:
    return text.replace("&", "&&")


def add_action(menu: Any, text: str, callback: Callable[[], None]) -> None:
    menu.addAction(escape_mnemonics(text)).triggered.connect(lambda: callback())


def get_title(document: Any) -> str:
    return Path(document.fileName()).name or document.name() or "Untitled"


class StyleMenu(QtWidgets.QMenu):
    def __init__(self, controller: PluginController, parent: Any) -> None:
        super().__init__(parent)
        self.controller = controller
        add_action(self, panel.FILE_STYLE_LABEL, self._choose_file)
        add_action(self, panel.CLIPBOARD_STYLE_LABEL, self._paste_style)
        self._selection_menu = self.addMenu(panel.SELECTION_STYLE_LABEL)
        self._layer_menu = self.addMenu(panel.LAYER_STYLE_LABEL)
        self.addSeparator()
        add_action(self, panel.SAVE_PRESET_LABEL, self._save_preset)
        self.aboutToShow.connect(self._populate)

    def _populate(self) -> None:
        krita, controller = Krita.instance(), self.controller
        for menu in (self._selection_menu, self._layer_menu):
            menu.clear()
        for document in krita.documents():
            title = get_title(document)
            use_selection = partial(controller.use_selection_as_style, KritaSource(document), title)
            add_action(self._selection_menu, title, use_selection)
        document = krita.activeDocument()
        for node in iterate_layers(document.rootNode()) if document else ():
            add_action(
                self._layer_menu,
                node.name(),
                partial(controller.use_layer_as_style, KritaSource(document, node)),
            )

    def _choose_file(self) -> None:
        path, _ = QtWidgets.QFileDialog.getOpenFileName(
            self.parent(), panel.CHOOSE_FILE_LABEL, "", "Pictures (*.png *.jp*g *.tif* *.webp)"
        )
        if path:
            self.controller.use_file_as_style(path)

    def _paste_style(self) -> None:
        image = QtWidgets.QApplication.clipboard().image()
        if image.isNull():
            self.controller.use_clipboard_as_style(None)
        else:
            size = compute_style_size(Bounds.from_size(image.width(), image.height()))
            self.controller.use_clipboard_as_style(resize_pixels(from_qimage(image), *size))

    def _save_preset(self) -> None:
        name, is_accepted = QtWidgets.QInputDialog.getText(
            self.parent(), "Scumble", f"{panel.PRESET_NAME_LABEL}:", text=self.controller.style_name
        )
        if is_accepted:
            self.controller.gallery.save_preset(name)


class StrengthMapMenu(QtWidgets.QMenu):
    def __init__(self, controller: PluginController, parent: Any) -> None:
        super().__init__(parent)
        self._editor = controller.editor
        self.aboutToShow.connect(self._populate)

    def _populate(self) -> None:
        self.clear()
        add_action(self, panel.NO_STRENGTH_MAP_LABEL, partial(self._editor.set_strength_map, None))
        for strength_map in self._editor.list_strength_maps():
            add_action(self, strength_map.name, partial(self._editor.set_strength_map, strength_map))
