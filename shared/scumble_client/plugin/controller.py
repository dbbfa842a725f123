"""The state of a plugin. The editor calls `PluginController.tick` from a timer, and draws that state."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..client import Upload
from ..errors import InputError, ScumbleError
from ..options import AUTO
from ..wire import Pixels
from .apply_controller import ApplyController
from .connection import Connection
from .edit_controller import EditController
from .face_controller import HELP_TEXT as FACE_HELP_TEXT
from .face_controller import FaceController
from .gallery_controller import GalleryController
from .gestures import HELP_TEXT as PICK_HELP_TEXT
from .input_cache import InputCache
from .layers import RenderInputs
from .pick_controller import PickController
from .preferences import Preferences
from .preview_controller import PreviewController
from .source import Document, Source
from .style_catalog import StyleCatalog
from .styles import EmbeddedStyle, Preset, StyleInput, get_style_name, read_style
from .tasks import Scheduler, Steps, Task, TaskKind
from .thumbnails import ThumbnailRenderer

DOCUMENT_POLL_SECONDS = 0.4
HEALTH_CHECK_SECONDS = 5
SERVER_SEARCH_SECONDS = 0.5  # while a sandboxed editor waits for the user to start the server
# The tasks that have a progress bar and can be cancelled, highest display priority first.
ACTIVITY_LABELS = {
    TaskKind.APPLY: "Painting",
    TaskKind.SELECTION: "Making the selection",
    TaskKind.PICK: "Studying the picture",
    TaskKind.FULL_SIZE: "Painting at full size",
}
DOCUMENT_TASKS = (
    TaskKind.PICK,
    TaskKind.PREVIEW,
    TaskKind.SELECTION,
    TaskKind.FULL_SIZE,
    TaskKind.RANKING,
    TaskKind.THUMBNAILS,
)


class PluginController:
    """Owns the preferences, the connection, the active document, the style, the tasks and the message.

    `previewer`, `picker`, `applier`, `faces`, `editor` and `gallery` each own the state of one feature, and
    only they assign to it. Call every method from the editor's UI thread.
    """

    def __init__(
        self,
        editor_name: str,
        get_active_document: Callable[[], Document | None],
        *,
        autosave: bool = True,
        can_preview: bool = True,
        connect: Callable[[str, str], Connection] = Connection,
        scheduler: Scheduler | None = None,
    ) -> None:
        """`editor_name` names the preferences file.

        A dialog that only selects passes `can_preview=False`. `connect` receives the server's URL and token.
        """
        self._editor_name, self._get_active_document, self._autosave = (
            editor_name,
            get_active_document,
            autosave,
        )
        self._connect, self._scheduler = connect, scheduler or Scheduler()
        self.preferences, self._preferences_warning = Preferences.load(editor_name)
        self._saved_preferences = self.preferences
        self.connection = connect(self.preferences.server_url, self.preferences.server_token)
        self.style_override: EmbeddedStyle | Source | None = None  # of `preferences.style`
        self.catalog = StyleCatalog()
        self.inputs = InputCache()
        self.previewer = PreviewController(self, can_preview)
        self.picker = PickController(self)
        self.applier = ApplyController(self)
        self.faces = FaceController(self)
        self.editor = EditController(self)
        self.gallery = GalleryController(self)
        self.thumbnails = ThumbnailRenderer(self)
        self.tasks: dict[TaskKind, Task] = {}
        self.message = ""
        self.error: ScumbleError | None = None  # the latest failure; starting a task clears it
        self.request_tick: Callable[[], None] = lambda: None  # the editor sets it, to start tasks at once
        self.document: Document | None = None
        self._document_key: Hashable = None
        self.next_poll_time = self._next_check_time = 0.0

    @property
    def has_document(self) -> bool:
        return self.document is not None

    @property
    def is_changing_document(self) -> bool:
        return bool(self.tasks.keys() & {TaskKind.APPLY, TaskKind.SELECTION})

    @property
    def is_in_click_mode(self) -> bool:
        """Whether clicks on the image belong to the plugin."""
        return self.picker.is_enabled or self.faces.is_enabled

    @property
    def click_help(self) -> str:
        """What a click does now, or "" outside pick mode and face mode."""
        return FACE_HELP_TEXT if self.faces.is_enabled else PICK_HELP_TEXT if self.picker.is_enabled else ""

    @property
    def has_runnable_task(self) -> bool:
        """False while all tasks are waiting, when fast ticks would only take CPU time from the server."""
        return any(not task.is_waiting for task in self.tasks.values())

    @property
    def style(self) -> StyleInput:
        style = self.preferences.style
        return self.style_override or (Path(style) if style in self.preferences.style_files else style)

    @property
    def style_name(self) -> str:
        return get_style_name(self.style)

    @property
    def preset(self) -> Preset:
        return Preset(self.style, self.preferences.options)

    @property
    def render_inputs(self) -> RenderInputs:
        return RenderInputs(
            *self.preset,
            self.preferences.edge,
            self.picker.region,
            self.editor.strength_map,
            self.faces.clicks,
        )

    @property
    def auto_values(self) -> dict[str, float | None]:
        """The value in use for each option that is "auto", or None while it is unknown."""
        options, document = self.preferences.options, self.document
        values = {
            "style_size": self.catalog.best_sizes.get(self.style),
            "stroke_scale": options.get_stroke_scale(document.canvas.area) if document else None,
        }
        return {name: value for name, value in values.items() if getattr(options, name) == AUTO}

    @property
    def activity(self) -> tuple[str, float] | None:
        """The label and the progress, in [0, 1], of the task that the progress bar shows."""
        for kind, label in ACTIVITY_LABELS.items():
            if kind in self.tasks:
                return label, self.tasks[kind].progress
        return None

    @property
    def display_state(self) -> list[Any]:
        """Every value that a panel displays. The panel redraws when this changes."""
        return [
            self.preferences,
            self.gallery.tab,
            self.gallery.tiles,
            self.style_override,
            self.auto_values,
            self.editor.status_text,
            self.editor.strength_map,
            self.applier.question,
            self.previewer.is_draft,
            self.previewer.is_enabled,
            self.previewer.hint,
            self.picker.region,
            self.picker.is_enabled,
            self.faces.is_enabled,
            self.has_document,
            self.message,
            self.activity,
            self.connection.status,
        ]

    def set_preference(self, name: str, value: Any) -> None:
        """Set a preference or an option, and preview the result unless only the gallery's order changed."""
        self.sync_source()  # first, because a change of the active layer may restore other settings
        self.preferences = self.preferences.replace_value(name, value)
        if name == "style":
            self.style_override = None
        if name != "best_first":
            self.previewer.set_enabled(True)

    def set_server_preference(self, name: str, text: str) -> None:
        """Set `server_url` or `server_token`, and reconnect if the value changed."""
        if text != getattr(self.preferences, name):
            self.preferences = self.preferences.replace_value(name, text)
            self.connection = self._connect(self.preferences.server_url, self.preferences.server_token)
            self._restart_server_tasks()

    def save_preferences(self) -> None:
        if self._saved_preferences != self.preferences:
            self._saved_preferences = self.preferences
            try:
                self.preferences.save(self._editor_name)
            except OSError as error:
                self.message = f"The settings could not be saved: {error.strerror}."

    def use_file_as_style(self, path: str) -> None:
        paths = tuple(dict.fromkeys((*self.preferences.style_files, path)))
        self.preferences = self.preferences.replace_value("style_files", paths)
        self.set_preference("style", path)

    def remove_style_file(self, path: str) -> None:
        """Remove `path` from the gallery, if it is there, and return to the default style."""
        if path in self.preferences.style_files:
            paths = tuple(other for other in self.preferences.style_files if other != path)
            self.preferences = self.preferences.replace_value("style_files", paths)
            self.set_preference("style", Preferences.style)

    def use_preset(self, preset: Preset) -> None:
        self.sync_source()  # first, because a change of the active layer may restore other settings
        self.preferences, style = replace(self.preferences, options=preset.options), preset.style
        if isinstance(style, Path):
            self.use_file_as_style(str(style))
        elif isinstance(style, str):
            self.set_preference("style", style)
        else:
            self.style_override = style
            self.previewer.set_enabled(True)

    def use_layer_as_style(self, layer: Source) -> None:
        self.use_preset(Preset(layer, self.preferences.options))

    def use_clipboard_as_style(self, pixels: Pixels | None) -> None:
        """`pixels` is u8 RGBA of at most `compute_style_size`, or None if the clipboard holds no image."""
        if pixels is None:
            self.message = "The clipboard holds no picture. Copy one first."
        else:
            self.use_preset(Preset(EmbeddedStyle("Clipboard", Upload(pixels)), self.preferences.options))

    def use_selection_as_style(self, source: Source, name: str) -> None:
        """Use what is now selected in `source`, which may be of any document. The selection is copied."""

        def copy_selection() -> Steps[None]:
            if (bounds := source.get_selection_bounds()) is None:
                raise InputError("empty_mask", f"Nothing is selected in {name}.")
            style = EmbeddedStyle(name, Upload((yield from read_style(source, bounds))))
            self.use_preset(Preset(style, self.preferences.options))

        self.start_task(TaskKind.STYLE_SELECTION, copy_selection(), source)

    def restore_settings(self, preferences: Preferences, style: EmbeddedStyle | Source | None) -> None:
        """Set the controls without previewing the change."""
        self.preferences, self.style_override = preferences, style
        self.catalog.release_styles()

    def leave_click_mode(self) -> None:
        self.picker.set_enabled(False)
        self.faces.set_enabled(False)

    def hide_panel(self) -> None:
        """Remove everything that the plugin draws on the canvas, because its controls are gone."""
        self.leave_click_mode()
        self.previewer.set_enabled(False)
        if not self.picker.region.load_stored:
            self.picker.clear_picks()

    def get_input_signature(self, source: Source) -> Hashable:
        """Return a value that changes when `source`, the selection or the strength map is edited."""
        strength_map = self.editor.strength_map
        map_signature = (strength_map.layer_id, strength_map.get_signature()) if strength_map else None
        return source.get_signature(), map_signature

    def load_styles(self) -> None:
        """Fill the catalog. The first call also shows any warning about the preferences file."""
        self.message, self._preferences_warning = self._preferences_warning, ""
        self.start_task(TaskKind.STYLES, self.catalog.load_styles())

    def cancel(self) -> None:
        """Cancel every task that has a progress bar. Cancelling a pick also discards the picks."""
        if TaskKind.PICK in self.tasks:
            self.picker.reset()
        self.cancel_tasks(*ACTIVITY_LABELS)

    def tick(self) -> None:
        """Poll the document and the server when they are due, and advance each task by one step."""
        now = self._scheduler.get_time()
        if now > self.next_poll_time:
            self.next_poll_time = now + DOCUMENT_POLL_SECONDS
            self._poll_document()
            if self._autosave:
                self.save_preferences()
        self._poll_server(now)
        for kind, task in list(self.tasks.items()):
            try:
                task.advance()
            except ScumbleError as error:
                if kind is not TaskKind.THUMBNAILS or error.code != "closed":  # nobody asked for those
                    self.error, self.message = error, error.message
                if kind is TaskKind.PREVIEW:
                    self.previewer.discard_preview()
            finally:
                if task.is_finished and self.tasks.get(kind) is task:
                    del self.tasks[kind]

    def sync_source(self) -> Source | None:
        """Return the active source. If its document changed, first discard the previous one's state.

        Krita 6 runs its event loop during this call, so any method of the controller may be re-entered.
        """
        document = self.document = self._get_active_document()
        document_key = (document.key, document.canvas) if document else None
        if document_key != self._document_key:
            # Apply continues, and adds its layer to the document in which it started.
            self.cancel_tasks(*DOCUMENT_TASKS)
            self._document_key, self.inputs, self.message = document_key, InputCache(), ""
            self.thumbnails = ThumbnailRenderer(self)
            self.catalog.release_styles()
            self.editor.reset()
            self.picker.reset()
            self.faces.reset()
            self.previewer.reset()
            self.gallery.switch_document(document)
        return self.editor.resolve_source(document) if document else None

    def is_in_active_document(self, source: Source) -> bool:
        return self._document_key == (source.document_key, source.canvas)

    def start_task(self, kind: TaskKind, steps: Steps[None], source: Source | None = None) -> None:
        """Replace the task of that `kind`. It fails with `closed` once `source` is no longer open."""

        def check_source() -> None:
            if source and not source.is_open():
                raise ScumbleError("closed", "The document was closed or resized, so the work was stopped.")

        self.cancel_tasks(kind, TaskKind.THUMBNAILS)
        self.error = self.error if kind is TaskKind.THUMBNAILS else None
        self.tasks[kind] = Task(steps, self.connection, self._scheduler, check_source)
        self.request_tick()

    def cancel_tasks(self, *kinds: TaskKind) -> None:
        for kind in self.tasks.keys() & set(kinds):
            self.tasks.pop(kind).cancel()

    @property
    def _has_server_failed(self) -> bool:
        error = self.error
        return error is not None and error.code != "closed" and not isinstance(error, InputError)

    def _poll_document(self) -> None:
        if not (source := self.sync_source()):
            return
        if TaskKind.APPLY not in self.tasks:
            self.previewer.restart_if_changed(source)
        if self.tasks:
            return
        if not self.error and (
            steps := self.catalog.plan_ranking(self.inputs, source, self.preferences, self.picker.region)
        ):
            self.start_task(TaskKind.RANKING, steps, source)
        # After a failure of the server, retrying would start it over and over.
        elif not self._has_server_failed and (steps := self.thumbnails.plan_update(source)):
            self.start_task(TaskKind.THUMBNAILS, steps, source)

    def _poll_server(self, now: float) -> None:
        is_searching = self.error is not None and self.error.code == "sandboxed"
        if is_searching and self.connection.client:
            self._restart_server_tasks()
        interval = SERVER_SEARCH_SECONDS if is_searching else HEALTH_CHECK_SECONDS
        if now > self._next_check_time or (is_searching and now + interval < self._next_check_time):
            self._next_check_time = now + interval
            self._scheduler.submit(lambda: self.connection.check_health(search=is_searching))

    def _restart_server_tasks(self) -> None:
        self.error = None
        self.cancel_tasks(TaskKind.PREVIEW)
        self.previewer.restart()
        self.picker.set_enabled(self.picker.is_enabled)
        self.load_styles()
