"""The gallery: its tabs, and the tiles of the current one."""

from functools import partial
from pathlib import Path
from typing import Any

from gi.repository import Gdk, GdkPixbuf, Gio, GLib, Gtk, Pango

from scumble_client import Pixels
from scumble_client.geometry import Bounds
from scumble_client.plugin import panel
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.gallery_controller import PRESETS, TABS, VARIATIONS, Tile

from . import pixbufs
from .controls import SignalRouter
from .widgets import MenuEntry, add_css, attach_menu

TILE_SIDE, VARIATION_SIDE = 88, 120  # 4 and 3 per row of the sidebar
TILE_PADDING, INSET_FRACTION, INSET_BORDER_RGBA = 3, 0.34, 0xFFFFFFFF
IMAGE_COLUMN, LABEL_COLUMN, TOOLTIP_COLUMN = range(3)
# GIMP's themes mark the selected item with a barely visible gray.
HIGHLIGHT_CSS = b"iconview:selected { background-color: #e08a1e; color: black; }"


def load_icon(icon: bytes | Path | Pixels | None) -> Any:
    """Return a square pixbuf of `VARIATION_SIDE`, or None if there is no readable icon."""
    if icon is None:
        return None
    if isinstance(icon, Pixels):
        return pixbufs.crop_to_square(pixbufs.to_pixbuf(icon), VARIATION_SIDE)
    try:
        if isinstance(icon, Path):
            stream = Gio.File.new_for_path(str(icon)).read()
        else:
            stream = Gio.MemoryInputStream.new_from_bytes(GLib.Bytes.new(icon))
        pixbuf = GdkPixbuf.Pixbuf.new_from_stream_at_scale(stream, *[3 * VARIATION_SIDE] * 2, True, None)
    except GLib.Error:  # the file is missing, or in a format that the server reads and GTK does not
        return None
    return pixbufs.crop_to_square(pixbuf.apply_embedded_orientation(), VARIATION_SIDE)


def draw_tile(thumbnail: Pixels | None, icon: Any, side: int) -> Any:
    """Return `thumbnail` with the pixbuf `icon` in a corner, or whichever of the two exists."""
    image = GdkPixbuf.Pixbuf.new(GdkPixbuf.Colorspace.RGB, True, 8, side, side)
    image.fill(0x80808060)
    bounds = pixbufs.get_bounds(image)
    if thumbnail:
        pixbufs.draw_scaled(image, pixbufs.to_pixbuf(thumbnail), bounds)
        inset_start = side - round(TILE_SIDE * INSET_FRACTION)
        bounds = Bounds(inset_start, inset_start, side, side)
        if icon:
            pixbufs.fill_rectangle(image, bounds.expand(1), INSET_BORDER_RGBA)
    if icon:
        pixbufs.draw_scaled(image, icon, bounds)
    return image


