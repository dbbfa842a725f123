"""The two procedures: their menu entries and their arguments."""

import gc
import sys
from typing import Any

from gi.repository import Gegl, Gimp, GLib, GObject

from scumble_client import Cancelled, Edge, Options, ScumbleError
from scumble_client.picks import CHOICE
from scumble_client.plugin.panel import SOURCE_CONTROL
from scumble_client.plugin.preferences import Preferences

from . import handlers
from .source import OPERATION

STYLIZE, SELECT = "scumble-stylize", "scumble-select"
FLAGS = GObject.ParamFlags.READWRITE
# Script-Fu can pass arguments by position, so a new option is declared after all the existing arguments.
TRAILING_OPTIONS = ("seed",)
PICK_ARGUMENTS = {
    "click": "Points on the object to select, as X,Y with spaces between points.",
    "exclude": "Points off that object.",
    "box": "A box around that object, as X0,Y0,X1,Y1.",
    "add": "Other objects to join, each as X,Y, as X0,Y0,X1,Y1 or as a target.",
    "subtract": "Objects to take away, each as X,Y, as X0,Y0,X1,Y1 or as a target.",
}


def add_option(procedure: Any, name: str, option: Any, default: Any) -> None:
    # GIMP silently replaces a value outside a declared range or choice by the default, so none is declared.
    description = name.replace("_", "-"), option.label, f"{option.help} It must be {option.accepted_values}."
    if option.is_switch:
        procedure.add_boolean_argument(*description, default, FLAGS)
    elif option.choices:
        procedure.add_string_argument(*description, str(default), FLAGS)
    else:
        procedure.add_double_argument(*description, -GLib.MAXDOUBLE, GLib.MAXDOUBLE, default, FLAGS)


def declare_region_arguments(procedure: Any) -> None:
    procedure.add_boolean_argument(
        "all-layers", SOURCE_CONTROL.label, "Look at all visible layers, not just the one.", False, FLAGS
    )
    for argument, help_text in PICK_ARGUMENTS.items():
        procedure.add_string_argument(argument, argument.title(), help_text, "", FLAGS)
    add_option(procedure, "choice", CHOICE, "best")


def declare_target_argument(procedure: Any) -> None:
    help_text = "A region to find without a click, such as subject, background, sky or person."
    procedure.add_string_argument("target", "Target", help_text, "", FLAGS)


def declare_stylize(procedure: Any) -> None:
    procedure.set_menu_label("Scu_mble...")
    procedure.add_menu_path("<Image>/Filters/Artistic")
    procedure.set_documentation(
        "Repaint the selection, or an object that you click on, in the style of any painting",
        "Adds the painting as a masked layer above the source. With no click, box or selection, "
        "the whole layer is repainted.",
        None,
    )
    procedure.add_string_argument("style", "Style", "A style's name, or a file.", Preferences.style, FLAGS)
    procedure.add_layer_argument("style-layer", "Style layer", "If given, the style.", True, FLAGS)
    for group in (Options, Edge):
        for name, option in group.get_options().items():
            if name not in TRAILING_OPTIONS:
                add_option(procedure, name, option, getattr(group, name))
    declare_region_arguments(procedure)
    for name in TRAILING_OPTIONS:
        add_option(procedure, name, Options.get_options()[name], getattr(Options, name))
    map_help = (
        "If given, a layer, layer mask or channel that multiplies the strength. Black keeps the source."
    )
    procedure.add_drawable_argument("strength-map", "Strength map", map_help, True, FLAGS)
    declare_target_argument(procedure)
    procedure.add_layer_return_value("layer", "Layer", "The new layer.", False, FLAGS)


def declare_select(procedure: Any) -> None:
    procedure.set_menu_label("By Clic_king (Scumble)...")
    procedure.add_menu_path("<Image>/Select")
    procedure.set_documentation(
        "Select an object by clicking on it", "Changes the selection, using Segment Anything.", None
    )
    add_option(procedure, "operation", OPERATION, "replace")
    declare_region_arguments(procedure)
    declare_target_argument(procedure)


def run_procedure(procedure: Any, mode: Any, image: Any, drawables: list[Any], config: Any, _: Any) -> Any:
    # Automatic collection can run on any thread, and freeing GIMP's objects off the main thread hangs it.
    gc.disable()
    Gegl.init(None)
    handler = handlers.run_stylize if procedure.get_name() == STYLIZE else handlers.run_select
    try:
        layer = handler(mode, image, drawables, config)
    except Cancelled:
        return procedure.new_return_values(Gimp.PDBStatusType.CANCEL, GLib.Error())
    except ScumbleError as error:
        return procedure.new_return_values(Gimp.PDBStatusType.EXECUTION_ERROR, GLib.Error(error.message))
    finally:
        gc.collect()  # while the connection to GIMP is still open
    values = procedure.new_return_values(Gimp.PDBStatusType.SUCCESS, GLib.Error())
    if layer is not None:
        values.remove(1)
        values.insert(1, GObject.Value(Gimp.Layer, layer))
    return values


class ScumblePlugin(Gimp.PlugIn):
    def do_query_procedures(self) -> list[str]:
        return [STYLIZE, SELECT]

    def do_set_i18n(self, _: str) -> bool:
        return False

    def do_create_procedure(self, name: str) -> Any:
        procedure = Gimp.ImageProcedure.new(self, name, Gimp.PDBProcType.PLUGIN, run_procedure, None)
        procedure.set_image_types("*")
        procedure.set_sensitivity_mask(Gimp.ProcedureSensitivityMask.DRAWABLE)
        (declare_stylize if name == STYLIZE else declare_select)(procedure)
        return procedure


def main() -> None:
    Gimp.main(ScumblePlugin.__gtype__, sys.argv)
