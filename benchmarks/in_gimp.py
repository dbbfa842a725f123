"""Time the preview and OK inside real GIMP.

python -m benchmarks.in_gimp
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from devtools.benchmarking import (
    EDITOR_COLUMNS,
    EDITOR_STRENGTHS,
    EDITOR_STYLES,
    create_benchmark_photo,
    generate_editor_inputs,
    measure_engine_seconds,
    print_table_header,
    print_timing_row,
)
from devtools.desktop import SCREEN_SIZE
from devtools.gimp_harness import GimpSession, create_gimp_home, run_gimp


def time_dialog(gimp: GimpSession, changes: list[Any]) -> tuple[list[list[float]], float]:
    """Make each (preference, value) change, then press OK. Return `get_timings()` and OK's seconds."""
    gimp.open_dialog()
    gimp.operate_dialog(("start_timing", changes))
    timings, start_time = gimp.get_timings(), time.perf_counter()
    gimp.operate_dialog("OK")
    apply_seconds = time.perf_counter() - start_time
    gimp.settings_path.unlink(missing_ok=True)  # the next dialog starts from the defaults
    return timings, apply_seconds


def main() -> None:
    print_table_header(EDITOR_COLUMNS)
    with (
        tempfile.TemporaryDirectory() as directory,
        create_gimp_home(Path(directory)) as environment,
        run_gimp(Path(directory), environment, SCREEN_SIZE) as gimp,
    ):
        # A new GIMP profile spends seconds on finding each color conversion, once.
        gimp.open_image(create_benchmark_photo(0.1))
        print_timing_row("The first OK ever, 0.1 MP", [time_dialog(gimp, [])[1]])
        gimp.close_images()
        for name, image, mask, is_16_bit in generate_editor_inputs():
            gimp.open_image(image)
            gimp.convert_image("U16_LINEAR" if is_16_bit else None)
            if mask is not None:
                gimp.select_mask(mask)
            changes = [("strength", value) for value in EDITOR_STRENGTHS] + [
                ("style", style) for style in EDITOR_STYLES
            ]
            preview_timings, apply_seconds = time_dialog(gimp, changes)
            gimp.close_images()
            strength_seconds, style_seconds = np.median(np.reshape(preview_timings, (2, -1, 3)), axis=1)
            print_timing_row(
                name,
                [
                    strength_seconds[0],
                    *style_seconds[:2],
                    apply_seconds,
                    measure_engine_seconds(image, mask),
                    style_seconds[2],
                ],
            )


if __name__ == "__main__":
    main()
