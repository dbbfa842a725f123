"""Point, box and target prompts for selection, in pixels from the top left corner of the upright image."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .errors import InputError
from .options import Option
from .targets import parse_target

SIZE_CHOICES = ("part", "object", "whole")
CHOICE = Option(
    "Choice", "The model's best mask, or its smallest, middle or largest one.", ("best", *SIZE_CHOICES)
)
SUBTRACT = Option("Subtract", "Take this object away from the selection.")
MAX_POINTS = MAX_PICKS = 64


def parse_numbers(value: Any, name: str, pattern: str) -> tuple[float, ...]:
    """Parse a sequence or comma-separated string into one finite float per field of `pattern` ("X,Y")."""
    try:
        parsed = tuple(float(part) for part in (value.split(",") if isinstance(value, str) else value))
    except (TypeError, ValueError, OverflowError):
        parsed = ()
    if len(parsed) != pattern.count(",") + 1 or not all(map(math.isfinite, parsed)):
        raise InputError("bad_pick", f"{name} must be given as {pattern}, not {value!r:.40}.")
    return parsed


@dataclass(frozen=True)
class Pick:
    """The prompt for one object, validated on construction. Points and the box may be given as strings.

    With a `target`, the points and the box are corrections: the object at each click and the one in the box
    are added to the target, and the object at each exclude point is removed from it.
    """

    clicks: Sequence[Any] = ()  # (x, y) on the object
    excludes: Sequence[Any] = ()  # (x, y) outside it
    box: Any = None  # (x0, y0, x1, y1) around it, from any corner to the opposite one
    choice: str = "best"
    subtract: bool = False  # subtract it from the preceding picks, instead of adding it
    target: str = ""  # a name from `targets.TARGETS`, which is found without a click

    def __post_init__(self) -> None:
        if (point_count := len(self.clicks) + len(self.excludes)) > MAX_POINTS:
            raise InputError("bad_pick", f"One object takes at most {MAX_POINTS} points, not {point_count}.")
        clicks = tuple(parse_numbers(point, "click", "X,Y") for point in self.clicks)
        excludes = tuple(parse_numbers(point, "exclude", "X,Y") for point in self.excludes)
        object.__setattr__(self, "clicks", clicks)
        object.__setattr__(self, "excludes", excludes)
        object.__setattr__(self, "subtract", SUBTRACT.parse("subtract", self.subtract or False))
        CHOICE.parse("choice", self.choice)
        if self.target != "":
            object.__setattr__(self, "target", parse_target(self.target))
        if self.box is not None:
            x0, y0, x1, y1 = parse_numbers(self.box, "box", "X0,Y0,X1,Y1")
            object.__setattr__(self, "box", (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))
        elif not (self.clicks or self.target):
            raise InputError("bad_pick", "Click on the object, or draw a box around it.")

    @classmethod
    def parse(cls, text: str, subtract: bool = False) -> Pick:
        """Return a click for "X,Y", a box for "X0,Y0,X1,Y1", or a target for a name."""
        if "," not in text and text.strip()[:1].isalpha():
            return cls(subtract=subtract, target=text)
        return cls(box=text, subtract=subtract) if text.count(",") == 3 else cls([text], subtract=subtract)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields. An empty `target` is omitted, because batch records hash this dict."""
        return {key: value for key, value in asdict(self).items() if key != "target" or value}


def parse_pick_flags(
    click: Sequence[str],
    exclude: Sequence[str],
    box: str | None,
    choice: str,
    add: Sequence[str],
    subtract: Sequence[str],
    target: str = "",
) -> list[Pick]:
    """Return the picks for the command line's flags, or for the HTTP form fields of the same names."""
    has_first = click or exclude or box or choice != "best" or target
    first = [Pick(click, exclude, box, choice, target=target)] if has_first else []
    return [*first, *map(Pick.parse, add), *(Pick.parse(text, subtract=True) for text in subtract)]


def serialize_picks(picks: Iterable[Pick]) -> str:
    return json.dumps([pick.to_dict() for pick in picks])


def create_picks_error(value: Any) -> InputError:
    expected = "a JSON list of objects with clicks, excludes, box, choice, subtract or target"
    return InputError("bad_pick", f"picks must be {expected}, not {value!r:.40}.")


def parse_picks(entries: Any) -> list[Pick]:
    """Validate a list of dicts, each with the fields of a `Pick`."""
    if not isinstance(entries, list | tuple):
        raise create_picks_error(entries)
    try:
        return [Pick(**entry) for entry in entries]
    except TypeError:
        raise create_picks_error(entries) from None


def deserialize_picks(text: str) -> list[Pick]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        raise create_picks_error(text) from None
    return parse_picks(entries)
