"""The `scumble advise` command."""

import json
from typing import Annotated

import typer

from scumble_client.options import DEFAULT_SELECTION_MODEL
from scumble_client.spec import SelectionSpec
lazy from scumble.analysis import ranking
lazy from scumble.io.images import read_image

from .flag_groups import expand_flag_groups
from .parameters import DeviceOption, ImageArgument, JsonFlag, SelectionModelOption
from .selection_flags import build_selection, compute_mask


@expand_flag_groups(selection=build_selection)
def rank_styles(
    image_path: ImageArgument,
    styles: Annotated[
        list[str] | None,
        typer.Option("--style", metavar="FILE_OR_NAME", help="A style to rank. By default, all are ranked."),
    ] = None,
    *,
    selection: SelectionSpec,
    as_json: JsonFlag = False,
    sam_model: SelectionModelOption = DEFAULT_SELECTION_MODEL,
    device: DeviceOption = "auto",
) -> None:
    """Rank styles for an image or a region, with each one's best size and predicted rating, 1 to 10."""
    image = read_image(image_path, "image")
    ratings = ranking.advise(image.srgb, styles or (), compute_mask(image, selection, sam_model, device))
    if as_json:
        print(json.dumps({"styles": ratings}))
    else:
        print(
            "Rating  Size  Style",
            *map("{rating:6.1f}  {style_size:4}  {style}".format_map, ratings),
            sep="\n",
        )
