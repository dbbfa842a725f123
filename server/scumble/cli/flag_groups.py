"""Flag groups: several flags that a command receives as one value.

A group is a function whose parameters are the flags, and whose return value is passed to the command.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from scumble_client.options import OptionGroup

type Command = Callable[..., Any]


def set_signature(function: Command, parameters: list[inspect.Parameter]) -> Command:
    """Give `function` the signature and annotations from which Typer derives its flags."""
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    )
    return function


def expand_flag_groups(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Return a decorator that replaces each parameter named in `groups` by that group's flags."""
    group_parameters = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate_command(command: Command) -> Command:
        def run_command(**arguments: Any) -> Any:
            group_values = {
                name: group(**{key: arguments.pop(key) for key in group_parameters[name]})
                for name, group in groups.items()
            }
            return command(**arguments, **group_values)

        run_command.__name__, run_command.__doc__ = command.__name__, command.__doc__
        parameters: list[inspect.Parameter] = []
        for name, parameter in inspect.signature(command).parameters.items():
            parameters += group_parameters[name].values() if name in groups else [parameter]
        return set_signature(run_command, parameters)

    return decorate_command


def create_option_flags(group: type[OptionGroup], **defaults: Any) -> Callable[..., OptionGroup]:
    """Return a flag group with one flag for each option of `group`.

    Numbers are passed on as strings, so that `group` validates them as it does for HTTP.
    """
    parameters = []
    for name, option in group.get_options().items():
        default = defaults.get(name, getattr(group, name))
        annotation: Any = Annotated[bool, typer.Option(help=option.help)]
        if not option.is_switch:
            ranges = [option.format_limits("..")] if option.limits else []
            metavar = "|".join([*option.choices, *ranges])
            default, annotation = (
                str(default),
                Annotated[str, typer.Option(metavar=metavar, help=option.help)],
            )
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    return set_signature(lambda **values: group(**values), parameters)


def format_flag(name: str, value: Any) -> str:
    """Return the command-line text that sets the option `name` to `value`."""
    flag = name.replace("_", "-")
    return f"--{'no-' * (not value)}{flag}" if isinstance(value, bool) else f"--{flag} {value}"
