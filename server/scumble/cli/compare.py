"""The `scumble compare` command."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from scumble.core.progress import scale_progress
from scumble.io.styles import load_style_pixels, resolve_style_path
from scumble.pipeline.regions import load_strength_map
from scumble_client.errors import InputError
from scumble_client.options import DEFAULT_SELECTION_MODEL, Options
from scumble_client.spec import SelectionSpec
lazy from scumble.analysis.chart import draw_comparison_sheet, fit_to_cell
lazy from scumble.analysis.comparison import build_report
lazy from scumble.analysis.features import RATED_SIZES
lazy from scumble.analysis.sample import AnalysisSample
lazy from scumble.core.image import Image
lazy from scumble.io.files import check_output_path, read_file, write_file
lazy from scumble.io.images import check_image_output, read_image, write_image
lazy from scumble.pipeline.stylizer import Stylizer

from .flag_groups import create_option_flags, expand_flag_groups
from .parameters import (
    DeviceOption,
    ImageArgument,
    JsonFlag,
    ModelOption,
    OutputOption,
    SelectionModelOption,
    StrengthMapOption,
    StyleOption,
)
from .progress_bar import show_progress
from .selection_flags import build_selection, compute_mask

MAX_SIZES = 12


# The study that this reproduces used the style's colors, and distances to the style mean little otherwise.
@expand_flag_groups(selection=build_selection, options=create_option_flags(Options, colors="style"))
def compare_variants(
    image_path: ImageArgument,
    style: StyleOption,
    output_path: OutputOption,
    sizes: Annotated[
        str | None, typer.Option(metavar="N,N,...", help="Compare these style sizes instead of the methods.")
    ] = None,
    *,
    options: Options,
    strength_map_path: StrengthMapOption = None,
    selection: SelectionSpec,
    as_json: JsonFlag = False,
    model: ModelOption = None,
    sam_model: SelectionModelOption = DEFAULT_SELECTION_MODEL,
    device: DeviceOption = "auto",
) -> None:
    """Draw a sheet of the three masking methods, or of style sizes, and write its metrics as JSON."""
    style_path, report_path = resolve_style_path(style), output_path.with_suffix(".json")
    image = read_image(image_path, "image")
    input_paths = [image_path, style_path, *filter(None, (selection.mask, strength_map_path))]
    check_image_output(output_path, input_paths)
    check_output_path(report_path, input_paths)
    check_report_path(report_path, output_path)
    variants = build_variants(options, sizes, selection)
    strength_map = load_strength_map(image, strength_map_path)
    style_pixels, mask = load_style_pixels(style_path), compute_mask(image, selection, sam_model, device)

    stylizer, result_samples, previews = Stylizer(model, device), {}, {}
    with show_progress("Painting") as progress:
        for index, (label, variant) in enumerate(variants.items()):
            variant_progress = scale_progress(progress, index / len(variants), (index + 1) / len(variants))
            result = stylizer.stylize(
                image.srgb,
                style_pixels,
                mask,
                strength_map=strength_map,
                progress=variant_progress,
                **asdict(variant),
            ).image
            result_samples[label] = AnalysisSample.at_natural_scale(result, mask)
            previews[label] = fit_to_cell(result)
    image_sample = AnalysisSample.at_natural_scale(image.srgb)
    region_sample = AnalysisSample.at_natural_scale(image.srgb, mask)
    report = build_report(
        image_sample, region_sample, AnalysisSample.from_image(style_pixels), result_samples
    )
    sheet = draw_comparison_sheet(
        image.srgb, mask, style_pixels, image_sample, region_sample, previews, report
    )
    write_image(output_path, Image(sheet))
    write_file(report_path, json.dumps(report, indent=1).encode())
    if as_json:
        print(json.dumps({"output": str(output_path), **report}))


def check_report_path(report_path: Path, sheet_path: Path) -> None:
    """The user does not name the report, so it may replace only the report of the sheet that is replaced."""
    if report_path.exists() and not (
        sheet_path.exists() and b'"contrast_rule"' in read_file(report_path, "report")
    ):
        raise InputError(
            "bad_output", f"The report would replace {report_path}; move it, or choose another --output."
        )


def build_variants(options: Options, sizes: str | None, selection: SelectionSpec) -> dict[str, Options]:
    """Return the options to compare, by label: one for each masking method, or for each style size."""
    if not sizes and (selection.mask or selection.picks):  # without a selection, the methods are identical
        return {method: replace(options, method=method) for method in Options.get_options()["method"].choices}
    candidates = [replace(options, style_size=size) for size in (sizes.split(",") if sizes else RATED_SIZES)]
    variants = {f"size {variant.style_size}": variant for variant in candidates}
    if len(variants) > MAX_SIZES:
        raise InputError("bad_option", f"--sizes must list at most {MAX_SIZES} sizes, not {len(variants)}.")
    return variants
