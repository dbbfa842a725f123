"""The user's settings, which each editor stores in its own JSON file."""

from __future__ import annotations

import contextlib
import json
import shutil
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..options import Edge, Options
from ..paths import get_home_directory, write_private

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Preferences:
    options: Options = field(default_factory=Options)
    edge: Edge = field(default_factory=Edge)
    style: str = "impasto"  # a name, or one of `style_files`
    style_files: tuple[str, ...] = ()
    all_layers: bool = False
    best_first: bool = False  # sort the gallery by rating
    hints: bool = True
    server_url: str = ""  # empty means this machine
    server_token: str = field(default="", repr=False)

    def replace_value(self, name: str, value: Any) -> Preferences:
        """Return a copy with one field, or one option of `options` or `edge`, replaced."""
        for group in ("options", "edge"):
            if name in getattr(self, group).get_options():
                return replace(self, **{group: replace(getattr(self, group), **{name: value})})
        return replace(self, **{name: value})

    def to_dict(self) -> dict[str, Any]:
        """Return all values in one flat dict, as they are stored."""
        values = asdict(self)
        return {**values.pop("options"), **values.pop("edge"), **values}

    def save(self, editor: str) -> None:
        """Write the file so that only the user can read it, because it may hold a token."""
        write_private(
            get_home_directory() / f"{editor}.json",
            json.dumps({"version": FORMAT_VERSION, **self.to_dict()}, indent=1).encode(),
        )

    @classmethod
    def load(cls, editor: str) -> tuple[Preferences, str]:
        """Return the preferences and a warning, or "". An invalid value is reset and the others are kept."""
        preferences, path, warning = cls(), get_home_directory() / f"{editor}.json", ""
        try:
            stored = dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return preferences, ""
        except (OSError, ValueError, TypeError) as error:
            with contextlib.suppress(OSError):
                shutil.copy(path, f"{path}.damaged")  # the next save replaces it
            return preferences, f"The settings could not be read ({error}); see {path}.damaged"
        option_names = Options.get_options().keys() | Edge.get_options().keys()
        for name, default in preferences.to_dict().items():
            value = stored.get(name, default)
            value = tuple(map(str, value)) if isinstance(value, list) else value
            try:
                if name not in option_names and not isinstance(value, type(default)):
                    raise InputError("bad_option", f"{name} cannot be {value!r:.40}.")
                preferences = preferences.replace_value(name, value)
            except InputError as error:
                warning = f"A setting in {path} was reset: {error}"
        return preferences, warning
