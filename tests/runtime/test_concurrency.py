"""Using a `Stylizer` from several threads, and observing or cancelling a job through `progress`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from devtools.helpers import create_photo
from scumble import Stylizer

FAST_OPTIONS = {"stroke_scale": 1, "style_size": 128}


def test_concurrent_jobs_equal_sequential_jobs(stylizer):
    def run_job(style):
        return stylizer.stylize(create_photo(), style, **FAST_OPTIONS).image

    styles = ["ink", "mosaic", "pastel", "ink"]
    with ThreadPoolExecutor(4) as executor:
        assert np.array_equal(list(executor.map(run_job, styles)), [run_job(style) for style in styles])


def test_progress_increases_monotonically_to_one():
    fractions = []
    Stylizer(tile_side=64).stylize(create_photo(), "ink", progress=fractions.append, **FAST_OPTIONS)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert len(set(fractions)) > 10


def test_an_exception_from_progress_cancels_the_job():
    def cancel_at_half(fraction):
        if fraction >= 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        Stylizer(tile_side=64).stylize(create_photo(), "ink", progress=cancel_at_half, **FAST_OPTIONS)
