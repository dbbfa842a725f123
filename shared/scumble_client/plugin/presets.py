"""Named presets, which all editors share, and each document's history of tries."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..errors import InputError
from ..options import Options
from ..paths import get_home_directory, write_private
from .storage import decode_style, encode_style, parse_versioned, report_damage
from .styles import EmbeddedStyle, Preset

PRESET_VERSION = HISTORY_VERSION = 1


def get_presets_directory() -> Path:
    return get_home_directory() / "presets"


def get_preset_path(name: str) -> Path:
    """The file name is a hash, so that `name` may have any characters."""
    return get_presets_directory() / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"


def save_preset(name: str, style: str | EmbeddedStyle, options: Options) -> None:
    stored_style = style if isinstance(style, str) else encode_style(style)
    values = {"version": PRESET_VERSION, "name": name, "options": asdict(options), "style": stored_style}
    write_private(get_preset_path(name), json.dumps(values).encode())


def load_presets() -> tuple[dict[str, Preset], str]:
    """Return the presets in order of name, and a warning about any that cannot be read, or ""."""
    presets, warning = {}, ""
    for path in get_presets_directory().glob("*.json"):
        try:
            with report_damage(f"The preset {path}"):
                values = parse_versioned(path.read_bytes(), PRESET_VERSION)
                style = values["style"] if isinstance(values["style"], str) else decode_style(values["style"])
                presets[str(values["name"])] = Preset(style, Options.from_dict(values["options"]))
        except (InputError, OSError) as error:
            warning = str(error)
    return dict(sorted(presets.items(), key=lambda item: item[0].casefold())), warning


def serialize_history(tries: Sequence[Preset]) -> str:
    """Omit styles that are pixels, for their size, and the directories of files, for privacy."""
    entries = [
        {"file": style.name, "options": asdict(options)}
        if isinstance(style, Path)
        else {"style": style, "options": asdict(options)}
        for style, options in tries
        if isinstance(style, str | Path)
    ]
    return json.dumps({"version": HISTORY_VERSION, "tries": entries})


def parse_history(text: str, style_files: Sequence[str]) -> list[Preset]:
    """Omit the tries whose style is a file that is not in `style_files`."""
    paths = {path.name: path for path in map(Path, style_files)}
    with report_damage("This document's history"):
        return [
            Preset(style, Options.from_dict(entry["options"]))
            for entry in parse_versioned(text, HISTORY_VERSION)["tries"]
            if (style := paths.get(entry["file"]) if "file" in entry else str(entry["style"]))
        ]
