"""A batch script that runs inside GIMP and serves the tests' commands over XML-RPC."""

import importlib
import inspect
import os
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xmlrpc.server import SimpleXMLRPCServer

from gi.repository import Babl, Gegl, Gimp, Gio

STATE: dict[str, Any] = {}
SizedPixels = tuple[tuple[int, int], bytes]


def _get_image() -> Any:
    return STATE["image"]


def _get_layer(name: str) -> Any:
    return _get_image().get_layer_by_name(name)


def _read_drawable(drawable: Any, babl_format: str) -> SizedPixels:
    size = drawable.get_width(), drawable.get_height()
    return size, drawable.get_buffer().get(
        Gegl.Rectangle.new(0, 0, *size), 1, babl_format, Gegl.AbyssPolicy.NONE
    )


def _write_drawable(drawable: Any, babl_format: str, data: bytes) -> None:
    buffer, size = drawable.get_buffer(), (drawable.get_width(), drawable.get_height())
    buffer.set(Gegl.Rectangle.new(0, 0, *size), babl_format, data)
    buffer.flush()
    drawable.update(0, 0, *size)


def _show_image(image: Any) -> None:
    STATE["image"] = image
    if "DISPLAY" in os.environ:
        STATE.setdefault("displays", []).append(Gimp.Display.new(image))
    image.clean_all()


def open_file(path: str) -> None:
    image = Gimp.file_load(Gimp.RunMode.NONINTERACTIVE, Gio.File.new_for_path(path))
    if len(image.get_layers()) == 1:
        image.get_layers()[0].set_name("photo")
    _show_image(image)


def close_displays() -> None:
    for display in STATE.pop("displays", []):
        display.delete()


def close_images() -> None:
    close_displays()
    for image in Gimp.get_images():
        image.delete()


def clear_saved_style() -> None:
    for name in Gimp.get_parasite_list():
        if name.startswith("scumble"):
            Gimp.detach_parasite(name)


def save_as(path: str) -> bool:
    return Gimp.file_save(Gimp.RunMode.NONINTERACTIVE, _get_image(), Gio.File.new_for_path(path), None)


def convert_image(precision: str | None = None, profile: str | None = None, base: str | None = None) -> None:
    image = _get_image()
    if precision and image.get_precision() != getattr(Gimp.Precision, precision):
        image.convert_precision(getattr(Gimp.Precision, precision))
    if profile:
        adobe = Gimp.ColorProfile.new_rgb_adobe()
        image.convert_color_profile(adobe, Gimp.ColorRenderingIntent.RELATIVE_COLORIMETRIC, False)
    if base == "gray":
        image.convert_grayscale()
    elif base == "indexed":
        image.convert_indexed(
            Gimp.ConvertDitherType.NONE, Gimp.ConvertPaletteType.GENERATE, 256, False, False, ""
        )


def add_layer(
    name: str,
    data: bytes | None,
    left: int,
    top: int,
    width: int,
    height: int,
    has_alpha: bool = True,
    group: str | None = None,
) -> None:
    image, layer_type = _get_image(), Gimp.ImageType.RGBA_IMAGE if has_alpha else Gimp.ImageType.RGB_IMAGE
    if group:
        image.insert_layer(Gimp.GroupLayer.new(image, group), None, 0)
    layer = Gimp.Layer.new(image, name, width, height, layer_type, 100, Gimp.LayerMode.NORMAL)
    image.insert_layer(layer, _get_layer(group) if group else None, 0)
    layer.set_offsets(left, top)
    if data:
        _write_drawable(layer, "R'G'B'A u8", data)


def add_empty_group(name: str) -> None:
    _get_image().insert_layer(Gimp.GroupLayer.new(_get_image(), name), None, 0)


def add_text(name: str) -> None:
    Gimp.context_set_foreground(Gegl.Color.new("#e08020"))
    layer = Gimp.TextLayer.new(_get_image(), "Paint", Gimp.context_get_font(), 120, Gimp.Unit.pixel())
    _get_image().insert_layer(layer, None, 0)
    layer.set_offsets(30, 40)
    layer.set_name(name)


def add_filter(name: str) -> None:
    effect = Gimp.DrawableFilter.new(_get_layer(name), "gegl:invert-gamma", "")
    _get_layer(name).append_filter(effect)


