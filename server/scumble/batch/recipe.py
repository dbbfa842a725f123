"""Parsing recipes: TOML files that list regions, each with its own style and options."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from scumble.io.styles import resolve_style_path
from scumble_client.errors import InputError
from scumble_client.options import Options
from scumble_client.spec import (
    REGION_KEYS,
    STRENGTH_MAP_KEYS,
    STYLE_KEYS,
    LayerSpec,
    check_keys,
    check_version,
)

type Recipe = Sequence[LayerSpec]  # from the bottom layer to the top

MAX_RECIPE_BYTES = 2**20
MAX_REGIONS = 64


def parse_region(
    table: dict[str, Any], directory: Path, default_style: Path | None, options: Options
) -> LayerSpec:
    """Return the spec of one `[[region]]` table, with its paths resolved against `directory`."""
    check_keys(table, REGION_KEYS)
    spec = LayerSpec.from_dict(asdict(options) | table)
    style = resolve_style_path(spec.style, directory) if spec.style else default_style
    if style is None:
        raise InputError(
            "bad_recipe", "Missing key 'style'; set it in the region, at the top level or with --style."
        )
    spec.selection.check_has_source()
    paths = spec.selection.mask, spec.selection.mask_directory, spec.strength_map, spec.strength_map_directory
    mask, mask_directory, strength_map, strength_map_directory = (path and directory / path for path in paths)
    return replace(
        spec,
        style=str(style),
        selection=replace(spec.selection, mask=mask, mask_directory=mask_directory),
        strength_map=strength_map,
        strength_map_directory=strength_map_directory,
    )


def inherit_defaults(table: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    """Return a region's `table` with the top-level values that it does not override."""
    has_own_map = table.keys() & set(STRENGTH_MAP_KEYS)  # either key overrides both
    keys = STYLE_KEYS if has_own_map else STYLE_KEYS + STRENGTH_MAP_KEYS
    return {key: document[key] for key in keys if key in document} | table


def parse_recipe(source: str, directory: Path, style: Path | None, options: Options) -> Recipe:
    """Return the regions in the TOML `source`. `style` and `options` are the defaults for what it omits."""
    try:
        document = tomllib.loads(source)
        repr(document)  # raises for an integer that is too long to quote in a message
    except (ValueError, RecursionError) as error:
        suggestion = " Write a Windows path in 'single quotes'." if "\\" in source else ""
        raise InputError(
            "bad_recipe", f"The file is not valid TOML: {str(error)[:200]}.{suggestion}"
        ) from None
    check_version(document)
    check_keys(document, ("version", "region", *STYLE_KEYS, *STRENGTH_MAP_KEYS))
    tables = document.get("region")
    if not (
        isinstance(tables, list)
        and 0 < len(tables) <= MAX_REGIONS
        and all(isinstance(table, dict) for table in tables)
    ):
        raise InputError("bad_recipe", f"The file needs from 1 to {MAX_REGIONS} [[region]] tables.")
    specs = []
    for number, table in enumerate(tables, 1):
        try:
            specs.append(parse_region(inherit_defaults(table, document), directory, style, options))
        except InputError as error:
            raise InputError("bad_recipe", f"Region {number}: {error}") from None
    return specs


def read_recipe(path: Path, style: Path | None, options: Options) -> Recipe:
    """Parse the recipe file at `path`. Every failure is an `InputError` with the code `bad_recipe`."""
    try:
        if path.stat().st_size > MAX_RECIPE_BYTES:
            raise InputError("too_large", f"The file exceeds {MAX_RECIPE_BYTES // 2**20} MiB.")
        return parse_recipe(path.read_text("utf-8-sig"), path.parent, style, options)
    except OSError as error:
        cause = f"{error.strerror}."
    except UnicodeDecodeError:
        cause = "The file is not UTF-8; save it again with that encoding."
    except InputError as error:
        cause = error.message
    raise InputError("bad_recipe", f"Cannot use the recipe {path}. {cause}")
