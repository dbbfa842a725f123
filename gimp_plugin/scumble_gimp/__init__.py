"""Scumble for GIMP 3: pixel access, procedures and dialogs. The logic is in `scumble_client`."""

import gi

gi.require_versions(
    {
        "Babl": "0.1",
        "Gdk": "3.0",
        "GdkPixbuf": "2.0",
        "Gegl": "0.4",
        "Gimp": "3.0",
        "GimpUi": "3.0",
        "Gtk": "3.0",
    }
)