def add_mask(name: str, data: bytes) -> None:
    mask = _get_layer(name).create_mask(Gimp.AddMaskType.WHITE)
    _get_layer(name).add_mask(mask)
    _write_drawable(mask, "Y u8", data)


def add_channel(name: str, data: bytes) -> None:
    """Save the mask `data` as a channel, as Select > Save to Channel does, and deselect."""
    image = _get_image()
    selected_layers = image.get_selected_layers()
    set_selection(data)
    Gimp.Selection.save(image).set_name(name)
    Gimp.Selection.none(image)
    image.set_selected_layers(selected_layers)


def set_visible(name: str, visible: bool) -> None:
    _get_layer(name).set_visible(visible)


def set_selection(mask: bytes) -> None:
    image = _get_image()
    selected_layers = image.get_selected_layers()
    image.undo_freeze()
    layer = Gimp.Layer.new(
        image, "", image.get_width(), image.get_height(), selected_layers[0].type_with_alpha(), 100, 0
    )
    image.insert_layer(layer, None, 0)
    rgba = bytearray(4 * len(mask))
    rgba[3::4] = mask
    _write_drawable(layer, "R'G'B'A u8", bytes(rgba))
    image.select_item(Gimp.ChannelOps.REPLACE, layer)
    image.remove_layer(layer)
    image.set_selected_layers(selected_layers)
    image.undo_thaw()
    image.clean_all()


def read_selection() -> SizedPixels:
    return _read_drawable(_get_image().get_selection(), "Y u8")


def read_u16_pixels(name: str) -> bytes:
    return _read_drawable(_get_layer(name), "R'G'B'A u16")[1]


def read_projection() -> SizedPixels:
    copy = _get_image().duplicate()
    if copy.get_base_type() == Gimp.ImageBaseType.INDEXED:
        copy.convert_rgb()
    layer = Gimp.Layer.new_from_visible(copy, copy, "")
    copy.insert_layer(layer, None, 0)
    pixels = _read_drawable(layer, "R'G'B'A float")
    copy.delete()
    return pixels


def _build_tree(layers: list[Any]) -> list[Any]:
    return [
        [layer.get_name(), _build_tree(layer.get_children())] if layer.is_group() else layer.get_name()
        for layer in layers
    ]


def list_layers() -> list[Any]:
    """Return the layers' names, top first. A group is a list of its name and its children."""
    return _build_tree(_get_image().get_layers())


def describe_layer(name: str) -> dict[str, Any]:
    layer = _get_layer(name)
    return {
        "rectangle": [*layer.get_offsets()[1:], layer.get_width(), layer.get_height()],
        "mask": layer.get_mask() and _read_drawable(layer.get_mask(), "Y u8")[1],
        "checksum": str(zlib.crc32(_read_drawable(layer, Babl.get_name(layer.get_format()))[1])),
        "filters": len(layer.get_filters()),
    }


def get_state() -> dict[str, Any]:
    image = _get_image()
    active = [item.get_name() for item in image.get_selected_drawables()]
    return {
        "dirty": image.is_dirty(),
        "active": active,
        "channels": len(image.get_channels()),
        "images": len(Gimp.get_images()),
    }


def _get_drawable(name: str) -> Any:
    if name == "channel":
        channel = Gimp.Channel.new(
            _get_image(), name, _get_image().get_width(), _get_image().get_height(), 0, Gegl.Color.new("red")
        )
        _get_image().insert_channel(channel, None, 0)
        return channel
    if name.endswith("'s mask"):
        return _get_layer(name.removesuffix("'s mask")).get_mask()
    layers = (image.get_layer_by_name(name) for image in (_get_image(), *Gimp.get_images()))
    return _get_image().get_channel_by_name(name) or next(filter(None, layers))


def call_procedure(
    name: str,
    drawables: Sequence[str] = ("photo",),
    arguments: dict[str, Any] | None = None,
    run_mode: str = "NONINTERACTIVE",
) -> str:
    """Return the new layer's name, or the error's text after "failed: "."""
    procedure = Gimp.get_pdb().lookup_procedure(name)
    config = procedure.create_config()
    config.set_property("run-mode", getattr(Gimp.RunMode, run_mode))
    config.set_property("image", _get_image())
    config.set_core_object_array("drawables", [_get_drawable(name) for name in drawables])
    for key, value in (arguments or {}).items():
        config.set_property(key, _get_drawable(value) if key in ("style_layer", "strength_map") else value)
    values = procedure.run(config)
    if values.index(0) != Gimp.PDBStatusType.SUCCESS:
        return f"failed: {values.index(1) if values.length() > 1 else ''}"
    return values.index(1).get_name() if values.length() > 1 else ""


