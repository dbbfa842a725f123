"""Installing the plugins in the editors' profiles, and uninstalling them."""

from types import ModuleType

from . import gimp, krita

# Each module defines NAME, MENU_PATH (of the plugin), `is_present`, `find_profiles` and `write_zip`.
EDITORS: dict[str, ModuleType] = {"krita": krita, "gimp": gimp}
