"""How clicks and drags edit the picks, and how picks are drawn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from ..picks import SIZE_CHOICES, Pick

Gesture = Literal["new", "include", "exclude", "join", "subtract"]
HELP_TEXT = (
    "Click or drag a box to pick. Shift adds a point and Alt excludes one. "
    "Ctrl joins another object and Ctrl+Alt takes one away. Right-click for other shapes; Esc leaves."
)
MIN_DRAG_PIXELS = 8  # on screen; a pen always moves slightly during a tap
SHADE_RGBA = (20, 30, 60, 130)  # drawn over everything outside the picked mask
INCLUDE_RGB, EXCLUDE_RGB = (60, 200, 90), (235, 70, 60)


def iterate_markers(picks: tuple[Pick, ...]) -> Iterator[tuple[float, float, tuple[int, int, int]]]:
    """Yield the canvas x, y and RGB color of each point's marker."""
    for pick in picks:
        for points, is_included in ((pick.clicks, not pick.subtract), (pick.excludes, pick.subtract)):
            for x, y in points:
                yield x + 0.5, y + 0.5, INCLUDE_RGB if is_included else EXCLUDE_RGB


def get_center(coordinates: tuple[float, ...]) -> tuple[float, float]:
    """Return a click's (x, y), or the center of a box."""
    return (coordinates[0] + coordinates[-2]) / 2, (coordinates[1] + coordinates[-1]) / 2


def get_gesture(shift: bool, alt: bool, control: bool) -> Gesture:
    if control:
        return "subtract" if alt else "join"
    return "exclude" if alt else "include" if shift else "new"


def apply_gesture(
    picks: tuple[Pick, ...], gesture: Gesture, coordinates: tuple[float, ...]
) -> tuple[Pick, ...]:
    """Return `picks` after a click at (x, y) or a box (x0, y0, x1, y1)."""
    is_box, is_negative = len(coordinates) == 4, gesture in ("exclude", "subtract")
    new_pick = Pick(box=coordinates) if is_box else Pick([coordinates])
    if not picks or gesture == "new":
        return picks if is_negative else (new_pick,)
    if gesture in ("join", "subtract") or (is_box and is_negative):
        return (*picks, replace(new_pick, subtract=is_negative))
    *earlier_picks, last_pick = picks
    if is_box:
        last_pick = replace(last_pick, box=coordinates)
    elif is_negative:
        last_pick = replace(last_pick, excludes=(*last_pick.excludes, coordinates))
    else:
        last_pick = replace(last_pick, clicks=(*last_pick.clicks, coordinates))
    return (*earlier_picks, replace(last_pick, choice="best"))


def cycle_last_choice(picks: tuple[Pick, ...], choices: list[dict[str, Any]]) -> tuple[Pick, ...]:
    """Return `picks` with the last one set to its next larger mask, wrapping around to the smallest."""
    *earlier_picks, last_pick = picks
    current = next((choice["name"] for choice in choices if choice["chosen"]), SIZE_CHOICES[-1])
    index = SIZE_CHOICES.index(last_pick.choice if last_pick.choice in SIZE_CHOICES else current)
    return (*earlier_picks, replace(last_pick, choice=SIZE_CHOICES[(index + 1) % len(SIZE_CHOICES)]))
