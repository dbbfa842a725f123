"""The `scumble select` command."""

import json
import shutil
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from scumble_client.errors import InputError
from scumble_client.options import DEFAULT_SELECTION_MODEL, Edge
from scumble_client.paths import make_temporary_path
from scumble_client.picks import Pick
lazy from scumble.core.arrays import find_nonzero_bounds
lazy from scumble.core.image import Image
lazy from scumble.io.files import translate_write_errors
lazy from scumble.io.images import check_image_output, read_image, write_image
lazy from scumble.selection.export import export_objects
lazy from scumble.selection.selector import Selector

from .flag_groups import create_option_flags, expand_flag_groups
from .parameters import DeviceOption, ImageArgument, JsonFlag, SelectionModelOption
from .progress_bar import show_progress
from .selection_flags import InvertFlag, build_picks


@expand_flag_groups(picks=build_picks, edge=create_option_flags(Edge))
def select_mask(
    image_path: ImageArgument,
    output_path: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="MASK", help="The mask file; with --everything, a new directory."
        ),
    ],
    *,
    picks: list[Pick],
    invert: InvertFlag = False,
    edge: Edge,
    everything: Annotated[bool, typer.Option("--everything", help="Write a mask for every object.")] = False,
    as_json: JsonFlag = False,
    sam_model: SelectionModelOption = DEFAULT_SELECTION_MODEL,
    device: DeviceOption = "auto",
) -> None:
    """Create a mask from a target's name or a click. X and Y are pixels from the top left."""
    if everything == bool(picks) or (everything and (invert or edge != Edge())):
        raise InputError(
            "bad_option", "Give a --target, a --click or a --box, or else --everything on its own."
        )
    image = read_image(image_path, "image")
    if everything:
        selector = Selector(sam_model, device)
        write_object_masks(image, output_path, selector)
        report = json.loads((output_path / "objects.json").read_bytes())
    else:
        check_image_output(output_path, [image_path], side=max(image.pixels.shape[:2]))
        with show_progress("Selecting") as progress:
            selector = Selector(sam_model, device)
            result = selector.select(image.srgb, picks, progress=progress, invert=invert, **asdict(edge))
        write_image(output_path, Image(result.mask, resolution=image.resolution))
        report = {"bounds": find_nonzero_bounds(result.mask), "choices": result.choices}
    if as_json:
        print(json.dumps({"output": str(output_path), **report, "notes": selector.notes}))


def write_object_masks(image: Image, directory: Path, selector: Selector) -> None:
    """Write every object's mask to `directory`, which receives no file until all are computed.

    It must be new or empty, because masks from another run would be mistaken for this run's.
    """
    temporary_directory = make_temporary_path(directory.resolve())
    with translate_write_errors(directory), ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, temporary_directory, ignore_errors=True)
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise InputError(
                "bad_output", f"{directory} is in use; --output must be a new or empty directory."
            )
        temporary_directory.mkdir()
        with show_progress("Finding objects") as progress:
            files = export_objects(lambda callback: selector.prepare(image.srgb, progress=callback), progress)
            for name, content in files:
                (temporary_directory / name).write_bytes(content)
        directory.mkdir(exist_ok=True)
        for path in temporary_directory.iterdir():
            path.replace(directory / path.name)
