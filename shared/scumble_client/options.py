"""Every option's name, range, default and help, declared once for every interface."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .errors import InputError

AUTO = "auto"
REFERENCE_SIDE = 900  # `stroke_scale="auto"` resamples the canvas to the area of a square of this side
MAX_ENCODED_STYLE_SIZE = 700  # the patterns of a larger style exceed the network's receptive field
BROADENING_START_STRENGTH = 0.6  # above this strength, the automatic stroke scale increases
MAX_BROADENING_FACTOR = 2  # that increase at strength 1
MIN_RESAMPLING_FACTOR = 1.25  # a factor closer to 1 loses sharpness and barely changes the style
MAX_SEED = 2**31 - 1
DEFAULT_SELECTION_MODEL = "facebook/sam2.1-hiera-tiny"
BOOLEAN_VALUES = {"true": True, "1": True, "false": False, "0": False}
Group = TypeVar("Group", bound="OptionGroup")


@dataclass(frozen=True)
class Option:
    """Declares a number within `limits`, or one of `choices`. With neither, it is a boolean."""

    label: str
    help: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    is_integer: bool = False
    has_named_limits: bool = False  # `choices` are the names of the two `limits`, and their canonical form

    @property
    def is_switch(self) -> bool:
        return not (self.choices or self.limits)

    @property
    def accepted_values(self) -> str:
        """The valid values, as a phrase for help texts and error messages."""
        phrases = ["true", "false"] if self.is_switch else list(self.choices)
        if self.limits:
            phrases.append(f"a {'whole ' * self.is_integer}number from {self.format_limits(' to ')}")
        return f"{', '.join(phrases[:-1])} or {phrases[-1]}" if len(phrases) > 1 else phrases[0]

    def format_limits(self, separator: str) -> str:
        return separator.join(f"{limit:.15g}" for limit in self.limits or ())

    def resolve_named_limit(self, value: Any) -> Any:
        """Return the number that `value` names if it is the name of a limit, and otherwise `value`."""
        if self.limits and self.has_named_limits and value in self.choices:
            return self.limits[self.choices.index(value)]
        return value

    def parse(self, name: str, value: Any) -> str | float:
        """Validate `value`, which may also be given as a string. `name` is for the error message."""
        if isinstance(value, str) and value in self.choices:
            return value
        if self.is_switch and str(value).lower() in BOOLEAN_VALUES:
            return BOOLEAN_VALUES[str(value).lower()]
        number = math.nan
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            number = math.nan if isinstance(value, bool) else float(value)
        if (
            self.limits
            and self.limits[0] <= number <= self.limits[1]
            and (number.is_integer() or not self.is_integer)
        ):
            if self.has_named_limits and number in self.limits:
                return self.choices[self.limits.index(number)]
            return int(number) if self.is_integer else number
        raise InputError("bad_option", f"{name} must be {self.accepted_values}, not {value!r:.40}.")


def declare_option(default: str | float, label: str, help: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"option": Option(label, help, **constraints)})


@dataclass(frozen=True)
class OptionGroup:
    """A dataclass of `declare_option` fields, which are parsed and validated on construction."""

    def __post_init__(self) -> None:
        for name, option in self.get_options().items():
            object.__setattr__(self, name, option.parse(name, getattr(self, name)))

    @classmethod
    def get_options(cls) -> dict[str, Option]:
        return {item.name: item.metadata["option"] for item in fields(cls)}

    @classmethod
    def from_dict(cls: type[Group], values: Mapping[str, Any]) -> Group:
        """Return an instance with `values`. An unknown key is an `InputError`."""
        if unknown_keys := values.keys() - cls.get_options().keys():
            message = f"Unknown option {min(unknown_keys)!r:.40}; use {', '.join(cls.get_options())}."
            raise InputError("bad_option", message)
        return cls(**values)


@dataclass(frozen=True)
class Options(OptionGroup):
    """The options for stylizing one region."""

    style_size: int | str = declare_option(
        AUTO,
        "Style size",
        "The style is resized to N x N pixels of area. Larger gives larger patterns. auto suits the style.",
        choices=(AUTO,),
        limits=(32, 2000),
        is_integer=True,
    )
    colors: float | str = declare_option(
        "content",
        "Colours",
        "Whose colours to use, from 0 (the picture's own) to 1 (the style's).",
        choices=("content", "style"),
        limits=(0, 1),
        has_named_limits=True,
    )
    strength: float = declare_option(
        0.6, "Strength", "0 is the photo. Higher values are bolder and more abstract.", limits=(0, 1)
    )
    stroke_scale: float | str = declare_option(
        AUTO,
        "Stroke scale",
        "Canvas pixels per painted pixel. auto gives every canvas the look it has at about 900 x 900.",
        choices=(AUTO,),
        limits=(0.5, 64),
    )
    method: str = declare_option(
        "partial",
        "Method",
        "How the mask is applied. With partial, nothing outside it has any influence.",
        choices=("partial", "style-then-mask", "mask-then-style"),
    )
    protect_faces: bool = declare_option(
        True, "Protect faces", "Paint faces more gently, so that they stay themselves."
    )
    blend_edge: float = declare_option(
        0,
        "Blend edge",
        "How far in from the selection's edge the strokes thin out into the picture.",
        limits=(0, 1),
    )
    seed: int = declare_option(
        0,
        "Seed",
        "Another number gives another arrangement of strokes. The same number repeats the result.",
        limits=(0, MAX_SEED),
        is_integer=True,
    )

    @property
    def style_color_fraction(self) -> float:
        """`colors` as a number, from 0 for the content's colors to 1 for the style's."""
        return float(self.get_options()["colors"].resolve_named_limit(self.colors))

    @property
    def style_zoom(self) -> float:
        """The factor of a large `style_size` that is applied as stroke scale, not by enlarging the style."""
        if self.stroke_scale != AUTO or isinstance(self.style_size, str):
            return 1
        zoom = self.style_size / MAX_ENCODED_STYLE_SIZE
        return zoom if zoom >= MIN_RESAMPLING_FACTOR else 1

    def get_stroke_scale(self, canvas_area: int) -> float:
        """Return `stroke_scale`, with "auto" resolved for a canvas of `canvas_area` pixels."""
        if not isinstance(self.stroke_scale, str):
            return self.stroke_scale
        scale = max(canvas_area**0.5 / REFERENCE_SIDE, 0.5)
        broadening = MAX_BROADENING_FACTOR ** max(
            (self.strength - BROADENING_START_STRENGTH) / (1 - BROADENING_START_STRENGTH), 0
        )
        is_near_one = 1 / MIN_RESAMPLING_FACTOR < scale < MIN_RESAMPLING_FACTOR
        return (1 if is_near_one else scale) * self.style_zoom * broadening


@dataclass(frozen=True)
class Edge(OptionGroup):
    """The options that modify a selection's edge, in canvas pixels."""

    grow: float = declare_option(
        0, "Grow", "Pixels to move the edge outward; below 0, inward.", limits=(-1000, 1000)
    )
    feather: float = declare_option(
        0, "Feather", "Pixels each side of the edge to fade over.", limits=(0, 1000)
    )


INVERT = Option("Invert", "Take everything except the selection.")
CHOICE_LABELS = {
    "content": "Picture's",
    "style": "Style's",
    "partial": "Region alone",
    "style-then-mask": "Paint all, then cut out",
    "mask-then-style": "Cut out, then paint",
}
