"""Selecting objects by clicking on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..client import SelectResponse
from ..errors import ScumbleError
from ..picks import Pick
from . import gestures
from .raw_pixels import invert_mask
from .selection import Region
from .source import Source
from .tasks import ServerCall, Steps, TaskKind

if TYPE_CHECKING:
    from .controller import PluginController


class PickController:
    """Owns the region and the mask of its picks, and runs the `PICK` and `SELECTION` tasks."""

    def __init__(self, controller: PluginController) -> None:
        self._controller = controller
        self.is_enabled = False  # pick mode, in which clicks edit `picks`
        self.region = Region()
        self.picked: SelectResponse | None = (
            None  # the downscaled mask of the latest valid picks, as inverted
        )
        self._applied_region = Region()

    @property
    def picks(self) -> tuple[Pick, ...]:
        return self.region.picks

    @property
    def has_shapes(self) -> bool:
        return bool(self.picks and not self.picks[-1].target)

    @property
    def can_clear(self) -> bool:
        return self.region != Region()

    def set_enabled(self, enabled: bool) -> None:
        """Enter pick mode and have the server encode the image, or leave it and keep the picks."""
        controller = self._controller
        source = controller.sync_source() if enabled else None
        self.is_enabled = source is not None
        if source:
            controller.faces.set_enabled(False)
            controller.message = ""
            controller.start_task(TaskKind.PICK, self._segment(source, self.region), source)
        elif not self.picks:
            controller.cancel_tasks(TaskKind.PICK)

    def toggle(self) -> None:
        self.set_enabled(not self.is_enabled)

    def add_gesture(self, gesture: gestures.Gesture, coordinates: tuple[float, ...]) -> None:
        """Enter pick mode, and apply a click at (x, y) or a box (x0, y0, x1, y1), in canvas pixels.

        Face mode takes the click instead. After a target, a plain click corrects it: it removes a selected
        object, and adds any other.
        """
        if self._controller.faces.is_enabled:
            self._controller.faces.add_click(*gestures.get_center(coordinates))
            return
        self.is_enabled = True
        if gesture == "new" and self.picks and self.picks[0].target:
            gesture = "subtract" if self._is_picked(*gestures.get_center(coordinates)) else "join"
        try:
            self.set_picks(gestures.apply_gesture(self.picks, gesture, coordinates))
        except ScumbleError as error:
            self._controller.message = error.message

    def pick_target(self, target: str) -> None:
        """Replace the region with a named one, such as "sky". If none is found, the region stays."""
        self._controller.sync_source()  # first, because a change of document calls `reset`
        self._set_region(Region((Pick(target=target),)))

    def cycle_shape(self) -> None:
        if self.has_shapes:
            self.set_picks(gestures.cycle_last_choice(self.picks, self.picked.choices if self.picked else []))

    def set_picks(self, picks: tuple[Pick, ...]) -> None:
        """Segment and preview `picks`. If that fails, the previous picks are restored."""
        self._controller.sync_source()  # first, because a change of document calls `reset`
        self._set_region(Region(picks, bool(picks) and self.region.is_inverted))

    def set_inverted(self, is_inverted: bool) -> None:
        """Invert the region. Right after Apply, with nothing selected, that is the region just applied."""
        source = self._controller.sync_source()
        has_region = self.can_clear or not source or source.get_selection_bounds() is not None
        if is_inverted and not has_region and self._applied_region.picks:
            self._set_region(self._applied_region._replace(is_inverted=not self._applied_region.is_inverted))
        else:
            self._set_region(self.region._replace(is_inverted=is_inverted))

    def toggle_inverted(self) -> None:
        self.set_inverted(not self.region.is_inverted)

    def clear_picks(self) -> None:
        self.set_picks(())

    def set_scripted_picks(self, picks: tuple[Pick, ...]) -> None:
        """Set `picks` without segmenting or previewing them."""
        self._controller.sync_source()  # or the first later call would discard them
        self.region = Region(picks)

    def make_selection(self) -> None:
        """Pass the full-size mask to `Source.set_selection`, then discard the picks."""
        controller = self._controller
        if self.picks and (source := controller.sync_source()):
            controller.cancel_tasks(TaskKind.PICK)
            controller.start_task(TaskKind.SELECTION, self._set_selection(source), source)

    def finish_region(self) -> None:
        """Discard the region after Apply, but remember it for `set_inverted`."""
        region = self.region
        self._controller.cancel_tasks(TaskKind.PICK)
        self.reset()
        self._applied_region = region

    def reset(self, region: Region | None = None) -> None:
        """Leave pick mode and replace the region, without cancelling tasks."""
        self.is_enabled, self.picked = False, None
        self.region, self._applied_region = region or Region(), Region()

    def _set_region(self, region: Region) -> None:
        controller, previous_region = self._controller, self.region
        controller.cancel_tasks(TaskKind.PICK, TaskKind.PREVIEW, TaskKind.FULL_SIZE)
        self.region, controller.message = region, ""
        if (source := controller.sync_source()) and region.picks and not region.load_stored:
            controller.start_task(TaskKind.PICK, self._segment(source, previous_region), source)
        else:
            self.picked = None
            # Changing a stored region, or leaving it, changes what Apply would give.
            is_changed = region.is_inverted or previous_region.load_stored is not None
            controller.previewer.set_enabled(controller.previewer.is_enabled or is_changed)

    def _is_picked(self, x: float, y: float) -> bool:
        """Return whether the picks, before inversion, select a point of the canvas."""
        if not (self.picked and (document := self._controller.document)):
            return False
        mask, canvas = self.picked.mask, document.canvas
        column = min(max(int(x * mask.width / canvas.width), 0), mask.width - 1)
        row = min(max(int(y * mask.height / canvas.height), 0), mask.height - 1)
        return (mask.data[row * mask.width + column] > 127) != self.region.is_inverted

    def _get_picked(self, source: Source, full_size: bool = False) -> Steps[SelectResponse]:
        picks, is_inverted, _ = self.region
        picked = yield from self._controller.inputs.get_picked(source, picks, full_size)
        return picked._replace(mask=invert_mask(picked.mask)) if is_inverted else picked

    def _segment(self, source: Source, previous_region: Region) -> Steps[None]:
        controller = self._controller
        if not self.picks:
            image = yield from controller.inputs.get_full_image(source)
            yield ServerCall(lambda client, job_id: client.prepare(image, job_id))
            return
        try:
            self.picked = yield from self._get_picked(source)
        except ScumbleError:
            self.region = previous_region  # one invalid click must not discard the earlier ones
            raise
        controller.previewer.set_enabled(True)

    def _set_selection(self, source: Source) -> Steps[None]:
        picked = yield from self._get_picked(source, full_size=True)
        source.set_selection(picked.mask)
        self.reset()
