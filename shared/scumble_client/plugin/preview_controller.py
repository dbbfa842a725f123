"""When previews are rendered: a draft after each change, then a sharp one once the changes stop."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ..geometry import Bounds
from ..hints import Hint, summarize_hint
from .layers import render_layer
from .previews import render_preview
from .source import Preview, Source
from .tasks import Delay, Steps, TaskKind

if TYPE_CHECKING:
    from .controller import PluginController

SHARP_DELAY_SECONDS = 0.15  # so that only drafts are rendered while a slider is dragged


class PreviewController:
    """Owns the preview and its hint, and runs the `PREVIEW` and `FULL_SIZE` tasks."""

    def __init__(self, controller: PluginController, is_available: bool) -> None:
        self._controller, self.is_available = controller, is_available
        self.is_enabled = False
        self.preview: Preview | None = None
        self.hint: Hint | None = None  # of the latest sharp preview
        self.source_signature: Hashable = None  # when the preview was last requested
        self._is_full_size = False
        self._is_stale = self._is_drafting = False

    @property
    def hint_text(self) -> str:
        return summarize_hint(self.hint) if self.hint else ""

    @property
    def hinted_change(self) -> dict[str, Any]:
        """The option values that the hint's first advice proposes. It may be empty."""
        return self.hint["advice"][0]["change"] if self.hint and self.hint["advice"] else {}

    @property
    def is_draft(self) -> bool:
        return bool(self.preview and not self.preview.is_sharp)

    def set_enabled(self, enabled: bool) -> None:
        """Hide the preview, or render a new one from the current state."""
        controller = self._controller
        source = controller.sync_source()  # first, because a change of document calls `reset`
        self.is_enabled = self._is_stale = enabled and self.is_available
        controller.cancel_tasks(TaskKind.FULL_SIZE)
        self.hint = None
        if not self.is_enabled:
            controller.cancel_tasks(TaskKind.PREVIEW)
            self.preview = None
        elif source:
            controller.message, self.source_signature = "", self._get_signature(source)
            # A running draft may finish: cancelling each one would show nothing while a slider moves.
            if not (self._is_drafting and TaskKind.PREVIEW in controller.tasks):
                controller.start_task(TaskKind.PREVIEW, self._render_until_current(), source)

    def toggle(self) -> None:
        self.set_enabled(not self.is_enabled)

    def restart(self) -> None:
        """Render a new preview if previews are enabled."""
        self.set_enabled(self.is_enabled)

    def restart_if_changed(self, source: Source) -> None:
        if self.is_enabled and self._get_signature(source) != self.source_signature:
            message = self._controller.message if self._controller.error is None else ""
            self.set_enabled(True)
            self._controller.message = message

    def set_full_size(self, enabled: bool) -> None:
        """Set whether each sharp preview is followed by the layer that Apply would add."""
        controller = self._controller
        self._is_full_size = enabled
        controller.cancel_tasks(TaskKind.FULL_SIZE)
        is_complete = self.preview and TaskKind.PREVIEW not in controller.tasks
        if enabled and is_complete and (source := controller.sync_source()):
            controller.start_task(TaskKind.FULL_SIZE, self._render_full_size(source), source)

    def follow_hint(self) -> None:
        for name, value in self.hinted_change.items():
            self._controller.set_preference(name, value)

    def discard_preview(self) -> None:
        self.preview = None

    def reset(self) -> None:
        """Disable previews and discard the result, without cancelling tasks."""
        self.is_enabled, self.preview, self.hint = False, None, None

    def _get_signature(self, source: Source) -> Hashable:
        return self._controller.get_input_signature(source), source.get_composite_signature()

    def _render_until_current(self) -> Steps[None]:
        controller = self._controller
        while self._is_stale:
            # Set before `sync_source`, in which Krita 6 runs the event loop, or a change made there is lost.
            self._is_stale, self._is_drafting = False, True
            if not (source := controller.sync_source()):
                return
            yield from self._render(source, sharp=False)
            self._is_drafting = False
            if not self._is_stale:
                yield Delay(SHARP_DELAY_SECONDS)
                yield from self._render(source, sharp=True)
                if self._is_full_size:
                    controller.start_task(TaskKind.FULL_SIZE, self._render_full_size(source), source)

    def _render(self, source: Source, sharp: bool) -> Steps[None]:
        controller, preset = self._controller, self._controller.preset
        needs_hint = sharp and controller.preferences.hints
        preview = yield from render_preview(
            controller.inputs, controller.catalog, source, controller.render_inputs, sharp, needs_hint
        )
        self.preview = yield from source.composite_preview(preview, controller.editor.replaced)
        self.hint = preview.hint
        if sharp:
            controller.gallery.add_try(preset)

    def _render_full_size(self, source: Source) -> Steps[None]:
        controller = self._controller
        layer, faces, region, _ = yield from render_layer(
            controller.inputs, source, controller.render_inputs, full_depth=False
        )
        bounds = Bounds.from_size(layer.pixels.width, layer.pixels.height, *layer.offset)
        preview = Preview(layer, bounds, is_sharp=True, is_translucent=region.is_translucent, faces=faces)
        self.preview = yield from source.composite_preview(preview, controller.editor.replaced)
