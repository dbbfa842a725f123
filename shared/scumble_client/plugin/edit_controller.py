"""Which layer is the source, and editing a result layer again."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..errors import InputError
from ..options import Edge
from .preferences import Preferences
from .raw_pixels import invert_mask, pad_mask
from .records import Record
from .selection import Region, Selection
from .source import ALL_LAYERS_ID, Document, Result, Source, StrengthMap
from .styles import EmbeddedStyle
from .tasks import Steps, TaskKind

if TYPE_CHECKING:
    from .controller import PluginController


class Edit(NamedTuple):
    result: Result
    record: Record
    previous_preferences: Preferences  # these two return when another layer becomes active
    previous_style: EmbeddedStyle | Source | None


def restore_region(record: Record) -> Region:
    def load_selection() -> Steps[Selection]:
        yield None
        if record.mask is None:
            return Selection(None)
        mask = pad_mask(record.mask, record.mask_offset, record.canvas)
        return Selection.from_mask(invert_mask(mask) if selection.invert else mask)

    selection = record.spec.selection
    return Region(selection.picks, selection.invert, load_selection)


def derive_region(result: Result) -> Region:
    """Return what `result` covers now, for when its stored mask no longer aligns with the canvas."""

    def load_selection() -> Steps[Selection]:
        return Selection.from_mask((yield from result.read_coverage()))

    return Region(load_stored=load_selection)


class EditController:
    """Owns the edit of the active result layer, and the strength map."""

    def __init__(self, controller: PluginController) -> None:
        self._controller = controller
        self.is_enabled = True  # a script passes every value, and gets the layer that it names as the source
        self.edit: Edit | None = None
        self.strength_map: StrengthMap | None = None
        self._layer_id = ALL_LAYERS_ID  # the active layer, or the one before it while the map is painted
        self._result_id: str | None = None

    @property
    def replaced(self) -> Result | None:
        """The layer that Apply would replace."""
        return self.edit.result if self.edit and self.edit.result.get_bounds().area else None

    @property
    def status_text(self) -> str:
        return f"Editing “{self.edit.result.name}”. Apply replaces it." if self.edit else ""

    def resolve_source(self, document: Document) -> Source | None:
        """Return the source for the active layer. Start or end an edit if that layer changed."""
        controller, active_id = self._controller, document.get_active_id()
        if self.strength_map and not self.strength_map.is_open():
            self.strength_map = None
        if not (self.strength_map and active_id == self.strength_map.layer_id):
            self._layer_id = active_id
        result = document.find_result(self._layer_id) if self.is_enabled else None
        result_id = result.layer_id if result else None
        # An editor activates a new layer before Apply returns to the source.
        if result_id != self._result_id and not controller.applier.is_running:
            self._result_id = result_id
            self._end_edit()
            if result:
                self._start_edit(document, result)
        elif self.edit and result and result_id == self._result_id:
            self.edit = self.edit._replace(result=result)  # it may have been renamed
        layer_id = self.edit.record.source_id if self.edit else self._layer_id
        below = self.edit.result if self.edit else None
        source = document.find_source(ALL_LAYERS_ID if controller.preferences.all_layers else layer_id, below)
        return source or document.find_source(active_id)

    def set_strength_map(self, strength_map: StrengthMap | None) -> None:
        self._controller.sync_source()  # first, because a change of document calls `reset`
        self.strength_map = strength_map
        self._controller.previewer.set_enabled(True)

    def create_strength_map(self) -> None:
        if self._controller.sync_source() and (document := self._controller.document):
            self.strength_map = document.create_strength_map()
            self._controller.previewer.set_enabled(True)
            self._controller.message = "Paint black on the new layer to keep the picture, white to repaint."

    def list_strength_maps(self) -> list[StrengthMap]:
        document = self._controller.document if self._controller.sync_source() else None
        return document.list_strength_maps() if document else []

    def finish_apply(self) -> None:
        """Leave the strength map to its result, and have an edit restart from the active layer's record."""
        self.strength_map, self._result_id = None, "" if self.edit else None
        self._controller.next_poll_time = 0

    def reset(self) -> None:
        self._end_edit()
        self.strength_map, self._layer_id, self._result_id = None, ALL_LAYERS_ID, None

    def _start_edit(self, document: Document, result: Result) -> None:
        controller = self._controller
        try:
            record = Record.from_result(result)
        except InputError as error:
            controller.message = error.message
            return
        if not document.find_source(record.source_id, result):
            controller.message = "This result's source layer is gone, so it is treated as an ordinary layer."
            return
        self.edit = Edit(result, record, controller.preferences, controller.style_override)
        old, new = record.layer_bounds, result.get_bounds()
        is_translated = old != new and (old.width, old.height) == (new.width, new.height)
        is_aligned = record.canvas == document.canvas and not is_translated
        controller.restore_settings(
            replace(
                controller.preferences,
                options=record.spec.options,
                edge=record.spec.selection.edge if is_aligned else Edge(),
                all_layers=record.source_id == ALL_LAYERS_ID,
            ),
            record.style,
        )
        self._set_region(restore_region(record) if is_aligned else derive_region(result))
        controller.faces.reset(record.face_clicks if is_aligned else ())
        if record.strength_map_id:
            maps = document.list_strength_maps()
            self.strength_map = next((item for item in maps if item.layer_id == record.strength_map_id), None)
            if self.strength_map is None:
                controller.message = "This result's strength map is gone, so Apply would paint it evenly."

    def _end_edit(self) -> None:
        if edit := self.edit:
            controller, previous, self.edit = self._controller, edit.previous_preferences, None
            values = {name: getattr(previous, name) for name in ("options", "edge", "all_layers")}
            controller.restore_settings(replace(controller.preferences, **values), edit.previous_style)
            self._set_region(Region())

    def _set_region(self, region: Region) -> None:
        controller, self.strength_map = self._controller, None
        controller.cancel_tasks(TaskKind.PICK, TaskKind.PREVIEW, TaskKind.FULL_SIZE)
        controller.picker.reset(region)
        controller.faces.reset()
        controller.previewer.reset()
        controller.applier.dismiss_question()
        controller.message = ""
