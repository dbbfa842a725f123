"""The controls that every editor shows: their order, labels and slider scales."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from ..options import AUTO, CHOICE_LABELS, Edge, Option, Options
from .preferences import Preferences

Widget = TypeVar("Widget")
SLIDER_STEPS = 200
MAX_SLIDER_VALUE = 10_000  # a larger number is an identifier, which a slider cannot select
MAIN_CONTROLS = ("style_size", "strength", "colors")
SERVER_FIELDS = {"server_url": "Server", "server_token": "Token"}
LOCAL_SERVER_LABEL = "This computer"
CHOOSE_FILE_LABEL = "Choose a Painting"
REMOVE_TILE_LABEL = "Remove"
SAVE_PRESET_LABEL = "Save as a Preset…"
PRESET_NAME_LABEL = "Name of the preset"
FILE_STYLE_LABEL, CLIPBOARD_STYLE_LABEL = "File…", "Clipboard"
SELECTION_STYLE_LABEL, LAYER_STYLE_LABEL = "Selection In", "Layer"
STRENGTH_MAP_LABEL, NO_STRENGTH_MAP_LABEL = "Strength map", "None"
DRAFT_LABEL = "Draft"
TARGET_BUTTONS = {"Subject": "subject", "Background": "background", "Sky": "sky", "People": "person"}
RELOAD_STYLES_LABEL = "Look for New Styles"
TOOLTIPS = {
    "Style From": "Use a file, the clipboard, a layer or a selection as the style, or drop a file here.",
    STRENGTH_MAP_LABEL: "A layer or mask that multiplies the strength. Black keeps the picture.",
    "Paint": "Add a strength map, and paint on it with any brush. Black keeps the picture.",
    "Invert": "Repaint everything except the region. After Apply, that is the region just applied.",
    "Keep Both": "Add a new layer, and leave this one as it is.",
    "Replace": "Replace the layer, with the changes made by hand.",
    "Not Now": "Change nothing.",
    "Pick": "Click on an object in the picture to repaint just that.",
    "Subject": "Pick the main subject. To correct it, click in pick mode.",
    "Background": "Pick everything except the main subject.",
    "Sky": "Pick the sky.",
    "People": "Pick every person.",
    "Faces": "Click on faces to change which are protected. The preview outlines them.",
    "Next Shape": "Try a smaller or larger part.",
    "Make Selection": "Replace the selection. Krita cannot undo this.",
    "Clear Pick": "Go back to the selection.",
    "Preview": "Switch between before and after.",
    "100%": "Show the very result, pixel for pixel. Scroll, or drag with the middle button, to move.",
    "Do It": "Follow the hint.",
    "Apply": "Add the painting as a layer, or replace the result that is being edited.",
    "Cancel": "Stop the work.",
}


class SliderScale(NamedTuple):
    minimum: float
    maximum: float
    is_integer: bool
    initial_value: float
    has_auto: bool
    end_labels: tuple[str, ...] = ()  # on each side of the slider, instead of a spin box

    @property
    def has_slider(self) -> bool:
        return self.maximum <= MAX_SLIDER_VALUE

    @property
    def decimals(self) -> int:
        return 0 if self.maximum >= 100 else 2

    @property
    def increment(self) -> float:
        return 10 if self.is_integer and self.has_slider else 1 if self.maximum >= 100 else 0.05

    def arrange_widgets(
        self, slider: Widget, spin_box: Widget, auto_checkbox: Widget, create_label: Callable[[str], Widget]
    ) -> list[Widget]:
        """Return the widgets that the control shows, from left to right."""
        if self.end_labels:
            return [create_label(self.end_labels[0]), slider, create_label(self.end_labels[1])]
        return [slider] * self.has_slider + [spin_box] + [auto_checkbox] * self.has_auto

    def get_value(self, step: float) -> float:
        """Return the value at `step`, in [0, SLIDER_STEPS].

        Positive ranges are logarithmic and fractions are linear. Distances are cubic, because most are small.
        """
        fraction = step / SLIDER_STEPS
        if self.minimum > 0:
            return self.minimum * (self.maximum / self.minimum) ** fraction
        position = self.minimum / self.maximum + fraction * (1 - self.minimum / self.maximum)
        if self.maximum <= 1:
            return position * self.maximum
        return math.copysign(abs(position) ** 3, position) * self.maximum

    def find_step(self, value: float) -> int:
        return min(range(SLIDER_STEPS + 1), key=lambda step: abs(self.get_value(step) - value))


class Control(NamedTuple):
    name: str  # of the preference
    label: str
    tooltip: str
    kind: SliderScale | dict[Any, str] | None  # a slider, each choice's label, or None for a checkbox

    @property
    def is_advanced(self) -> bool:
        """Whether the control is in the collapsed More section."""
        return self.name not in MAIN_CONTROLS


SOURCE_CONTROL = Control(
    "all_layers", "Source", "What to look at.", {False: "Active layer", True: "All visible layers"}
)
ORDER_CONTROL = Control(
    "best_first", "Order", "How the styles are listed.", {False: "By name", True: "Best for this picture"}
)
HINTS_CONTROL = Control("hints", "Hints", "Judge each preview, and say what might better it.", None)


def get_control_kind(option: Option, default: Any) -> SliderScale | dict[Any, str] | None:
    if option.is_switch:
        return None
    if not option.limits:
        return {choice: CHOICE_LABELS[choice] for choice in option.choices}
    initial_value = 1 if default == AUTO else option.resolve_named_limit(default)
    end_labels = tuple(CHOICE_LABELS[choice] for choice in option.choices if option.has_named_limits)
    return SliderScale(*option.limits, option.is_integer, initial_value, AUTO in option.choices, end_labels)


def get_control_values(preferences: Preferences) -> dict[str, Any]:
    """Return the value that each control displays, by its name."""
    values = preferences.to_dict()
    return values | {name: x.resolve_named_limit(values[name]) for name, x in Options.get_options().items()}


def iterate_controls() -> Iterator[Control]:
    yield ORDER_CONTROL
    for group in (Options, Edge):
        for name, option in group.get_options().items():
            yield Control(name, option.label, option.help, get_control_kind(option, getattr(group, name)))
    yield from (SOURCE_CONTROL, HINTS_CONTROL)
