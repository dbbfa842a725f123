"""Typer derives flags from parameter names, so renaming a parameter could rename a public flag."""

import pytest
from typer.main import get_command

from scumble.cli import COMMANDS, app

OPTION_FLAGS = (
    "--style-size --colors --strength --stroke-scale --method --protect-faces --no-protect-faces --blend-edge"
    " --seed --strength-map"
)
PICK_FLAGS = "--target --click --exclude --box --choice --add --subtract --invert --grow --feather"
SELECTION_FLAGS = f"--mask {PICK_FLAGS} --sam-model --device"
STYLIZE_FLAGS = f"--style -o --output --json --model {OPTION_FLAGS} {SELECTION_FLAGS}"
EXPECTED_FLAGS = {
    "stylize": f"{STYLIZE_FLAGS} --layer --hint",
    "select": f"-o --output {PICK_FLAGS} --everything --json --sam-model --device",
    "batch": f"{STYLIZE_FLAGS} --layer --recipe --masks --strength-maps --format --overwrite --shard"
    " --server --token",
    "styles": "--sheet --photo --json --model --device",
    "advise": f"--style --json {SELECTION_FLAGS}",
    "compare": f"{STYLIZE_FLAGS} --sizes",
    "serve": "--host --port --token --allow-host --idle-exit --model --sam-model --device",
    "install": "--krita --gimp --krita-zip --gimp-zip",
    "uninstall": "--krita --gimp",
    "doctor": "--json",
}


@pytest.mark.parametrize("command_name", sorted({*COMMANDS, *EXPECTED_FLAGS}))
def test_each_command_has_exactly_its_public_flags(command_name):
    parameters = get_command(app).commands[command_name].params
    names = [name for parameter in parameters for name in (*parameter.opts, *parameter.secondary_opts)]
    assert {name for name in names if name.startswith("-")} == set(EXPECTED_FLAGS[command_name].split())
