"""The gallery's tabs: styles, variations, presets and history, each as tiles of the artist's own image."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError
from ..options import MAX_SEED, Options
from ..wire import Pixels
from . import presets
from .previews import MAX_STYLE_SIZE, MIN_STYLE_SIZE
from .records import embed_style
from .source import Document
from .styles import EmbeddedStyle, Preset, StyleInput, get_style_name
from .tasks import ServerCall, Steps, TaskKind

if TYPE_CHECKING:
    from .controller import PluginController

STYLES, VARIATIONS, PRESETS, HISTORY = TABS = "Styles", "Variations", "Presets", "History"
SIZE_FACTORS, SEED_COUNT = (0.6, 1, 1.6), 2
MAX_TRY_COUNT, MAX_HISTORY_COUNT = 30, 16  # per document, and documents


class Tile(NamedTuple):
    key: object  # hashable
    label: str
    preset: Preset
    is_current: bool
    icon: bytes | Path | Pixels | None  # the style itself: an image file's bytes or path, or u8 RGBA
    thumbnail: Pixels | None  # square u8 RGBA; None until it is rendered


def describe_preset(preset: Preset) -> str:
    options = preset.options
    size_and_strength = f"size {options.style_size}, strength {options.strength:.2f}"
    return f"{get_style_name(preset.style)}: {size_and_strength}, seed {options.seed}"


class GalleryController:
    """Owns the current tab, the presets and the histories."""

    def __init__(self, controller: PluginController) -> None:
        self._controller = controller
        self.tab = STYLES
        self.is_visible = False  # the editor sets it; thumbnails are rendered only while it is true
        self.presets: dict[str, Preset] = {}
        self._histories: dict[Hashable, list[Preset]] = {}  # by document; the current one is last
        self._history: list[Preset] = []
        self._variation_center: Preset | None = None
        self._first_seed = 0

    @property
    def tiles(self) -> list[Tile]:
        current = self._controller.preset
        if self.tab == STYLES:
            options = Options(colors=current.options.colors)
            return [
                self._create_tile(style, get_style_name(style), Preset(style, options), is_current)
                for style, is_current in self._list_styles()
            ]
        if self.tab == PRESETS:
            entries = list(self.presets.items())
        else:
            tries = self._history if self.tab == HISTORY else self._list_variations()
            entries = [(describe_preset(preset), preset) for preset in tries]
        return [self._create_tile((self.tab, x), label, x, x == current) for label, x in entries]

    @property
    def history_text(self) -> str:
        return presets.serialize_history(self._history)

    def set_tab(self, tab: str) -> None:
        """Show `tab`. Choosing Variations again offers the next seeds."""
        controller = self._controller
        self._first_seed = self._first_seed + SEED_COUNT if tab == self.tab == VARIATIONS else 0
        self.tab, self._variation_center = tab, controller.preset
        if tab == PRESETS:
            self._load_presets()
        controller.cancel_tasks(TaskKind.THUMBNAILS)
        controller.next_poll_time = 0

    def choose_tile(self, tile: Tile) -> None:
        """Preview `tile`, also if it is the current one."""
        options = self._controller.preferences.options if self.tab == STYLES else tile.preset.options
        self._controller.use_preset(tile.preset._replace(options=options))

    def remove_tile(self, tile: Tile) -> None:
        if self.tab == PRESETS:
            with self._report_write_error():
                presets.get_preset_path(tile.label).unlink(missing_ok=True)
            self._load_presets()
        elif isinstance(tile.preset.style, Path):
            self._controller.remove_style_file(str(tile.preset.style))

    def can_remove_tile(self, tile: Tile) -> bool:
        return self.tab == PRESETS or (self.tab == STYLES and isinstance(tile.preset.style, Path))

    def save_preset(self, name: str) -> None:
        """Save the current style and options. A number is appended to a `name` that is in use."""
        self._controller.start_task(TaskKind.PRESET, self._save_preset(name.strip(), self._controller.preset))

    def add_try(self, preset: Preset) -> None:
        if preset not in self._history:
            self._history[:] = preset, *self._history[: MAX_TRY_COUNT - 1]

    def switch_document(self, document: Document | None) -> None:
        self._history = self._histories.pop(document.key, []) if document else []
        if document is None:
            return
        self._histories = dict(list(self._histories.items())[1 - MAX_HISTORY_COUNT :])
        self._histories[document.key] = self._history
        if not self._history and (text := document.read_history()):
            try:
                self._history += presets.parse_history(text, self._controller.preferences.style_files)
            except InputError as error:
                self._controller.message = error.message

    def _list_styles(self) -> list[tuple[StyleInput, bool]]:
        """Return each style of the Styles tab, and whether it is the current one."""
        controller, current = self._controller, self._controller.style
        styles: list[StyleInput] = [
            name if name in controller.catalog.thumbnails else Path(name)
            for name in controller.catalog.list_styles(controller.preferences)
        ]
        if controller.editor.edit and current is controller.editor.edit.record.style:
            name = get_style_name(current)
            current = next((style for style in styles if get_style_name(style) == name), current)
        if not isinstance(current, str | Path):
            styles.insert(0, current)
        return [(style, style == current) for style in styles]

    def _list_variations(self) -> list[Preset]:
        # Choosing a variation must not replace the others, so the seed and size stay those of the center.
        current, center = self._controller.preset, self._variation_center
        if center is None or center.style != current.style:
            center = self._variation_center = current
        size = center.options.style_size
        size = self._controller.catalog.best_sizes.get(center.style, 0) if isinstance(size, str) else size
        first_seed = center.options.seed + self._first_seed
        return [
            Preset(center.style, replace(current.options, style_size=style_size, seed=seed % (MAX_SEED + 1)))
            for seed in range(first_seed, first_seed + SEED_COUNT)
            if size
            for style_size in dict.fromkeys(
                min(max(round(size * factor), MIN_STYLE_SIZE), MAX_STYLE_SIZE) for factor in SIZE_FACTORS
            )
        ]

    def _create_tile(self, key: object, label: str, preset: Preset, is_current: bool) -> Tile:
        style = preset.style
        icon: bytes | Path | Pixels | None = style if isinstance(style, Path) else None
        if isinstance(style, str):
            icon = self._controller.catalog.thumbnails.get(style)
        elif isinstance(style, EmbeddedStyle):
            icon = style.upload.content
        return Tile(key, label, preset, is_current, icon, self._controller.thumbnails.get_pixels(key))

    def _load_presets(self) -> None:
        self.presets, warning = presets.load_presets()
        self._controller.message = warning or self._controller.message

    def _save_preset(self, name: str, preset: Preset) -> Steps[None]:
        style_name = get_style_name(preset.style)
        upload = yield from self._controller.inputs.get_style(preset.style)
        if isinstance(upload, str):
            style: str | EmbeddedStyle = upload
        else:
            style = yield ServerCall(lambda client, _: embed_style(client, style_name, upload))
        unique_name, count = name or style_name, 1
        while presets.get_preset_path(unique_name).exists():
            count += 1
            unique_name = f"{name or style_name} {count}"
        with self._report_write_error():
            presets.save_preset(unique_name, style, preset.options)
        self.set_tab(PRESETS)

    @contextlib.contextmanager
    def _report_write_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._controller.message = f"The presets could not be changed: {error.strerror}."
