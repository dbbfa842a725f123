"""The flags that select a part of an image, and the mask that they describe."""

from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np

from scumble.pipeline.regions import create_local_select, resolve_mask
from scumble_client.options import INVERT, Edge
from scumble_client.picks import CHOICE, Pick, parse_pick_flags
from scumble_client.spec import SelectionSpec
from scumble_client.targets import parse_target
lazy from scumble.core.image import Image

from .flag_groups import create_option_flags, expand_flag_groups
from .progress_bar import show_progress

PICK_METAVAR = "X,Y|X0,Y0,X1,Y1|NAME"
TARGET_HELP = "Select without a click: subject, background, sky, person, face, or an object such as dog."
InvertFlag = Annotated[bool, typer.Option("--invert", help=INVERT.help)]
MaskOption = Annotated[Path | None, typer.Option(metavar="FILE", help="White is repainted, black is kept.")]


def build_picks(
    target: Annotated[str | None, typer.Option(metavar="NAME", help=TARGET_HELP)] = None,
    click: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="A point on the object. Repeat it to refine.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="A point outside the object.")
    ] = None,
    box: Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="A box around the object.")] = None,
    choice: Annotated[str, typer.Option(metavar="|".join(CHOICE.choices), help=CHOICE.help)] = "best",
    add: Annotated[list[str] | None, typer.Option(metavar=PICK_METAVAR, help="An object to add.")] = None,
    subtract: Annotated[
        list[str] | None, typer.Option(metavar=PICK_METAVAR, help="An object to subtract.")
    ] = None,
) -> list[Pick]:
    # An empty --target, such as an unset shell variable, must not select the whole image.
    target_name = "" if target is None else parse_target(target)
    return parse_pick_flags(click or [], exclude or [], box, choice, add or [], subtract or [], target_name)


@expand_flag_groups(picks=build_picks, edge=create_option_flags(Edge))
def build_selection(
    *, mask: MaskOption = None, picks: list[Pick], invert: InvertFlag = False, edge: Edge
) -> SelectionSpec:
    return SelectionSpec(mask, tuple(picks), invert, edge)


def compute_mask(image: Image, selection: SelectionSpec, sam_model: str, device: str) -> np.ndarray | None:
    """Return the HxW mask of `selection`, or None for the whole image, and show progress meanwhile."""
    with show_progress("Selecting") as progress:
        return resolve_mask(image, selection, create_local_select(sam_model, device, progress))
