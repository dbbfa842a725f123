"""The implementation of each procedure, with or without a dialog.

Only a script's call reads the arguments. The dialog and Repeat use the saved preferences, which hold no
picks, so that one image's picks are never applied to another.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from gi.repository import Gimp

from scumble_client import Cancelled, Edge, InputError, Options, Pick
from scumble_client.picks import parse_pick_flags
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.preferences import Preferences

from .document import GimpDocument
from .progress import StatusBarProgress
from .saved_style import load_style_override, save_style_override
from .source import OPERATION, LayerSource

BUSY_TICK_SECONDS = 0.005


def parse_config_picks(config: Any) -> tuple[Pick, ...]:
    click, exclude, add, subtract = (
        (config.get_property(name) or "").split() for name in ("click", "exclude", "add", "subtract")
    )
    box, choice = config.get_property("box") or None, config.get_property("choice")
    return tuple(
        parse_pick_flags(click, exclude, box, choice, add, subtract, config.get_property("target") or "")
    )


def parse_config_preferences(config: Any, saved_preferences: Preferences) -> Preferences:
    """Take every value that affects the result from `config`. The server's address stays as saved."""
    options, edge = (
        {name: config.get_property(name) for name in group.get_options()} for group in (Options, Edge)
    )
    style = config.get_property("style") or ""
    is_file = os.path.isfile(style) or "/" in style or os.sep in style  # noqa: PTH113 (is_file can raise)
    return replace(
        saved_preferences,
        options=Options(**options),
        edge=Edge(**edge),
        style=style,
        style_files=(style,) * is_file,
        all_layers=config.get_property("all-layers"),
    )


def run_without_dialog(controller: PluginController, start_task: Callable[[], None]) -> None:
    status_bar = StatusBarProgress()
    start_task()
    if not controller.tasks:
        raise InputError("closed", "The image or its layer is gone.")
    while controller.tasks:
        status_bar.show(controller.activity)
        controller.tick()
        time.sleep(0 if controller.has_runnable_task else BUSY_TICK_SECONDS)
    status_bar.show(None)
    if controller.error:
        raise controller.error


def configure_script(controller: PluginController, document: GimpDocument, config: Any) -> None:
    controller.editor.is_enabled = False
    layer = config.get_property("style-layer")
    preferences = parse_config_preferences(config, controller.preferences)
    controller.restore_settings(preferences, LayerSource(layer) if layer else None)
    controller.picker.set_scripted_picks(parse_config_picks(config))
    if drawable := config.get_property("strength-map"):
        controller.editor.strength_map = document.wrap_strength_map(drawable)


def configure_repeat(controller: PluginController) -> None:
    """Use the last settings and the selection. An active result contributes only its source."""
    preferences = controller.preferences
    controller.sync_source()
    preferences = replace(preferences, all_layers=controller.preferences.all_layers)
    controller.restore_settings(preferences, load_style_override())
    controller.picker.reset()
    controller.faces.reset()
    controller.editor.strength_map = None


def run_stylize_dialog(controller: PluginController, document: GimpDocument) -> None:
    from .stylize_dialog import StylizeDialog  # GTK needs a display

    controller.style_override = load_style_override()
    dialog = StylizeDialog(controller, document)
    dialog.run_dialog()
    if not (dialog.applied_settings and document.state.added_layer.is_valid()):
        raise Cancelled
    controller.message = dialog.unread_message
    controller.restore_settings(*dialog.applied_settings)
    controller.save_preferences()
    save_style_override(controller.style_override)


def run_stylize(mode: Any, image: Any, drawables: list[Any], config: Any) -> Any:
    """Return the new layer, or the latest one if the dialog added several."""
    document = GimpDocument(image, drawables, mode == Gimp.RunMode.INTERACTIVE)
    controller = PluginController("gimp", document.synchronize, autosave=False)
    if mode == Gimp.RunMode.INTERACTIVE:
        run_stylize_dialog(controller, document)
    else:
        if mode == Gimp.RunMode.NONINTERACTIVE:
            configure_script(controller, document, config)
        else:
            configure_repeat(controller)
        run_without_dialog(controller, partial(controller.applier.apply, "keep"))
    if controller.message:
        Gimp.message(controller.message)
    return document.state.added_layer


def run_select(mode: Any, image: Any, drawables: list[Any], config: Any) -> None:
    is_scripted = mode == Gimp.RunMode.NONINTERACTIVE
    document = GimpDocument(image, drawables, not is_scripted)
    controller = PluginController("gimp", document.synchronize, autosave=False, can_preview=False)
    controller.editor.is_enabled = False
    if is_scripted:
        controller.preferences = controller.preferences.replace_value(
            "all_layers", config.get_property("all-layers")
        )
        document.state.operation = str(OPERATION.parse("operation", config.get_property("operation")))
        picks = parse_config_picks(config) or (Pick(),)  # an empty Pick raises `bad_pick`
        controller.picker.set_scripted_picks(picks)
        run_without_dialog(controller, controller.picker.make_selection)
        return
    from .select_dialog import SelectDialog  # on Repeat too, because it needs new picks

    dialog = SelectDialog(controller, document)
    dialog.run_dialog()
    if not dialog.has_selected:
        raise Cancelled
