"""Apply: adding the result to the document as a layer, or replacing an earlier one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from ..client import Client
from ..spec import format_layer_name
from .layers import ADDING_RANGE, RenderInputs, render_layer
from .records import Record, embed_style
from .source import NewLayer, Result, Source
from .styles import get_style_name
from .tasks import ServerCall, Steps, TaskKind

if TYPE_CHECKING:
    from .controller import PluginController

# What to do with the result that is being edited. `ask` replaces it unless it has been painted on.
Resolution = Literal["ask", "replace", "keep"]
QUESTION = "This layer has been changed by hand. Replacing it discards those changes."


class ApplyController:
    """Runs the `APPLY` task, and owns its question and the set of result notes that have been shown."""

    def __init__(self, controller: PluginController) -> None:
        self._controller = controller
        self.question = ""  # answer it with `apply("replace")`, `apply("keep")` or `dismiss_question`
        self._shown_notes: set[str] = set()

    @property
    def is_running(self) -> bool:
        return TaskKind.APPLY in self._controller.tasks

    def apply(self, resolution: Resolution = "ask") -> None:
        """Start adding a layer, unless one is being added. Later changes of settings do not affect it."""
        controller = self._controller
        if self.is_running or not (source := controller.sync_source()):
            return
        replaced, edit = None if resolution == "keep" else controller.editor.replaced, controller.editor.edit
        checksum = replaced.compute_checksum() if replaced else ""
        is_modified = replaced and edit and checksum != edit.record.checksum
        self.question = QUESTION if is_modified and resolution == "ask" else ""
        if not self.question:
            controller.cancel_tasks(TaskKind.PREVIEW, TaskKind.FULL_SIZE)
            controller.message = ""
            controller.gallery.add_try(controller.preset)
            history = controller.gallery.history_text
            steps = self._add_layer(source, controller.render_inputs, replaced, checksum, history)
            controller.start_task(TaskKind.APPLY, steps, source)

    def dismiss_question(self) -> None:
        self.question = ""

    def _add_layer(
        self, source: Source, inputs: RenderInputs, replaced: Result | None, checksum: str, history: str
    ) -> Steps[None]:
        controller, spec = self._controller, inputs.spec
        layer, _, region, style = yield from render_layer(controller.inputs, source, inputs, full_depth=True)
        yield ADDING_RANGE
        mask = region.mask.content if region.mask else None
        assert not isinstance(mask, bytes)
        map_id, source_id = inputs.strength_map.layer_id if inputs.strength_map else None, source.layer_id
        name, canvas = get_style_name(inputs.style), source.canvas

        def create_serializer(client: Client, _job_id: str) -> Callable[[Result], str]:
            embedded = embed_style(client, name, style)
            return Record(
                spec, embedded, source_id, map_id, canvas, mask, region.bounds[:2], inputs.face_clicks
            ).create_serializer()

        serialize_record = yield ServerCall(create_serializer)
        if replaced and replaced.compute_checksum() != checksum:  # it was painted on during the job
            self.question = QUESTION
            return
        is_renamed = replaced and not replaced.name.startswith(format_layer_name(""))
        layer_name = replaced.name if replaced and is_renamed else spec.layer_name
        yield from source.add_layer(
            NewLayer(layer_name, layer, region.is_translucent, replaced, serialize_record, history, map_id)
        )
        controller.error = None  # another task may have failed meanwhile
        if controller.is_in_active_document(source):
            controller.picker.finish_region()
            controller.previewer.set_enabled(False)
            controller.faces.reset()
            controller.editor.finish_apply()
        # An unusable GPU adds the same note to every result.
        controller.message = " ".join(note for note in layer.notes if note not in self._shown_notes)
        self._shown_notes.update(layer.notes)
