"""`LayerSpec`: everything that defines one result layer, except pixels.

Its dict form is JSON-compatible. A recipe's `[[region]]` table is that form without `version` and `picks`.
"""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .errors import InputError
from .options import INVERT, Edge, Options
from .picks import Pick, parse_picks

FORMAT_VERSION = 1
FIRST_PICK_KEYS = ("target", "click", "exclude", "box", "choice")
STYLE_KEYS = ("style", *Options.get_options())
SELECTION_KEYS = ("mask", "masks", *FIRST_PICK_KEYS, "add", "subtract", "invert", *Edge.get_options())
STRENGTH_MAP_KEYS = ("strength_map", "strength_maps")
REGION_KEYS = (*STYLE_KEYS, "name", *STRENGTH_MAP_KEYS, *SELECTION_KEYS)


@dataclass(frozen=True)
class SelectionSpec:
    """A part of an image. With no mask and no picks, it is the whole image."""

    mask: Path | None = None
    picks: tuple[Pick, ...] = ()
    invert: bool = False
    edge: Edge = field(default_factory=Edge)
    mask_directory: Path | None = None  # for a batch, which finds each image's `mask` in it

    def __post_init__(self) -> None:
        if self.mask and self.picks:
            raise InputError("bad_option", "Give either mask or a click or target, not both.")
        if self.mask_directory and (self.mask or self.picks):
            raise InputError("bad_option", "Give only one of mask, masks and a click or target.")

    def check_has_source(self) -> None:
        """Raise if `invert` or `edge` is set, but there is no mask or pick for it to modify."""
        if (self.invert or self.edge != Edge()) and not (self.mask or self.mask_directory or self.picks):
            raise InputError(
                "bad_option", "invert, grow and feather need a mask, a target, a click or a box."
            )


@dataclass(frozen=True)
class LayerSpec:
    style: str = ""  # a style's name or a file's path; empty if the style was given as pixels
    options: Options = field(default_factory=Options)
    selection: SelectionSpec = field(default_factory=SelectionSpec)
    name: str = ""  # empty for the default, which `layer_name` derives from `style`
    strength_map: Path | None = None  # a grayscale image that multiplies `options.strength` per pixel
    strength_map_directory: Path | None = None  # for a batch, which finds each image's `strength_map` in it

    def __post_init__(self) -> None:
        if self.strength_map and self.strength_map_directory:
            raise InputError("bad_option", "Give either strength_map or strength_maps, not both.")

    @property
    def style_name(self) -> str:
        """`style` without its directory and its last suffix."""
        return Path(self.style).stem

    @property
    def layer_name(self) -> str:
        return self.name or format_layer_name(self.style_name)

    def to_dict(self) -> dict[str, Any]:
        selection = self.selection
        text_values = {
            "style": self.style,
            "mask": selection.mask,
            "masks": selection.mask_directory,
            "strength_map": self.strength_map,
            "strength_maps": self.strength_map_directory,
        }
        return {
            "version": FORMAT_VERSION,
            "name": self.name,
            **{key: str(value) for key, value in text_values.items() if value},
            **asdict(self.options),
            "picks": [pick.to_dict() for pick in selection.picks],
            "invert": selection.invert,
            **asdict(selection.edge),
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> LayerSpec:
        """Validate `values`. A missing key takes its default, and an unknown key is an `InputError`."""
        if not isinstance(values, Mapping):
            raise InputError("bad_option", f"A layer spec must be a JSON object, not {values!r:.40}.")
        check_version(values)
        check_keys(values, (*REGION_KEYS, "version", "picks"))
        options, edge = (
            {key: values[key] for key in group.get_options() if key in values} for group in (Options, Edge)
        )
        selection = SelectionSpec(
            get_path(values, "mask"),
            (*parse_picks(values.get("picks", [])), *parse_pick_keys(values)),
            bool(INVERT.parse("invert", values.get("invert", False))),
            Edge(**edge),
            get_path(values, "masks"),
        )
        return cls(
            get_text(values, "style"),
            Options(**options),
            selection,
            get_text(values, "name", allow_empty=True),
            get_path(values, "strength_map"),
            get_path(values, "strength_maps"),
        )


def format_layer_name(style_name: str) -> str:
    return f"Scumble: {style_name}"


def check_version(values: Mapping[str, Any]) -> None:
    if str(version := values.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        message = f"version is {version!r:.40}, but this scumble reads only {FORMAT_VERSION}; upgrade it."
        raise InputError("bad_option", message)


def check_keys(values: Mapping[str, Any], known_keys: Collection[str]) -> None:
    for key in values:
        if key not in known_keys:
            matches = difflib.get_close_matches(key[:40].lower(), known_keys, 1)
            suggestion = f"did you mean {matches[0]!r}?" if matches else f"use {', '.join(known_keys)}."
            raise InputError("bad_option", f"Unknown key {key!r:.40}; {suggestion}")


def get_text(values: Mapping[str, Any], key: str, allow_empty: bool = False) -> str:
    """Return the string at `key`, or "" if the key is missing."""
    value = values.get(key, "")
    if not isinstance(value, str) or "\0" in value or (key in values and not (value or allow_empty)):
        expected = "a quoted string" if allow_empty else "a quoted, non-empty string"
        raise InputError("bad_option", f"{key} must be {expected}, not {value!r:.40}.")
    return value


def get_path(values: Mapping[str, Any], key: str) -> Path | None:
    """Return the path at `key`, or None if the key is missing."""
    return Path(text) if (text := get_text(values, key)) else None


def get_positions(values: Mapping[str, Any], key: str) -> list[Any]:
    """Return the position or positions at `key` as a list. Each is a list of numbers, or a string of them."""
    value = values.get(key, [])
    return value if isinstance(value, list) and all(isinstance(x, list | str) for x in value) else [value]


def parse_pick_keys(values: Mapping[str, Any]) -> list[Pick]:
    """Return the picks that `FIRST_PICK_KEYS`, `add` and `subtract` describe, in that order."""
    picks = []
    if values.keys() & set(FIRST_PICK_KEYS):
        clicks, excludes = get_positions(values, "click"), get_positions(values, "exclude")
        box, choice = values.get("box"), values.get("choice", "best")
        picks.append(Pick(clicks, excludes, box, choice, target=get_text(values, "target")))
    for key in ("add", "subtract"):
        for position in get_positions(values, key):
            text = ",".join(map(str, position)) if isinstance(position, list) else str(position)
            picks.append(Pick.parse(text, subtract=key == "subtract"))
    return picks
