"""The quality hint and the advisor's ratings, which have the same form in Python and in JSON."""

from __future__ import annotations

from typing import Any, TypedDict


class Advice(TypedDict):
    code: str
    text: str
    change: dict[str, Any]  # the option values that apply this advice; may be empty


class Face(TypedDict):
    bounds: list[int]  # left, top, right, bottom
    drift: float


class Hint(TypedDict):
    sharpness: float
    contrast: float
    brightness_diversity: float
    color_diversity: float
    smooth_share: float
    restlessness: float
    faces: list[Face]
    advice: list[Advice]  # highest priority first; empty for a good result


class Rating(TypedDict):
    style: str
    style_size: int
    rating: float


def summarize_hint(hint: Hint) -> str:
    return hint["advice"][0]["text"] if hint["advice"] else "Nothing looks amiss."