class Gallery(Gtk.Box):
    def __init__(self, controller: PluginController, signals: SignalRouter) -> None:
        super().__init__(orientation=Gtk.Orientation.VERTICAL, spacing=2)
        self.controller = controller
        self.tiles: list[Tile] = []  # those in `store`
        self._displayed_tab = ""
        self._icons: dict[object, Any] = {}  # by style
        self.tab_buttons = {tab: Gtk.ToggleButton(label=tab) for tab in TABS}
        tab_row = Gtk.Box(homogeneous=True)
        tab_row.get_style_context().add_class("linked")
        for tab, button in self.tab_buttons.items():
            signals.connect(button, "clicked", partial(self._choose_tab, tab, signals))
            tab_row.add(button)
        self.store = Gtk.ListStore(GdkPixbuf.Pixbuf, str, str)
        self.icon_view = Gtk.IconView(model=self.store, pixbuf_column=IMAGE_COLUMN, margin=2, spacing=0)
        self.icon_view.set_properties(item_padding=TILE_PADDING, column_spacing=0, row_spacing=0)
        self.icon_view.set_properties(tooltip_column=TOOLTIP_COLUMN, activate_on_single_click=True)
        self._label_cell = Gtk.CellRendererText(
            ellipsize=Pango.EllipsizeMode.END, xalign=0.5, xpad=0, scale=0.85
        )
        self._label_cell.set_fixed_size(TILE_SIDE, -1)
        self.icon_view.pack_start(self._label_cell, False)
        self.icon_view.add_attribute(self._label_cell, "text", LABEL_COLUMN)
        add_css(self.icon_view, HIGHLIGHT_CSS)
        signals.connect(self.icon_view, "selection-changed", self._choose_selected_tile)  # the arrow keys
        signals.connect(self.icon_view, "item-activated", self._choose_selected_tile)  # also the current tile
        self.icon_view.connect("button-press-event", self._on_button_press)
        frame = Gtk.ScrolledWindow(
            min_content_height=TILE_SIDE + 30, vexpand=True, shadow_type=Gtk.ShadowType.IN
        )
        frame.set_policy(Gtk.PolicyType.EXTERNAL, Gtk.PolicyType.AUTOMATIC)
        frame.add(self.icon_view)
        self.add(tab_row)
        self.add(frame)
        self.drag_dest_set(Gtk.DestDefaults.ALL, [], Gdk.DragAction.COPY)
        self.drag_dest_add_uri_targets()
        self.connect("drag-data-received", self._on_drop)
        self.connect("map", lambda _: setattr(controller.gallery, "is_visible", True))
        self.connect("unmap", lambda _: setattr(controller.gallery, "is_visible", False))

    def _choose_tab(self, tab: str, signals: SignalRouter) -> None:
        self.controller.gallery.set_tab(tab)
        with signals.block_callbacks():
            self.refresh()  # a click on the current tab has released its button

    def _choose_selected_tile(self) -> None:
        for path in self.icon_view.get_selected_items():
            self.controller.gallery.choose_tile(self.tiles[path[0]])

    def _on_button_press(self, _: Any, event: Any) -> bool:
        if not event.triggers_context_menu():
            return False
        path = self.icon_view.get_path_at_pos(int(event.x), int(event.y))
        self.create_context_menu(self.tiles[path[0]] if path else None).popup_at_pointer(event)
        return True

    def create_context_menu(self, tile: Tile | None) -> Any:
        gallery = self.controller.gallery
        remove = partial(gallery.remove_tile, tile) if tile and gallery.can_remove_tile(tile) else None
        entries = [
            MenuEntry(panel.REMOVE_TILE_LABEL, remove),
            MenuEntry(panel.RELOAD_STYLES_LABEL, self._reload_styles),
        ]
        return attach_menu(entries, self)

    def _reload_styles(self) -> None:
        self._icons.clear()
        self.controller.load_styles()

    def _on_drop(self, _: Any, _context: Any, _x: int, _y: int, data: Any, *_rest: Any) -> None:
        for path in filter(None, (Gio.File.new_for_uri(uri).get_path() for uri in data.get_uris())):
            self.controller.use_file_as_style(path)

    def refresh(self) -> None:
        """Display the controller's tiles. The caller must block the callbacks."""
        tab, tiles = self.controller.gallery.tab, self.controller.gallery.tiles
        for name, button in self.tab_buttons.items():
            button.set_active(name == tab)
        if tab != self._displayed_tab:
            self._displayed_tab, self.tiles = tab, []
            self.store.clear()
            self._label_cell.set_visible(tab == PRESETS)
        side = VARIATION_SIDE if tab == VARIATIONS else TILE_SIDE
        self.icon_view.set_item_width(side)
        # Rows are updated in place, which keeps the scroll position while thumbnails arrive.
        while len(self.store) > len(tiles):
            del self.store[-1]
        for index, tile in enumerate(tiles):
            if index >= len(self.store):
                self.store.append(self._create_row(tile, side))
            elif tile._replace(is_current=False) != self.tiles[index]._replace(is_current=False):
                self.store[index] = self._create_row(tile, side)
        self.tiles = tiles
        self.icon_view.unselect_all()
        for index, tile in enumerate(tiles):
            if tile.is_current:
                self.icon_view.select_path(Gtk.TreePath(index))

    def _create_row(self, tile: Tile, side: int) -> list[Any]:
        if not self._icons.get(style := tile.preset.style):
            self._icons[style] = load_icon(tile.icon)
        image = draw_tile(tile.thumbnail, self._icons[style], side)
        return [image, tile.label, GLib.markup_escape_text(tile.label)]