def describe_arguments(name: str) -> dict[str, str]:
    arguments = Gimp.get_pdb().lookup_procedure(name).get_arguments()
    return {argument.name: argument.blurb for argument in arguments}


def set_layer_properties(name: str, properties: dict[str, Any]) -> None:
    """Call `set_KEY` for each item. The value of `mode` or `composite_mode` is the name of an enum member."""
    enums = {"mode": Gimp.LayerMode, "composite_mode": Gimp.LayerCompositeMode}
    layer = _get_layer(name)
    for key, value in properties.items():
        arguments = value if isinstance(value, list) else [value]
        assert getattr(layer, f"set_{key}")(*[getattr(enums[key], value)] if key in enums else arguments)
    Gimp.displays_flush()


def get_layer_properties(name: str) -> dict[str, Any]:
    layer = _get_layer(name)
    return {
        "mode": _get_enum_name(Gimp.LayerMode, layer.get_mode()),
        "composite_mode": _get_enum_name(Gimp.LayerCompositeMode, layer.get_composite_mode()),
        "opacity": round(layer.get_opacity()),
        "visible": layer.get_visible(),
    }


def _get_enum_name(enum: Any, value: int) -> str:
    return next(name for name in dir(enum) if name.isupper() and getattr(enum, name) == value)


def activate_drawable(name: str) -> None:
    layer = _get_layer(name.removesuffix("'s mask"))
    _get_image().set_selected_layers([layer])
    if layer.get_mask():
        layer.set_edit_mask(name.endswith("'s mask"))
    Gimp.displays_flush()


def paint_rectangle(name: str, rgba: list[int], left: int, top: int, width: int, height: int) -> None:
    """Fill a rectangle, in the drawable's own coordinates."""
    drawable = _get_drawable(name)
    buffer = drawable.get_buffer()
    buffer.set(Gegl.Rectangle.new(left, top, width, height), "R'G'B'A u8", bytes(rgba) * width * height)
    buffer.flush()
    drawable.update(left, top, width, height)
    Gimp.displays_flush()


def remove_layer(name: str) -> None:
    _get_image().remove_layer(_get_layer(name))


def move_layer(name: str, parent: str | None, position: int) -> None:
    _get_image().reorder_item(_get_layer(name), parent and _get_layer(parent), position)


def duplicate_layer(name: str, copy_name: str) -> None:
    image, layer = _get_image(), _get_layer(name)
    copy = layer.copy()
    image.insert_layer(copy, layer.get_parent(), image.get_item_position(layer))
    copy.set_name(copy_name)


def duplicate_image() -> None:
    """Continue with a duplicate of the image."""
    _show_image(_get_image().duplicate())


def paste_layer_from_other_image(name: str) -> None:
    layer = Gimp.Layer.new_from_drawable(_get_drawable(name), _get_image())
    _get_image().insert_layer(layer, None, 0)
    layer.set_name(name)


def copy_to_clipboard(name: str) -> None:
    Gimp.edit_copy([_get_drawable(name)])


def list_parasites(name: str | None = None) -> list[str]:
    """Return the names of Scumble's parasites on a drawable, or on the image."""
    owner = _get_drawable(name) if name else _get_image()
    return sorted(item for item in owner.get_parasite_list() if item.startswith("scumble"))


def set_parasite(name: str, parasite_name: str, text: str | None) -> None:
    """Attach a persistent parasite to a layer, or detach it if `text` is None."""
    if text is None:
        _get_layer(name).detach_parasite(parasite_name)
    else:
        _get_layer(name).attach_parasite(Gimp.Parasite.new(parasite_name, 1, list(text.encode())))


def serve_requests(port_file: str) -> None:
    Babl.init()
    Gegl.init(None)
    server = SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False, allow_none=True, use_builtin_types=True)
    server.register_instance(sys.modules[__name__])
    dialog_driver = importlib.import_module("gimp_dialog_driver")
    for name, function in inspect.getmembers(dialog_driver.DRIVER, inspect.ismethod):
        server.register_function(function, name)
    Path(port_file).write_text(str(server.server_address[1]))
    while True:
        server.handle_request()
        dialog_driver.DRIVER.run_requested_dialog(server, STATE.get("image"))
