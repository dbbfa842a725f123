"""The interface between the pipeline and a style model."""

from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, Self

from torch import Tensor

from scumble.ops.style_detail import MatchField
from scumble.ops.tensors import MaskedTensor
from scumble.runtime.devices import RunContext
from scumble_client.geometry import Bounds


class Conditioning(NamedTuple):
    strength: Tensor  # 1x1x1x1, or 1x1xHxW with the content's size; in [0, 1]
    keep_colors: Tensor  # 1x1x1x1; 0 is the style's colors and 1 is the content's
    seed: int = 0
    is_draft: bool = False  # the model may exit early, with the same layout and less detail


class ModelOutput[ContentStatistics](NamedTuple):
    image: Tensor  # 1x3xHxW in about [0, 1], of the content's size
    statistics: ContentStatistics
    matches: MatchField | None = None  # lets a large canvas get detail from the style's file


class HasNbytes(Protocol):
    @property
    def nbytes(self) -> int: ...


class StyleModel[StyleEncoding: HasNbytes, ContentStatistics](Protocol):
    """An `nn.Module` that may be called from several threads at once. Both type parameters are opaque."""

    expected_files: ClassVar[str]  # for the error message about a directory that no model accepts
    name: str
    tile_side: int  # the largest tile that is efficient on a CPU

    @classmethod
    def load(cls, directory: Path) -> Self | None:
        """Return the model on the CPU, or None if `directory` holds none of this type."""

    def encode_style(self, style: MaskedTensor, context: RunContext) -> StyleEncoding:
        """Encode a style that is already resized and recolored. The pipeline caches the result."""

    def stylize(
        self,
        content: MaskedTensor,
        canvas: Bounds,
        style: StyleEncoding,
        conditioning: Conditioning,
        context: RunContext,
        statistics: ContentStatistics | None = None,
    ) -> ModelOutput[ContentStatistics]:
        """Return `content` in `style`.

        Pixels outside the content's mask must not influence the image, and their output is undefined.
        `canvas` contains `content.bounds`, at the same scale. `statistics` from an earlier call replaces the
        measurement of this content, which keeps a sequence of images consistent.
        """
