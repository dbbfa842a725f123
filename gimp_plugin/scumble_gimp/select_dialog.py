"""The dialog of Select > By Clicking."""

from functools import partial
from typing import Any

from scumble_client.plugin import panel

from .controls import ChoiceControl
from .preview_dialog import PreviewDialog
from .source import OPERATION
from .widgets import create_button_row, create_form


class SelectDialog(PreviewDialog):
    title = "Select by Clicking"
    has_selected = False

    def create_settings(self) -> list[Any]:
        labels = {operation: operation.title() for operation in OPERATION.choices}
        mode = ChoiceControl(labels, self.signals, partial(setattr, self.document.state, "operation"))
        mode.display_value("replace")
        form = create_form([(OPERATION.label, mode), self.create_control(panel.SOURCE_CONTROL)])
        return [form, create_button_row(*self.create_pick_buttons()), self.create_target_row()]

    def start_tasks(self) -> None:
        self.controller.picker.set_enabled(True)

    def can_commit(self) -> bool:
        return bool(self.controller.picker.picks)

    def commit(self, response: int) -> None:
        self.is_committing = True
        self.controller.picker.make_selection()

    def finish_commit(self) -> None:
        self.has_selected = self.controller.error is None and self.controller.has_document
        if self.has_selected:
            self.close_dialog()
