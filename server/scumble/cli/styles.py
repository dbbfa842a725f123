"""The `scumble styles` command."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from scumble.core.progress import Progress
from scumble.io.styles import EXAMPLE_PHOTO, Style, list_styles
from scumble_client.errors import InputError
from scumble_client.paths import get_styles_directory
lazy from scumble.core.image import Image
lazy from scumble.io.images import check_image_output, read_image, write_image
lazy from scumble.ops.contact_sheet import CELL_SIDE, create_thumbnail, draw_contact_sheet
lazy from scumble.pipeline.stylizer import Stylizer

from .parameters import DeviceOption, JsonFlag, ModelOption
from .progress_bar import show_progress


def show_styles(
    sheet_path: Annotated[
        Path | None, typer.Option("--sheet", metavar="FILE", help="Draw each style's effect on a photo.")
    ] = None,
    photo_path: Annotated[
        Path, typer.Option("--photo", metavar="FILE", help="The photo for --sheet.", show_default=False)
    ] = EXAMPLE_PHOTO,
    as_json: JsonFlag = False,
    model: ModelOption = None,
    device: DeviceOption = "auto",
) -> None:
    """List the built-in styles and those in your styles directory."""
    styles = list(list_styles().values())
    if sheet_path:
        write_sheet(styles, photo_path, sheet_path, model, device)
    if as_json:
        entries = [{**style._asdict(), "path": str(style.path)} for style in styles]
        print(json.dumps({"styles": entries, "folder": str(get_styles_directory())}))
    else:
        print(*(style.name for style in styles), sep="\n")
        print(f"Add your own by putting images in {get_styles_directory()}", file=sys.stderr)


def write_sheet(
    styles: list[Style], photo_path: Path, sheet_path: Path, model: Path | None, device: str
) -> None:
    """Write a contact sheet of the photo in each style. An invalid style is reported and skipped."""
    check_image_output(sheet_path, [photo_path, *(style.path for style in styles)])
    content = Image(create_thumbnail(read_image(photo_path, "photo"), 2 * CELL_SIDE))
    stylizer = Stylizer(model, device)

    def generate_entries(progress: Progress) -> Iterator[tuple[str, Image, Image]]:
        for index, style in enumerate(styles):
            progress(index / len(styles))
            try:
                style_image = read_image(style.path, "style")
                result = stylizer.stylize(content.pixels, style_image.srgb)
            except InputError as error:
                print(f"Skipped {style.name}: {error}", file=sys.stderr)
            else:
                yield style.name, style_image, Image(result.image)

    with show_progress("Painting") as progress:
        write_image(sheet_path, Image(draw_contact_sheet(generate_entries(progress))))
