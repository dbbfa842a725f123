"""Validating a batch and listing its jobs, before any model is loaded or any file is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from scumble.io.styles import load_style_pixels, resolve_style_path
from scumble_client.errors import InputError
from scumble_client.spec import LayerSpec, SelectionSpec
lazy from scumble.io.images import check_output_format, read_image

from .inputs import InputFile, SidecarDirectory, find_inputs
from .naming import OutputFormat, name_outputs
from .recipe import Recipe, read_recipe


class Output(NamedTuple):
    path: Path
    recipe: Recipe


class Job(NamedTuple):
    source: InputFile
    outputs: list[Output]


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    output_directory: Path
    mask_directories: dict[Path, SidecarDirectory]  # by `SelectionSpec.mask_directory`
    strength_map_directories: dict[Path, SidecarDirectory]  # by `LayerSpec.strength_map_directory`
    is_layer_only: bool

    @property
    def output_paths(self) -> list[Path]:
        return [output.path for job in self.jobs for output in job.outputs]


def resolve_recipes(styles: Sequence[str], recipe_path: Path | None, defaults: LayerSpec) -> list[Recipe]:
    """Return the recipe in `recipe_path`, or else a recipe of one region for each distinct style.

    `defaults` holds the command line's options, selection and strength map.
    """
    style_paths = list(dict.fromkeys(map(resolve_style_path, styles)))
    if recipe_path:
        if len(style_paths) > 1 or defaults.selection != SelectionSpec():
            raise InputError(
                "bad_option",
                "With --recipe, give at most one --style and no region flags; set them in the recipe.",
            )
        recipe = read_recipe(recipe_path, next(iter(style_paths), None), defaults.options)
        return [[inherit_strength_map(spec, defaults) for spec in recipe]]
    if not style_paths:
        raise InputError("bad_option", "Give a --style or a --recipe.")
    defaults.selection.check_has_source()
    return [[replace(defaults, style=str(style_path))] for style_path in style_paths]


def inherit_strength_map(spec: LayerSpec, defaults: LayerSpec) -> LayerSpec:
    owner = spec if spec.strength_map or spec.strength_map_directory else defaults
    return replace(spec, strength_map=owner.strength_map, strength_map_directory=owner.strength_map_directory)


def plan_batch(
    paths: Sequence[Path],
    recipes: Sequence[Recipe],
    output_directory: Path,
    output_format: OutputFormat,
    shard: slice,
) -> Plan:
    """Return the `shard` of the jobs that apply every recipe to every image in `paths`.

    Raise `InputError` for a problem that is not specific to one image, such as an unreadable style.
    Outputs are named and checked before sharding, so that all shards agree on them.
    """
    is_layer_only = output_format.is_layer_only
    check_output_format(
        f"result{output_format.choose_suffix(Path())}", needs_alpha=is_layer_only, allow_layers=True
    )
    specs = [spec for recipe in recipes for spec in recipe]
    mask_directories = {
        path: SidecarDirectory(path, "mask") for spec in specs if (path := spec.selection.mask_directory)
    }
    map_directories = {
        path: SidecarDirectory(path, "strength map")
        for spec in specs
        if (path := spec.strength_map_directory)
    }
    style_paths = {Path(spec.style) for spec in specs}
    mask_paths = {spec.selection.mask for spec in specs if spec.selection.mask}
    map_paths = {spec.strength_map for spec in specs if spec.strength_map}
    for style_path in style_paths:
        load_style_pixels(style_path)
    for mask_path in mask_paths:
        read_image(mask_path, "mask")
    for map_path in map_paths:
        read_image(map_path, "strength map")
    check_no_overlap([output_directory], paths)

    mask_paths.update(*(directory.suffixed_paths for directory in mask_directories.values()))
    map_paths.update(*(directory.suffixed_paths for directory in map_directories.values()))
    excluded_paths = output_directory, *mask_directories, *mask_paths, *map_directories, *map_paths
    inputs = find_inputs(remove_strength_maps(paths, map_paths), {path.resolve() for path in excluded_paths})
    names = iter(name_outputs(inputs, [recipe[0].style_name for recipe in recipes], output_format))
    jobs = [
        Job(source, [Output(output_directory / next(names), recipe) for recipe in recipes])
        for source in inputs
    ]
    plan = Plan(jobs, output_directory, mask_directories, map_directories, is_layer_only)
    read_paths = {*(source.path for source in inputs), *style_paths, *mask_paths, *map_paths}
    read_paths.update(*(x.paths for x in (*mask_directories.values(), *map_directories.values())))
    check_no_overlap(plan.output_paths, read_paths)
    return replace(plan, jobs=jobs[shard])


def remove_strength_maps(paths: Sequence[Path], map_paths: Iterable[Path]) -> Sequence[Path]:
    """Return `paths` without the maps that a shell wildcard matched. A sole image may be its own map."""
    resolved_map_paths = {path.resolve() for path in map_paths}
    return [path for path in paths if path.resolve() not in resolved_map_paths] or paths


def get_file_id(path: Path) -> tuple[int, int] | None:
    """Return the device and inode numbers of `path`, or None if it is missing or inaccessible."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def check_no_overlap(output_paths: Iterable[Path], input_paths: Iterable[Path]) -> None:
    """Raise if an output is an input. Comparing inodes detects links and case-insensitive names too."""
    input_ids = set(map(get_file_id, input_paths)) - {None}
    for path in output_paths:
        if get_file_id(path) in input_ids:
            raise InputError("bad_output", f"{path} is one of the inputs; choose another --output directory.")
