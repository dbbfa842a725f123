"""The Style From menu: styles that are not in the gallery, and saving a preset."""

from functools import partial
from typing import Any

from gi.repository import Gdk, Gimp, Gtk

from scumble_client.plugin import panel
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.styles import compute_style_size

from . import pixbufs
from .compositor import PreviewCompositor
from .layer_tree import iterate_layers
from .source import ImageSource, LayerSource
from .widgets import MenuButton, MenuEntry, create_box

LABEL = "Style From"


def format_image_label(image: Any) -> str:
    return f"{image.get_name()}-{image.get_id()}"  # as in GIMP's title bar; untitled images share a name


class StyleMenuButton(MenuButton):
    def __init__(self, controller: PluginController, compositor: PreviewCompositor) -> None:
        super().__init__(Gtk.Label(label=LABEL), self._list_styles)
        self._controller, self._compositor = controller, compositor
        self.set_tooltip_text(panel.TOOLTIPS[LABEL])
        self.name_field, save_button = Gtk.Entry(), Gtk.Button(label="Save")
        self.name_field.connect("activate", self._save_preset)
        save_button.connect("clicked", self._save_preset)
        prompt = Gtk.Label(label=f"{panel.PRESET_NAME_LABEL}:", xalign=0)
        content = create_box(prompt, create_box(self.name_field, save_button), vertical=True)
        content.set_border_width(8)
        content.show_all()
        self.popover = Gtk.Popover(relative_to=self, child=content)

    def _list_styles(self) -> list[MenuEntry]:
        images = [image for image in Gimp.get_images() if image != self._compositor.scaled_image]
        selections = [
            MenuEntry(format_image_label(image), partial(self._use_selection, image)) for image in images
        ]
        layers = [
            MenuEntry(f"{format_image_label(image)}: {layer.get_name()}", partial(self._use_layer, layer))
            for image in images
            for layer in iterate_layers(image.get_layers())
        ]
        return [
            MenuEntry(panel.FILE_STYLE_LABEL, self._choose_file),
            MenuEntry(panel.CLIPBOARD_STYLE_LABEL, self._use_clipboard),
            MenuEntry(panel.SELECTION_STYLE_LABEL, selections),
            MenuEntry(panel.LAYER_STYLE_LABEL, layers),
            MenuEntry(panel.SAVE_PRESET_LABEL, self._ask_preset_name),
        ]

    def _choose_file(self) -> None:
        chooser = Gtk.FileChooserNative(title=panel.CHOOSE_FILE_LABEL, transient_for=self.get_toplevel())
        if chooser.run() == Gtk.ResponseType.ACCEPT:
            self._controller.use_file_as_style(chooser.get_filename())
        chooser.destroy()

    def _use_clipboard(self) -> None:
        pixbuf = Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD).wait_for_image()
        pixels = pixbuf and pixbufs.to_pixels(pixbuf, *compute_style_size(pixbufs.get_bounds(pixbuf)))
        self._controller.use_clipboard_as_style(pixels)

    def _use_selection(self, image: Any) -> None:
        if image.is_valid():
            self._controller.use_selection_as_style(ImageSource(image), image.get_name())

    def _use_layer(self, layer: Any) -> None:
        if layer.is_valid():
            self._controller.use_layer_as_style(LayerSource(layer))

    def _ask_preset_name(self) -> None:
        self.name_field.set_text(self._controller.style_name)
        self.popover.popup()
        self.name_field.grab_focus()

    def _save_preset(self, _: Any) -> None:
        self.popover.hide()
        self._controller.gallery.save_preset(self.name_field.get_text())
