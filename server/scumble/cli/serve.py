"""The `scumble serve` command."""

from typing import Annotated

import typer

from scumble_client.options import DEFAULT_SELECTION_MODEL
from scumble_client.wire import DEFAULT_PORT
lazy from scumble.pipeline.stylizer import Stylizer
lazy from scumble.web import serving

from .parameters import DeviceOption, ModelOption, SelectionModelOption


def run_server(
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 accepts remote clients.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help=f"By default {DEFAULT_PORT}, or any free port if that is in use."
        ),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(envvar="SCUMBLE_TOKEN", help="By default one is generated and kept in a private file."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another host name that clients may use.")
    ] = None,
    idle_exit: Annotated[
        float | None, typer.Option(metavar="MINUTES", min=0, help="Exit after being idle for this long.")
    ] = None,
    model: ModelOption = None,
    sam_model: SelectionModelOption = DEFAULT_SELECTION_MODEL,
    device: DeviceOption = "auto",
) -> None:
    """Keep the model loaded, and serve plugins and scripts over HTTP."""
    serving.serve(
        lambda: Stylizer(model, device),
        host or "127.0.0.1",
        port,
        token,
        allow_host or [],
        sam_model,
        idle_exit,
    )
