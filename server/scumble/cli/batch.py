"""The `scumble batch` command."""

import json
import re
import sys
import threading
import time
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from scumble.batch.naming import OutputFormat
from scumble.batch.plan import plan_batch, resolve_recipes
from scumble_client.errors import InputError
from scumble_client.options import DEFAULT_SELECTION_MODEL, Options
from scumble_client.spec import LayerSpec, SelectionSpec
lazy from scumble.batch.backends import LocalBackend, RemoteBackend
lazy from scumble.batch.runner import Outcome, Runner

from .flag_groups import create_option_flags, expand_flag_groups
from .parameters import (
    DeviceOption,
    JsonFlag,
    LayerFlag,
    ModelOption,
    SelectionModelOption,
    StrengthMapOption,
)
from .selection_flags import build_selection


@expand_flag_groups(selection=build_selection, options=create_option_flags(Options))
def run_batch(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_DIR...", help="Directories are searched recursively.")
    ],
    output_directory: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The output directory.")
    ],
    styles: Annotated[
        list[str] | None,
        typer.Option("--style", metavar="FILE_OR_NAME", help="May be repeated; each gives its own output."),
    ] = None,
    recipe_path: Annotated[
        Path | None,
        typer.Option("--recipe", metavar="FILE", help="A TOML file of regions, each with a style."),
    ] = None,
    mask_directory: Annotated[
        Path | None,
        typer.Option("--masks", metavar="DIR", help="A directory with a mask named after each image."),
    ] = None,
    *,
    options: Options,
    strength_map_path: StrengthMapOption = None,
    strength_map_directory: Annotated[
        Path | None,
        typer.Option("--strength-maps", metavar="DIR", help="A directory with a map named after each image."),
    ] = None,
    selection: SelectionSpec,
    extension: Annotated[
        str | None,
        typer.Option("--format", metavar="png|jpg|tif|webp|ora", help="By default, each input's format."),
    ] = None,
    is_layer_only: LayerFlag = False,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace files that no batch wrote, or that were edited since."),
    ] = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Process only shard I of N.")] = "1/1",
    server: Annotated[str | None, typer.Option(metavar="URL", help="Run the models on this server.")] = None,
    token: Annotated[str | None, typer.Option(envvar="SCUMBLE_TOKEN", help="The token of --server.")] = None,
    as_json: JsonFlag = False,
    model: ModelOption = None,
    sam_model: SelectionModelOption = DEFAULT_SELECTION_MODEL,
    device: DeviceOption = "auto",
) -> None:
    """Repaint many images. A rerun processes only what is missing or has changed."""
    shard_slice = parse_shard(shard)
    defaults = LayerSpec(
        options=options,
        selection=replace(selection, mask_directory=mask_directory),
        strength_map=strength_map_path,
        strength_map_directory=strength_map_directory,
    )
    recipes = resolve_recipes(styles or [], recipe_path, defaults)
    if server and (model or sam_model != DEFAULT_SELECTION_MODEL or device != "auto"):
        raise InputError(
            "bad_option", "With --server, omit --model, --sam-model and --device; the server sets them."
        )
    plan = plan_batch(paths, recipes, output_directory, OutputFormat(extension, is_layer_only), shard_slice)

    create_backend = (
        partial(RemoteBackend, server, token) if server else partial(LocalBackend, model, sam_model, device)
    )
    runner = Runner(plan, create_backend, overwrite)
    reporter = ProgressReporter(
        len(plan.output_paths)
    )  # after the model loads, which would skew its estimate
    runner.run_jobs(reporter.report_outcome)
    counts = {status: reporter.status_counts[status] for status in ("written", "skipped", "failed")}
    if as_json:
        results = [outcome._asdict() for outcome in sorted(reporter.outcomes)]
        print(json.dumps(counts | {"results": results}, default=str))
    else:
        print("{written} written, {skipped} already done, {failed} failed.".format_map(counts))
    raise typer.Exit(int(counts["failed"] > 0))


def parse_shard(shard: str) -> slice:
    """Return the slice of the jobs that "I/N" selects: every Nth, starting with the Ith."""
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError("bad_option", f"--shard must be I/N with I from 1 to N, not {shard!r:.40}.")
    return slice(int(match[1]) - 1, None, int(match[2]))


class ProgressReporter:
    """Collects outcomes from any thread, and prints each failure and each write with the time remaining."""

    def __init__(self, output_count: int) -> None:
        self.outcomes: list[Outcome] = []
        self.status_counts = Counter[str]()
        self._output_count, self._start_time, self._lock = output_count, time.monotonic(), threading.Lock()

    def report_outcome(self, outcome: Outcome) -> None:
        with self._lock:
            self.outcomes.append(outcome)
            self.status_counts[outcome.status] += 1
            prefix = f"[{len(self.outcomes)}/{self._output_count}]"
            if outcome.status == "failed":
                print(f"{prefix} Failed {outcome.input}: {outcome.message}", file=sys.stderr)
            elif outcome.status == "written":
                seconds_per_output = (time.monotonic() - self._start_time) / self.status_counts["written"]
                remaining_count = self._output_count - len(self.outcomes)
                remaining_time = timedelta(seconds=round(seconds_per_output * remaining_count))
                print(f"{prefix} {remaining_time} left. Wrote {outcome.output}", file=sys.stderr)
