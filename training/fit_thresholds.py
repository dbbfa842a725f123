"""Set the hint's thresholds to percentiles of the model's results. Run it whenever the model changes.

python -m training.fit_thresholds DATASET
"""

import json
from collections import Counter

import numpy as np
import typer

from devtools.benchmarking import create_ellipse_mask
from devtools.ratings import RATED_IMAGE_COUNT, DatasetArgument, load_rated_painting, load_rated_photo
from scumble import Stylizer
from scumble.analysis import hint
from scumble.analysis.advisor import describe_style
from scumble_client import Options

STYLES_PER_PORTRAIT = 4


def main(dataset: DatasetArgument) -> None:
    stylizer, rng = Stylizer(), np.random.default_rng(0)
    paintings = [load_rated_painting(dataset, index) for index in range(RATED_IMAGE_COUNT)]
    styles = [describe_style(painting) for painting in paintings]
    style_pairs = rng.permutation(2 * RATED_IMAGE_COUNT).reshape(RATED_IMAGE_COUNT, 2) % RATED_IMAGE_COUNT
    advice_inputs, drifts = [], []
    for photo_index, style_pair in enumerate(style_pairs):
        image = load_rated_photo(dataset, photo_index)
        # Half of the results are masked: a region varies less than a whole image, which is not a defect.
        masks = (None, create_ellipse_mask(image, rng.uniform(0.1, 0.4)))
        for style_index, mask in zip(style_pair, masks, strict=True):
            options = Options(colors=rng.choice(["content", "style"]).item())
            result = stylizer.paint(image, paintings[style_index], mask, colors=options.colors, hint=True)
            assert result.hint
            advice_inputs.append((result.hint, styles[style_index], options, result.style_size))
        unmasked_hint = advice_inputs[-2][0]
        if unmasked_hint["faces"]:
            for style_index in rng.choice(RATED_IMAGE_COUNT, STYLES_PER_PORTRAIT):
                result = stylizer.paint(image, paintings[style_index], hint=True, protect_faces=False)
                drifts += [face["drift"] for face in result.hint["faces"]] if result.hint else []
    hints = [inputs[0] for inputs in advice_inputs]
    smooth_threshold = np.percentile([x["smooth_share"] for x in hints], 85)
    thresholds = {
        "sharpness": np.percentile([x["sharpness"] for x in hints], 92),
        "color_diversity": np.percentile([x["color_diversity"] for x in hints], 8),
        "smooth_share": smooth_threshold,
        "restlessness": np.median([x["restlessness"] for x in hints if x["smooth_share"] > smooth_threshold]),
        "drift": np.percentile(drifts, 10),  # of unprotected faces, nearly all of which are distorted
        "style_flat_share": np.percentile([style.flat_fraction for style in styles], 95),
        "style_one_way": np.percentile([style.directionality for style in styles], 95),
    }
    hint.THRESHOLDS_PATH.write_text(
        json.dumps({name: round(float(x), 3) for name, x in thresholds.items()}, indent=1) + "\n"
    )
    hint.load_thresholds.cache_clear()
    advice_codes = [[entry["code"] for entry in hint.generate_advice(*inputs)] for inputs in advice_inputs]
    print(
        hint.load_thresholds(),
        Counter(code for codes in advice_codes for code in codes or ["none"]),
        sep="\n",
    )


if __name__ == "__main__":
    typer.run(main)
