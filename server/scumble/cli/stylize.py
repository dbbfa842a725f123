"""The `scumble stylize` command."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from scumble.io.styles import resolve_style_path
from scumble.pipeline.regions import create_local_select, resolve_regions
from scumble.runtime.memory import minimize_peak_memory
from scumble_client.hints import Hint, summarize_hint
from scumble_client.options import DEFAULT_SELECTION_MODEL, Options
from scumble_client.spec import LayerSpec, SelectionSpec
lazy from scumble.core.types import StylizeRequest
lazy from scumble.io.files import write_file
lazy from scumble.io.images import check_image_output, read_image
lazy from scumble.pipeline.document import Document
lazy from scumble.pipeline.stylizer import Stylizer

from .flag_groups import create_option_flags, expand_flag_groups, format_flag
from .parameters import (
    DeviceOption,
    ImageArgument,
    JsonFlag,
    LayerFlag,
    ModelOption,
    OutputOption,
    SelectionModelOption,
    StrengthMapOption,
    StyleOption,
)
from .progress_bar import show_progress
from .selection_flags import build_selection


@expand_flag_groups(selection=build_selection, options=create_option_flags(Options))
def stylize_image(
    image_path: ImageArgument,
    style: StyleOption,
    output_path: OutputOption,
    *,
    options: Options,
    strength_map_path: StrengthMapOption = None,
    selection: SelectionSpec,
    is_layer_only: LayerFlag = False,
    include_hint: Annotated[
        bool, typer.Option("--hint", help="Measure the result, and suggest improvements.")
    ] = False,
    as_json: JsonFlag = False,
    model: ModelOption = None,
    sam_model: SelectionModelOption = DEFAULT_SELECTION_MODEL,
    device: DeviceOption = "auto",
) -> None:
    """Repaint an image, or the part that a mask, a target or a click selects."""
    start_time, style_path = time.perf_counter(), resolve_style_path(style)
    image = read_image(image_path, "image")
    height, width = image.pixels.shape[:2]
    input_paths = [image_path, style_path, *filter(None, (selection.mask, strength_map_path))]
    check_image_output(
        output_path, input_paths, needs_alpha=is_layer_only, side=max(width, height), allow_layers=True
    )
    spec = LayerSpec(str(style_path), options, selection, strength_map=strength_map_path)
    with show_progress("Selecting") as progress:
        regions = resolve_regions(image, [spec], create_local_select(sam_model, device, progress))

    minimize_peak_memory(image.pixels.nbytes)
    stylizer = Stylizer(model, device)  # last, so that invalid input is rejected before torch loads
    with show_progress("Painting") as progress:
        (layer,) = stylizer.run(StylizeRequest(image, regions, include_hint=include_hint), progress)
    write_file(output_path, Document(image, [layer]).encode(output_path.suffix.lower(), is_layer_only))
    if as_json:
        report = {"output": str(output_path), "width": width, "height": height, "bounds": layer.bounds}
        report |= {"options": asdict(options) | {"style_size": layer.style_size}, "notes": layer.notes}
        report |= {"model": stylizer.model.name, "device": stylizer.device.type}
        report |= {"hint": layer.hint} if include_hint else {}
        print(json.dumps(report | {"seconds": round(time.perf_counter() - start_time, 3)}))
    elif layer.hint:
        print(*format_hint_lines(layer.hint), sep="\n")


def format_hint_lines(hint: Hint) -> Iterator[str]:
    """Yield a line of metrics, then each piece of advice with the flags that apply it."""
    yield (
        "Sharpness {sharpness:.0f}, contrast {contrast:.2f}, "
        "brightness diversity {brightness_diversity:.0f}, colour diversity {color_diversity:.0f}."
    ).format_map(hint)
    for advice in hint["advice"]:
        flags = (f" Try {format_flag(name, value)}" for name, value in advice["change"].items())
        yield advice["text"] + "".join(flags)
    if not hint["advice"]:
        yield summarize_hint(hint)
