"""Send valid, invalid, cancelled and disconnected requests from eight clients. Linux only: it reads /proc.

python -m benchmarks.stress
"""

import re
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from devtools.benchmarking import run_benchmark_server
from devtools.load_generator import LoadGenerator
from scumble import Stylizer
from scumble_client.discovery import list_running_servers

ROUND_COUNT = 10
IDLE_SECONDS = 4  # long enough for an idle server to return freed memory to the system


def read_server_memory_mebibytes() -> float:
    process_id = next(list_running_servers())[1]
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def main(
    count: Annotated[int, typer.Option(min=ROUND_COUNT, help="The number of requests.")] = 1000,
    device: str = "auto",
) -> None:
    round_size, outcomes = count // ROUND_COUNT, Counter[tuple[str, str]]()
    with run_benchmark_server(device) as client:
        generator = LoadGenerator(client, Stylizer(device=device))
        for start in range(0, count, round_size):
            outcomes += generator.run(range(start, start + round_size))
            time.sleep(IDLE_SECONDS)
            mebibytes, job_count = read_server_memory_mebibytes(), client.health()["jobs"]
            print(f"After {start + round_size}: {mebibytes:.0f} MiB, {job_count} jobs", flush=True)
    for (kind, outcome), request_count in sorted(outcomes.items()):
        print(f"| {kind} | {outcome} | {request_count} |")


if __name__ == "__main__":
    typer.run(main)
