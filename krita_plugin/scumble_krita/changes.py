"""Detecting edits to a document, for which Krita has no signal, and waiting for them to finish."""

from dataclasses import dataclass, field
from typing import Any

from krita import Krita

from scumble_client.plugin.tasks import Delay, Steps

from .nodes import get_id
from .qt import QtWidgets

POLL_SECONDS, MAX_POLL_COUNT = 0.01, 100


@dataclass(frozen=True)
class DocumentKey:
    """Equal only for the same open document. UUIDs do not identify one, because its copies share them."""

    document: Any = field(hash=False)  # Krita's wrappers compare the underlying documents, but are unhashable


def is_document_open(document: Any) -> bool:
    return any(document == other for other in Krita.instance().documents())


def get_undo_index() -> int:
    """Return the history docker's current row, which every edit changes until the history is full."""
    docker = next((item for item in Krita.instance().dockers() if item.objectName() == "History"), None)
    view = docker.findChild(QtWidgets.QListView) if docker else None
    return view.currentIndex().row() if view else 0


class EditCounter:
    """Counts edits, except those to the strength map, which must not evict the cached source."""

    def __init__(self) -> None:
        self.strength_map_id = ""
        self._count = self._undo_index = 0

    def get_count(self, document: Any) -> int:
        if (undo_index := get_undo_index()) != self._undo_index:
            node, self._undo_index = document.activeNode(), undo_index
            self._count += node is None or get_id(node) != self.strength_map_id
        return self._count


EDIT_COUNTER = EditCounter()


def wait_until_idle(document: Any) -> Steps[None]:
    """Wait for pending updates, up to a timeout, because the Move tool keeps its stroke open.

    `waitForDone` would end the user's stroke, and block the window.
    """
    for _ in range(MAX_POLL_COUNT):
        if document.tryBarrierLock():
            document.unlock()
            return
        yield Delay(POLL_SECONDS)
