"""The command line. Commands import torch and libvips lazily, so that --help does not load them."""

import gc
import sys
from collections.abc import Callable

import typer

from scumble_client import VERSION
from scumble_client.errors import InputError, ScumbleError

from .advise import rank_styles
from .batch import run_batch
from .compare import compare_variants
from .doctor import run_doctor
from .install import install_plugins, uninstall_plugins
from .select import select_mask
from .serve import run_server
from .styles import show_styles
from .stylize import stylize_image

GC_THRESHOLD_OBJECTS = 50_000
COMMANDS: dict[str, Callable[..., None]] = {
    "stylize": stylize_image,
    "select": select_mask,
    "batch": run_batch,
    "styles": show_styles,
    "advise": rank_styles,
    "compare": compare_variants,
    "serve": run_server,
    "install": install_plugins,
    "uninstall": uninstall_plugins,
    "doctor": run_doctor,
}

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for name, command in COMMANDS.items():
    app.command(name)(command)


def show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"scumble {VERSION}")
        raise typer.Exit


@app.callback()
def declare_global_flags(
    version: bool = typer.Option(False, "--version", callback=show_version, help="Show the version."),
) -> None:
    """Repaint an image, or part of one, in the style of any painting."""


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # any file name must print
    # The objects that importing torch creates live until exit. Scanning them for cycles, during the import
    # and again at exit, would take a sixth of a short run.
    gc.set_threshold(GC_THRESHOLD_OBJECTS)
    try:
        app(prog_name="scumble")
    except ScumbleError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        # Triton, which transformers imports on Linux, reports its frozen objects as leaks on stderr.
        if "triton" not in sys.modules:
            gc.freeze()
