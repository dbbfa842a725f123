"""The `scumble doctor` command."""

import json

import typer

from .diagnostics import run_checks
from .parameters import JsonFlag


def run_doctor(as_json: JsonFlag = False) -> None:
    """Check the device, the models, the server and the plugins, and say how to fix each failure."""
    results = []
    for result in run_checks():
        results.append(result)
        if not as_json:
            print(f"{'ok  ' if result.ok else 'FAIL'}  {result.subject}: {result.detail}", flush=True)
            if result.remedy:
                print(f"      {result.remedy}")
    is_healthy = all(result.ok for result in results)
    if as_json:
        print(json.dumps({"ok": is_healthy, "checks": [result._asdict() for result in results]}))
    raise typer.Exit(int(not is_healthy))
