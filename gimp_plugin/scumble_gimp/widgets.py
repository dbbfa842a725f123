"""Constructors of labels, containers and menus. Every text is plain, never markup."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gi.repository import Gdk, Gtk, Pango

MENU_WIDTH_CHARS = 50


class MenuEntry(NamedTuple):
    label: str
    action: "Callable[[], None] | list[MenuEntry] | None"  # a callback or a submenu; None disables the entry


def create_label(text: str = "") -> Any:
    # With max_width_chars=1, a wrapping label takes whatever width it is allocated.
    label = Gtk.Label(label=text, xalign=0, wrap=True, wrap_mode=Pango.WrapMode.WORD_CHAR, max_width_chars=1)
    label.set_hexpand(True)
    return label


def create_single_line_label() -> Any:
    return Gtk.Label(xalign=0, ellipsize=Pango.EllipsizeMode.END, max_width_chars=1, hexpand=True)


def create_box(*widgets: Any, vertical: bool = False) -> Any:
    box = Gtk.Box(spacing=4 if vertical else 6, orientation=Gtk.Orientation(vertical))
    for widget in widgets:
        box.add(widget)
    return box


def create_button_row(*buttons: Any) -> Any:
    """Return a row that `buttons` fill. Equal widths would make it as wide as the longest label requires."""
    for button in buttons:
        button.set_hexpand(True)
    return create_box(*buttons)


def create_form(rows: list[tuple[str, Any]]) -> Any:
    grid = Gtk.Grid(column_spacing=8, row_spacing=4)
    for index, (label, widget) in enumerate(rows):
        grid.attach(Gtk.Label(label=f"{label}:", xalign=0), 0, index, 1, 1)
        grid.attach(widget, 1, index, 1, 1)
    return grid


def add_css(widget: Any, css: bytes) -> None:
    provider = Gtk.CssProvider()
    provider.load_from_data(css)
    widget.get_style_context().add_provider(provider, Gtk.STYLE_PROVIDER_PRIORITY_USER)


def create_menu(entries: Iterable[MenuEntry]) -> Any:
    menu = Gtk.Menu()
    for label, action in entries:
        item = Gtk.MenuItem(label=label, sensitive=bool(action))
        item.get_child().set_properties(
            ellipsize=Pango.EllipsizeMode.MIDDLE, max_width_chars=MENU_WIDTH_CHARS
        )
        if isinstance(action, list):
            item.set_submenu(create_menu(action))
        elif action:
            item.connect("activate", lambda _, callback=action: callback())
        menu.append(item)
    menu.show_all()
    return menu


def attach_menu(entries: Iterable[MenuEntry], owner: Any) -> Any:
    """Return a new menu, which replaces the previous one of `owner`."""
    for previous_menu in Gtk.Menu.get_for_attach_widget(owner):
        previous_menu.destroy()
    menu = create_menu(entries)
    menu.attach_to_widget(owner, None)
    return menu


class MenuButton(Gtk.Button):
    """A button whose menu is built on each click, because it lists the images' current layers."""

    def __init__(self, label: Any, list_entries: Callable[[], Iterable[MenuEntry]]) -> None:
        super().__init__()
        self.add(create_box(label, Gtk.Image(icon_name="pan-down-symbolic")))
        self._list_entries = list_entries
        self.connect("clicked", self._on_clicked)

    def _on_clicked(self, _: Any) -> None:
        menu = attach_menu(self._list_entries(), self)
        menu.popup_at_widget(self, Gdk.Gravity.SOUTH_WEST, Gdk.Gravity.NORTH_WEST, None)
