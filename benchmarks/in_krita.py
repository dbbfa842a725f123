"""Time the preview and Apply inside real Krita.

python -m benchmarks.in_krita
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
    generate_editor_inputs,
    measure_engine_seconds,
    print_table_header,
    print_timing_row,
)
from devtools.krita_harness import KritaSession, run_krita

LINEAR_U16_SPACE = ("RGBA", "U16", "sRGB-elle-V2-g10.icc")
# Polling Krita slows it, so it is timed from inside and polled rarely.
PREVIEW_POLL_DELAY_SECONDS, APPLY_POLL_INTERVAL_SECONDS = 1.5, 1


def measure_preview_seconds(krita: KritaSession, name: str, values: list[Any]) -> list[float]:
    """Return the median seconds to the draft and to the sharp preview."""
    times = []
    for value in values:
        krita.time_preview(name, value)
        time.sleep(PREVIEW_POLL_DELAY_SECONDS)
        krita.wait_until_idle()
        times.append(krita.get_preview_times())
    return np.median(times, axis=0).tolist()


def measure_apply_seconds(krita: KritaSession) -> float:
    """Return the seconds from pressing Apply to the new layer."""
    krita.time_apply()
    while krita.get_state()["tasks"]:
        time.sleep(APPLY_POLL_INTERVAL_SECONDS)
    assert krita.get_state()["message"] == ""
    return krita.get_apply_log()[-1][0]


def main() -> None:
    print_table_header(EDITOR_COLUMNS)
    # With no GPU, OpenGL is emulated on the same cores that are being timed.
    with tempfile.TemporaryDirectory() as home, run_krita(Path(home), opengl=False) as krita:
        for name, image, mask, is_16_bit in generate_editor_inputs():
            krita.open_image(image, space=LINEAR_U16_SPACE if is_16_bit else None)
            if mask is not None:
                krita.select_mask(mask)
            krita.press_button("Preview")
            krita.wait_until_idle()
            seconds = measure_preview_seconds(krita, "strength", EDITOR_STRENGTHS)[:1]
            seconds += measure_preview_seconds(krita, "style", EDITOR_STYLES)
            krita.pop_longest_pause()
            seconds.append(measure_apply_seconds(krita))
            pause = krita.pop_longest_pause()
            krita.close_documents()
            print_timing_row(name, [*seconds, measure_engine_seconds(image, mask), pause])


if __name__ == "__main__":
    main()
