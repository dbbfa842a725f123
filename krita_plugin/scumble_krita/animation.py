"""Limiting a result to the frames on which its source is unchanged."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from krita import Krita

from scumble_client.geometry import Bounds

from .nodes import to_xywh
from .pixels import ColorSpace, close_copy

DOCUMENT_XML = """<!DOCTYPE DOC>
<DOC syntaxVersion="2">
<IMAGE name="blank" mime="application/x-kra" width="1" height="1" colorspacename="RGBA">
<layers><layer nodetype="paintlayer" name="layer" filename="layer" keyframes="layer.keyframes.xml" x="0" y="0"
visible="1" opacity="255" compositeop="normal" colorspacename="RGBA"/></layers></IMAGE></DOC>"""
ZERO_OFFSET_XML = '<offset type="point" x="0" y="0"/>'
BLANK_TILES = "VERSION 2\nTILEWIDTH 64\nTILEHEIGHT 64\nPIXELSIZE 4\nDATA 0\n"


class FrameSpan(NamedTuple):
    start: int = 0
    end: int | None = None  # exclusive; None if the frame is held until the animation ends

    @classmethod
    def from_nodes(cls, document: Any, nodes: Iterable[Any], time: int) -> "FrameSpan":
        """Return the span around `time` in which none of `nodes` has another keyframe."""
        keyframes = list_keyframes(document, nodes)
        start = max((keyframe for keyframe in keyframes if keyframe <= time), default=0)
        return cls(start, min((keyframe for keyframe in keyframes if keyframe > time), default=None))


def list_keyframes(document: Any, nodes: Iterable[Any]) -> list[int]:
    animated_nodes = [node for node in nodes if node.animated()]
    times = range(document.animationLength() + 1 if animated_nodes else 0)
    return [time for time in times if any(node.hasKeyframeAtTime(time) for node in animated_nodes)]


def write_blank_animation(path: str, times: Iterable[int]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/x-krita")
        archive.writestr("maindoc.xml", DOCUMENT_XML)
        keyframes = ""
        for time in times:
            keyframes += f'<keyframe time="{time}" frame="layer.f{time}">{ZERO_OFFSET_XML}</keyframe>'
            archive.writestr(f"blank/layers/layer.f{time}", BLANK_TILES)
            archive.writestr(f"blank/layers/layer.f{time}.defaultpixel", bytes(4))
        channel = f'<keyframes><channel name="content">{keyframes}</channel></keyframes>'
        archive.writestr("blank/layers/layer.keyframes.xml", channel)


@contextmanager
def open_blank_animation(times: Iterable[int]) -> Iterator[Any]:
    """Yield a scratch document whose only layer has a blank keyframe at each of `times`.

    It comes from a file, because `importAnimation`, the only call that creates keyframes, can crash Krita 6.
    """
    krita = Krita.instance()
    was_batch_mode = krita.batchmode()
    krita.setBatchmode(True)  # or a dialog reports that the file has no profile
    try:
        with tempfile.TemporaryDirectory() as directory:
            write_blank_animation(f"{directory}/blank.kra", times)
            scratch = krita.openDocument(f"{directory}/blank.kra")
    finally:
        krita.setBatchmode(was_batch_mode)
    try:
        yield scratch
    finally:
        close_copy(scratch)


def limit_to_span(node: Any, bounds: Bounds, span: FrameSpan) -> Any:
    """Return a detached layer that has `bounds` of the still `node` during `span`, and is otherwise blank."""
    with open_blank_animation(sorted({0, span.start, span.end or 0})) as scratch:
        animated_node = scratch.topLevelNodes()[0]
        animated_node.setColorSpace(*ColorSpace.from_node(node))
        scratch.setCurrentTime(span.start)
        scratch.waitForDone()
        animated_node.setPixelData(node.pixelData(*to_xywh(bounds)), *to_xywh(bounds))
        return animated_node.duplicate()
