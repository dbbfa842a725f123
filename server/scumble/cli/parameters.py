"""The declarations of arguments and flags that several commands share.

Typer derives a flag's name from the parameter's, unless the declaration gives one.
"""

from pathlib import Path
from typing import Annotated

import typer

# These are not `type` statements, because Typer does not evaluate those.
ImageArgument = Annotated[Path, typer.Argument(metavar="IMAGE", help="The input image.")]
StyleOption = Annotated[
    str, typer.Option(metavar="FILE_OR_NAME", help="An image file, or a name from `scumble styles`.")
]
OutputOption = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FILE", help="The output file. Its extension sets the format."),
]
StrengthMapOption = Annotated[
    Path | None,
    typer.Option(
        "--strength-map",
        metavar="FILE",
        help="A grayscale image that multiplies --strength per pixel. Black keeps the image unchanged.",
    ),
]
LayerFlag = Annotated[
    bool, typer.Option("--layer", help="Write only the stylized layer, on a transparent canvas.")
]
ModelOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="A directory of Linear Style Transfer checkpoints (r31 or r41), or of a training run.",
    ),
]
DeviceOption = Annotated[
    str, typer.Option(metavar="auto|cpu|cuda|mps", help="The device that runs the models.")
]
SelectionModelOption = Annotated[
    str,
    typer.Option(
        metavar="NAME|PATH",
        help="The selection model: a SAM or SAM 2 on Hugging Face, a directory, or a .pth file.",
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
