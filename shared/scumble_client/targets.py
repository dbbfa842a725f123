"""The names of the regions that can be selected without a click."""

from __future__ import annotations

import difflib
import re
from typing import Any

from .errors import InputError

REGION_TARGETS = ("subject", "background", "sky", "face")
# The classes of COCO, as the detector's configuration spells them.
OBJECT_TARGETS = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee",
    "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple",
    "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch",
    "potted plant", "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard",
    "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip
TARGETS = (*REGION_TARGETS, *OBJECT_TARGETS)
SYNONYMS = {
    "aeroplane": "airplane",
    "ball": "sports ball",
    "bike": "bicycle",
    "foreground": "subject",
    "motorbike": "motorcycle",
    "people": "person",
    "phone": "cell phone",
    "plane": "airplane",
    "ship": "boat",
    "sofa": "couch",
    "table": "dining table",
}
TARGET_BY_NAME = {**{name: name for name in TARGETS}, **SYNONYMS}


def parse_target(value: Any) -> str:
    """Return the member of `TARGETS` that `value` names, ignoring case, separators and a plural suffix."""
    if not isinstance(value, str):
        raise InputError("bad_pick", f"target must be a name such as subject, not {value!r:.40}.")
    name = re.sub(r"[\s_-]+", " ", value[:40].lower()).strip()
    for candidate in (name, name.removesuffix("s"), name.removesuffix("es")):
        if candidate in TARGET_BY_NAME:
            return TARGET_BY_NAME[candidate]
    matches = difflib.get_close_matches(name, TARGET_BY_NAME, 3, cutoff=0.4)
    nearest = ", ".join(dict.fromkeys(TARGET_BY_NAME[match] for match in matches))
    raise InputError(
        "bad_pick",
        f"Unknown target {value!r:.40}. {f'The nearest names are: {nearest}. ' if nearest else ''}"
        f"Use {', '.join(REGION_TARGETS)}, person, or a common object such as dog or car.",
    )
