"""Choosing a unique file name for each output of a batch."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

lazy from scumble.io.images import FORMATS

from .inputs import InputFile, normalize_name


class OutputFormat(NamedTuple):
    extension: str | None = None  # None keeps the format of each input
    is_layer_only: bool = False  # the stylized pixels on a transparent canvas

    def choose_suffix(self, input_path: Path) -> str:
        """Return the output's suffix. It is .png if the input's format is read-only or lacks needed alpha."""
        if self.extension:
            return f".{self.extension.lstrip('.').lower()}"
        input_format = FORMATS.get(input_path.suffix.lower())
        is_usable = input_format and (input_format.has_alpha or not self.is_layer_only)
        return input_path.suffix if is_usable else ".png"


def deduplicate_names(names: list[Path], qualifiers: list[str]) -> list[Path]:
    """Append its qualifier to each name that collides, and then a number to each that still collides."""
    counts = Counter(map(normalize_name, names))
    names = [
        name.with_stem(f"{name.stem}-{qualifier}") if counts[normalize_name(name)] > 1 else name
        for name, qualifier in zip(names, qualifiers, strict=True)
    ]
    reserved_keys, last_numbers, unique_names = set(map(normalize_name, names)), Counter[str](), []
    for name in names:
        candidate, key = name, normalize_name(name)
        while last_numbers[key] and normalize_name(candidate) in reserved_keys:
            last_numbers[key] += 1
            candidate = name.with_stem(f"{name.stem}-{last_numbers[key]}")
        last_numbers[key] = last_numbers[key] or 1
        reserved_keys.add(normalize_name(candidate))
        unique_names.append(candidate)
    return unique_names


def name_outputs(
    inputs: Sequence[InputFile], style_names: Sequence[str], output_format: OutputFormat
) -> list[Path]:
    """Return a unique relative path for each input and style, ordered by input and then by style.

    With several styles, each stem ends in the style's name.
    """
    labels = [f"-{name}" if len(style_names) > 1 else "" for name in style_names]
    distinct_paths = {normalize_name(source.relative_path): source.relative_path for source in inputs}
    extension_counts = Counter(normalize_name(path.with_suffix("")) for path in distinct_paths.values())
    names, qualifiers = [], []
    for path, relative_path in inputs:
        has_other_extension = extension_counts[normalize_name(relative_path.with_suffix(""))] > 1
        qualifier = relative_path.suffix[1:] if has_other_extension else path.absolute().parent.name
        suffix = output_format.choose_suffix(relative_path)
        names += [relative_path.with_name(relative_path.stem + label + suffix) for label in labels]
        qualifiers += [qualifier] * len(labels)
    return deduplicate_names(names, qualifiers)
